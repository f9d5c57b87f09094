"""The difference between two prompts as separate changes, any set of which can be applied."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, zip_longest
from typing import Any, Literal, NamedTuple

from prompt_regress.domain import Message, Template, Version, property_order, said
from prompt_regress.formats.template import block_tags
from prompt_regress.formats.values import dig

LONG_LINE = 100  # characters; a longer line is taken apart into sentences
_SIMILAR = 0.5
_LOOK_AHEAD = 40  # lines
_SENTENCE_END = re.compile(r"(?<=[^\s0-9][.!?])(?<!e\.g\.)(?<!i\.e\.)(?=\s)|(?<=[0-9][.!?])(?=\s+[A-Z])|(?<=[。！？])")

Pair = tuple[str | None, str | None]  # a line or a sentence, before and after; None where there is none
Exchange = tuple[Message, ...]
Path = tuple[str, ...]  # of keys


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


class _Piece(NamedTuple):
    """A line, a sentence, an example or a tool, which is taken back as a whole."""

    old: Any
    new: Any
    step: int  # the step that turns old into new; -1 if they are equal

    def chosen(self, undone: Collection[int]) -> Any:
        return self.old if self.step in undone else self.new


class Edit:
    def __init__(self, old: Template, new: Version) -> None:
        self.old, self.new = old, new.template
        self.steps: list[list[Change]] = []  # a step has one change, or several that cannot be parted
        self._sources = [(file, text.split("\n")) for file, text in (("", new.source), *new.other_sources)]
        self._all_lines = [(file, n, line) for file, lines in self._sources for n, line in enumerate(lines, 1)]
        self._system = self._split_into_steps(old.system, self.new.system, "system")
        self._user = self._split_into_steps(old.user, self.new.user, "user")
        self._params: dict[str, int] = {}
        for key in {**old.params, **self.new.params}:
            before, after = (_param(key, params) for params in (old.params, self.new.params))
            if before != after:
                self._params[key] = self._add_step(before, after, key, "params")
        old_includes = {name: text for name, _, text in old.includes}
        self._includes = {
            name: self._split_into_steps(old_includes.get(name, text), text, "") for name, _, text in self.new.includes
        }
        self._examples = self._swaps(_exchanges(old), _exchanges(self.new))
        self._tools = self._tool_pieces(old.tools, self.new.tools)

    def without(self, steps: Collection[int]) -> Template:
        """Return the new prompt with these steps taken back."""
        params = dict(self.new.params)
        for key in (key for key, step in self._params.items() if step in steps):
            params.pop(key, None)
            params |= {key: self.old.params[key]} if key in self.old.params else {}
        examples = [message for swap in self._examples for message in swap.chosen(steps) or ()]
        messages = (said("system", _join(self._system, steps)), *examples, said("user", _join(self._user, steps)))
        tools = (_with_descriptions(swap.chosen(steps), texts, steps) for swap, texts in self._tools)
        includes = [(name, file, _join(self._includes[name], steps)) for name, file, _ in self.new.includes]
        if steps:  # a line that is put back may include one of these
            includes += [one for one in self.old.includes if one[0] not in self._includes]
        return self.new._replace(
            messages=messages, tools=tuple(filter(None, tools)), params=params, includes=tuple(includes)
        )

    def _add_step(self, old: str | None, new: str | None, words: str, key: str) -> int:
        """Add a step of one change and return its number. `words` are searched for to find its place in a source."""
        file, line = self._find(words, self._key_line(key)) if new else ("", 0)
        self.steps.append([Change(old, new, line, file)])
        return len(self.steps) - 1

    def _split_into_steps(self, old: str, new: str, key: str, label: str = "") -> list[list[_Piece]]:
        lines, tag_step, cursor = [], None, self._key_line(key)
        pair = align_replacing if key == "tools" and old else align  # a first description replaces nothing
        for before, after in pair(old.split("\n"), new.split("\n")):
            is_long = before != after and max(len(before or ""), len(after or "")) > LONG_LINE
            pieces = []
            for was, now in pair(sentences(before), sentences(after)) if is_long else [(before, after)]:
                file, line = self._find(now, cursor) if now else ("", 0)
                cursor, step = line if line and not file else cursor, -1
                if was != now:
                    step = len(self.steps)
                    # Half of a block is no template, so changes to its tags go together.
                    if _block_tags(was or "") != _block_tags(now or ""):
                        step = tag_step = step if tag_step is None else tag_step
                    if step == len(self.steps):
                        self.steps.append([])
                    change = Change(was and label + was.strip(), now and label + now.strip(), line, file)
                    self.steps[step].append(change)
                pieces.append(_Piece(was, now, step))
            lines.append(pieces)
        return lines

    def _swaps(self, old: dict[str, Exchange], new: dict[str, Exchange]) -> list[_Piece]:
        """Pair the examples of both prompts. An example's question and its answer come and go together."""
        swaps = []
        for was, now in align(list(old), list(new)):
            before, after = old[was] if was else None, new[now] if now else None
            step = -1
            if was != now:
                changed = [message.text for message in after or () if message not in (before or ())]
                step = self._add_step(was, now, changed[0].split("\n")[0] if changed else "", "messages")
            swaps.append(_Piece(before, after, step))
        return swaps

    def _tool_pieces(
        self, old: Sequence[Any], new: Sequence[Any]
    ) -> list[tuple[_Piece, dict[Path, list[list[_Piece]]]]]:
        """Split the tools into steps. Each description is a text of the prompt, and all else is one change."""
        before, after = ({tool_name(tool): tool for tool in tools} for tools in (old, new))
        pieces = []
        for name in {**after, **before}:
            was, now = before.get(name), after.get(name)
            old_texts, new_texts = dict(descriptions(was)), dict(descriptions(now))
            shared = [path for path in new_texts if path in old_texts]
            texts = {
                path: self._split_into_steps(old_texts[path], new_texts[path], "tools", f"description of {name}: ")
                for path in shared
            }
            step = -1
            if _with_descriptions(was, texts, ()) != now or property_order(was) != property_order(now):
                step = self._add_step(_tool(name, was), _tool(name, now), name, "tools")
            pieces.append((_Piece(was, now, step), texts))
        return pieces

    def _key_line(self, key: str) -> int:
        return next((n for n, line in enumerate(self._sources[0][1], 1) if line.startswith(f"{key}:")), 1)

    def _find(self, text: str, first: int) -> tuple[str, int]:
        """Return a text's file and line, preferring one near the line `first`. Folding can hide all but its start."""
        whole = text.strip()
        nearby = [("", n, line) for n, line in enumerate(self._sources[0][1][first - 1 : first + _LOOK_AHEAD], first)]
        for lines in (nearby, self._all_lines) if whole else ():
            exact = ((file, n) for file, n, line in lines if line.strip() == whole)
            partial = ((file, n) for words in (whole, whole[:20]) for file, n, line in lines if words in line)
            if found := next(exact, None) or next(partial, None):
                return found
        return "", 0


