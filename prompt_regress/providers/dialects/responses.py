"""OpenAI's Responses."""

from collections.abc import Iterator

from prompt_regress.domain import Message, Reply, ToolCall, parsed_arguments, written_arguments
from prompt_regress.providers.dialects import shapes, streams
from prompt_regress.providers.dialects.shapes import Body, mapping, mappings, string
from prompt_regress.providers.tokens import with_tokens

FAMILY = "openai"
PATH = "/responses"
CONTENT_KEYS: tuple[str, ...] = ("instructions", "input")

# By the type of a call or part: the field that is streamed, and the name of its events.
_CALLS = {
    "function_call": ("arguments", "function_call_arguments"),
    "custom_tool_call": ("input", "custom_tool_call_input"),
}
_PARTS = {
    "output_text": ("text", "output_text"),
    "refusal": ("refusal", "refusal"),
    "reasoning_text": ("text", "reasoning_text"),
    "summary_text": ("text", "reasoning_summary_text"),
}
_PART_LISTS = {"summary": "reasoning_summary_part", "content": "content_part"}


def whole(stream: str) -> Body:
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


def stream(body: Body, request: Body) -> str:
    begun: Body = {**body, "status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
    events: list[Body] = [{"type": f"response.{name}", "response": begun} for name in ("created", "in_progress")]
    for index, item in enumerate(mappings(body.get("output"))):
        events += [{**event, "output_index": index} for event in _item_events(item)]
    end = body["status"] if body.get("status") in ("incomplete", "failed") else "completed"
    events.append({"type": f"response.{end}", "response": body})
    return streams.named_events({**event, "sequence_number": number} for number, event in enumerate(events))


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


def read(body: Body) -> Reply:
    items = mappings(body.get("output"))
    said = [text for item in items if item.get("type") == "message" for text in shapes.texts(item.get("content"))]
    calls = tuple(_call(item) for item in items if string(item.get("type")) in _CALLS)
    return with_tokens(Reply("".join(said), calls=calls), body.get("usage"))


def _call(item: Body) -> ToolCall:
    is_custom = item["type"] == "custom_tool_call"
    arguments = string(item.get("input")) if is_custom else parsed_arguments(item.get("arguments"))
    return ToolCall(string(item.get("call_id")), string(item.get("name")), arguments)


def write(reply: Reply, request: Body) -> Body:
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


def system(request: Body) -> str:
    return "\n".join(shapes.texts(request.get("instructions")) + shapes.system_texts(request.get("input")))


def with_first_line(request: Body, text: str) -> Body:
    if not request.get("instructions") and shapes.system_texts(request.get("input")):
        return {**request, "input": shapes.with_system_opened(request["input"], text, "input_text")}
    return {**request, "instructions": shapes.opened(request.get("instructions"), text, "input_text")}


def messages(request: Body) -> list[Message]:
    found = shapes.spoken("user", string(request.get("input")))
    for item in mappings(request.get("input")):
        kind = string(item.get("type")) or "message"
        if kind in _CALLS:
            # A turn's text and calls are separate items here, and one message everywhere else.
            before = found.pop().parts if found and found[-1].role == "assistant" else ()
            found.append(Message("assistant", (*before, _call(item))))
        elif kind.removesuffix("_output") in _CALLS:
            found.append(shapes.tool_result(item.get("call_id"), item.get("output")))
        elif kind == "message" and not shapes.is_system(item):
            found += shapes.spoken(item.get("role"), shapes.joined(item.get("content")))
    return found
