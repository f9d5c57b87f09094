"""Anthropic's Messages."""

import json
from collections.abc import Iterator
from typing import Any

from prompt_regress.domain import Message, Reply, ToolCall, parsed_arguments
from prompt_regress.providers.dialects import shapes, streams
from prompt_regress.providers.dialects.shapes import Body, mapping, mappings, string, without
from prompt_regress.providers.tokens import with_tokens

FAMILY = "anthropic"
PATH = "/messages"
CONTENT_KEYS: tuple[str, ...] = ("system", "messages")

_KNOWN_AT_THE_END = ("stop_reason", "stop_sequence", "stop_details", "container")
_STREAMED_TEXTS = {"text": ("text",), "thinking": ("thinking", "signature")}  # fields, by the type of their block


def whole(stream: str) -> Body:
    body: Body = {}
    blocks: dict[int, Body] = {}
    for event in streams.payloads(stream):
        match event:
            case {"type": "message_start", "message": dict(message)}:
                body = message
            case {"type": "content_block_start", "index": int(index), "content_block": dict(block)}:
                blocks[index] = block
            case {"type": "content_block_delta", "index": int(index), "delta": dict(delta)} if index in blocks:
                _extend(blocks[index], delta)
            case {"type": "message_delta"}:
                counts = {name: value for name, value in mapping(event.get("usage")).items() if value is not None}
                body |= without(event, "type", "delta", "usage") | mapping(event.get("delta"))
                body["usage"] = mapping(body.get("usage")) | counts
            case {"type": "message_stop"} if body:
                content = [_finished(blocks[index]) for index in sorted(blocks)]
                return {**body, "content": mappings(body.get("content")) + content}
    raise streams.broken_off()


def _extend(block: Body, delta: Body) -> None:
    for key, piece in without(delta, "type").items():
        if key == "citation":
            block["citations"] = [*mappings(block.get("citations")), piece]
        elif isinstance(piece, str) and key != "signature":
            block[key] = string(block.get(key)) + piece
        else:
            block[key] = piece


def _finished(block: Body) -> Body:
    arguments = parsed_arguments(block.pop("partial_json", ""))
    # An input that was cut off is no JSON, and stays as empty as it began.
    return {**block, "input": arguments} if mapping(arguments) else block


def stream(body: Body, request: Body) -> str:
    usage = {"input_tokens": 0, "output_tokens": 0, **mapping(body.get("usage"))}
    end = {key: body[key] for key in _KNOWN_AT_THE_END if key in body}
    begun = {**body, **dict.fromkeys(end), "content": [], "usage": {**usage, "output_tokens": 0}}
    events: list[Body] = [{"type": "message_start", "message": begun}]
    for index, block in enumerate(mappings(body.get("content"))):
        events += [{**event, "index": index} for event in _block_events(block)]
    events += [{"type": "message_delta", "delta": end, "usage": usage}, {"type": "message_stop"}]
    return streams.named_events(events)


def _block_events(block: Body) -> Iterator[Body]:
    kind = string(block.get("type"))
    begun = dict(block)
    deltas: list[Body] = []
    if citations := mappings(block.get("citations")):
        begun["citations"] = []
        deltas += [{"type": "citations_delta", "citation": citation} for citation in citations]
    for field in _STREAMED_TEXTS.get(kind, ()):
        if field in block:
            begun[field] = ""
            deltas.append({"type": f"{field}_delta", field: block[field]})
    if kind in ("tool_use", "server_tool_use"):
        begun["input"] = {}
        deltas.append({"type": "input_json_delta", "partial_json": json.dumps(block.get("input", {}))})
    yield {"type": "content_block_start", "content_block": begun}
    yield from ({"type": "content_block_delta", "delta": delta} for delta in deltas)
    yield {"type": "content_block_stop"}


def read(body: Body) -> Reply:
    content = body.get("content")
    return with_tokens(Reply("".join(shapes.texts(content)), calls=_calls(content)), body.get("usage"))


def _calls(content: Any) -> tuple[ToolCall, ...]:
    return tuple(
        ToolCall(string(block.get("id")), string(block.get("name")), block.get("input") or {})
        for block in mappings(content)
        if block.get("type") == "tool_use"
    )


def write(reply: Reply, request: Body) -> Body:
    stamp = shapes.stamp(reply, request.get("messages"))
    text: list[Body] = [{"type": "text", "text": reply.prose}] if reply.prose or not reply.calls else []
    calls = [
        {"type": "tool_use", "id": id, "name": name, "input": mapping(parsed_arguments(arguments))}
        for id, name, arguments in shapes.calls_with_ids(reply, f"toolu_{stamp}")
    ]
    return {
        "id": f"msg_{stamp}",
        "type": "message",
        "role": "assistant",
        "model": string(request.get("model")),
        "content": text + calls,
        "stop_reason": "tool_use" if calls else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": reply.tokens_in or 0, "output_tokens": reply.tokens_out or 0},
    }


def system(request: Body) -> str:
    return "\n".join(shapes.texts(request.get("system")) + shapes.system_texts(request.get("messages")))


def with_first_line(request: Body, text: str) -> Body:
    return {**request, "system": shapes.opened(request.get("system"), text)}


def messages(request: Body) -> list[Message]:
    found = []
    for message in mappings(request.get("messages")):
        if not shapes.is_system(message):
            content = message.get("content")
            results = [block for block in mappings(content) if block.get("type") == "tool_result"]
            found += [shapes.tool_result(block.get("tool_use_id"), block.get("content")) for block in results]
            found += shapes.spoken(message.get("role"), shapes.joined(content), _calls(content))
    return found
