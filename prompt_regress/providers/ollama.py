"""Ollama's own API. An application's calls to /api/generate are read too."""

import json
import re
from collections.abc import Iterator
from typing import Any

from prompt_regress.domain import Message, Original, Reply, Request, Target, ToolCall, ToolResult, parsed_arguments
from prompt_regress.net.environment import Environment
from prompt_regress.providers import finish_reasons, shapes, streams
from prompt_regress.providers.attachments import files_of
from prompt_regress.providers.params import Layout
from prompt_regress.providers.provider import Address, ErrorInReply, Provider
from prompt_regress.providers.shapes import Body, mapping, mappings, string, without
from prompt_regress.providers.tokens import count, with_tokens
from prompt_regress.providers.tools import function_of, with_tools

_API = "ollama"
_PORT = 11434
_LAYOUT = Layout(
    ("tools", "format", "think", "keep_alive", "logprobs", "top_logprobs", "truncate", "shift", "dimensions", "stream"),
    {"max_tokens": ("options", "num_predict")},
    "options",
)
_STREAMED = ("content", "response", "thinking", "tool_calls", "images", "logprobs")  # each line has a piece of these


class Ollama(Provider):
    PATH = "/api/chat"
    DEFAULT_URL = f"http://127.0.0.1:{_PORT}"
    URL_VARIABLES = dict.fromkeys(("OLLAMA_HOST",), "")
    KEY_VARIABLES = ("OLLAMA_API_KEY",)
    NEEDS_KEY = False
    CONTENT_KEYS = ("system", "prompt", "messages")
    STREAM_TYPE = "application/x-ndjson"

    def address(self, target: Target, environment: Environment, path: str) -> Address:
        url = self.url(target, environment, path)
        if "://" not in url:  # OLLAMA_HOST may be a host alone, or a port alone
            host, _, rest = url.partition("/")
            host = host if re.search(r":\d+$", host) else f"{host}:{_PORT}"
            url = f"http://{re.sub(r'^(0[.]0[.]0[.]0)?:', '127.0.0.1:', host)}/{rest}"
        url = re.sub(f"(?<!/)/(?:v1|api)(?={re.escape(path)})", "", url, count=1)  # people add these to the base URL
        return Address(url, environment.bearer(self.key_variable(target)))

    def is_chat(self, path: str) -> bool:
        return path.endswith((self.PATH, "/api/generate"))

    def recognizes(self, request: Body, reply: Body) -> bool:
        return "done" in reply and isinstance(reply.get("message"), dict)

    def write_request(self, request: Request, model: str, params: Body) -> Body:
        system = [{"role": "system", "content": request.system}] if request.system else []
        body = {"model": model, "messages": [*system, *_messages(request.messages)], "stream": False}
        return _LAYOUT.with_params(body, with_tools(params, request.tools, _tool))

    def with_schema(self, request: Request, name: str, schema: Body, params: Body) -> Request:
        if "format" in params:
            return request
        return request._replace(params=request.params | {"format": schema}, wishes={"format": schema})

    def with_model(self, path: str, request: Body, model: str, params: Body) -> tuple[str, Body]:
        return super().with_model(path, _LAYOUT.with_params(request, params), model, {})

    def wants_stream(self, path: str, request: Body) -> bool:
        return request.get("stream") is not False

    def system(self, request: Body) -> str:
        return "\n".join(shapes.texts(request.get("system")) + shapes.system_texts(request.get("messages")))

    def messages(self, request: Body) -> list[Message]:
        found = shapes.spoken("user", string(request.get("prompt")))
        for message in mappings(request.get("messages")):
            text = shapes.joined(message.get("content"))
            if message.get("role") == "tool":
                found += shapes.results_by_name(found, [(message.get("tool_call_id"), message.get("tool_name"), text)])
            elif not shapes.is_system(message):
                found += shapes.spoken(message.get("role"), text, _calls(message))
        return found

    def with_first_line(self, request: Body, text: str) -> Body:
        if "prompt" in request:
            return {**request, "system": shapes.with_line_before(request.get("system"), text)}
        return {**request, "messages": shapes.with_line_before_system(request.get("messages"), text)}

    def read_reply(self, body: Body) -> Reply:
        message = mapping(body.get("message"))
        text = "".join(shapes.texts(message.get("content") or body.get("response")))
        usage = {"prompt_tokens": body.get("prompt_eval_count"), "completion_tokens": body.get("eval_count")}
        return with_tokens(shapes.reply_with(text, _calls(message), Original(_API, message)), usage)

    def finish_reason(self, body: Body) -> Any:
        # Ollama gives up on a model that repeats itself, and then does not call the reply done.
        return "repetition" if body.get("done") is False else body.get("done_reason")

    def flaw(self, body: Body) -> str:
        if not isinstance(body.get("message"), dict) and "response" not in body:
            raise ErrorInReply("the reply has no message")
        return finish_reasons.flaw(self.finish_reason(body))

    def write_reply(self, reply: Reply, request: Body) -> Body:
        message: Body = {"role": "assistant", "content": reply.prose}
        if calls := shapes.calls_with_ids(reply, f"call_{shapes.stamp(reply, request.get('messages'))}"):
            message["tool_calls"] = list(map(_written_call, calls))
        return {
            "model": string(request.get("model")),
            "created_at": "1970-01-01T00:00:00Z",
            **({"response": reply.text} if "prompt" in request else {"message": message}),
            "done": True,
            "done_reason": "stop",
            "prompt_eval_count": reply.tokens_in or 0,
            "eval_count": reply.tokens_out or 0,
        }

    def embedding_path(self, target: Target, model: str) -> str:
        return "/api/embed"

    def embedding_requests(self, target: Target, model: str, texts: list[str]) -> list[Body]:
        return [_LAYOUT.with_params({"model": model, "input": texts}, target.params)]

    def read_embeddings(self, body: Body) -> tuple[list[Any], int | None]:
        return shapes.listed(body.get("embeddings")), count(body.get("prompt_eval_count"))

    def is_stream(self, content: bytes) -> bool:
        """A stream of one line that is done is also a whole reply."""
        return bool(re.search(rb'\}\r?\n\{|"done": ?false', content))

    def join_stream(self, stream: bytes) -> Body:
        body: Body = {}
        message: Body = {}
        for line in filter(bytes.strip, stream.split(b"\n")):
            chunk = streams.checked(mapping(streams.parsed(line)))
            _extend(body, without(chunk, "message"))
            _extend(message, mapping(chunk.get("message")))
            if chunk.get("done"):
                return {**body, "message": message} if message else body
        raise streams.broken_off()

    def write_stream(self, body: Body, request: Body) -> bytes:
        first = {key: body[key] for key in ("model", "created_at", "message", "response") if key in body}
        nothing = {"response": ""} if "response" in body else {"message": {"role": "assistant", "content": ""}}
        return "".join(json.dumps(line) + "\n" for line in (first | {"done": False}, body | nothing)).encode()


