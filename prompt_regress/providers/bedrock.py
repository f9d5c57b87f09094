"""Amazon Bedrock's Converse API."""

import json
import os
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any
from urllib.parse import quote, unquote

from prompt_regress.domain import Message, Original, Reply, Request, Target, ToolCall, ToolResult, parsed_arguments
from prompt_regress.errors import UserError
from prompt_regress.formats.event_stream import Frame, frames, write_frame
from prompt_regress.formats.values import dig
from prompt_regress.net.environment import Environment, first_set
from prompt_regress.providers import finish_reasons, shapes, streams
from prompt_regress.providers.attachments import File, files_of
from prompt_regress.providers.params import Layout
from prompt_regress.providers.provider import Address, ErrorInReply, Provider
from prompt_regress.providers.shapes import Body, ServerCall, listed, mapping, mappings, string, without
from prompt_regress.providers.tokens import count, with_tokens
from prompt_regress.providers.tools import function_of, with_tools

_API = "bedrock"
_CHAT = re.compile(r"/model/(.+)/converse(-stream)?$")
_SECRET_KEY = "AWS_SECRET_ACCESS_KEY"
_INFERENCE = {"max_tokens": "maxTokens", "temperature": "temperature", "top_p": "topP", "stop": "stopSequences"}
_LAYOUT = Layout(
    (
        *("guardrailConfig", "outputConfig", "performanceConfig", "promptVariables", "requestMetadata", "serviceTier"),
        "additionalModelResponseFieldPaths",
    ),
    {key: ("inferenceConfig", name) for usual, name in _INFERENCE.items() for key in (usual, name)}
    | {key: ("toolConfig", key) for key in ("tools", "toolChoice")},
    "additionalModelRequestFields",
)
_FORMATS = {"quicktime": "mov", "x-matroska": "mkv"}  # where a file's format is not the end of its media type
_STATUSES = {"throttlingException": 429, "validationException": 400}  # of the errors in a stream
_KNOWN_AT_THE_STOP = ("stopReason", "additionalModelResponseFields")


