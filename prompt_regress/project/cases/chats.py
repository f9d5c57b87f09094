"""A list of messages where a query is expected: the history, the query, and perhaps the answer that should follow."""

from collections.abc import Collection
from typing import Any

from prompt_regress.errors import UserError, located, suggest
from prompt_regress.formats import json_document
from prompt_regress.formats.values import Map, as_list, as_text, is_null

PARTS = ("system", "assistant")
ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "gpt", "model"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function", "observation", "function_response"), "tool"),
    "function_call": "assistant",
}
_SPEAKER_KEYS = ("role", "from", "type")  # of the providers, of ShareGPT, and of ragas and LangChain


def is_chat(value: Any) -> bool:
    if not (isinstance(value, list) and value and all(isinstance(item, Map) for item in value)):
        return False
    return "role" in value[0] or speaker(opened(value[0])) in ROLES


def part(chat: list[Map], name: str) -> str | None:
    """Return the text of the system messages, or of the assistant's message at the end."""
    candidates = chat if name == "system" else chat[-1:]
    return "\n\n".join(_text(item) for item in candidates if _role(item) == name) or None


def without_parts(chat: list[Map], paths: Collection[str]) -> list[Map]:
    """Drop the messages that these paths put to another use."""
    steps = {path.partition(".")[0] for path in paths}
    if steps & {"assistant", "-1", str(len(chat) - 1)} and _role(chat[-1]) == "assistant":
        chat = chat if _calls(chat[-1]) else chat[:-1]
    return [item for item in chat if "system" not in steps or _role(item) != "system"]


def as_history_and_query(entry: Map, key: str, is_judged: bool) -> Map:
    """Return the entry with `history` and `query` in place of the messages under `key`."""
    line = entry.line_of(key)
    with located("", line):
        messages = [_message(item) for item in entry[key]]
        asked = [number for number, message in enumerate(messages) if message["role"] == "user"]
        if not asked:
            hint = 'Add one, or take the last message as the query: under [columns], query = "NAME.-1.content".'
            raise UserError("none of these messages is the user's, so there is no query", hint)
        earlier, query, answer = messages[: asked[-1]], messages[asked[-1]], messages[asked[-1] + 1 :]
        fields = _expectations(answer, is_judged)
    result = Map(entry.line, {name: value for name, value in entry.items() if name != key})
    result.lines = dict.fromkeys(("query", "history", *fields), line) | entry.lines
    result["query"] = query["content"]
    if earlier:
        result["history"] = earlier if is_null(entry.get("history")) else [*as_list(entry["history"]), *earlier]
    result.update((name, value) for name, value in fields.items() if is_null(entry.get(name)) or entry[name] == "")
    return result


def _expectations(answer: list[Map], is_judged: bool) -> dict[str, Any]:
    if any(message["role"] == "system" for message in answer):
        raise UserError("a system message follows the user's last one", "Move it before that.")
    fields: dict[str, Any] = {}
    if answer and answer[-1]["role"] == "assistant" and "tool_calls" not in answer[-1]:
        fields["reference" if is_judged else "expected_output"] = answer[-1]["content"]
    waiting: list[Map] = []
    for message in answer:
        for call in message.get("tool_calls", ()):
            waiting.append(call)
            arguments = call["arguments"]
            arguments = json_document.loads(arguments or "{}", call.line) if isinstance(arguments, str) else arguments
            fields.setdefault("must_call", []).append(_map(call.line, name=call["name"], arguments=arguments))
        if message["role"] == "tool":
            call = next((call for call in waiting if message.get("tool_call_id") in (None, call.get("id"))), None)
            if not call:
                raise UserError("this result answers no call", "Put its call before it.", line=message.line)
            waiting.remove(call)
            results = fields.setdefault("tool_results", Map(message.line))
            results.setdefault(as_text(call["name"]), []).append(message["content"])
    return fields


def opened(item: dict[str, Any]) -> dict[str, Any]:
    """Return a message's own fields, which LangChain puts under `kwargs` or `data`, with the speaker outside."""
    match item:
        case {"id": [*_, str(kind)], "kwargs": dict(fields)} | {"type": str(kind), "data": dict(fields)}:
            return {"role": kind.removesuffix("Chunk").removesuffix("Message"), **fields}
    return item


def speaker(item: dict[str, Any]) -> str:
    return next((item[key].strip().lower() for key in _SPEAKER_KEYS if isinstance(item.get(key), str)), "")


def _role(item: Map) -> str:
    if (name := speaker(opened(item))) not in ROLES:
        raise UserError(f"unknown role {name!r}", suggest(name, {*ROLES.values()}), line=item.line)
    return ROLES[name]


def _calls(item: Map) -> list[Any]:
    calls = opened(item).get("tool_calls")
    if speaker(item) == "function_call":  # ShareGPT's text is the call
        calls = item.get("value", item.get("content"))
        calls = json_document.loads(calls, item.line) if isinstance(calls, str) else calls
    return as_list(calls) if calls and not is_null(calls) else []


def _text(item: Map) -> str:
    if speaker(item) == "function_call":
        return ""
    fields = opened(item)
    if not fields.keys() & {"content", "value", "tool_calls"}:
        hint = "Write it like this: {role: user, content: Hi}"
        raise UserError("this message has no 'content'", hint, line=item.line)
    content = fields.get("content", fields.get("value"))
    if not isinstance(content, list):
        return "" if is_null(content) else as_text(content)
    if not all(isinstance(piece, str) or (isinstance(piece, Map) and "text" in piece) for piece in content):
        raise UserError("this message has a part that is not text", "Keep only its text.", line=item.line)
    return "\n".join(piece if isinstance(piece, str) else as_text(piece["text"]) for piece in content)


def _message(item: Map) -> Map:
    """Convert a message to the shape of `history`. Keys such as `weight` and `metadata` say nothing to a model."""
    message = _map(item.line, role=_role(item), content=_text(item), tool_call_id=opened(item).get("tool_call_id"))
    if calls := _calls(item):
        message["tool_calls"] = [_call(call, item.line) for call in calls]
    return message


def _call(call: Any, line: int) -> Map:
    function = call.get("function", call) if isinstance(call, Map) else None
    if not isinstance(function, Map) or not function.get("name"):
        raise UserError("a tool call has no name", "Write it like this: {name: search, arguments: {}}", line=line)
    arguments = function.get("arguments") or function.get("args") or Map(line)
    return _map(line, id=call.get("id"), name=function["name"], arguments=arguments)


def _map(line: int, **values: Any) -> Map:
    return Map(line, {key: value for key, value in values.items() if value is not None})
