"""Anthropic's Messages API."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from prompt_regress.domain import Message, Original, Reply, Request, Target, ToolCall, ToolResult, parsed_arguments
from prompt_regress.net.environment import Environment
from prompt_regress.providers import finish_reasons, shapes, streams
from prompt_regress.providers.attachments import File, files_of
from prompt_regress.providers.provider import Address, ErrorInReply, Provider
from prompt_regress.providers.shapes import Body, ServerCall, mapping, mappings, string, without
from prompt_regress.providers.tokens import with_tokens
from prompt_regress.providers.tools import function_of, with_tools

_API = "anthropic"
_API_VERSION = "2023-06-01"  # later ones refuse a temperature
_MAX_TOKENS = 4096  # the API demands a cap, so this is the one value that is sent without being set
_KNOWN_AT_THE_END = ("stop_reason", "stop_sequence", "stop_details", "container")
_STREAMED_TEXTS = {"text": ("text",), "thinking": ("thinking", "signature")}  # fields, by the type of their block


class Anthropic(Provider):
    PATH = "/messages"
    DEFAULT_URL = "https://api.anthropic.com"
    URL_VARIABLES = dict.fromkeys(("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"), "")
    KEY_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    CONTENT_KEYS = ("system", "messages")

    def address(self, target: Target, environment: Environment, path: str) -> Address:
        headers = {"anthropic-version": target.settings.get("api_version", _API_VERSION)}
        if variable := self.key_variable(target):
            key = environment.read(variable, secret=True)
            headers |= {"Authorization": f"Bearer {key}"} if variable == "ANTHROPIC_AUTH_TOKEN" else {"x-api-key": key}
        url = self.url(target, environment, f"/v1{path}")
        return Address(url.replace(f"/v1/v1{path}", f"/v1{path}"), headers)  # people add /v1, as OpenAI wants it

    def is_chat(self, path: str) -> bool:
        return super().is_chat(path) and "/threads/" not in path  # OpenAI's threads have /messages too

    def recognizes(self, request: Body, reply: Body) -> bool:
        return "choices" not in reply and ("system" in request or "content" in reply)

    def write_request(self, request: Request, model: str, params: Body) -> Body:
        system, messages = shapes.system_apart(request)
        return {
            "model": model,
            "max_tokens": _MAX_TOKENS,
            **({"system": system} if system else {}),
            "messages": _turns(messages),
            **with_tools(params, request.tools, _tool),
        }

    def with_schema(self, request: Request, name: str, schema: Body, params: Body) -> Request:
        if not isinstance(own := params.get("output_config", {}), dict):  # it also holds the effort
            return request
        wishes = {"output_config": {"format": {"type": "json_schema", "schema": schema}, **own}}
        in_key = {} if "output_config" in params else wishes  # as in the recordings of format 1
        return request._replace(params=request.params | in_key, wishes=wishes)

    def system(self, request: Body) -> str:
        return "\n".join(shapes.texts(request.get("system")) + shapes.system_texts(request.get("messages")))

    def messages(self, request: Body) -> list[Message]:
        found = []
        for message in mappings(request.get("messages")):
            if not shapes.is_system(message):
                content = message.get("content")
                results = [block for block in mappings(content) if block.get("type") == "tool_result"]
                found += [shapes.tool_result(block.get("tool_use_id"), block.get("content")) for block in results]
                found += shapes.spoken(message.get("role"), shapes.joined(content), _calls(content))
        return found

    def with_first_line(self, request: Body, text: str) -> Body:
        return {**request, "system": shapes.with_line_before(request.get("system"), text)}

    def read_reply(self, body: Body) -> Reply:
        content = body.get("content")
        ran = [ServerCall(*_call(one)) for one in mappings(content) if string(one.get("type")).endswith("_tool_use")]
        reply = shapes.reply_with("".join(shapes.texts(content)), (*ran, *_calls(content)), Original(_API, content))
        return with_tokens(reply, body.get("usage"))

    def finish_reason(self, body: Body) -> Any:
        return body.get("stop_reason")

    def flaw(self, body: Body) -> str:
        if not isinstance(body.get("content"), list):
            raise ErrorInReply("the reply has no content")
        return finish_reasons.flaw(self.finish_reason(body))

    def write_reply(self, reply: Reply, request: Body) -> Body:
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

    def join_stream(self, stream: bytes) -> Body:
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

    def write_stream(self, body: Body, request: Body) -> bytes:
        usage = {"input_tokens": 0, "output_tokens": 0, **mapping(body.get("usage"))}
        end = {key: body[key] for key in _KNOWN_AT_THE_END if key in body}
        begun = {**body, **dict.fromkeys(end), "content": [], "usage": {**usage, "output_tokens": 0}}
        events: list[Body] = [{"type": "message_start", "message": begun}]
        for index, block in enumerate(mappings(body.get("content"))):
            events += [{**event, "index": index} for event in _block_events(block)]
        events += [{"type": "message_delta", "delta": end, "usage": usage}, {"type": "message_stop"}]
        return streams.named_events(events)


def _turns(messages: list[Message]) -> list[Body]:
    """The results of one reply's calls share a turn of the user."""
    turns = []
    for are_results, group in groupby(messages, lambda message: message.role == "tool"):
        if are_results:
            results = (part for message in group for part in message.parts if isinstance(part, ToolResult))
            blocks = [{"type": "tool_result", "tool_use_id": id, "content": text} for id, text in results]
            turns.append({"role": "user", "content": blocks})
        else:
            turns += map(_turn, group)
    return turns


def _turn(message: Message) -> Body:
    if message.original and message.original.api == _API:
        return {"role": message.role, "content": message.original.content}
    text = {"type": "text", "text": message.text}
    if message.calls:
        calls = [{"type": "tool_use", "id": id, "name": name, "input": value} for id, name, value in message.calls]
        return {"role": message.role, "content": [text, *calls] if message.text.strip() else calls}
    if message.attachments:
        return {"role": message.role, "content": [*map(_file, files_of(message)), text]}
    return message.as_json()


def _file(file: File) -> Body:
    source = {"type": "base64", "media_type": file.media_type, "data": file.data}
    return {"type": "image" if file.kind == "image" else "document", "source": source}


def _tool(tool: Body) -> Body:
    return tool if "input_schema" in tool and "function" not in tool else function_of(tool, "input_schema")


def _calls(content: Any) -> tuple[ToolCall, ...]:
    return tuple(_call(block) for block in mappings(content) if block.get("type") == "tool_use")


def _call(block: Body) -> ToolCall:
    return ToolCall(shapes.id_text(block.get("id")), string(block.get("name")), block.get("input") or {})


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
