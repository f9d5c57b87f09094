"""A case's `history`: the earlier messages, which may hold tool calls and their results."""

from typing import Any

from prompt_regress.domain import Message, ToolCall, ToolResult, said
from prompt_regress.errors import UserError, located, suggest
from prompt_regress.formats.values import Map, as_list, as_mapping, as_text, is_null, text_or_json, verbatim

_ROLES = ("user", "assistant", "system")
_EXAMPLE = "history: [{role: user, content: Hello}, {role: assistant, content: Hi}]"
_CALL_EXAMPLE = "{role: assistant, tool_calls: [{name: order_status, arguments: {order: 1182}}]}"
_RESULT_EXAMPLE = "{role: tool, content: shipped}"


def read_history(value: Any) -> tuple[Message, ...]:
    """Read the messages. Where ids are left out, the results answer the calls in their order."""
    messages: list[Message] = []
    waiting: list[ToolCall] = []
    for item in as_list(value):
        with located("", as_mapping(item, _EXAMPLE).line):
            if item.get("role") == "tool":
                messages.append(_result(item, waiting))
                continue
            _require_none(waiting)
            if item.get("tool_calls") and not is_null(item["tool_calls"]):
                messages.append(_calls(item, len(messages)))
                waiting = messages[-1].calls
            else:
                messages.append(_plain(item))
    _require_none(waiting)
    return tuple(messages)


def _plain(item: Map) -> Message:
    if item.keys() - {"tool_calls"} != {"role", "content"}:
        raise UserError("a message has 'role' and 'content' only", f"Write it like this: {_EXAMPLE}")
    if (role := as_text(item["role"]).strip().lower()) not in _ROLES:
        raise UserError(f"unknown role {role!r}", suggest(role, _ROLES))
    return said(role, as_text(item["content"]))


def _require_none(waiting: list[ToolCall]) -> None:
    if waiting:
        raise UserError(f"the call of {waiting[0].name} has no result", f"Put one right after it: {_RESULT_EXAMPLE}")


def _calls(item: Map, position: int) -> Message:
    if item.get("role") != "assistant" or item.keys() - {"role", "content", "tool_calls"}:
        raise UserError("tool calls belong in a message of the assistant", f"Write it like this: {_CALL_EXAMPLE}")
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
