"""Find the edited lines of prompt text that no request has carried.

An added line must be in a request of the candidate, and a removed one in a request of the reference. A line is matched
by its literal parts. If it also stands in another prompt, its neighbours must have been sent with it.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from prompt_regress.formats.passages import HOLE, Line, Passage

_NEIGHBOURS = 2  # lines on each side
_TELLING = 4  # words, from which a line is not found by chance


def words(text: str) -> str:
    """Reduce a text to its words and holes, since code may indent, wrap, quote or escape what it sends."""
    return " ".join(re.findall(r"[^\W_]+|\0", re.sub(r"\\+[nrt]", " ", text)))


class Requests:
    """The texts of one side's requests. They are only fetched once an edit asks for them."""

    def __init__(self, fetch: Callable[[], Iterable[str]]) -> None:
        self.fetch = fetch

    @cached_property
    def texts(self) -> list[str]:
        return [words(text) for text in set(self.fetch())]

    def carry(self, *texts: str) -> bool:
        """Tell whether one request has the literal parts of all these texts, in their order."""
        parts = [part.strip() for text in texts for part in words(text).split(HOLE)]
        return any(_has_in_order(request, parts) for request in self.texts)

    def carry_line(self, passage: Passage, line: Line, stands_twice: Callable[[str], bool]) -> bool:
        """Tell whether this very line was sent. If it also stands elsewhere, its neighbours must have come along."""
        if not self.carry(line.text):
            return False
        run = [one for one in passage.lines if one.run == line.run]
        at = run.index(line)
        start = max(at - _NEIGHBOURS, 0)
        near = " ".join(one.text for one in run[start : at + _NEIGHBOURS + 1])
        return self.carry(run[0].text if start else "", near) or not stands_twice(line.text)

    def share_of(self, lines: Iterable[Line]) -> float:
        """Return the share of the lines that was sent, among those that are long enough to tell."""
        every = [line.text for line in lines]
        telling = [text for text in every if len(text.split()) >= _TELLING or not text.isascii()]
        return sum(map(self.carry, telling)) / (len(telling) or 1)


def _has_in_order(text: str, parts: list[str]) -> bool:
    at = 0
    for part in parts:
        if (at := text.find(part, at)) < 0:
            return False
        at += len(part)
    return True


class Edit(NamedTuple):
    passage: Passage
    line: Line
    is_added: bool
    counterparts: Sequence[Passage]  # of that name on the other side; none if all of it is new or gone


def edits(old: list[Passage], new: list[Passage]) -> list[Edit]:
    """List the added and the removed lines. A text that was only moved, renamed or wrapped anew has none."""
    return [*_only_in(new, old, is_added=True), *_only_in(old, new, is_added=False)]


def _only_in(ours: list[Passage], theirs: list[Passage], is_added: bool) -> Iterator[Edit]:
    def whole(passage: Passage) -> str:
        return " ".join(line.text for line in passage.lines)

    by_name: dict[tuple[str, str], list[Passage]] = {}
    unchanged = set(map(whole, theirs)).intersection(map(whole, ours))
    for passage in theirs:
        if whole(passage) not in unchanged:
            by_name.setdefault((passage.file, passage.name), []).append(passage)
    for passage in ours:
        if whole(passage) in unchanged:
            continue
        counterparts = by_name.get((passage.file, passage.name), [])
        left = Counter(line.text for other in counterparts for line in other.lines)
        for line in passage.lines:
            left[line.text] -= 1
            if left[line.text] < 0:
                yield Edit(passage, line, is_added, counterparts)


class Evidence(NamedTuple):
    """What one side is made of, and what it has sent."""

    passages: list[Passage]  # of the files that differ between the sides
    requests: Requests
    stands_twice: Callable[[str], bool]


class Unsent(NamedTuple):
    edit: Edit
    is_sure: bool  # that it is prompt text, and that its fate matters


def unsent_edits(old: Evidence, new: Evidence, without_volatile: Callable[[str], str]) -> list[Unsent]:
    is_prompt: dict[tuple[str, str, str], bool] = {}
    found = []
    for edit in edits(old.passages, new.passages):
        passage = edit.passage
        if (key := (passage.file, passage.owner, passage.kind)) not in is_prompt:
            is_prompt[key] = passage.kind == "prompt" or _shares_with_sent_text(passage, new if edit.is_added else old)
            is_prompt[key] = is_prompt[key] or any(_shares_with_sent_text(one, old) for one in _formers(edit))
        if not (is_prompt[key] or passage.kind == "unsure"):
            continue
        was_sent = _was_sent(edit, new if edit.is_added else old, without_volatile)
        remains = [line for one in edit.counterparts for line in one.lines]
        if edit.is_added:
            found += [] if was_sent else [Unsent(edit, is_prompt[key])]
        elif not was_sent:
            # No case can reach a prompt that is deleted, or one that only this change puts to use.
            is_new_in_use = not old.requests.share_of(passage.lines) and new.requests.share_of(remains) == 1
            found += [] if is_new_in_use else [Unsent(edit, is_prompt[key] and bool(remains))]
        elif _is_left_out(passage, remains, new.requests):
            found.append(Unsent(edit, is_prompt[key]))
    return found


def _formers(edit: Edit) -> list[Passage]:
    """Return what the edited text has replaced, if its name tells that."""
    return list(edit.counterparts) if edit.is_added and len(edit.counterparts) == 1 else []


def _shares_with_sent_text(passage: Passage, side: Evidence) -> bool:
    """Tell whether its constant, value or file was sent in part. An app may well quote a little of a document."""
    kin = (one for one in side.passages if (one.file, one.owner) == (passage.file, passage.owner))
    share = side.requests.share_of(line for one in kin for line in one.lines)
    return share > (0.5 if passage.kind == "document" else 0)


def _was_sent(edit: Edit, side: Evidence, without_volatile: Callable[[str], str]) -> bool:
    if side.requests.carry_line(edit.passage, edit.line, side.stands_twice):
        return True
    # Requests are stored without their volatile text. So that counts as a hole, unless it is all that changed.
    rest = without_volatile(edit.line.text)
    others = (without_volatile(line.text) for one in edit.counterparts for line in one.lines)
    return rest != edit.line.text and rest not in others and side.requests.carry(rest)


def _is_left_out(former: Passage, remains: list[Line], requests: Requests) -> bool:
    """Tell whether what is left of a shortened prompt was never sent, as when the app answers from its own cache."""
    kept = {line.text for line in former.lines}.intersection(line.text for line in remains)
    return bool(kept) and not any(requests.carry(line.text) for line in remains)
