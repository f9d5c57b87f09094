"""OpenAI's Responses API."""

from collections.abc import Iterator
from typing import Any

from prompt_regress.domain import (
    Message,
    Original,
    Reply,
    Request,
    ToolCall,
    ToolResult,
    parsed_arguments,
    written_arguments,
)
from prompt_regress.net.client import CallFailed
from prompt_regress.providers import finish_reasons, shapes, streams
from prompt_regress.providers.attachments import File, files_of
from prompt_regress.providers.openai import OpenAI
from prompt_regress.providers.provider import ErrorInReply
from prompt_regress.providers.shapes import Body, ServerCall, mapping, mappings, string, without
from prompt_regress.providers.tokens import with_tokens
from prompt_regress.providers.tools import function_of, with_tools

_API = "openai-responses"
# These give, for the type of a call or part, the field that is streamed and the name of its events.
_CALLS = {
    "function_call": ("arguments", "function_call_arguments"),
    "custom_tool_call": ("input", "custom_tool_call_input"),
}
_RUN_BY_THE_CALLER = ("shell_call", "local_shell_call", "apply_patch_call", "computer_call", "mcp_approval_request")
_NO_ARGUMENTS = ("type", "id", "call_id", "status", "result", "results", "output", "outputs")
_PARTS = {
    "output_text": ("text", "output_text"),
    "refusal": ("refusal", "refusal"),
    "reasoning_text": ("text", "reasoning_text"),
    "summary_text": ("text", "reasoning_summary_text"),
}
_PART_LISTS = {"summary": "reasoning_summary_part", "content": "content_part"}


