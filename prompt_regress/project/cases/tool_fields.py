"""The fields of a case or a turn that are about tools, and a `history` with tool calls and their results."""

from collections.abc import Callable, Mapping
from typing import Any

from prompt_regress.checks import calls
from prompt_regress.domain import Case, Check, Message, ToolCall, ToolResult, Turn
from prompt_regress.errors import UserError, located
from prompt_regress.formats import yaml
from prompt_regress.formats.values import Map, as_list, as_mapping, as_text, is_null, text_or_json, verbatim

_RESULTS_EXAMPLE = "Write it like this: tool_results: {order_status: {status: shipped}}"
_MAX_STEPS = 1000

_CALL_EXAMPLE = "{role: assistant, tool_calls: [{name: order_status, arguments: {order: 1182}}]}"
_RESULT_EXAMPLE = "{role: tool, content: shipped}"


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
        raise UserError("expected a mapping from a tool's name to its result", _RESULTS_EXAMPLE)
    results = {
        name: tuple(map(text_or_json, one)) if isinstance(one, list) else text_or_json(one)
        for name, one in given.items()
    }
    return case._replace(tool_results=results)


def with_max_steps(case: Case, value: Any) -> Case:
    digits = str(value).strip()
    if not (digits.isdecimal() and len(digits) < 9 and 1 <= int(digits) <= _MAX_STEPS):
        raise UserError(f"expected a whole number from 1 to {_MAX_STEPS}, found {value!r}", "For example: max_steps: 5")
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


def read_history(items: list[Any], read_plain: Callable[[Map], Message]) -> tuple[Message, ...]:
    """Read the messages. Where ids are left out, the results answer the calls in their order."""
    messages: list[Message] = []
    waiting: list[ToolCall] = []
    for item in items:
        with located("", as_mapping(item, _CALL_EXAMPLE).line):
            if item.get("role") == "tool":
                messages.append(_result(item, waiting))
                continue
            _require_none(waiting)
            if item.get("tool_calls") and not is_null(item["tool_calls"]):
                messages.append(_calls(item, len(messages)))
                waiting = messages[-1].calls
            else:
                rest = Map(item.line)
                rest.update({key: value for key, value in item.items() if key != "tool_calls"})
                messages.append(read_plain(rest))
    _require_none(waiting)
    return tuple(messages)


def _require_none(waiting: list[ToolCall]) -> None:
    if waiting:
        raise UserError(f"the call of {waiting[0].name} has no result", f"Put one right after it: {_RESULT_EXAMPLE}")


def _calls(item: Map, position: int) -> Message:
    if item.get("role") != "assistant" or item.keys() - {"role", "content", "tool_calls"}:
        raise UserError("tool calls stand in a message of the assistant", f"Write it like this: {_CALL_EXAMPLE}")
    calls = []
    for number, call in enumerate(as_list(item["tool_calls"])):
        function = as_mapping(call, _CALL_EXAMPLE).get("function", call)
        if not isinstance(function, Map) or function.keys() - {"id", "type", "name", "arguments"}:
            raise UserError("a tool call has 'name' and 'arguments'", f"Write it like this: {_CALL_EXAMPLE}")
        id = as_text(call.get("id")) or f"past{position:03}{number:02}"
        calls.append({"id": id, "function": verbatim(function)})
    content = "" if is_null(item.get("content")) else as_text(item["content"])
    try:
        return Message.from_json({"role": "assistant", "content": content, "tool_calls": calls})
    except ValueError:
        raise UserError("a tool call has no name", f"Write it like this: {_CALL_EXAMPLE}") from None


def _result(item: Map, waiting: list[ToolCall]) -> Message:
    if "content" not in item or item.keys() - {"role", "content", "tool_call_id", "name"}:
        raise UserError("a tool's result has 'role' and 'content'", f"Write it like this: {_RESULT_EXAMPLE}")
    id, name = as_text(item.get("tool_call_id")), as_text(item.get("name"))
    call = next((call for call in waiting if id in ("", call.id) and name in ("", call.name)), None)
    if not call:
        raise UserError("this result answers no call", f"Put its call before it: {_CALL_EXAMPLE}")
    waiting.remove(call)
    text = text_or_json(verbatim(item["content"]))
    return Message("tool", (ToolResult(call.id, text),))
