"""Find the change to the project's files that gives a prompt which was tried."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from prompt_regress.analysis.blame.edit import align, align_replacing, descriptions, tool_name, words_of
from prompt_regress.analysis.blame.request_edit import changed_files
from prompt_regress.analysis.blame.splices import Splice, line_splices, spliced
from prompt_regress.domain import Code, Result, Rewrite, Subject, Template, Version
from prompt_regress.engine.engine import Engine
from prompt_regress.errors import UserError
from prompt_regress.files.git import Repository
from prompt_regress.files.tree import EditedTree
from prompt_regress.files.writing import saved_like
from prompt_regress.formats import javascript
from prompt_regress.formats.python_constants import is_python
from prompt_regress.formats.values import decode
from prompt_regress.gate.sent_requests import requests_of
from prompt_regress.project.config.load import load_config
from prompt_regress.project.load import Suite, load_suite
from prompt_regress.project.prompts.versions import versions_of

Texts = dict[str, str]  # by file
_MAX_READINGS = 300  # for one change
_MAX_RUNS = 12  # of code, which takes long to start


def followed(root: Path, file: str) -> str:
    """Return the path from the project's folder to the file itself, past any symbolic link."""
    return Path(os.path.relpath((root / file).resolve(), root.resolve())).as_posix()


def holders(suite: Suite, version: Version, former: Subject | None) -> list[str]:
    """Return the files in which an edit may stand."""
    if isinstance(code := version.subject, Code):
        return changed_files(former, code) if isinstance(former, Code) else [file.path for file in code.sources]
    return list(filter(None, [version.file, *(file for file, _ in version.other_sources), suite.config.table.file]))


class Patcher:
    def __init__(self, engine: Engine, version: Version) -> None:
        self.engine = engine
        self.suite = engine.suite
        self.version = version

    def contents(self, texts: Texts) -> dict[str, bytes]:
        """Return the new content of each file that changes."""
        tree = self.suite.tree
        return {file: saved_like(tree.read(file), text) for file, text in texts.items() if text != tree.text(file)}

    def for_prompts(self, prompts: list[Template]) -> Texts | None:
        """Find texts that give the last prompt. Each prompt is one change on, and is read back before the next."""
        texts: Texts | None = {file: self.suite.tree.text(file) for file in holders(self.suite, self.version, None)}
        now = self.version.template
        for wanted in prompts:
            assert texts
            tries = islice(_ways(texts, list(_prompt_splices(now, wanted))), _MAX_READINGS)
            if not (texts := next((one for one in tries if self._gives(one, wanted)), None)):
                return None
            now = wanted
        return texts

    def for_requests(self, tried: Result, rewrites: list[Rewrite], former: Code | None) -> Texts | None:
        """Find code that sends the very requests that were tried. `rewrites` has one for each line of it."""
        texts = {}
        for file in holders(self.suite, self.version, former):
            with suppress(UserError):  # it is gone, or is no text
                texts[file] = self.suite.tree.text(file)
        reverts = _reverts(texts, former, self.suite.tree.root)
        ways = _ways(texts, list(map(_rewrite_splice, rewrites)), reverts)
        readable = (
            one for one in ways if all(is_python(t) for f, t in one.items() if f.endswith(".py") and t != texts[f])
        )
        return next((one for one in islice(readable, _MAX_RUNS) if self._sends(one, tried)), None)

    def _tree(self, texts: Texts) -> EditedTree:
        root, contents = self.suite.tree.root, self.contents(texts)
        # What is written through a link changes the file that it leads to.
        return EditedTree(root, contents | {followed(root, file): content for file, content in contents.items()})

    def _gives(self, texts: Texts, wanted: Template) -> bool:
        tree = self._tree(texts)
        try:
            found = versions_of(tree, load_config(tree, self.suite.name), []).get(self.version.name)
        except UserError:
            return False
        if not found or (found.label, found.draft) != (self.version.label, self.version.draft):
            return False
        included = {name for name, _, _ in found.template.includes}
        return found.subject == wanted._replace(
            includes=tuple(sorted(one for one in wanted.includes if one[0] in included))
        )

    def _sends(self, texts: Texts, tried: Result) -> bool:
        options = self.engine.options._replace(offline=True, refresh=False)
        try:
            with Engine.open(
                load_suite(self._tree(texts), [], self.suite.name), options, self.engine.listener
            ) as engine:
                engine.runner.responders.recorders.recordings = self.engine.runner.responders.recorders.recordings
                side = engine.side(self.version.name)._replace(target=tried.side.target)
                (result,) = engine.runner.run([side], [outcome.case for outcome in tried.outcomes.values()])
        except UserError:
            return False
        return all(
            (sorted(requests_of(one)), one.reply) == (sorted(requests_of(other)), other.reply)
            for one, other in zip(tried.outcomes.values(), result.outcomes.values(), strict=True)
        )