class Responses(OpenAI):
    PATH = "/responses"
    CONTENT_KEYS = ("instructions", "input")

    def recognizes(self, request: Body, reply: Body) -> bool:
        return "input" in request or "output" in reply

    def write_request(self, request: Request, model: str, params: Body) -> Body:
        if "max_tokens" in params:  # as a prompt's file calls it, for any api
            params = {"max_output_tokens": params["max_tokens"], **without(params, "max_tokens")}
        return {
            "model": model,
            **({"instructions": request.system} if request.system else {}),
            "input": [item for message in request.messages for item in _items(message)],
            "store": False,  # each request carries its whole history, so the provider need keep nothing
            **with_tools(params, request.tools, _tool),
        }

    def with_schema(self, request: Request, name: str, schema: Body, params: Body) -> Request:
        if not isinstance(own := params.get("text", {}), dict):  # it also holds the verbosity
            return request
        wishes = {"text": {"format": {"type": "json_schema", "name": name, "strict": True, "schema": schema}, **own}}
        return request._replace(params=request.params | wishes, wishes=wishes)

    def system(self, request: Body) -> str:
        return "\n".join(shapes.texts(request.get("instructions")) + shapes.system_texts(request.get("input")))

    def messages(self, request: Body) -> list[Message]:
        found = shapes.spoken("user", string(request.get("input")))
        for item in mappings(request.get("input")):
            kind = string(item.get("type")) or "message"
            if _is_call(item) and not isinstance(_call(item), ServerCall):
                # A turn's text and calls are separate items here, and one message everywhere else.
                before = found.pop().parts if found and found[-1].role == "assistant" else ()
                found.append(Message("assistant", (*before, _call(item))))
            elif kind.endswith("_call_output"):
                found.append(shapes.tool_result(item.get("call_id"), item.get("output")))
            elif kind == "message" and not shapes.is_system(item):
                found += shapes.spoken(item.get("role"), shapes.joined(item.get("content")))
        return found

    def with_first_line(self, request: Body, text: str) -> Body:
        if not request.get("instructions") and shapes.system_texts(request.get("input")):
            return {**request, "input": shapes.with_line_before_system(request["input"], text, "input_text")}
        return {**request, "instructions": shapes.with_line_before(request.get("instructions"), text, "input_text")}

    def read_reply(self, body: Body) -> Reply:
        items = mappings(body.get("output"))
        text = "".join(text for content in _contents(body) for text in shapes.texts(content))
        answered = [item.get("call_id") for item in items if string(item.get("type")).endswith("_call_output")]
        calls = (_call(item) for item in items if _is_call(item))
        marked = tuple(ServerCall(*call) if call.id in answered else call for call in calls)  # as a hosted shell's
        reply = shapes.reply_with(text, marked, Original(_API, items))
        return with_tokens(reply, body.get("usage"))

    def finish_reason(self, body: Body) -> Any:
        if body.get("status") == "failed":
            raise CallFailed("the reply's status is 'failed'", "retry")
        return mapping(body.get("incomplete_details")).get("reason")

    def flaw(self, body: Body) -> str:
        if not isinstance(body.get("output"), list):
            raise ErrorInReply("the reply has no output")
        if not all(isinstance(content, str | list) for content in _contents(body)):
            raise CallFailed("the reply's content is not a list of parts", "give up")
        reason, status = self.finish_reason(body), body.get("status") or "completed"
        if status == "incomplete":
            return finish_reasons.flaw(reason) or "cut off"
        if status != "completed":
            raise CallFailed(f"the reply's status is {status!r}", "give up")
        return ""

    def write_reply(self, reply: Reply, request: Body) -> Body:
        stamp = shapes.stamp(reply, request.get("input"))
        output: list[Body] = []
        if reply.prose or not reply.calls:
            part = {"type": "output_text", "text": reply.prose, "annotations": []}
            output.append({"type": "message", "id": f"msg_{stamp}", "role": "assistant", "content": [part]})
        for number, (id, name, arguments) in enumerate(shapes.calls_with_ids(reply, f"call_{stamp}")):
            call = {"call_id": id, "name": name, "arguments": written_arguments(arguments)}
            output.append({"type": "function_call", "id": f"fc_{stamp}_{number}", **call})
        tokens_in, tokens_out = reply.tokens_in or 0, reply.tokens_out or 0
        return {
            "id": f"resp_{stamp}",
            "object": "response",
            "created_at": 0,
            "model": string(request.get("model")),
            "status": "completed",
            "error": None,
            "incomplete_details": None,
            "output": [{**item, "status": "completed"} for item in output],
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": tokens_in,
                "input_tokens_details": {"cached_tokens": 0},
                "output_tokens": tokens_out,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": tokens_in + tokens_out,
            },
        }

    def join_stream(self, stream: bytes) -> Body:
        items = []
        for event in streams.payloads(stream):
            match event:
                case {"type": "response.output_item.done", "item": item}:
                    items.append(item)
                case {"type": "response.completed" | "response.incomplete", "response": dict(response)}:
                    return {**response, "output": response.get("output") or items}  # some servers do not repeat them
                case {"type": "response.failed"}:
                    raise streams.failed(mapping(event.get("response")).get("error") or "the response failed")
        raise streams.broken_off()

    def write_stream(self, body: Body, request: Body) -> bytes:
        begun: Body = {**body, "status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
        events: list[Body] = [{"type": f"response.{name}", "response": begun} for name in ("created", "in_progress")]
        for index, item in enumerate(mappings(body.get("output"))):
            events += [{**event, "output_index": index} for event in _item_events(item)]
        end = body["status"] if body.get("status") in ("incomplete", "failed") else "completed"
        events.append({"type": f"response.{end}", "response": body})
        return streams.named_events({**event, "sequence_number": number} for number, event in enumerate(events))


def _items(message: Message) -> list[Any]:
    if message.original and message.original.api == _API:
        return list(message.original.content)
    if isinstance(result := message.parts[0], ToolResult):
        return [{"type": "function_call_output", "call_id": result.call_id, "output": result.text}]
    if message.calls:
        calls = [
            {"type": "function_call", "call_id": id, "name": name, "arguments": written_arguments(arguments)}
            for id, name, arguments in message.calls
        ]
        return [{"role": message.role, "content": message.text}, *calls] if message.text else calls
    if message.attachments:
        text = {"type": "input_text", "text": message.text}
        return [{"role": message.role, "content": [*map(_file, files_of(message)), text]}]
    return [message.as_json()]


def _file(file: File) -> Body:
    if file.kind == "image":
        return {"type": "input_image", "image_url": file.url, "detail": "auto"}
    return {"type": "input_file", "filename": file.name, "file_data": file.url}


def _tool(tool: Body) -> Body:
    if "type" in tool and not tool.keys() & {"function", "input_schema", "inputSchema"}:
        return tool
    return {"type": "function", "strict": False, **function_of(tool, "parameters")}  # only here is strict the default


def _contents(body: Body) -> list[Any]:
    return [item.get("content") or [] for item in mappings(body.get("output")) if item.get("type") == "message"]


def _is_call(item: Body) -> bool:
    return string(item.get("type")).endswith(("_call", "_approval_request"))


def _call(item: Body) -> ToolCall:
    return _function_call(item) if item["type"] in _CALLS else _built_in_call(item)


def _built_in_call(item: Body) -> ToolCall:
    """Name the call after its tool, such as `shell` or `web_search`. Only a call to an MCP server has a name."""
    given = parsed_arguments(item.get("action") or item.get("operation") or item.get("arguments"))
    is_waiting = item["type"] in _RUN_BY_THE_CALLER or item.get("execution") == "client"
    return (ToolCall if is_waiting else ServerCall)(
        shapes.id_text(item.get("call_id") or item.get("id")),
        string(item.get("name")) or item["type"].removesuffix("_call"),
        given if "arguments" in item else mapping(given) or without(item, *_NO_ARGUMENTS),
    )


def _function_call(item: Body) -> ToolCall:
    is_custom = item["type"] == "custom_tool_call"
    arguments = (item.get("input") or "") if is_custom else parsed_arguments(item.get("arguments"))
    return ToolCall(shapes.id_text(item.get("call_id")), string(item.get("name")), arguments)


def _item_events(item: Body) -> Iterator[Body]:
    kind = string(item.get("type"))
    begun = {**item, "status": "in_progress"} if "status" in item else dict(item)
    where = {"item_id": item.get("id", "")}
    inner: list[Body] = []
    if kind in _CALLS:
        field, name = _CALLS[kind]
        begun[field] = ""
        inner += _text_events(name, field, item, {**where, "name": item.get("name")})
    elif kind in ("message", "reasoning"):
        for key in _PART_LISTS:
            for index, part in enumerate(mappings(item.get(key))):
                begun[key] = []
                inner += _part_events(_PART_LISTS[key], part, {**where, f"{key}_index": index})
    yield {"type": "response.output_item.added", "item": begun}
    yield from inner
    yield {"type": "response.output_item.done", "item": item}


def _part_events(part_name: str, part: Body, where: Body) -> Iterator[Body]:
    field, name = _PARTS.get(string(part.get("type")), ("", ""))
    begun = {**part, field: ""} if field else part
    if name == "output_text":
        begun["annotations"] = []
    yield {"type": f"response.{part_name}.added", **where, "part": begun}
    if field:
        yield from _text_events(name, field, part, {**where, "logprobs": part.get("logprobs") or []})
    for index, annotation in enumerate(mappings(part.get("annotations"))):
        added = {"annotation_index": index, "annotation": annotation}
        yield {"type": "response.output_text.annotation.added", **where, **added}
    yield {"type": f"response.{part_name}.done", **where, "part": part}


def _text_events(name: str, field: str, owner: Body, where: Body) -> Iterator[Body]:
    text = string(owner.get(field))
    yield {"type": f"response.{name}.delta", **where, "delta": text}
    yield {"type": f"response.{name}.done", **where, field: text}
