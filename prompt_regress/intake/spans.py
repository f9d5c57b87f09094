"""OpenTelemetry's GenAI spans, turned into the shape of Chat Completions."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from prompt_regress.formats.values import text_or_json
from prompt_regress.providers.shapes import Body, listed, mapping, mappings


def spans_in(record: Body) -> Iterator[Body]:
    """Yield the spans of an OTLP line, or else the record itself, with attributes as a plain mapping."""
    if "resourceSpans" not in record:
        yield _with_plain_attributes(record)
    for resource in mappings(record.get("resourceSpans")):
        for scope in mappings(resource.get("scopeSpans")):
            yield from map(_with_plain_attributes, mappings(scope.get("spans")))


def _with_plain_attributes(span: Body) -> Body:
    return span | {"attributes": _pairs(span["attributes"])} if isinstance(span.get("attributes"), list) else span


def _pairs(pairs: Any) -> Body:
    return {str(pair.get("key")): _value(pair.get("value")) for pair in mappings(pairs)}


def _value(wrapped: Any) -> Any:
    kind, value = next(iter(mapping(wrapped).items()), ("", None))
    if kind == "arrayValue":
        return list(map(_value, listed(mapping(value).get("values"))))
    return _pairs(mapping(value).get("values")) if kind == "kvlistValue" else value


def unpacked(value: Any) -> Any:
    """Parse a string that holds JSON, as those in logs often do."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value, parse_constant=lambda _: None)
    return value


def call_in(span: Body) -> tuple[Body, Body] | None:
    """Return the request and the response of a span, if it is a call to a model."""
    attributes = mapping(span.get("attributes"))
    if not (asked := _messages(attributes, "gen_ai.input.messages", "gen_ai.prompt")):
        return None
    instructions = unpacked(attributes.get("gen_ai.system_instructions"))
    system = _as_chat({"role": "system", "parts": instructions}) if instructions else []
    answered = _messages(attributes, "gen_ai.output.messages", "gen_ai.completion")
    return {"messages": system + asked}, {"choices": [{"message": message} for message in answered]}


def _messages(attributes: Body, name: str, former_name: str) -> list[Body]:
    if given := unpacked(attributes.get(name) or attributes.get(former_name)):
        role = "user" if former_name == "gen_ai.prompt" else "assistant"
        messages = [{"role": role, "content": given}] if isinstance(given, str) else mappings(given)
        return [one for message in messages for one in _as_chat(message)]
    numbered: dict[int, Body] = {}  # as in gen_ai.prompt.0.content
    for key, value in attributes.items():
        if found := re.fullmatch(rf"{former_name}\.([0-9]{{1,6}})\.(role|content)", key):
            numbered.setdefault(int(found[1]), {})[found[2]] = value
    return [numbered[number] for number in sorted(numbered)]


def _as_chat(message: Body) -> list[Body]:
    if "parts" not in message:
        return [message]
    content, calls, results = [], [], []
    for part in mappings(message["parts"]):
        if part.get("type") == "tool_call":
            calls.append({"id": part.get("id"), "function": part})
        elif part.get("type") == "tool_call_response":
            text = text_or_json(part.get("response", part.get("result")))
            results.append({"role": "tool", "tool_call_id": part.get("id"), "content": text})
        else:
            content.append({"type": part.get("type"), "text": part.get("content")})
    own = [{"role": message.get("role"), "content": content, "tool_calls": calls}] if content or calls else []
    return results + own