def _param(key: str, params: dict[str, Any]) -> str | None:
    return f"{key}: {json.dumps(params[key], ensure_ascii=False)}" if key in params else None


def _tool(name: str, tool: Any) -> str | None:
    return f"tool {name}: {json.dumps(tool, ensure_ascii=False)}" if tool else None


def _block_tags(text: str) -> list[str]:
    return block_tags(text) + re.findall(r"\{%.*?%\}", text)


def _exchanges(prompt: Template) -> dict[str, Exchange]:
    """Return the example turns, each from a user's message to the next, under their text."""
    exchanges: list[list[Message]] = []
    for message in prompt.messages[1:-1]:
        if message.role == "user" or not exchanges:
            exchanges.append([])
        exchanges[-1].append(message)
    named: dict[str, Exchange] = {}
    for exchange in exchanges:
        name = " ".join(f"{message.role}: {message.text or message.calls}" for message in exchange)
        while name in named:  # the same example twice
            name += " "
        named[name] = tuple(exchange)
    return named


def tool_name(tool: Any) -> str:
    return str(dig(tool, "function.name", None) or dig(tool, "name", None) or dig(tool, "type", ""))


def descriptions(value: Any, path: Path = ()) -> Iterator[tuple[Path, str]]:
    for key, item in value.items() if isinstance(value, dict) else ():
        if key == "description" and isinstance(item, str):
            yield (*path, key), item
        else:
            yield from descriptions(item, (*path, key))


def _with_descriptions(
    value: Any, texts: dict[Path, list[list[_Piece]]], undone: Collection[int], path: Path = ()
) -> Any:
    if isinstance(value, dict):
        return {key: _with_descriptions(item, texts, undone, (*path, key)) for key, item in value.items()}
    return _join(texts[path], undone) if path in texts else value


def _join(lines: list[list[_Piece]], undone: Collection[int]) -> str:
    kept = ([piece.chosen(undone) for piece in pieces] for pieces in lines)
    return "\n".join("".join(filter(None, parts)) for parts in kept if any(part is not None for part in parts))


def sentences(line: str | None) -> list[str]:
    return [] if line is None else list(filter(None, _SENTENCE_END.split(line))) or [""]


def align(old: list[str], new: list[str]) -> Iterator[Pair]:
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        before, after = old[start:end], new[new_start:new_end]
        yield from zip(before, after, strict=True) if tag == "equal" else _pair_rewordings(before, after)


def align_replacing(old: list[str], new: list[str]) -> Iterator[Pair]:
    """Also pair texts that are not alike, as for a tool's description, where the old must not join the new."""
    for is_paired, group in groupby(align(old, new), lambda pair: None not in pair):
        pairs = list(group)
        lone = ([pair[side] for pair in pairs if pair[side] is not None] for side in (0, 1))
        yield from pairs if is_paired else zip_longest(next(lone), next(lone))


def _pair_rewordings(old: list[str], new: list[str]) -> Iterator[Pair]:
    """Pair each old text with the new one that is most like it, keeping their order."""
    done = 0
    for number, before in enumerate(old):
        scores = {n: _similarity(before, new[n]) for n in range(done, min(done + _LOOK_AHEAD, len(new)))}
        best = max(scores, key=scores.__getitem__, default=None)
        rivals = old[number + 1 : number + _LOOK_AHEAD]
        if best is None or scores[best] < _SIMILAR or any(_similarity(r, new[best]) > scores[best] for r in rivals):
            yield before, None
        else:
            yield from ((None, after) for after in new[done:best])
            yield before, new[best]
            done = best + 1
    yield from ((None, after) for after in new[done:])


def _similarity(a: str, b: str) -> float:
    words = [set(words_of(text)) for text in (a, b)]
    return 2 * len(words[0] & words[1]) / max(len(words[0]) + len(words[1]), 1)


def words_of(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+|\w", text.lower())