def _messages(messages: tuple[Message, ...]) -> Iterator[Body]:
    names: dict[str, str] = {}
    for message in messages:
        names |= {call.id: call.name for call in message.calls}
        if message.original and message.original.api == _API:
            yield {"role": message.role, **message.original.content}
        elif isinstance(result := message.parts[0], ToolResult):
            whose = {"tool_name": names.get(result.call_id, ""), **shapes.own_id(result.call_id, "tool_call_id")}
            yield {"role": "tool", "content": result.text, **whose}
        else:
            images, calls = [one.data for one in files_of(message)], [*map(_written_call, message.calls)]
            more = {key: items for key, items in (("images", images), ("tool_calls", calls)) if items}
            yield {"role": message.role, "content": message.text, **more}


def _tool(tool: Body) -> Body:
    return {"type": "function", "function": without(function_of(tool, "parameters"), "strict")}


def _written_call(call: ToolCall) -> Body:
    function = {"name": call.name, "arguments": mapping(parsed_arguments(call.arguments))}
    return {**shapes.own_id(call.id, "id"), "function": function}


def _calls(message: Body) -> tuple[ToolCall, ...]:
    calls = [(call.get("id"), mapping(call.get("function"))) for call in mappings(message.get("tool_calls"))]
    return shapes.identified((id, function.get("name"), function.get("arguments")) for id, function in calls)


def _extend(fields: Body, pieces: Body) -> None:
    for key, piece in pieces.items():
        goes_on = key in _STREAMED and isinstance(piece, str | list) and type(fields.get(key)) is type(piece)
        fields[key] = fields[key] + piece if goes_on else piece