_ExtraWays = Callable[[Texts, Splice], Iterator[Texts]]


def _ways(texts: Texts, splices: list[Splice], further: _ExtraWays = lambda *_: iter(())) -> Iterator[Texts]:
    if not splices:
        yield texts
        return
    own = (
        texts | {file: new}
        for file, text in texts.items()
        for new in spliced(text, splices[0], file.endswith(javascript.SUFFIXES))
    )
    seen = [texts]
    for changed in chain(further(texts, splices[0]), own):
        if changed not in seen:
            seen.append(changed)
            yield from _ways(changed, splices[1:], further)


def _prompt_splices(now: Template, wanted: Template) -> Iterator[Splice]:
    """Yield the splices from one prompt to the other.

    What cannot be put back, such as a whole tool, gets none, so the prompt that is read back differs.
    """
    if len(now.messages) == len(wanted.messages):
        for ours, theirs in zip(now.messages, wanted.messages, strict=True):
            yield from line_splices(ours.text, theirs.text)
    elif gone := [new for old, new in align(*([m.text for m in p.messages] for p in (wanted, now))) if old is None]:
        lines = "\n".join(filter(None, gone)).strip().split("\n")
        yield Splice(lines[0], None, until=lines[-1])
    texts = {name: text for name, _, text in wanted.includes}
    for name, _, text in now.includes:
        yield from line_splices(text, texts[name])
    tools = {tool_name(tool): dict(descriptions(tool)) for tool in wanted.tools}
    for tool in now.tools:
        if (name := tool_name(tool)) not in tools:
            yield Splice(name, None, until=name)
        for path, text in descriptions(tool):
            yield from line_splices(text, tools.get(name, {}).get(path, text), align_replacing)
    for key, value in now.params.items():
        if key not in wanted.params:
            yield Splice(key, None, until=key)
        elif value != wanted.params[key]:
            yield Splice(*(one if isinstance(one, str) else json.dumps(one) for one in (value, wanted.params[key])))


def _rewrite_splice(rewrite: Rewrite) -> Splice:
    if rewrite.param:  # no words of the request stand in the code as they are, but for the param's name
        return Splice(rewrite.param, None, until=rewrite.param)
    return Splice(rewrite.old, rewrite.new, rewrite.after or "")


def _reverts(texts: Texts, former: Code | None, root: Path) -> _ExtraWays:
    """Propose lines of code from git, since no request shows the former ones that are templates or params."""
    old_texts = {}
    for file in former.sources if former else ():
        with suppress(UserError):
            if file.path in texts:
                old_texts[file.path] = decode(Repository(root).blob(file.blob, file.path))

    def reverts(current: Texts, splice: Splice) -> Iterator[Texts]:
        words, found = set(words_of(f"{splice.now or ''} {splice.wanted or ''}")), []
        for file, old in old_texts.items():
            pairs = list(align(old.split("\n"), current[file].split("\n")))
            for number, (was, line) in enumerate(pairs):
                if was != line and (shared := len(words.intersection(words_of(f"{was or ''} {line or ''}")))):
                    lines = (was if n == number else pair[1] for n, pair in enumerate(pairs))
                    found.append((shared, file, "\n".join(one for one in lines if one is not None)))
        return (current | {file: text} for _, file, text in sorted(found, reverse=True)[:2])

    return reverts
