"""Read a reply once, for all checks."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any

from prompt_regress.checks.reasoning import without_reasoning
from prompt_regress.domain import Answer, Reply, Request, ToolCall
from prompt_regress.formats import json_in_prose
from prompt_regress.formats.values import MAX_DEPTH, Typed, plain, too_deep

_DOTTED_I = "i\u0307"  # what casefold makes of the Turkish capital of i


class CheckBroke(Exception):
    """A check could not run. That makes the case an error, never a pass."""


def read_answer(
    reply: str, request: Callable[[], Request] = lambda: Request.of("", "", {}), replies: tuple[Reply, ...] = ()
) -> Answer:
    body = reply.strip()
    value = json_in_prose.strict_value(body) if body.startswith(("{", "[")) else None
    if isinstance(value, dict):
        pieces = tuple(_values(value))
    else:
        body = body if isinstance(value, list) else without_reasoning(body)
        value, pieces = _taken_apart(body)
    text = "\n".join(pieces)
    return Answer(body, value, pieces, text, fold(text), request, replies)


def _taken_apart(body: str) -> tuple[Any, tuple[str, ...]]:
    pieces: list[str] = []
    pos, last = 0, None
    for start, end, last in json_in_prose.values(body):
        pieces += (body[pos:start], *_values(last))
        pos = end
    # In prose, an array without objects is a citation or the like.
    if last is None and "[" in body and isinstance(whole := whole_value(body), list):
        return whole, (body, *_values(whole)) if "\\" in body else (body,)  # an escape must not hide a word
    return last, tuple(filter(None, [*pieces, body[pos:]]))


def whole_value(body: str) -> Any:
    """Return the JSON value that is the whole reply, bare or fenced, or else `NOT_JSON`."""
    return json_in_prose.strict_value(re.sub(r"\A```\w*\n|\n```\Z", "", body) if body.startswith("```") else body)


def has_broken_arguments(call: ToolCall) -> bool:
    """Tell whether the arguments start as JSON but are not. A custom tool may take any other text."""
    is_meant_as_json = isinstance(call.arguments, str) and call.arguments.lstrip().startswith("{")
    return is_meant_as_json and json_in_prose.strict_value(call.arguments) is json_in_prose.NOT_JSON


def _values(value: Any, depth: int = 0) -> Iterator[str]:
    if depth >= MAX_DEPTH:
        raise too_deep()
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, dict | list):
            yield from _values(item, depth + 1)
        else:
            yield spelling(item)


def spelling(value: Any) -> str:
    """Return a value of a reply or of a case, as it was written."""
    if isinstance(value, str):
        return value
    if isinstance(value, json_in_prose.Number | Typed):
        return value.text
    return json.dumps(plain(value), ensure_ascii=False)


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold().replace(_DOTTED_I, "i"))


def same_text(a: str, b: str) -> bool:
    if a in ("TRUE", "FALSE"):  # a spreadsheet writes these, whatever was typed
        return a == b.upper()
    return a == b or unicodedata.normalize("NFC", a) == unicodedata.normalize("NFC", b)


def quote(value: Any, limit: int = 160) -> str:
    """Format a value for a failure message."""
    text = spelling(value)
    text = text if len(text) <= limit else text[: limit - 3] + "..."
    return f'"{text}"' if isinstance(value, str) else text


def excerpt(text: str, position: int) -> str:
    """Quote the part of a long reply that a guard tripped on."""
    line_start = text.rfind("\n", 0, position) + 1
    start = max(line_start, position - 40)
    end = text.find("\n", position + 20)
    part = text[start:end] if end > 0 else text[start:]
    return quote(f"...{part}" if start > line_start else part)


def quote_all(values: Any) -> str:
    return ", ".join(map(quote, values))
