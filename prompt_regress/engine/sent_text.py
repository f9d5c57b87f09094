"""Read the prompt text of the sides, and hold it against the requests that all suites have made."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial

from prompt_regress.domain import Code, LiveSide, PastSide, PromptFunction, Result, Side, SourceFile, identity_of
from prompt_regress.errors import UserError
from prompt_regress.files.git import LINK, Repository
from prompt_regress.files.listing import listing
from prompt_regress.formats import template
from prompt_regress.formats.passages import HOLE, Line, Passage, is_readable, passages, prompt_passage
from prompt_regress.formats.python_constants import names_used_by
from prompt_regress.formats.values import decode
from prompt_regress.gate.comparison import Comparison, Gap
from prompt_regress.gate.gaps import unanswered_in
from prompt_regress.gate.sent_requests import requests_of
from prompt_regress.gate.unsent import Evidence, Requests, Unsent, unsent_edits, words
from prompt_regress.project.load import Suite
from prompt_regress.project.prompts.requests import build_request
from prompt_regress.project.sources import matcher

_LARGEST_FILE = 1_000_000  # characters
_FRONT_MATTER = "front matter"


class SentText:
    def __init__(
        self,
        judged: Sequence[tuple[Suite, Sequence[Comparison]]],
        is_filtered: bool,
        contents: Mapping[str, bytes] | None = None,
        not_run: Sequence[Suite] = (),
    ) -> None:
        """`contents` take the place of today's files."""
        self.judged = judged
        self.contents = contents or {}
        suites = [suite for suite, _ in judged]
        self.is_filtered = is_filtered
        self.is_answered = not any(unanswered_in(one) for _, some in judged for one in some)
        versions = [version for suite in not_run for version in suite.versions.values()]
        self.sent_elsewhere = {version.file for version in versions} | {
            file.path for version in versions if isinstance(version.subject, Code) for file in version.subject.sources
        }
        self.not_the_apps = {file for suite in suites for file in suite.check_files} | {
            version.file
            for suite in suites
            if not (suite.config.source.app or suite.config.source.prompt)
            for version in suite.versions.values()
        }
        self.repository = cache(lambda: Repository(suites[0].tree.root))

    def accounted(self, suite: Suite, comparison: Comparison) -> Comparison:
        """Add the gaps and the notes. Where a case has no answer, nobody knows what it would have sent."""
        assert comparison.reference
        if not self.is_answered or any(gap.kind == "edit_not_sent" for gap in comparison.gaps):
            return comparison
        reference, candidate = comparison.reference, comparison.candidate
        old, new = reference.side, candidate.side
        if new.target.body_variables is not None and identity_of(old) != identity_of(new):
            return comparison  # The service has changed too, and may hold the new prompt itself.
        before, after, in_doubt = self._passages(suite, old, new)
        found = unsent_edits(
            Evidence(before, self._requests(suite, reference, False), partial(self._stands_twice, suite, old, before)),
            Evidence(after, self._requests(suite, candidate, True), partial(self._stands_twice, suite, new, after)),
            partial(_without_volatile, suite.config.source.volatile),
        )
        lacks_cases = bool(candidate.outcomes.keys() - reference.outcomes.keys())

        def is_gap(one: Unsent) -> bool:
            passage = one.edit.passage
            if self.is_filtered or passage.file in in_doubt | self.sent_elsewhere or _is_ignored(suite, passage):
                return False
            return one.is_sure and (one.edit.is_added or not lacks_cases)

        gaps = _worded([one for one in found if is_gap(one)], is_gap=True)
        notes = _worded([one for one in found if not is_gap(one)], is_gap=False)
        return comparison.with_gaps(gaps).with_notes(notes)

    def never_sent(self, suite: Suite, result: Result) -> list[Passage]:
        """List the prompts in a side's code that are not sent. They may share a few lines with one that is."""
        side = result.side
        if not (self.is_answered and isinstance(code := side.version.subject, Code)):
            return []
        requests, texts = self._requests(suite, result, True), self._texts(suite, side, code.sources)
        found = _of_the_subject(side, texts)
        return [
            passage
            for passage in found
            if passage.kind == "prompt"
            and passage.lines
            and 2 * sum(requests.carry(line.text) for line in passage.lines) < len(passage.lines)
        ]

    def _requests(self, suite: Suite, own: Result, is_new: bool) -> Requests:
        others = [one for other, some in self.judged if other is not suite for one in some]
        results = [own, *((one.candidate if is_new else one.reference or one.candidate) for one in others)]
        return Requests(lambda: (text for result in results for text in _request_texts(result)))

    def _passages(self, suite: Suite, old: Side, new: Side) -> tuple[list[Passage], list[Passage], set[str]]:
        """Return each side's passages where the two may differ, and the files whose former text is not known."""
        file = new.version.file
        before, after = _of_the_template(old, file), _of_the_template(new, file)
        if old.version.front_matter:  # Earlier releases did not store it.
            before += _of_the_front_matter(old, file)
            after += _of_the_front_matter(new, file)
        former, code = old.version.subject, new.version.subject
        if not (isinstance(former, Code) and isinstance(code, Code)):
            return (before, after, set()) if type(former) is type(code) else ([], [], set())
        gone, come = set(former.sources) - set(code.sources), set(code.sources) - set(former.sources)
        old_texts, new_texts = self._texts(suite, old, gone), self._texts(suite, new, come)
        known = {one.path for one in former.sources}
        in_doubt = {one.path for one in gone} - old_texts.keys()
        in_doubt |= self._there_before(old, [one for one in come if one.path in new_texts.keys() - known])
        return before + _of_the_subject(old, old_texts), after + _of_the_subject(new, new_texts), in_doubt

    def _there_before(self, old: Side, files: list[SourceFile]) -> set[str]:
        """Return the files that may only be new to `sources`."""
        if files:
            with suppress(UserError):  # There is no commit.
                tree = self.repository().project_at(old.revision if isinstance(old, PastSide) else "HEAD")
                return {one.path for one in files if one in listing(tree, [one.path]).values()}
        return set()

    def _texts(self, suite: Suite, side: Side, files: Iterable[SourceFile]) -> dict[str, str]:
        texts = {}
        for path, mode, blob in sorted(files):
            if mode != LINK and is_readable(path) and path not in self.not_the_apps:
                with suppress(UserError):  # It is no text, or git does not have it.
                    if isinstance(side, LiveSide):
                        content = self.contents[path] if path in self.contents else suite.tree.read(path)
                    else:
                        content = self.repository().blob(blob, path)
                    texts[path] = decode(content) if len(content) <= _LARGEST_FILE else ""
        return texts

    def _stands_twice(self, suite: Suite, side: Side, known: list[Passage], line: str) -> bool:
        piece = max(words(line).split(HOLE), key=len).strip()
        count = sum(piece in words(one.text) for passage in known for one in passage.lines)
        if count > 1 or not isinstance(code := side.version.subject, Code):
            return count > 1
        files = {passage.file for passage in known}
        others = self._texts(suite, side, [one for one in code.sources if one.path not in files])
        return any(piece in words(text) for text in others.values())