class Bedrock(Provider):
    PATH = "/converse"
    DEFAULT_URL = "https://bedrock-runtime.REGION.amazonaws.com"
    URL_VARIABLES = dict.fromkeys(("AWS_ENDPOINT_URL_BEDROCK_RUNTIME",), "")
    KEY_VARIABLES = ("AWS_BEARER_TOKEN_BEDROCK", _SECRET_KEY)
    CONTENT_KEYS = ("system", "messages")
    STREAM_TYPE = "application/vnd.amazon.eventstream"

    def address(self, target: Target, environment: Environment, path: str) -> Address:
        url = self.url(target, environment, path)
        if url.startswith(self.DEFAULT_URL):
            url = url.replace("REGION", _region(target, environment), 1)
        if (variable := self.key_variable(target)) != _SECRET_KEY:
            return Address(url, environment.bearer(variable))
        from prompt_regress.providers.sigv4 import Signer

        key_id, secret_key = (environment.read(name, secret=True) for name in ("AWS_ACCESS_KEY_ID", _SECRET_KEY))
        token = os.environ.get("AWS_SESSION_TOKEN", "").strip() and environment.read("AWS_SESSION_TOKEN", secret=True)
        return Address(url, {}, Signer(key_id, secret_key, token, _region(target, environment), "bedrock").sign)

    def chat_path(self, model: str) -> str:
        return _path_of(model) + self.PATH

    def is_chat(self, path: str) -> bool:
        return bool(_CHAT.search(path))

    def recognizes(self, request: Body, reply: Body) -> bool:
        return "stopReason" in reply and bool(_message(reply))

    def write_request(self, request: Request, model: str, params: Body) -> Body:
        system, messages = shapes.system_apart(request)
        body: Body = {"system": [{"text": system}]} if system else {}
        body["messages"] = _turns(messages)
        body = _LAYOUT.with_params(body, params)
        if request.tools:
            body["toolConfig"] = with_tools(mapping(body.get("toolConfig")), request.tools, _tool)
        return body

    def with_schema(self, request: Request, name: str, schema: Body, params: Body) -> Request:
        if not isinstance(own := params.get("outputConfig", {}), dict):
            return request
        structure = {"jsonSchema": {"name": name, "schema": json.dumps(schema)}}
        wishes = {"outputConfig": {"textFormat": {"type": "json_schema", "structure": structure}, **own}}
        return request._replace(params=request.params | wishes, wishes=wishes)

    def model(self, path: str, request: Body) -> str:
        return unquote(found[1]) if (found := _CHAT.search(shapes.bare(path))) else ""

    def with_model(self, path: str, request: Body, model: str, params: Body) -> tuple[str, Body]:
        if model:
            path = re.sub("/model/[^?]+(?=/converse)", lambda _: _path_of(model), path, count=1)
        return path, _LAYOUT.with_params(request, params)

    def wants_stream(self, path: str, request: Body) -> bool:
        return shapes.bare(path).endswith("/converse-stream")

    def system(self, request: Body) -> str:
        return "\n".join(_texts(request.get("system")))

    def messages(self, request: Body) -> list[Message]:
        found = []
        for message in mappings(request.get("messages")):
            content = message.get("content")
            for result in _blocks(content, "toolResult"):
                found.append(shapes.tool_result(result.get("toolUseId"), _texts(result.get("content"))))
            found += shapes.spoken(message.get("role"), "\n".join(_texts(content)), _calls(content))
        return found

    def with_first_line(self, request: Body, text: str) -> Body:
        return {**request, "system": shapes.with_line_before_blocks(mappings(request.get("system")), text)}

    def read_reply(self, body: Body) -> Reply:
        content, usage = _message(body).get("content"), mapping(body.get("usage"))
        counts = {
            "input_tokens": usage.get("inputTokens"),
            "output_tokens": usage.get("outputTokens"),
            "cache_read_input_tokens": usage.get("cacheReadInputTokens"),
            "cache_creation_input_tokens": usage.get("cacheWriteInputTokens"),
        }
        return with_tokens(
            shapes.reply_with("".join(_texts(content)), _calls(content), Original(_API, content)), counts
        )

    def finish_reason(self, body: Body) -> Any:
        return body.get("stopReason")

    def flaw(self, body: Body) -> str:
        if not isinstance(_message(body).get("content"), list):
            raise ErrorInReply("the reply has no message")
        return finish_reasons.flaw(self.finish_reason(body))

    def write_reply(self, reply: Reply, request: Body) -> Body:
        text: list[Body] = [{"text": reply.prose}] if reply.prose or not reply.calls else []
        calls = shapes.calls_with_ids(reply, f"tooluse_{shapes.stamp(reply, request.get('messages'))}")
        tokens_in, tokens_out = reply.tokens_in or 0, reply.tokens_out or 0
        return {
            "output": {"message": {"role": "assistant", "content": [*text, *map(_call_block, calls)]}},
            "stopReason": "tool_use" if calls else "end_turn",
            "usage": {"inputTokens": tokens_in, "outputTokens": tokens_out, "totalTokens": tokens_in + tokens_out},
            "metrics": {"latencyMs": 0},
        }

    def embedding_path(self, target: Target, model: str) -> str:
        return f"{_path_of(model)}/invoke"

    def embedding_requests(self, target: Target, model: str, texts: list[str]) -> list[Body]:
        """Each maker has a format of its own. These are Cohere's and Titan's, which takes one text at a time."""
        if "cohere." in model:
            return [{"texts": texts, "input_type": "search_document", **target.params}]
        return [{"inputText": text, **target.params} for text in texts]

    def read_embeddings(self, body: Body) -> tuple[list[Any], int | None]:
        if "embedding" in body:
            return [body["embedding"]], count(body.get("inputTextTokenCount"))
        return listed(dig(body, "embeddings.float", None) or body.get("embeddings")), None

    def join_stream(self, stream: bytes) -> Body:
        body: Body = {}
        blocks: dict[int, Body] = {}
        for name, event in _events(stream):
            if name in ("contentBlockStart", "contentBlockDelta"):
                block = blocks.setdefault(count(event.get("contentBlockIndex")) or 0, {})
                _extend(block, mapping(event.get("start") or event.get("delta")))
            elif name in ("messageStop", "metadata"):
                body |= without(event, "p")  # which is padding
        if not body.get("stopReason"):
            raise streams.broken_off()
        content = [_finished(blocks[index]) for index in sorted(blocks)]
        return {"output": {"message": {"role": "assistant", "content": content}}, **body}

    def write_stream(self, body: Body, request: Body) -> bytes:
        events: list[tuple[str, Body]] = [("messageStart", {"role": "assistant"})]
        for index, block in enumerate(mappings(_message(body).get("content"))):
            events += [(name, {**event, "contentBlockIndex": index}) for name, event in _block_events(block)]
        events.append(("messageStop", {key: body[key] for key in _KNOWN_AT_THE_STOP if key in body}))
        events.append(("metadata", without(body, "output", *_KNOWN_AT_THE_STOP)))
        headers = {":message-type": "event", ":content-type": "application/json"}
        written = (Frame({**headers, ":event-type": name}, json.dumps(event).encode()) for name, event in events)
        return b"".join(map(write_frame, written))


