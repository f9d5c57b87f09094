"""The providers' bodies share these shapes. Applications and servers send anything, so nothing here raises."""

from collections.abc import Iterable
from typing import Any

from prompt_regress.domain import Message, Original, Reply, Request, ToolCall, ToolResult, digest, parsed_arguments

Body = dict[str, Any]

_SYSTEM_ROLES = ("system", "developer")
_TEXT_TYPES = ("text", "input_text", "output_text", "refusal")
_DERIVED = "derived_"  # begins the id of a call that came without one


class ServerCall(ToolCall):
    """The provider has run this call itself, as it does a web search, so it waits for no result."""


def bare(path: str) -> str:
    return path.partition("?")[0].rstrip("/")


def mapping(value: Any) -> Body:
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def mappings(value: Any) -> list[Body]:
    return [item for item in listed(value) if isinstance(item, dict)]


def one_or_many(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def id_text(value: Any) -> str:
    """Return a call's id as text, since some servers number their tool calls."""
    return str(value) if type(value) is int else string(value)


def without(body: Body, *keys: str) -> Body:
    return {key: value for key, value in body.items() if key not in keys}


def texts(content: Any) -> list[str]:
    """A content is one text, or a list of parts of which some are text."""
    found = [content] if isinstance(content, str) else [_text_of(part) for part in listed(content)]
    return [text for text in found if text]


def _text_of(part: Any) -> str:
    match part:
        case str(text) | {"type": "refusal", "refusal": str(text)}:
            return text
        case {"text": str(text) | {"content": str(text)}} if part.get("type", "text") in _TEXT_TYPES:
            return text
    return ""


def joined(content: Any) -> str:
    """Join the parts of a request's message as lines. A reply's parts are pieces of one text instead."""
    return "\n".join(texts(content))


def is_system(message: Any) -> bool:
    return mapping(message).get("role") in _SYSTEM_ROLES


def system_texts(messages: Any) -> list[str]:
    return [text for message in listed(messages) if is_system(message) for text in texts(message.get("content"))]


def system_apart(request: Request) -> tuple[str, list[Message]]:
    """Return all system text, and the other messages, for an api that keeps the two apart."""
    system = "\n\n".join(message["content"] for message in request.chat if message["role"] == "system")
    return system, [message for message in request.messages if message.role != "system"]


def with_line_before(content: Any, text: str, part_type: str = "text") -> Any:
    """The text goes into the first part of the content, since some servers take only one part."""
    match content:
        case [{"text": str(first)} as part, *rest] if _text_of(part):
            return [{**part, "text": with_line_before(first, text)}, *rest]
        case [_, *_]:
            return [{"type": part_type, "text": text}, *content]
    return f"{text}\n{content}" if string(content) else text


def with_line_before_blocks(blocks: list[Body], text: str) -> list[Body]:
    """Do as `with_line_before`, for blocks that have no type."""
    if blocks and isinstance(blocks[0].get("text"), str) and "thought" not in blocks[0]:
        return [{**blocks[0], "text": with_line_before(blocks[0]["text"], text)}, *blocks[1:]]
    return [{"text": text}, *blocks]


def with_line_before_system(messages: Any, text: str, part_type: str = "text") -> list[Any]:
    changed = list(listed(messages))
    for place, message in enumerate(changed):
        if is_system(message):
            changed[place] = {**message, "content": with_line_before(message.get("content"), text, part_type)}
            return changed
    return [{"role": "system", "content": text}, *changed]


def spoken(role: Any, text: str, calls: Iterable[ToolCall] = ()) -> list[Message]:
    """Return one message, or none if there is neither text nor a call."""
    parts: tuple[str | ToolCall, ...] = (text, *calls) if text else tuple(calls)
    return [Message(string(role) or "user", parts)] if parts else []


def tool_result(call_id: Any, content: Any) -> Message:
    return Message("tool", (ToolResult(id_text(call_id), joined(content)),))


def reply_with(text: str, calls: tuple[ToolCall, ...], original: Original) -> Reply:
    """A text that follows only the provider's own calls is the whole answer, and checks see it as it is."""
    if all(isinstance(call, ServerCall) for call in calls):
        return Reply(text, calls=calls, written=text if calls else "")
    return Reply(text, calls=calls, original=original)


def identified(calls: Iterable[tuple[Any, Any, Any]]) -> tuple[ToolCall, ...]:
    """Take ids, names and arguments. A call without an id gets one that is the same in a reply and in a history."""
    read = [ToolCall(id_text(id), string(name), parsed_arguments(arguments)) for id, name, arguments in calls]
    return tuple(call._replace(id=call.id or _DERIVED + digest([n, *call])) for n, call in enumerate(read))


def own_id(call_id: str, key: str) -> Body:
    """Return the id as a field, unless the provider has never seen it."""
    return {} if call_id.startswith(_DERIVED) else {key: call_id}


def results_by_name(earlier: list[Message], results: Iterable[tuple[Any, Any, str]]) -> list[Message]:
    """Take ids, tools' names and texts. A result without an id answers the first open call of its tool."""
    answered, waiting = set(), list[ToolCall]()
    for message in reversed(earlier):
        answered |= {part.call_id for part in message.parts if isinstance(part, ToolResult)}
        if message.calls:
            waiting = message.calls
            break
    found = []
    for id, name, text in results:
        fitting = (call.id for call in waiting if call.id not in answered and (not name or call.name == name))
        answered.add(call_id := id_text(id) or next(fitting, ""))
        found.append(tool_result(call_id, text))
    return found


def stamp(reply: Reply, conversation: Any) -> str:
    """The ids in a simulator's reply are made of this stamp, and come back in later requests.

    They must differ from step to step, yet not depend on the request's text, which may be volatile.
    """
    return digest([reply.text, len(listed(conversation))])


def calls_with_ids(reply: Reply, prefix: str) -> list[ToolCall]:
    return [call._replace(id=call.id or f"{prefix}_{number}") for number, call in enumerate(reply.calls)]
