"""The providers' bodies share these shapes. Applications and servers send anything, so nothing here raises."""

from collections.abc import Iterable
from typing import Any

from prompt_regress.domain import Message, Reply, ToolCall, ToolResult, digest

Body = dict[str, Any]

_SYSTEM_ROLES = ("system", "developer")
_TEXT_TYPES = ("text", "input_text", "output_text", "refusal")


def mapping(value: Any) -> Body:
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def mappings(value: Any) -> list[Body]:
    return [item for item in listed(value) if isinstance(item, dict)]


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def id_text(value: Any) -> str:
    """Some servers number their tool calls."""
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
    """A request's parts are lines; a reply's are pieces of one text, and are not joined here."""
    return "\n".join(texts(content))


def is_system(message: Any) -> bool:
    return mapping(message).get("role") in _SYSTEM_ROLES


def system_texts(messages: Any) -> list[str]:
    return [text for message in listed(messages) if is_system(message) for text in texts(message.get("content"))]


def with_line_before(content: Any, text: str, part_type: str = "text") -> Any:
    """The text goes into the first part of the content, since some servers take only one part."""
    match content:
        case [{"text": str(first)} as part, *rest] if _text_of(part):
            return [{**part, "text": with_line_before(first, text)}, *rest]
        case [_, *_]:
            return [{"type": part_type, "text": text}, *content]
    return f"{text}\n{content}" if string(content) else text


def with_line_before_system(messages: Any, text: str, part_type: str = "text") -> list[Any]:
    changed = list(listed(messages))
    for place, message in enumerate(changed):
        if is_system(message):
            changed[place] = {**message, "content": with_line_before(message.get("content"), text, part_type)}
            return changed
    return [{"role": "system", "content": text}, *changed]


def spoken(role: Any, text: str, calls: Iterable[ToolCall] = ()) -> list[Message]:
    """Returns one message, or none if there is neither text nor a call."""
    parts: tuple[str | ToolCall, ...] = (text, *calls) if text else tuple(calls)
    return [Message(string(role) or "user", parts)] if parts else []


def tool_result(call_id: Any, content: Any) -> Message:
    return Message("tool", (ToolResult(id_text(call_id), joined(content)),))


def stamp(reply: Reply, conversation: Any) -> str:
    """The ids in a simulator's reply are made of this stamp, and come back in later requests.

    They must differ from step to step, yet not depend on the request's text, which may be volatile.
    """
    return digest([reply.text, len(listed(conversation))])


def calls_with_ids(reply: Reply, prefix: str) -> list[ToolCall]:
    return [call._replace(id=call.id or f"{prefix}_{number}") for number, call in enumerate(reply.calls)]
