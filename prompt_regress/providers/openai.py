"""OpenAI's Chat Completions, which many other servers imitate."""

import os
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from prompt_regress.domain import Message, Original, Reply, Request, Target, ToolCall, parsed_arguments
from prompt_regress.net.client import CallFailed
from prompt_regress.net.environment import Environment
from prompt_regress.providers import finish_reasons, shapes, streams
from prompt_regress.providers.attachments import File, files_of
from prompt_regress.providers.provider import Address, ErrorInReply, Provider
from prompt_regress.providers.shapes import Body, ServerCall, mapping, mappings, string, without
from prompt_regress.providers.tokens import count, with_tokens
from prompt_regress.providers.tools import function_of, with_tools

_API = "openai"
_ACCOUNT_HEADERS = {"OPENAI_ORG_ID": "OpenAI-Organization", "OPENAI_PROJECT_ID": "OpenAI-Project"}
_LABELS = ("role", "id", "type", "name", "format")  # some servers repeat these in each delta; other texts are pieces


class OpenAI(Provider):
    """OpenAI's apis share one address and one key."""

    DEFAULT_URL = "https://api.openai.com/v1"
    URL_VARIABLES = dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), "/v1")
    KEY_VARIABLES = ("OPENAI_API_KEY",)

    def address(self, target: Target, environment: Environment, path: str) -> Address:
        headers = environment.bearer(self.key_variable(target))
        for variable, header in _ACCOUNT_HEADERS.items():
            if "base_url" not in target.settings and os.environ.get(variable):
                headers[header] = environment.read(variable, secret=True)
        return Address(self.url(target, environment, path), headers)

    def with_model(self, path: str, request: Body, model: str, params: Body) -> tuple[str, Body]:
        if model:  # at Azure, the deployment in the path decides
            path = re.sub("(?<=/deployments/)[^/?]+", quote(model, safe=""), path, count=1)
        return super().with_model(path, request, model, params)


class ChatCompletions(OpenAI):
    PATH = "/chat/completions"
    CONTENT_KEYS = ("messages",)

    def write_request(self, request: Request, model: str, params: Body) -> Body:
        system = [{"role": "system", "content": request.system}] if request.system else []
        messages = [*system, *map(_message, request.messages)]
        return {"model": model, "messages": messages, **with_tools(params, request.tools, _tool)}

    def with_schema(self, request: Request, name: str, schema: Body, params: Body) -> Request:
        if "response_format" in params:
            return request
        named = {"name": name, "strict": True, "schema": schema}
        wishes = {"response_format": {"type": "json_schema", "json_schema": named}}
        return request._replace(params=request.params | wishes, wishes=wishes)

    def system(self, request: Body) -> str:
        return "\n".join(shapes.system_texts(request.get("messages")))

    def messages(self, request: Body) -> list[Message]:
        found = []
        for message in mappings(request.get("messages")):
            if message.get("role") in ("tool", "function"):
                found.append(shapes.tool_result(message.get("tool_call_id"), message.get("content")))
            elif not shapes.is_system(message):
                found += shapes.spoken(message.get("role"), shapes.joined(message.get("content")), _calls(message))
        return found

    def with_first_line(self, request: Body, text: str) -> Body:
        return {**request, "messages": shapes.with_line_before_system(request.get("messages"), text)}

    def read_reply(self, body: Body) -> Reply:
        message = mapping(_choice(body).get("message"))
        ran = [  # Groq's built-in tools
            ServerCall("", string(tool.get("type")), mapping(parsed_arguments(tool.get("arguments"))))
            for tool in mappings(message.get("executed_tools"))
        ]
        text = "".join(shapes.texts(_content(message)))
        reply = shapes.reply_with(text, (*ran, *_calls(message)), Original(_API, message))
        return with_tokens(reply, body.get("usage"))

    def finish_reason(self, body: Body) -> Any:
        if error := _choice(body).get("error"):
            raise ErrorInReply(error if isinstance(error, dict) else {"message": error})
        return _choice(body).get("finish_reason")

    def flaw(self, body: Body) -> str:
        if not mappings(body.get("choices")):
            raise ErrorInReply("the reply has no choices")
        flaw, message = finish_reasons.flaw(self.finish_reason(body)), _choice(body).get("message")
        if not isinstance(message, dict) and not flaw:
            raise CallFailed("the reply's choice has no message", "retry")
        if not isinstance(_content(mapping(message)), str | list):
            raise CallFailed("the reply's content is not text", "give up")
        return flaw

    def write_reply(self, reply: Reply, request: Body) -> Body:
        stamp = shapes.stamp(reply, request.get("messages"))
        said = Message("assistant", (reply.prose, *shapes.calls_with_ids(reply, f"call_{stamp}")))
        message = {"role": "assistant", "content": None, "refusal": None} | said.as_json()
        choice = {"message": message, "logprobs": None, "finish_reason": "tool_calls" if reply.calls else "stop"}
        tokens_in, tokens_out = reply.tokens_in or 0, reply.tokens_out or 0
        return {
            "id": f"chatcmpl-{stamp}",
            "object": "chat.completion",
            "created": 0,
            "model": string(request.get("model")),
            "choices": [{"index": index, **choice} for index in range(min(count(request.get("n")) or 1, 128))],
            "usage": {
                "prompt_tokens": tokens_in,
                "completion_tokens": tokens_out,
                "total_tokens": tokens_in + tokens_out,
            },
        }

    def join_stream(self, stream: bytes) -> Body:
        body: Body = {}
        choices: dict[int, Body] = {}
        done = False
        for chunk in streams.payloads(stream):
            if done := chunk.get("type") == streams.DONE:
                break
            _update(body, without(chunk, "choices", "obfuscation"))
            for piece in mappings(chunk.get("choices")):
                if piece.get("error") or piece.get("finish_reason") == "error":
                    raise streams.failed(piece.get("error") or "the server failed while it answered")
                index = count(piece.get("index")) or 0
                choice = choices.setdefault(index, {"index": index, "message": {}, "finish_reason": None})
                _update(choice, without(piece, "index", "delta", "message", "logprobs"))
                _extend(choice["message"], mapping(piece.get("delta")))
                if "logprobs" in piece:
                    _extend(choice, {"logprobs": piece["logprobs"]})
        # Not every server sends [DONE].
        if not choices or not (done or all(choice["finish_reason"] for choice in choices.values())):
            raise streams.broken_off()
        for choice in choices.values():
            message = choice["message"] = {"content": None, **choice["message"]}
            message["role"] = message.get("role") or "assistant"
            if calls := mappings(message.get("tool_calls")):
                message["tool_calls"] = [{"type": "function", **without(call, "index")} for call in calls]
        return {**body, "object": "chat.completion", "choices": [choices[index] for index in sorted(choices)]}

    def write_stream(self, body: Body, request: Body) -> bytes:
        head = {"id": "chatcmpl-0", "created": 0, "model": request.get("model", "")}
        head |= {**without(body, "choices", "usage"), "object": "chat.completion.chunk"}
        choices = enumerate(mappings(body.get("choices")))
        chunks = [{**head, "choices": [piece]} for index, choice in choices for piece in _pieces(index, choice)]
        if body.get("usage"):
            # An application that did not ask for usage may count on a choice in every chunk.
            if mapping(request.get("stream_options")).get("include_usage") or not chunks:
                chunks.append({**head, "choices": []})
            chunks[-1]["usage"] = body["usage"]
        return b"".join(map(streams.data_event, chunks)) + f"data: {streams.DONE}\n\n".encode()


