"""Turn fields of a logged reply into the checks that such a reply passes."""

from collections.abc import Sequence
from typing import Any

from prompt_regress.checks.answer import read_answer, spelling
from prompt_regress.domain import Case, Reply, Request
from prompt_regress.errors import UserError
from prompt_regress.formats.values import dig
from prompt_regress.intake.entries import LeftOut
from prompt_regress.providers.dialects.shapes import mapping

_LONGEST_LABEL = 40
_ABSENT = object()


def expectations(reply: Reply | None, names: Sequence[str]) -> dict[str, Any]:
    """Return checks on these fields of a reply. `intent` also takes a bare label, and `output` a whole reply."""
    if not names:
        return {}
    try:
        answer = read_answer(reply.text if reply else "", lambda: Request.of("", "", {}))
    except UserError:
        raise LeftOut("whose reply is nested too deeply") from None
    checks: dict[str, Any] = {}
    for name in names:
        value = dig(answer.value, name, _ABSENT)
        if name == "intent" and is_label(label := answer.body if answer.value is None else value):
            checks["expected_intent"] = label
        elif name == "output" and value is _ABSENT and answer.body:
            checks["expected_output"] = answer.body
        elif value is _ABSENT:
            raise LeftOut(f"whose reply has no {name}")
        else:
            checks.setdefault("expected_fields", {})[name] = _as_expected(value)
    return checks


def _as_expected(value: Any) -> Any:
    """Write a value as an expectation, with `==` before a text that would be read as a comparison."""
    is_like_a_comparison = isinstance(value, str) and value.lstrip().startswith(("<", ">", "==", "!="))
    return f"=={value}" if is_like_a_comparison else _as_json(value)


def _as_json(value: Any) -> Any:
    """Turn a reply's whole floats into integers, since a file need not keep their spelling."""
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_as_json, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def is_label(value: Any) -> bool:
    return isinstance(value, str) and 0 < len(value.strip()) <= _LONGEST_LABEL and value.isprintable()


def label_in(fields: dict[str, Any]) -> str:
    """Return what a case's first expectation wants."""
    values = [
        fields.get("expected_intent"),
        fields.get("expected_output"),
        *mapping(fields.get("expected_fields")).values(),
    ]
    return next((spelling(value) for value in values if value is not None), "")


def label_of(case: Case) -> str:
    for check in case.checks:
        if check.field in ("expected_intent", "expected_output"):
            return str(check.expected)
        if check.field == "expected_fields":
            return spelling(check.expected[0][1])
    return ""
