"""Find the JSON objects in a text that may have fences, prose and trailing commas, in linear time."""

import json
import re
from collections.abc import Iterator
from typing import Any

from prompt_regress.formats.values import MAX_DEPTH, too_deep

_STRING = r'"[^"\\]*(?:\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})[^"\\]*)*"'
_START = re.compile(r'\{[ \t\r\n]*["}]')
_TOKEN = re.compile(
    rf"[ \t\r\n]*({_STRING}|[\[\]{{}}:,]|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|true|false|null)"
)


class Number(float):
    """A number that remembers its spelling, so that a reply's `3.10` is still `3.10` as text."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text


def _integer(text: str) -> int | Number:
    return int(text) if len(text) < 1000 else Number(text)


def _refuse(text: str) -> None:
    raise ValueError(text)


_STRICT = json.JSONDecoder(parse_float=Number, parse_int=_integer, parse_constant=_refuse)
_LENIENT = json.JSONDecoder(parse_float=Number, parse_int=_integer, strict=False)
NOT_JSON = object()


def strict_value(text: str) -> Any:
    """The value if the whole text is JSON, else `NOT_JSON`."""
    try:
        return _STRICT.decode(text)
    except ValueError:
        return NOT_JSON
    except RecursionError:
        raise too_deep() from None


def objects(text: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """Start, end and value of each outermost object."""
    pos = 0
    while start := _START.search(text, pos):
        pos, tokens = _scan(text, start.start())
        if tokens:
            yield start.start(), pos, _LENIENT.decode("".join(tokens))


def _scan(text: str, pos: int) -> tuple[int, list[str] | None]:
    """Read one object. Gives its tokens without trailing commas, or None, and where to look next.

    A failed scan resumes where it failed, not at the next brace: that keeps the search linear, and keeps the
    inner objects of a cut-off reply from passing for the answer.
    """
    tokens: list[str] = []
    closers: list[str] = []
    wanted, resume = "value", pos + 1
    while match := _TOKEN.match(text, pos):
        token, pos = match[1], match.end()
        if closers and token == closers[-1] and wanted != "colon" and tokens[-1] != ":":
            if tokens[-1] == ",":
                tokens.pop()
            closers.pop()
            wanted = "comma"
            if not closers:
                return pos, [*tokens, token]
        elif wanted == "key" and token[0] == '"':
            wanted = "colon"
        elif wanted == "colon" and token == ":":
            wanted = "value"
        elif wanted == "comma" and token == ",":
            wanted = "key" if closers[-1] == "}" else "value"
        elif wanted == "value" and token in ("{", "["):
            closers.append("}" if token == "{" else "]")
            wanted = "key" if token == "{" else "value"
            if len(closers) > MAX_DEPTH:
                raise too_deep()
        elif wanted == "value" and token not in ("}", "]", ":", ","):
            wanted = "comma"
        else:
            break
        tokens.append(token)
        # A stray quote in prose can swallow the brace that opens the real object.
        resume = match.start(1) + 1 if token[0] == '"' else pos
    return resume, None