def _message(message: Message) -> Body:
    if message.original and message.original.api == _API:
        return {"role": message.role, **message.original.content}
    if not message.attachments:
        return message.as_json()
    return {"role": message.role, "content": [*map(_file, files_of(message)), {"type": "text", "text": message.text}]}


def _file(file: File) -> Body:
    if file.kind == "application":
        return {"type": "file", "file": {"filename": file.name, "file_data": file.url}}
    return {"type": f"{file.kind}_url", f"{file.kind}_url": {"url": file.url}}


def _tool(tool: Body) -> Body:
    if "function" in tool and tool.get("type") == "function":
        return tool
    return {"type": "function", "function": function_of(tool, "parameters")}


def _choice(body: Body) -> Body:
    return next(iter(mappings(body.get("choices"))), {})


def _content(message: Body) -> Any:
    return message.get("content") or message.get("refusal") or ""


def _calls(message: Body) -> tuple[ToolCall, ...]:
    calls = mappings(message.get("tool_calls"))
    if not calls and message.get("function_call"):
        calls = [{"function": message["function_call"]}]
    return tuple(map(_call, calls))


def _call(call: Body) -> ToolCall:
    if custom := mapping(call.get("custom")):
        return ToolCall(shapes.id_text(call.get("id")), string(custom.get("name")), custom.get("input") or "")
    function = mapping(call.get("function"))
    arguments = parsed_arguments(function.get("arguments"))
    return ToolCall(shapes.id_text(call.get("id")), string(function.get("name")), arguments)


def _update(fields: Body, news: Body) -> None:
    """A later value wins, unless it is empty: chunks carry null or "" for what they do not know."""
    fields.update({key: value for key, value in news.items() if value or key not in fields})


def _extend(fields: Body, delta: Body) -> None:
    for key, piece in delta.items():
        known = fields.get(key)
        if isinstance(piece, str) and isinstance(known, str) and key not in _LABELS:
            fields[key] = known + piece
        elif isinstance(piece, dict) and isinstance(known, dict):
            _extend(known, piece)
        elif isinstance(piece, list):
            fields[key] = _items(known)
            for item in piece:
                _add(fields[key], item)
        elif key == "content" and isinstance(known, list):  # Mistral goes on in text after a list of thoughts
            known.extend(_items(piece))
        else:
            _update(fields, {key: piece})


def _items(value: Any) -> list[Any]:
    return [{"type": "text", "text": value}] if string(value) else shapes.listed(value)


def _add(items: list[Any], item: Any) -> None:
    earlier = next((known for known in reversed(items) if _continues(mapping(item), mapping(known))), None)
    if earlier is None:
        items.append(item)
    else:
        _extend(earlier, item)


def _continues(piece: Body, known: Body) -> bool:
    """Pieces are matched by their index, but some servers give all calls the same one, or none."""
    if any(piece.get(key) and known.get(key) and piece[key] != known[key] for key in ("id", "type")):
        return False
    if piece.get("index") is not None:
        return bool(piece["index"] == known.get("index"))
    return "function" in piece and "function" in known and not mapping(piece["function"]).get("name")


def _pieces(index: int, choice: Body) -> Iterator[Body]:
    message = mapping(choice.get("message"))
    going_on = {"index": index, "finish_reason": None}
    # The first chunk is bare, as OpenAI's is: clients take it as their start, and would count its lists twice.
    yield {**going_on, "delta": {"role": "assistant", "content": "" if message.get("content") == "" else None}}
    logprobs = {"logprobs": choice["logprobs"]} if "logprobs" in choice else {}
    yield {**going_on, "delta": without(message, "role", "tool_calls"), **logprobs}
    for number, call in enumerate(mappings(message.get("tool_calls"))):
        yield {**going_on, "delta": {"tool_calls": [{**call, "index": number}]}}
    yield {**without(choice, "message", "logprobs"), "index": index, "delta": {}}
