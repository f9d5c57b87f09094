"""Take out of a request what differs from run to run without being an edit, and put it back into a replayed reply."""

import json
import re
from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property
from typing import Any

from prompt_regress.app.machine import MOMENT, OF_THE_PRESENT, PROJECT, Machine
from prompt_regress.domain import Case
from prompt_regress.formats.values import with_texts

VOLATILE = "[volatile]"
LeftOut = tuple[tuple[str, str], ...]


def input_text(case: Case | None) -> str:
    if not case:
        return ""
    return "\n".join(
        [case.query, *(message.text for message in case.history), json.dumps(case.vars, ensure_ascii=False)]
    )


class Masker:
    """Masks the requests of one run of one case. A text that comes again is masked as it was at first."""

    def __init__(
        self,
        case: Case | None,
        machine: Machine,
        volatile: Sequence[re.Pattern[str]],
        redact: Callable[[str], str],
        stands_in_a_source: Callable[[str], bool],
    ) -> None:
        self.case = case
        self.machine = machine
        self.volatile = volatile
        self.redact = redact
        self.stands_in_a_source = stands_in_a_source
        self.known: dict[str, str] = {}
        self.values: dict[str, str] = {}  # the placeholder of each value that was left out
        self.said: list[str] = []  # by the model

    @property
    def left_out(self) -> LeftOut:
        return tuple((placeholder, value) for value, placeholder in self.values.copy().items())

    def masked(self, value: Any) -> Any:
        return self._walk(value, self.text)

    def exact(self, value: Any) -> Any:
        """Return the value with this machine's and this moment's values in it, since they may be no accident."""
        return self._walk(value, lambda text: self.without_volatile(self.redact(text)))

    def with_todays_volatile(self, masked: Any) -> Any:
        return self._walk(masked, self.without_volatile)

    def before_volatile(self, value: Any) -> Any:
        """Return the value as it would be masked if nothing were listed under `volatile`."""
        plain = copy(self)
        plain.volatile, plain.known, plain.values = (), {}, self.values.copy()
        return plain.masked(value)

    def as_recorded(self, masked: Any, recorded: LeftOut) -> Any:
        """Also leave out the dates and times that a recording did. If they are still there, they are the app's data."""
        placeholders = {value: placeholder for placeholder, value in recorded if placeholder in OF_THE_PRESENT}
        if not placeholders:
            return masked
        values = "|".join(map(re.escape, sorted(placeholders, key=len, reverse=True)))
        pattern = re.compile(rf"(?<!\d)(?:{values})(?!\d)")
        return with_texts(masked, lambda text: pattern.sub(lambda match: placeholders[match[0]], text))

    def text(self, text: str) -> str:
        if text not in self.known:
            self.known[text] = self.without_volatile(self._without_machine(self.redact(text)))
        return self.known[text]

    def without_volatile(self, text: str) -> str:
        def replace(match: re.Match[str]) -> str:
            return match[0] if not match[0] or match[0] in self._given or self._is_written(match) else VOLATILE

        for pattern in self.volatile:
            text = pattern.sub(replace, text)
        return text

    def restored(self, value: Any, recorded: LeftOut) -> Any:
        """Return a replayed reply with today's values in place of those that its request had when it was recorded."""
        pairs = self.replacements(recorded)
        pairs |= {json.dumps(old)[1:-1]: json.dumps(new)[1:-1] for old, new in pairs.items()}  # in a tool's arguments
        olds = "|".join(map(re.escape, sorted(pairs, key=len, reverse=True)))
        pattern = re.compile(rf"(?:(?<![\w.-])|(?<=\\[nt])|(?<=\dT))(?:{olds})(?![a-su-zA-SU-Z\d_-])")
        return with_texts(value, lambda text: pattern.sub(lambda match: pairs[match[0]], text))

    def replacements(self, recorded: LeftOut) -> dict[str, str]:
        pairs: dict[str, str] = {}
        for placeholder in {placeholder for placeholder, _ in recorded}:
            then, now = ([value for kind, value in one if kind == placeholder] for one in (recorded, self.left_out))
            pairs |= {old: now[min(n, len(now) - 1)] for n, old in enumerate(then) if now and old and old not in now}
        return pairs

    @cached_property
    def _given(self) -> str:
        return input_text(self.case)

    def _walk(self, value: Any, change: Callable[[str], str]) -> Any:
        if isinstance(value, str):
            return change(value)
        if isinstance(value, list):
            return [self._walk(item, change) for item in value]
        if isinstance(value, dict):
            return _in_order({self.redact(key): self._walk(item, change) for key, item in value.items()})
        if self.volatile and type(value) in (int, float):
            is_volatile = any(pattern.search(str(value)) for pattern in self.volatile)
            return VOLATILE if is_volatile and str(value) not in self._given and not self._is_literal(value) else value
        return value

    def _is_literal(self, number: float) -> bool:
        return self.stands_in_a_source(str(number)) or self.stands_in_a_source(f"{number:_}")

    def _without_machine(self, text: str) -> str:
        pieces, at, found = [], 0, self.machine.find(text)
        listed = [match.span() for pattern in self.volatile for match in pattern.finditer(text)] if found else []
        for start, end, placeholder, context in found:
            # The user's expression must see a whole timestamp, also if only a part of it is the present here.
            if context and any(first <= start and end <= last for first, last in listed):
                continue
            value = text[start:end].rstrip("/\\")
            if context and (context in self._given or self.stands_in_a_source(context)):
                continue
            # What the model made up is the same in a replay, so it must not depend on the day.
            if value not in self.values and any(value in said for said in self.said):
                continue
            if placeholder != MOMENT:
                self.values.setdefault(value, placeholder)
            is_prefix = placeholder == PROJECT and value != text[start:end]  # a path from the project's folder is left
            pieces += [text[at:start], "" if is_prefix else placeholder]
            at = end
        return "".join([*pieces, text[at:]])

    def _is_written(self, match: re.Match[str]) -> bool:
        """Tell whether a source spells the match out, on its own line or after the same word."""
        before = match.string[max(match.start() - 200, 0) : match.start()].rpartition("\n")[2]
        if word := re.search(r"\w+\W*\Z", before):
            return self.stands_in_a_source(word[0] + match[0])
        return self.stands_in_a_source((before + match[0] + match.string[match.end() :].partition("\n")[0]).strip())


def _in_order(schema: dict[str, Any]) -> dict[str, Any]:
    """Sort a schema's `required` like its properties, since it is often built from a set."""
    required, properties = schema.get("required"), schema.get("properties")
    if isinstance(required, list) and len(required) > 1 and all(isinstance(name, str) for name in required):
        places = {name: n for n, name in enumerate(properties if isinstance(properties, dict) else ())}
        schema["required"] = sorted(required, key=lambda name: (places.get(name, len(places)), name))
    return schema