def _request_texts(result: Result) -> Iterator[str]:
    side = result.side
    for outcome in result.outcomes.values():
        if isinstance(side.version.subject, Code):
            for sent in (sent for sample in outcome.samples for sent in requests_of(sample)):
                yield from (sent.system, *sent.parts, sent.settings)
            continue
        with suppress(UserError):  # The case lacks one of the prompt's variables.
            request = build_request(side.version.template, outcome.case, outcome.transcript[:-1])
            if side.target.body_variables is None:
                yield from (request.system, *(message.text for message in request.messages))
                yield json.dumps(request.tools, ensure_ascii=False)
            else:
                body = template.fill_data(side.target.settings.get("body"), request.body_values)
                yield json.dumps(body, ensure_ascii=False)


def _of_the_template(side: Side, file: str) -> list[Passage]:
    """Both sides' passages are filed under the candidate's file, so that two versions can be compared."""
    version = side.version
    texts = [message.text for message in version.template.messages]
    own = prompt_passage(file, version.source if version.file == file else "", "", texts)
    return [own, *(prompt_passage(path, text, "", [text]) for _, path, text in version.template.includes)]


def _of_the_front_matter(side: Side, file: str) -> list[Passage]:
    version = side.version
    found = [prompt_passage(file, version.source, key, [f"{key}: {text}"]) for key, text in version.front_matter]
    return [one._replace(name="", owner=_FRONT_MATTER, lines=tuple(_without_key(one))) for one in found]


def _without_key(setting: Passage) -> Iterator[Line]:
    """A description is sent without its key, but a param is only known by it."""
    for line in setting.lines:
        if text := line.text.removeprefix("description:").strip():
            yield line._replace(text=text)


def _of_the_subject(side: Side, texts: Mapping[str, str]) -> list[Passage]:
    """List the passages of code. Of a function's sources, only what it names is known to be its prompt."""
    found = [passage for path, text in texts.items() for passage in passages(path, text)]
    if not isinstance(code := side.version.subject, PromptFunction):
        return found
    file, function = code.entry
    own = {function, *names_used_by(function, texts.get(file) or side.version.source)}
    return [
        one if one.kind == "document" or own & set(one.name.split(".")) else one._replace(kind="text") for one in found
    ]


def _without_volatile(patterns: Iterable[re.Pattern[str]], text: str) -> str:
    for pattern in patterns:
        text = pattern.sub(HOLE, text)
    return text


def _is_ignored(suite: Suite, passage: Passage) -> bool:
    for entry in suite.config.rules.ignore_unsent:
        glob, _, name = entry.partition(":")
        is_whole = not name or not passage.name or f"{passage.name}.".startswith(f"{name}.")
        if is_whole and matcher([glob])(passage.file):
            return True
    return False


def _worded(found: list[Unsent], is_gap: bool) -> list[Gap]:
    """Return one gap for each prompt. It names the added lines, or the removed ones if there are none."""
    by_prompt: dict[str, list[Unsent]] = {}
    for one in found:
        by_prompt.setdefault(one.edit.passage.pointer, []).append(one)
    gaps = []
    for pointer, some in by_prompt.items():
        edits = [one.edit for one in some if one.edit.is_added] or [one.edit for one in some]
        first, verb = edits[0], "edited" if edits[0].is_added else "removed"
        quoted = first.line.shown[:80]
        where = first.passage.file + (f":{first.line.number}" if first.line.number else "")
        more = f", nor {'was' if len(edits) == 2 else 'were'} {len(edits) - 1:,} more" if edits[1:] else ""
        problem = f'the {verb} line "{quoted}" at {where} was never sent{more}'
        is_a_setting = first.passage.owner == _FRONT_MATTER
        reach = "Put the agent that reads it under `app`" if is_a_setting else "Add a case that reaches it"
        way_out = f"{reach}, or list {json.dumps(pointer)} under ignore_unsent in the config."
        gaps.append(Gap("edit_not_sent", problem, way_out if is_gap else ""))
    return gaps
