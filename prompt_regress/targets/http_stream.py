"""Put a service's reply together from its server-sent events."""

import json
from codecs import BOM_UTF8
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from prompt_regress.formats import sse
from prompt_regress.formats.values import as_list, dig, parsed_json, text_or_json
from prompt_regress.net.client import CallFailed
from prompt_regress.net.framing import Response
from prompt_regress.net.http_errors import failure, raise_error_at

_DONE = "[DONE]"
_USUAL_ENDS: tuple[dict[str, Any], ...] = ({"event": ["message_end", "done", "end"]}, {"data": True}, {"done": True})
_USUAL_REPLACEMENT = {"event": "message_replace"}


class NoReplyInStream(CallFailed):
    """The stream is whole, but the reply is not where the config looks for it."""


class _Event(NamedTuple):
    name: str
    data: str
    value: Any  # None if the data is not JSON

    def fits(self, wanted: Mapping[str, Any]) -> bool:
        """Tell whether the event matches. Some services name an event inside its JSON, and others beside it."""
        return all(
            json.dumps(dig(self.value, path, self.name if path == "event" else None)) in map(json.dumps, as_list(one))
            for path, one in wanted.items()
        )


def is_stream(response: Response) -> bool:
    """Tell a stream by its body, since services label streams as JSON, and JSON errors as streams."""
    return (
        response.body[:100].removeprefix(BOM_UTF8).lstrip().startswith((b"data:", b"event:", b"id:", b"retry:", b":"))
    )


def read_stream(response: Response, settings: Mapping[str, Any]) -> tuple[str, list[Any]]:
    """Return the reply and each event's JSON. Raise for an error in any event, and for a stream without its end."""
    rules, path = settings.get("stream", {}), settings.get("reply_path")
    text = response.body.decode(errors="replace")
    # Some servers leave out the last empty line.
    events = [_Event(name, data, parsed_json(data)) for name, data in sse.events(text + "\n\n")]
    for event in events:
        raise_error_at("error", event.value, response)
        if event.name == "error" or event.fits({"event": "error"}):
            raise failure(response, event.value or event.data)
        raise_error_at(settings.get("error_path"), event.value, response)
    _require_end(events, rules.get("end"), text)

    pieces: list[str] = []
    for event in events:
        if event.data == _DONE or (not path and _is_end(event, rules.get("end"))):
            continue
        if path and event.value is None and event.data.startswith("{"):
            raise CallFailed(f"an event of the stream is broken JSON: {event.data}", "retry")
        if (piece := dig(event.value, path, None) if path else event.data) is None:
            continue
        if event.fits(rules.get("replace", _USUAL_REPLACEMENT)):
            pieces = [text_or_json(piece)]
        elif event.fits(rules.get("text", {})):
            pieces.append(text_or_json(piece))
    if not pieces:
        raise NoReplyInStream(f"no event holds a reply{f' at reply_path {path!r}' if path else ''}: {text}", "give up")
    return _joined(list(filter(None, pieces)), rules.get("cumulative")), [event.value for event in events]


def _is_end(event: _Event, end: Any) -> bool:
    return event.fits(end) if end else event.data == _DONE or any(map(event.fits, _USUAL_ENDS))


def _require_end(events: list[_Event], end: Any, text: str) -> None:
    if end is False:
        if not text.endswith(("\n\n", "\r\n\r\n", "\r\r")):
            raise CallFailed("the stream broke off inside an event", "retry")
    elif not any(_is_end(event, end) for event in events):
        hint = (
            "" if end else '. If it is complete, name that event in the config: stream = { end = { event = "NAME" } }'
        )
        raise CallFailed(f"the stream broke off before its final event{hint}", "retry")


def _joined(pieces: list[str], cumulative: bool | None) -> str:
    if cumulative is None and len(set(pieces)) > 2 and all(b.startswith(a) for a, b in pairwise(pieces)):
        hint = "Add to the config: stream = { cumulative = true }"
        raise CallFailed(f"each event of the stream repeats the text so far. {hint}", "stop")
    return "".join(pieces[-1:] if cumulative else pieces)
