"""Server-sent events."""

import re
from collections.abc import Iterator
from typing import NamedTuple


class Event(NamedTuple):
    name: str  # empty if it has none
    data: str


def events(text: str) -> Iterator[Event]:
    """Yield the events of a stream, without one that it broke off in."""
    name, data = "", list[str]()
    for line in re.split(r"\r\n|\n|\r", text.removeprefix("\ufeff"))[:-1]:
        field, _, value = line.partition(":")
        if field == "event":
            name = value.removeprefix(" ")
        elif field == "data":
            data.append(value.removeprefix(" "))
        elif not line:
            if data:
                yield Event(name, "\n".join(data))
            name, data = "", []