def _region(target: Target, environment: Environment) -> str:
    variable = first_set(("AWS_REGION", "AWS_DEFAULT_REGION")) or "AWS_REGION"
    region = environment.expand(target.settings.get("region", "")) or environment.read(variable)
    if not re.fullmatch(r"[a-z]+(-[a-z]+)+-\d+", region):  # it becomes part of the host that gets the key
        raise UserError(f"the region of the target {target.name!r} is not valid", "Write one such as us-east-1.")
    return region


def _path_of(model: str) -> str:
    return f"/model/{quote(model, safe='')}"


def _message(body: Body) -> Body:
    return mapping(mapping(body.get("output")).get("message"))


def _blocks(content: Any, kind: str) -> list[Body]:
    return mappings([block.get(kind) for block in mappings(content)])


def _texts(content: Any) -> list[str]:
    found = []
    for block in mappings(content):
        found += shapes.texts([block, dig(block, "guardContent.text", None)])
        found += shapes.texts(dig(block, "citationsContent.content", None))
        found += [json.dumps(block["json"], ensure_ascii=False)] if "json" in block else []
    return found


def _calls(content: Any) -> tuple[ToolCall, ...]:
    return tuple(
        (ServerCall if use.get("type") == "server_tool_use" else ToolCall)(
            shapes.id_text(use.get("toolUseId")), string(use.get("name")), use.get("input") or {}
        )
        for use in _blocks(content, "toolUse")
    )


def _tool(tool: Body) -> Body:
    function = function_of(tool, "inputSchema")
    return {"toolSpec": {**function, "inputSchema": {"json": function["inputSchema"]}}}


def _call_block(call: ToolCall) -> Body:
    return {"toolUse": {"toolUseId": call.id, "name": call.name, "input": mapping(parsed_arguments(call.arguments))}}


def _turns(messages: list[Message]) -> list[Body]:
    """The roles must alternate, and a tool's result counts as the user's."""
    turns = groupby(enumerate(messages), lambda pair: "assistant" if pair[1].role == "assistant" else "user")
    return [
        {"role": role, "content": [block for number, message in group for block in _content(message, number)]}
        for role, group in turns
    ]


def _content(message: Message, number: int) -> Any:
    if message.original and message.original.api == _API:
        return message.original.content
    if isinstance(result := message.parts[0], ToolResult):
        return [{"toolResult": {"toolUseId": result.call_id, "content": [{"text": result.text}]}}]
    files = [_file(file, f"{number + 1}-{place}") for place, file in enumerate(files_of(message), 1)]
    text = [{"text": message.text}] if message.text.strip() or not message.calls else []
    return [*files, *text, *map(_call_block, message.calls)]


def _file(file: File, number: str) -> Body:
    subtype = file.media_type.partition("/")[2]
    fields = {"format": _FORMATS.get(subtype, subtype), "source": {"bytes": file.data}}
    # A document needs a name that no other has, and that holds no dot.
    return {"document": {**fields, "name": f"document {number}"}} if file.kind == "application" else {file.kind: fields}


def _events(stream: bytes) -> Iterator[tuple[str, Body]]:
    try:
        for headers, payload in frames(stream):
            if headers.get(":message-type") == "error":
                raise streams.failed(headers.get(":error-message") or headers.get(":error-code"))
            event = mapping(streams.parsed(payload))
            if kind := headers.get(":exception-type"):
                raise streams.failed({"message": event.get("message") or kind, "code": _STATUSES.get(kind, 500)})
            yield headers.get(":event-type", ""), event
    except ValueError:
        raise streams.broken_off() from None


def _extend(fields: Body, delta: Body) -> None:
    for key, piece in delta.items():
        if isinstance(piece, dict) and isinstance(fields.get(key), dict):
            _extend(fields[key], piece)
        else:
            fields[key] = string(fields.get(key)) + piece if isinstance(piece, str) else piece


def _finished(block: Body) -> Body:
    if use := mapping(block.get("toolUse")):
        return {"toolUse": {**use, "input": parsed_arguments(use.get("input"))}}
    if (reasoning := mapping(block.get("reasoningContent"))) and "redactedContent" not in reasoning:
        return {"reasoningContent": {"reasoningText": reasoning}}
    return block


def _block_events(block: Body) -> Iterator[tuple[str, Body]]:
    deltas = [block]
    if use := mapping(block.get("toolUse")):
        yield "contentBlockStart", {"start": {"toolUse": without(use, "input")}}
        deltas = [{"toolUse": {"input": json.dumps(use.get("input", {}))}}]
    elif reasoning := mapping(dig(block, "reasoningContent.reasoningText", None)):
        deltas = [{"reasoningContent": {key: value}} for key, value in reasoning.items()]
    yield from (("contentBlockDelta", {"delta": delta}) for delta in deltas)
    yield "contentBlockStop", {}
