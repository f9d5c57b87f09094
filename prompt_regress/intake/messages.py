"""Find a request or a reply in whatever a log has wrapped it in, as a body that a provider's module reads."""

import json
from typing import Any

from prompt_regress.formats.values import text_or_json
from prompt_regress.project.cases.chats import ROLES, opened, speaker
from prompt_regress.providers.shapes import Body, listed, mapping, mappings, string

_CONTENT_KEYS = ("content", "contents", "parts", "tool_calls", "function_call")


def unpacked(value: Any) -> Any:
    """Parse a string that holds JSON, as those in logs often do, and some of them twice."""
    while isinstance(value, str) and value.lstrip().startswith(("[", "{", '"')):
        try:
            value = json.loads(value, parse_constant=lambda _: None)
        except (ValueError, RecursionError):
            break
    return value


def body_in(value: Any) -> Body:
    """Return a request's or response's body, which batch files and proxies wrap once more."""
    outer = mapping(unpacked(value))
    return mapping(unpacked(outer.get("body"))) or outer


def request_in(value: Any) -> Body:
    """Return the request that messages or their envelope stand for. Any other value gives an empty one."""
    value = unpacked(value)
    if not value:
        return {}
    body = body_in(value)
    if messages := messages_in(body.get("messages")):
        return body | {"messages": messages}
    if messages := messages_in(value):
        return {"messages": messages}
    is_responses = "input" in body and ("model" in body or len(body) == 1 or messages_in(body["input"]))
    return body if is_responses or mappings(body.get("contents")) else {}


def response_in(value: Any) -> Body:
    """Return the response that a message or its envelope stands for. A model's own JSON gives an empty one."""
    value = unpacked(value)
    match body := body_in(value):
        case {"choices": [{"message": _}, *_]} | {"candidates": [{"content": _} | {"finishReason": _}, *_]}:
            return body
        case {"object": "response", "output": [_, *_]} | {"output": {"message": _}, "stopReason": _}:
            return body
        case {"output": [*items]} if any(one.get("type") in ("message", "function_call") for one in mappings(items)):
            return body
        case {"type": "message", "role": "assistant", "content": list()} | {"done": _, "message": dict()}:
            return body
        case {"generations": [[first, *_], *_] | [first, *_]} if isinstance(first, dict):
            value = first.get("message") or {"role": "assistant", "content": first.get("text")}
        case {"messages": [*_, last]}:
            value = last
    messages = messages_in(value)
    if any(message["role"] == "user" for message in messages):  # a whole chat ends with its reply
        messages = messages[-1:]
    if not (replies := [message for message in messages if message["role"] == "assistant"]):
        return {}
    is_anthropic = any(part.get("type") == "tool_use" for part in mappings(replies[0]["content"]))
    return replies[0] if is_anthropic else {"choices": [{"message": replies[0]}]}


def messages_in(value: Any) -> list[Body]:
    """Return a message, or a list of them, in the shape of Chat Completions."""
    value = unpacked(value)
    if not value:
        return []
    if isinstance(value, list) and all(map(_is_plain, value)):  # most are, and a log may have millions
        return value
    items = [unpacked(item) for item in value] if isinstance(value, list) else [value]
    if len(items) == 1 and isinstance(items[0], list):  # LangChain logs a batch of one
        items = items[0]
    if not any(map(_is_message, items)):
        return []
    return [one for item in mappings(items) for one in as_chat(item)]


def _is_plain(item: Any) -> bool:
    is_text = isinstance(item, dict) and len(item) == 2 and isinstance(item.get("content"), str)
    return is_text and item.get("role") in ("system", "user", "assistant")


def _is_message(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    item = opened(item)
    return speaker(item) in ROLES and (any(key in item for key in _CONTENT_KEYS) or item.keys() >= {"from", "value"})


def as_chat(message: Body, usual_role: str = "user") -> list[Body]:
    """Convert a message. Tools' results among its parts become messages of their own."""
    message = opened(message)
    name = speaker(message)
    content = next((message[key] for key in ("content", "parts", "contents", "value") if message.get(key)), "")
    calls, results = mappings(unpacked(message.get("tool_calls"))), []
    if ROLES.get(name) == "tool" and not isinstance(content, str | list):
        content = text_or_json(content)
    elif isinstance(content, dict):
        content = [content] if "type" in content else text_or_json(content)
    if isinstance(content, list):
        parts, content = content, []
        for part in parts:
            match part:
                case {"thought": True}:
                    continue
                case {"type": "tool_call"}:
                    calls.append(part)
                case {"function_call": dict(call)} | {"functionCall": dict(call)}:
                    calls.append(call)
                case {"type": "tool_call_response"} | {"function_response": dict()} | {"functionResponse": dict()}:
                    result = mapping(part.get("function_response") or part.get("functionResponse")) or part
                    text = text_or_json(result.get("response", result.get("result")))
                    results.append({"role": "tool", "tool_call_id": result.get("id"), "content": text})
                case {"type": "text", "content": text} if "text" not in part:
                    content.append({"type": "text", "text": text})
                case _:
                    content.append(part)
    own = message | {"role": ROLES.get(name) or name or usual_role, "content": content}
    own["tool_calls"] = list(map(_as_call, calls))
    return results if results and not (listed(content) or calls) else [*results, own]


def _as_call(call: Body) -> Body:
    if "function" in call or "custom" in call:
        return call
    arguments = call.get("arguments") or call.get("args")
    return {"id": call.get("id"), "function": {"name": string(call.get("name")), "arguments": arguments}}
