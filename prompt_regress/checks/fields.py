"""Checks on the JSON object that a reply holds."""

import operator
import re
from typing import Any

from prompt_regress.checks.answer import quote, quote_all, same_text, spelling
from prompt_regress.domain import Answer
from prompt_regress.errors import UserError
from prompt_regress.formats.json_in_prose import strict_value
from prompt_regress.formats.values import ABSENT, Typed, as_mapping, as_text, dig, typed

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def has_keys(keys: tuple[str, ...], answer: Answer) -> str | None:
    if answer.fields is None:
        return f"expected a JSON object with {quote_all(keys)}, got {quote(answer.body)}"
    if missing := [key for key in keys if key not in answer.fields]:
        return f"expected {quote_all(missing)} among the keys, got {quote(list(answer.fields))}"
    return None


def read_format(value: Any) -> str:
    if as_text(value).strip().lower() != "json":
        raise UserError(
            f"the only format is json, not {as_text(value)!r}",
            "Remove it for prose. For a reply's field named 'format', use expected_fields.",
        )
    return "json"


def is_bare_json(_: str, answer: Answer) -> str | None:
    if not isinstance(strict_value(answer.body), dict | list):
        return f"expected bare, strict JSON, got {quote(answer.body)}"
    return None


def has_intent(intent: str, answer: Answer) -> str | None:
    if answer.fields is not None and "intent" not in answer.fields:
        return f'expected {quote(intent)}, got no field "intent" in {quote(answer.body)}'
    got = answer.body if answer.fields is None else answer.fields["intent"]
    return None if same_text(intent, spelling(got)) else f"expected {quote(intent)}, got {quote(got)}"


def has_field(expected: tuple[str, Any], answer: Answer) -> str | None:
    key, value = expected
    if answer.fields is None or key not in answer.fields:
        return f"expected {quote(value)}, got no field {quote(key)} in {quote(answer.body)}"
    got = answer.fields[key]
    return None if equals(value, got) else f"expected {quote(value)}, got {quote(got)}"


def equals(expected: Any, got: Any) -> bool:
    """Compare text as it was typed, and numbers as numbers."""
    if isinstance(got, str):
        return isinstance(expected, str | Typed) and same_text(spelling(expected), got)
    if isinstance(got, list):
        return isinstance(expected, list) and len(expected) == len(got) and all(map(equals, expected, got))
    if isinstance(got, dict):
        same_keys = isinstance(expected, dict) and expected.keys() == got.keys()
        return same_keys and all(equals(expected[key], got[key]) for key in got)
    expected = typed(expected) if isinstance(expected, str) and expected else expected  # exports quote their numbers
    value = expected.value if isinstance(expected, Typed) else expected
    return isinstance(value, bool) == isinstance(got, bool) and bool(value == got)


def read_paths(value: Any) -> tuple[tuple[str, Any], ...]:
    return tuple(as_mapping(value, 'expected_fields: {order.total: 25, confidence: ">=0.8"}').items())


def has_paths(expected: tuple[tuple[str, Any], ...], answer: Answer) -> str | None:
    if answer.value is None:
        return f"expected a JSON object, got {quote(answer.body)}"
    problems = [
        f"expected {path} to be {quote(value)}, got {'no such field' if got is ABSENT else quote(got)}"
        for path, value in expected
        if (got := dig(answer.value, path)) is ABSENT or not meets(value, got)
    ]
    return "; ".join(problems) or None


def meets(expected: Any, got: Any) -> bool:
    comparison = re.fullmatch(r"\s*([<>]=?|[!=]=)(.+)", expected) if isinstance(expected, str) else None
    if not comparison or expected == got:  # a text such as ">=3.11" is also itself
        return equals(expected, got)
    sign, operand = comparison[1], typed(comparison[2].strip())
    if sign in ("==", "!="):
        return equals(operand, got) == (sign == "==")
    if not isinstance(operand, Typed) or type(operand.value) not in (int, float):
        return equals(expected, got)  # text such as "<b>"
    return isinstance(got, int | float) and not isinstance(got, bool) and bool(_COMPARISONS[sign](got, operand.value))
