"""OpenTelemetry's spans and events, turned into the shape of Chat Completions."""

import re
from collections.abc import Iterator
from typing import Any

from prompt_regress.formats.values import MAX_DEPTH
from prompt_regress.intake.messages import as_chat, response_in, unpacked
from prompt_regress.providers.shapes import Body, listed, mapping, mappings, one_or_many, string

_RESOURCES = ("resourceSpans", "resourceLogs", "batches")
_SCOPES = ("scopeSpans", "scopeLogs", "instrumentationLibrarySpans")
_INPUTS = ("gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages")
_OUTPUTS = ("gen_ai.output.messages", "gen_ai.completion", "llm.output_messages")
_WRAPPERS = ("message", "message_content", "tool_call")  # steps of OpenInference's names that say nothing
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
_MAX_WAITING = 10_000


def spans_in(record: Body) -> list[Body]:
    """Return the spans or events of an OTLP export, or else the record itself, with their values unwrapped."""
    if "traceID" in record and "spans" in record:
        return list(map(_from_jaeger, mappings(record["spans"])))
    if record.keys().isdisjoint((*_RESOURCES, "trace")):
        return [_plain(record)]
    scopes = _below(_below([record, mapping(record.get("trace"))], _RESOURCES), _SCOPES)
    return [_plain(one) for one in _below(scopes, ("spans", "logRecords")) or [record]]


def _from_jaeger(span: Body) -> Body:
    parent = next(iter(mappings(span.get("references"))), {})
    ids = {"traceId": span.get("traceID"), "spanId": span.get("spanID"), "parentSpanId": parent.get("spanID")}
    return span | ids | {"attributes": {str(tag.get("key")): tag.get("value") for tag in mappings(span.get("tags"))}}


def _below(parents: list[Body], keys: tuple[str, ...]) -> list[Body]:
    return [child for parent in parents for key in keys if key in parent for child in mappings(parent[key])]


def _plain(span: Body) -> Body:
    if isinstance(span.get("attributes"), list):
        span = span | {"attributes": _pairs(span["attributes"])}
    if mapping(span.get("body")).keys() & {"kvlistValue", "stringValue"}:
        span = span | {"body": _value(span["body"])}
    return span


def _pairs(pairs: Any) -> Body:
    return {str(pair.get("key")): _value(pair.get("value")) for pair in mappings(pairs)}


def _value(wrapped: Any) -> Any:
    kind, value = next(iter(mapping(wrapped).items()), ("", None))
    if kind == "arrayValue":
        return list(map(_value, listed(mapping(value).get("values"))))
    return _pairs(mapping(value).get("values")) if kind == "kvlistValue" else value


def ids_of(span: Body) -> tuple[str, str, str]:
    """Return the ids of a span's trace, of itself and of its parent."""
    span = mapping(span.get("context")) | span
    trace, own, parent = (
        next((str(span[key]) for key in keys if span.get(key)), "")
        for keys in (("traceId", "trace_id"), ("spanId", "span_id"), ("parentSpanId", "parent_span_id", "parent_id"))
    )
    return trace, own, parent


class Events:
    """A joiner of the events that tell one call, each with one message. They may stand on different lines."""

    def __init__(self) -> None:
        self.waiting: dict[tuple[str, str], list[Body]] = {}
        self.were_seen = False

    def joined(self, event: Body) -> Iterator[Body]:
        """Yield a span once its reply has come, and any other record as it is."""
        attributes = mapping(event.get("attributes"))
        name = string(event.get("eventName") or event.get("event_name") or attributes.get("event.name"))
        if not ((sent := _MESSAGE_EVENT.fullmatch(name)) or name == "gen_ai.choice"):
            yield event
            return
        self.were_seen = True
        body, call = mapping(unpacked(event.get("body"))), ids_of(event)[:2]
        if sent:
            self.waiting.setdefault(call, []).append(_spoken(body, sent[1]))
            if len(self.waiting) > _MAX_WAITING:  # calls that failed get no reply
                del self.waiting[next(iter(self.waiting))]
        else:
            reply = _spoken(mapping(body.get("message")) or body, "assistant")
            messages = {_INPUTS[0]: self.waiting.pop(call, []), _OUTPUTS[0]: [reply]}
            yield event | {"attributes": attributes | messages}


def _spoken(body: Body, role: str) -> Body:
    content = mapping(body.get("content"))
    return {"role": role, "tool_call_id": body.get("id")} | (content if "parts" in content else body)


def call_in(span: Body) -> tuple[Body, Body] | None:
    """Return the request and the response of a span, if it is a call to a model."""
    attributes = mapping(unpacked(span.get("attributes")))
    if not attributes or not (asked := _messages(attributes, _INPUTS, "user")):
        return None
    instructions = unpacked(attributes.get("gen_ai.system_instructions"))
    system = as_chat({"role": "system", "parts": instructions}) if instructions else []
    return {"messages": system + asked}, response_in(_messages(attributes, _OUTPUTS, "assistant"))


def _messages(attributes: Body, names: tuple[str, ...], role: str) -> list[Body]:
    for name in names:
        given = attributes.get(name) or _numbered(attributes, name)
        items = one_or_many(unpacked(given))
        if items and all(mapping(one).keys() & {"role", "content", "contents", "parts", "tool_calls"} for one in items):
            return [one for message in items for one in as_chat(message, role)]
        if items and isinstance(given, str):
            return [{"role": role, "content": given}]
    return []


def _numbered(attributes: Body, name: str) -> Any:
    """Build the list that attributes such as gen_ai.prompt.0.tool_calls.0.name spell out."""
    tree: Body = {}
    for key, value in attributes.items():
        if key.startswith(f"{name}."):
            steps = [step for step in key[len(name) + 1 :].split(".", MAX_DEPTH) if step not in _WRAPPERS]
            if steps[1:] and steps[0].isdecimal():
                node = tree
                for step in steps[:-1]:
                    node[step] = dict(mapping(node.get(step)))  # a copy, since it may be one of the record's values
                    node = node[step]
                node[steps[-1]] = value
    return [one for one in mappings(_with_lists(tree)) if one.keys() & {"role", "content", "contents", "tool_calls"}]


def _with_lists(node: Any) -> Any:
    if not (isinstance(node, dict) and node):
        return node
    if all(key.isdecimal() for key in node):
        return [_with_lists(node[key]) for key in sorted(node, key=lambda key: (len(key), key))]
    return {key: _with_lists(value) for key, value in node.items()}
