"""The difference between two prompts as separate changes, any set of which can be applied."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

from prompt_regress.formats.template import block_tags
from prompt_regress.model import Prompt

_LONG_LINE = 100  # characters; a longer line is taken apart into sentences
_SIMILAR = 0.5
_LOOK_AHEAD = 40  # lines
_SENTENCE_END = re.compile(r"(?<=[^\s0-9][.!?])(?<!e\.g\.)(?<!i\.e\.)(?=\s)|(?<=[0-9][.!?])(?=\s+[A-Z])|(?<=[。！？])")

Pair = tuple[str | None, str | None]  # a line or a sentence, before and after; None where there is none


@dataclass(frozen=True)
class Change:
    old: str | None
    new: str | None
    line: int  # in the new prompt's file; 0 if that does not hold it
    file: str = ""  # if that is not the version's own

    @property
    def kind(self) -> Literal["added", "removed", "reworded"]:
        return "added" if self.old is None else "removed" if self.new is None else "reworded"

    @property
    def text(self) -> str:
        return (self.old or "") if self.new is None else self.new


@dataclass(frozen=True)
class _Piece:
    old: str | None
    new: str | None
    step: int  # the step that turns old into new; -1 if they are equal


class Edit:
    def __init__(self, old: Prompt, new: Prompt, source: str) -> None:
        """`source` is the text of the file in which the new prompt is written."""
        self.old, self.new = old, new
        self.steps: list[list[Change]] = []  # a step has one change, or several that cannot be parted
        self._source = source.split("\n")
        self._system = self._take_apart(old.system, new.system, "system")
        self._user = self._take_apart(old.user, new.user, "user")
        self._params: dict[str, int] = {}
        for key in {**old.params, **new.params}:
            before, after = (
                f"{key}: {json.dumps(params[key], ensure_ascii=False, sort_keys=True)}" if key in params else None
                for params in (old.params, new.params)
            )
            if before != after:
                self._params[key] = len(self.steps)
                self.steps.append([Change(before, after, (after and self._find(key, self._key_line("params"))) or 0)])

    def without(self, steps: Collection[int]) -> Prompt:
        """The new prompt with these steps taken back."""
        params = dict(self.new.params)
        for key in (key for key, step in self._params.items() if step in steps):
            params.pop(key, None)
            params |= {key: self.old.params[key]} if key in self.old.params else {}
        return Prompt.of(_join(self._system, steps), _join(self._user, steps), params)

    def _take_apart(self, old: str, new: str, key: str) -> list[list[_Piece]]:
        lines, tag_step, cursor = [], None, self._key_line(key)
        for before, after in align(old.split("\n"), new.split("\n")):
            is_long = before != after and max(len(before or ""), len(after or "")) > _LONG_LINE
            pieces = []
            for was, now in align(_sentences(before), _sentences(after)) if is_long else [(before, after)]:
                line = self._find(now, cursor) if now else 0
                cursor, step = line or cursor, -1
                if was != now:
                    step = len(self.steps)
                    # Half of an {{#if}} block is no template, so changes to such tags go together.
                    if block_tags(was or "") != block_tags(now or ""):
                        step = tag_step = step if tag_step is None else tag_step
                    if step == len(self.steps):
                        self.steps.append([])
                    self.steps[step].append(Change(was and was.strip(), now and now.strip(), line))
                pieces.append(_Piece(was, now, step))
            lines.append(pieces)
        return lines

    def _key_line(self, key: str) -> int:
        return next((n for n, line in enumerate(self._source, 1) if line.startswith(f"{key}:")), 1)

    def _find(self, text: str, first: int) -> int:
        """The text's line in the file. Folding and escapes can hide all but its first words."""
        nearby = list(enumerate(self._source[first - 1 : first + _LOOK_AHEAD], first))
        whole = text.strip()
        exact = (n for n, line in nearby if line.strip() == whole)
        partial = (n for words in (whole, whole[:20]) for n, line in nearby if words in line)
        return (next(exact, 0) or next(partial, 0)) if whole else 0


def _join(lines: list[list[_Piece]], undone: Collection[int]) -> str:
    kept = ([piece.old if piece.step in undone else piece.new for piece in pieces] for pieces in lines)
    return "\n".join("".join(filter(None, parts)) for parts in kept if any(part is not None for part in parts))


def _sentences(line: str | None) -> list[str]:
    return [] if line is None else list(filter(None, _SENTENCE_END.split(line))) or [""]


def align(old: list[str], new: list[str]) -> Iterator[Pair]:
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        before, after = old[start:end], new[new_start:new_end]
        yield from zip(before, after, strict=True) if tag == "equal" else _pair_rewordings(before, after)


def _pair_rewordings(old: list[str], new: list[str]) -> Iterator[Pair]:
    """Pair each old text with the new one that is most like it, keeping their order."""
    done = 0
    for number, before in enumerate(old):
        likeness = {n: _likeness(before, new[n]) for n in range(done, min(done + _LOOK_AHEAD, len(new)))}
        best = max(likeness, key=likeness.__getitem__, default=None)
        rivals = old[number + 1 : number + _LOOK_AHEAD]
        if best is None or likeness[best] < _SIMILAR or any(_likeness(r, new[best]) > likeness[best] for r in rivals):
            yield before, None
        else:
            yield from ((None, after) for after in new[done:best])
            yield before, new[best]
            done = best + 1
    yield from ((None, after) for after in new[done:])


def _likeness(a: str, b: str) -> float:
    words = [set(re.findall(r"[a-z0-9]+|\w", text.lower())) for text in (a, b)]
    return 2 * len(words[0] & words[1]) / max(len(words[0]) + len(words[1]), 1)
