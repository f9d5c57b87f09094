"""Fill a case's variables into its checks, which could never fire on `{{name}}` as it stands."""

import re
from collections.abc import Callable
from typing import Any

from prompt_regress.checks.fields import has_field
from prompt_regress.domain import Case, Check, Turn
from prompt_regress.errors import UserError, collected, located, raise_all
from prompt_regress.formats.values import ABSENT, Typed, compile_regex, dig, map_scalars, text_or_json

_VARIABLE = re.compile(r"\{\{[ \t]*([^\W\d][\w.-]*)[ \t]*\}\}")


def with_filled_checks(cases: list[Case]) -> tuple[list[Case], frozenset[str]]:
    """Return the filled cases, and the variables that went into them. A name that is no variable stays text."""
    filled, used, errors = [], set[str](), list[UserError]()
    for case in cases:
        with collected(errors), located(case.place.file, case.place.line):
            turns = (one._replace(checks=tuple(map(_Filler(case, one, used).check, one.checks))) for one in case.turns)
            filled.append(case._replace(turns=tuple(turns)))
    raise_all(errors)
    return filled, frozenset(used)


class _Filler:
    def __init__(self, case: Case, turn: Turn, used: set[str]) -> None:
        self.values = {**case.vars, "query": turn.query}
        self.used = used
        self.is_skipped = bool(case.skip)

    def check(self, check: Check) -> Check:
        expected = self._expected(check)
        return check if expected == check.expected else check._replace(expected=expected)

    def _expected(self, check: Check) -> Any:
        """Fill a check's value. A guard keeps its literal text too, to find a template that an app left unfilled."""
        expected = check.expected
        match check.field:
            case "must_not_contain":
                return tuple(dict.fromkeys([*filter(str.strip, self._each(expected)), *expected]))
            case "must_not_match":
                patterns = [one.pattern for one in expected]
                filled = (self._text(one, re.escape) for one in patterns if not self._has_an_empty_variable(one))
                return tuple(map(compile_regex, dict.fromkeys([*filled, *patterns])))
            case "expected_any":
                return self._wanted(check, [text for text in self._each(expected) if text.strip()])
            case "expected_patterns" | "expected_schema_keys":
                return self._wanted(check, self._each(expected))
            case "expected_intent" | "expected_output":
                return self._wanted(check, [self._text(expected).strip()])[0]
            case "expected_regex":
                patterns = list(self._wanted(check, [self._text(one.pattern, re.escape) for one, _ in expected]))
                groups = ({name: self._text(text) for name, text in own.items()} for _, own in expected)
                return tuple(zip(map(compile_regex, patterns), groups, strict=True))
            case "expected_fields":
                return tuple((path, map_scalars(value, self._scalar)) for path, value in expected)
        if check.test is has_field:
            return expected[0], map_scalars(expected[1], self._scalar)
        return expected

    def _wanted(self, check: Check, texts: list[str]) -> tuple[str, ...]:
        if not (texts and all(map(str.strip, texts))) and not self.is_skipped:
            message = f"{check.field}: its variable is empty in this case, so it would check nothing"
            raise UserError(message, "Give the variable a value, or give the case a check of its own.")
        return tuple(texts)

    def _each(self, texts: tuple[str, ...]) -> list[str]:
        """Fill each text. A list variable that stands alone gives one text for each of its items."""
        filled: list[str] = []
        for text in texts:
            alone = _VARIABLE.fullmatch(text.strip())
            items = self._look_up(alone[1]) if alone else None
            filled += map(_as_text, items) if isinstance(items, list) else [self._text(text)]
        return filled

    def _scalar(self, value: Any) -> Any:
        """Fill a scalar. A variable that stands alone keeps its type, so that it can equal a number."""
        if not isinstance(value, str):
            return value
        alone = _VARIABLE.fullmatch(value)
        found = self._look_up(alone[1]) if alone else ABSENT
        return self._text(value) if found is ABSENT else map_scalars(found, _as_written)

    def _text(self, text: str, escape: Callable[[str], str] = str) -> str:
        def filled(tag: re.Match[str]) -> str:
            return tag[0] if (value := self._look_up(tag[1])) is ABSENT else escape(_as_text(value))

        return _VARIABLE.sub(filled, text)

    def _has_an_empty_variable(self, text: str) -> bool:
        return any(not self._text(tag[0]).strip() for tag in _VARIABLE.finditer(text))

    def _look_up(self, name: str) -> Any:
        if (value := dig(self.values, name)) is not ABSENT:
            self.used |= {name, name.partition(".")[0]}
        return value


def _as_text(value: Any) -> str:
    return "" if value is None else text_or_json(value)


def _as_written(value: Any) -> Any:
    """Convert a variable's value to what the parser would give, had it stood in the golden file."""
    return value if isinstance(value, str) else Typed(_as_text(value), value)
