"""The fields of a case or a turn that are about tools."""

import json
from collections.abc import Mapping
from typing import Any

from prompt_regress.checks import calls
from prompt_regress.domain import Case, Check, Turn
from prompt_regress.errors import UserError
from prompt_regress.formats import yaml
from prompt_regress.formats.values import verbatim

_RESULTS = "Write it like this: tool_results: {order_status: {status: shipped}}"
_MOST_STEPS = 1000


def _unpacked(value: Any) -> Any:
    """Parse a spreadsheet's cell, which holds YAML, JSON, or a name on each line."""
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith(("[", "{", "- ")) or ": " in value or ":\n" in value:
        try:
            return verbatim(yaml.loads_located(value))
        except UserError as error:
            raise UserError(error.message, error.hint) from None  # its line is one inside the cell
    return [line for line in value.split("\n") if line.strip()]


def with_results(case: Case, value: Any) -> Case:
    if not isinstance(given := _unpacked(value), dict):
        raise UserError("expected a mapping from a tool's name to its result", _RESULTS)
    results = {name: tuple(map(_text, one)) if isinstance(one, list) else _text(one) for name, one in given.items()}
    return case._replace(tool_results=results)


def _text(result: Any) -> str:
    return result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)


def with_max_steps(case: Case, value: Any) -> Case:
    digits = str(value).strip()
    if not (digits.isdecimal() and len(digits) < 9 and 1 <= int(digits) <= _MOST_STEPS):
        raise UserError(
            f"expected a whole number from 1 to {_MOST_STEPS}, found {value!r}", "For example: max_steps: 5"
        )
    return case._replace(max_steps=int(digits))


def with_check(case: Case, field: str, value: Any) -> Case:
    """Add a check that runs after the last turn, on the calls of all turns."""
    if not (check := calls.build(field, _unpacked(value), of_all_turns=True)):
        return case
    *earlier, last = case.turns
    return case._replace(turns=(*earlier, last._replace(checks=(*last.checks, check))))


def with_call_order(case: Case, value: Any) -> Case:
    order = calls.read_order(value)
    return case._replace(turns=tuple(_ordered(turn, order) for turn in case.turns))


def _ordered(turn: Turn, order: str) -> Turn:
    checks = (
        check._replace(expected=check.expected._replace(order=order))
        if check.field == "must_call" and not check.expected.order
        else check
        for check in turn.checks
    )
    return turn._replace(checks=tuple(checks))


def checks_of_turn(fields: Mapping[str, Any]) -> tuple[Check, ...]:
    """Build the checks that see the calls of one turn alone."""
    if "call_order" in fields and "must_call" not in fields:
        raise UserError("this turn has call_order, but no must_call", "List the calls under must_call.")
    order = calls.read_order(fields["call_order"]) if "call_order" in fields else None
    built = (
        calls.build(field, _unpacked(value), of_all_turns=False, order=order)
        for field, value in fields.items()
        if field != "call_order"
    )
    return tuple(filter(None, built))
