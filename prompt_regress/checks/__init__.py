"""Binary checks. A new one is a reader, a test and a line in `KINDS`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from prompt_regress.checks import fields, text
from prompt_regress.checks.answer import read_answer
from prompt_regress.errors import UserError
from prompt_regress.formats.values import Typed, is_null
from prompt_regress.model import Answer, Check, Failure, Reply, Status


@dataclass(frozen=True)
class Kind:
    name: str  # in reports
    read: Callable[..., Any]  # from the case's value to what the test expects; None or () for "no check"
    test: Callable[[Any, Answer], str | None]


KINDS = {
    "expected_format": Kind("schema", fields.read_format, fields.is_bare_json),
    "expected_schema_keys": Kind("schema", text.read_texts, fields.has_keys),
    "expected_intent": Kind("intent", fields.read_intent, fields.has_intent),
    "expected_patterns": Kind("pattern", text.read_texts, text.contains_all),
    "must_not_contain": Kind("guard", text.read_texts, text.contains_none),
}


def is_check(field: str) -> bool:
    return field in KINDS or field.startswith("expected_")


def build_check(field: str, value: Any) -> Check | None:
    """The check that a case's field asks for. A field that is left blank asks for none."""
    if field not in KINDS:
        key = field.removeprefix("expected_")
        return None if value == Typed("", None) else Check(key, field, (key, value), fields.has_field)
    kind = KINDS[field]
    expected = None if is_null(value) else kind.read(value)
    return None if expected is None or expected == () else Check(kind.name, field, expected, kind.test)


def apply_checks(checks: tuple[Check, ...], reply: Reply) -> tuple[Status, list[Failure]]:
    if reply.error:
        return "error", [Failure(reply.lacks, reply.error)]
    if reply.flaw:
        return "fail", [Failure("reply", f"the reply was {reply.flaw}")]
    try:
        answer = read_answer(reply.text)
        if not answer.body:
            return "fail", [Failure("reply", "the reply was empty")]
        failures = [Failure(c.name, problem) for c in checks if (problem := c.test(c.expected, answer))]
    except UserError as error:
        return "error", [Failure("reply", f"the reply cannot be checked: {error.message}")]
    return "fail" if failures else "pass", failures
