"""A stream is a series of JSON objects, with most providers in server-sent events."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from prompt_regress.formats.sse import events
from prompt_regress.formats.values import ABSENT, parsed_json
from prompt_regress.net.client import CallFailed
from prompt_regress.providers.shapes import Body, mapping

DONE = "[DONE]"


def payloads(stream: bytes) -> Iterator[Body]:
    """Yield each event's object, and `[DONE]` as one of that type. Raise `CallFailed` at an error."""
    text = stream.decode(errors="replace") + "\n\n"  # some servers leave out the last empty line
    for name, data in events(text):
        if data.strip() == DONE:
            yield {"type": DONE}
        elif data.strip() and name != "ping":
            if (value := parsed_json(data, ABSENT)) is ABSENT:
                raise failed(data) if name == "error" else broken_off()
            payload = mapping(value)
            if "error" in (name, payload.get("type")) or payload.get("error"):
                raise failed(payload.get("error") or payload)
            yield payload


def parsed(content: bytes) -> Any:
    if (value := parsed_json(content, ABSENT)) is ABSENT:
        raise broken_off()
    return value


def checked(payload: Body) -> Body:
    if payload.get("error"):
        raise failed(payload["error"])
    return payload


def failed(error: object) -> CallFailed:
    from prompt_regress.net.http_errors import remedy_in_stream  # a replay needs no network code

    said = mapping(error).get("message") or error
    return CallFailed(f"the stream reported an error: {said}", remedy_in_stream(mapping(error)))


def broken_off() -> CallFailed:
    return CallFailed("the stream broke off before its end", "retry")


def named_events(payloads: Iterable[Body]) -> bytes:
    return b"".join(f"event: {payload['type']}\n".encode() + data_event(payload) for payload in payloads)


def data_event(payload: Body) -> bytes:
    # In ASCII, since some clients end a line at U+2028 too.
    return f"data: {json.dumps(payload)}\n\n".encode()
