"""The difference between the requests of two states of an application, as changes that can be undone in the relay."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from itertools import chain
from typing import Any

from prompt_regress.analysis.blame.edit import Change, Pair, align, align_replacing, words_of
from prompt_regress.domain import Code, Rewrite, Sent
from prompt_regress.errors import UserError
from prompt_regress.files.git import Repository
from prompt_regress.files.tree import Tree
from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.sent_requests import answered_pairs, requests_of
from prompt_regress.gate.steps import AppStep, Pairing, StepPair

_MIN_WORDS = 3  # that a line of a template must share with a line of a request
_MIN_SHARE = 0.6
_PLACEHOLDER = re.compile(r"\$?\{+[^{}]*\}+|\\n")


class RequestChanges:
    """A finder of the rewrites that undo an edit.

    A line that both sides send somewhere is no change: the app only took another path.
    """

    def __init__(self, pairing: Pairing) -> None:
        self.pairing = pairing
        pairs = answered_pairs(pairing.reference, pairing.candidate)
        self._ids = [after.case.id for _, after in pairs]
        before, now = ([sent for pair in pairs for sent in requests_of(pair[side])] for side in (0, 1))
        self._settings_now = {sent.settings for sent in now}
        self._line_changes = cache(partial(_line_changes, sent_before=_lines(before), sent_now=_lines(now)))

    def among(self, ids: Collection[str]) -> list[str]:
        return [id for id in self._ids if id in ids]

    def of(self, ids: Iterable[str], is_edited: Callable[[Rewrite], bool] | None = None) -> list[Rewrite]:
        """Return the rewrites for these answered cases. `is_edited` tells from the sources what a request cannot."""
        return list(dict.fromkeys(one for id in ids for one in self._of_run(self.pairing.of(id), is_edited)))

    def _of_run(self, pairs: list[StepPair], is_edited: Callable[[Rewrite], bool] | None) -> Iterator[Rewrite]:
        has_diverged = False  # then a message may differ only because the model has answered otherwise
        for pair in pairs:
            old, new = pair
            if old and new:
                prompt, messages = self._of_prompts(old, new), self._of_messages(old, new)
                if not has_diverged:
                    yield from chain(prompt, messages)
                else:
                    yield from filter(is_edited, chain(prompt, messages)) if is_edited else prompt
                if old.sent.settings not in self._settings_now:
                    yield from _param_changes(old.sent, new.sent)
            has_diverged = has_diverged or not pair.has_same_reply
        if is_edited:  # a prompt that was written anew looks like one step that went and another that came
            gone, come = [old for old, new in pairs if old and not new], [new for old, new in pairs if new and not old]
            for was, now in zip(gone, come, strict=False):
                yield from filter(is_edited, chain(self._of_prompts(was, now), self._of_messages(was, now)))

    def _of_prompts(self, old: AppStep, new: AppStep) -> Iterator[Rewrite]:
        yield from self._line_changes(old.sent.system, new.sent.system, align)
        yield from self._line_changes("\n".join(old.tools), "\n".join(new.tools), align_replacing)

    def _of_messages(self, old: AppStep, new: AppStep) -> Iterator[Rewrite]:
        if old.messages != new.messages:
            yield from self._line_changes("\n".join(old.messages), "\n".join(new.messages), align)


def changed_files(old: Code, new: Code) -> list[str]:
    return sorted({file.path for file in set(old.sources) ^ set(new.sources)})


class RequestEdit:
    def __init__(self, comparison: Comparison, ids: Collection[str], tree: Tree) -> None:
        assert comparison.reference
        old, new = comparison.reference.side.version.subject, comparison.candidate.side.version.subject
        assert isinstance(new, Code)
        self.code = new
        changed = changed_files(old, new) if isinstance(old, Code) else [file.path for file in new.sources]
        sources = SourceLines.read(tree, changed)
        # One line of a template makes another line in each case's request.
        groups: dict[object, list[tuple[Rewrite, Change]]] = {}
        changes = RequestChanges(Pairing(comparison))
        is_edited = _edit_test(old, sources, changed, tree) if isinstance(old, Code) else None
        for rewrite in changes.of(changes.among(ids), is_edited):
            change = _as_change(rewrite, sources, changed)
            groups.setdefault((change.file, change.line) if change.line else rewrite, []).append((rewrite, change))
        self.steps = [[group[0][1]] for group in groups.values()]
        self._rewrites = [[rewrite for rewrite, _ in group] for group in groups.values()]

    def without(self, steps: Collection[int]) -> Code:
        # Lines are put back first, while those that they follow are still there; the last first, to keep their order.
        rewrites = [rewrite for step in sorted(steps) for rewrite in self._rewrites[step]]
        put_back = [rewrite for rewrite in reversed(rewrites) if rewrite.old is None and not rewrite.param]
        others = [rewrite for rewrite in rewrites if rewrite not in put_back]
        return self.code._replace(rewrites=(*put_back, *others))


def _edit_test(old: Code, now: "SourceLines", changed: list[str], tree: Tree) -> Callable[[Rewrite], bool] | None:
    """Return a test of whether a rewrite undoes a line that was edited in the sources, if git has the former ones."""
    try:
        repository = Repository(tree.root)
        blobs = {file.path: repository.blob(file.blob, file.path) for file in old.sources if file.path in changed}
    except UserError:
        return None
    before = Counter(
        (path, line) for path, blob in blobs.items() for line in blob.decode(errors="replace").splitlines()
    )
    after = Counter((path, line) for path, _, line in now.lines)
    added, removed = (SourceLines((path, 1, line) for path, line in some) for some in (after - before, before - after))

    @cache
    def is_edited(rewrite: Rewrite) -> bool:
        return any(text and lines.find(text)[1] for text, lines in ((rewrite.old, added), (rewrite.new, removed)))

    return is_edited


def _lines(requests: list[Sent]) -> set[str]:
    texts = {text for sent in requests for text in (sent.system, *sent.parts)}
    return {line for text in texts for line in text.split("\n")}


def _line_changes(
    old: str,
    new: str,
    pair: Callable[[list[str], list[str]], Iterator[Pair]],
    sent_before: set[str],
    sent_now: set[str],
) -> list[Rewrite]:
    anchor, rewrites = None, []
    for was, now in pair(old.split("\n"), new.split("\n")) if old != new else ():
        is_gone = bool(was and was.strip()) and was not in sent_now
        is_new = bool(now and now.strip()) and now not in sent_before
        if is_new:
            rewrites.append(Rewrite(now, was if is_gone else None))
        elif is_gone:
            rewrites.append(Rewrite(None, was, after=anchor))
        anchor = now if now and now.strip() else anchor
    return rewrites


def _param_changes(old: Sent, new: Sent) -> Iterator[Rewrite]:
    before, after = json.loads(old.settings), json.loads(new.settings)
    for name in {**before, **after}:
        if _without_descriptions(before.get(name), name) != _without_descriptions(after.get(name), name):
            now, was = (json.dumps(values[name]) if name in values else None for values in (after, before))
            yield Rewrite(now, was, param=name)


def _without_descriptions(value: Any, name: str) -> str:
    """Serialise a param without the descriptions of tools, each of which is a change of its own."""
    text = json.dumps(value)
    return re.sub(r'"description": "(?:[^"\\]|\\.)*"', "", text) if name == "tools" else text


def _as_change(rewrite: Rewrite, sources: "SourceLines", changed: list[str]) -> Change:
    was, now = rewrite.new, rewrite.old
    if rewrite.param:
        file, line = sources.find_word(rewrite.param)
        was, now = (None if text is None else f"{rewrite.param}: {text}" for text in (was, now))
    else:
        file, line = sources.find(now) if now else ("", 0)
    return Change(was and was.strip(), now and now.strip(), line, file or (changed[0] if len(changed) == 1 else ""))


class SourceLines:
    def __init__(self, lines: Iterable[tuple[str, int, str]]) -> None:
        self.lines = list(lines)

    @classmethod
    def read(cls, tree: Tree, paths: list[str]) -> "SourceLines":
        lines = []
        for path in paths:
            with suppress(UserError):  # it is gone, or is no text
                lines += [(path, n, line) for n, line in enumerate(tree.text(path).split("\n"), 1)]
        return cls(lines)

    @cached_property
    def _own_words(self) -> list[list[str]]:
        return [words_of(_PLACEHOLDER.sub(" ", line)) for _, _, line in self.lines]

    def find_word(self, word: str) -> tuple[str, int]:
        return next(((path, n) for path, n, line in self.lines if re.search(rf"\b{re.escape(word)}\b", line)), ("", 0))

    def find_exactly(self, sent: str) -> tuple[str, int]:
        text = sent.strip()
        return min(((len(line), path, n) for path, n, line in self.lines if text in line), default=(0, "", 0))[1:]

    def find(self, sent: str) -> tuple[str, int]:
        """Find the line that has this text, or else the one that would give it with its placeholders filled."""
        if (exact := self.find_exactly(sent))[1]:
            return exact
        words, best = set(words_of(sent)), (0, "", 0)
        for (path, n, _), own in zip(self.lines, self._own_words, strict=True):
            shared = sum(word in words for word in own)
            is_like = shared >= _MIN_SHARE * min(len(own), len(words)) and shared >= min(_MIN_WORDS, len(own))
            if is_like and shared > best[0]:
                best = (shared, path, n)
        return best[1:]
