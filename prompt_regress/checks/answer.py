"""Read a reply once, for all checks."""

import json
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any

from prompt_regress.formats import json_in_prose
from prompt_regress.formats.values import MAX_DEPTH, Typed, plain, too_deep
from prompt_regress.model import Answer, Reply, Request


class CheckBroke(Exception):
    """A check could not run. That makes the case an error, never a pass."""


def read_answer(reply: str, request: Callable[[], Request], replies: tuple[Reply, ...] = ()) -> Answer:
    body = reply.strip()
    if body.startswith("{") and isinstance(fields := json_in_prose.strict_value(body), dict):
        text = "\n".join(_values(fields))
        return Answer(body, fields, text, fold(text), request, replies)
    body = _without_reasoning(body)
    parts: list[str] = []
    pos, last = 0, None
    for start, end, last in json_in_prose.objects(body):
        parts += (body[pos:start], *_values(last))
        pos = end
    text = "\n".join(filter(None, [*parts, body[pos:]]))
    return Answer(body, last, text, fold(text), request, replies)


def _without_reasoning(text: str) -> str:
    """Some servers drop the opening tag, and a cut-off reply lacks the closing one."""
    *closed, rest = text.split("</think>")
    kept = [part.partition("<think>")[0] for part in closed if "<think>" in part]
    return "".join([*kept, rest.partition("<think>")[0]]).strip()


def _values(value: Any, depth: int = 0) -> Iterator[str]:
    if depth >= MAX_DEPTH:
        raise too_deep()
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, dict | list):
            yield from _values(item, depth + 1)
        else:
            yield spelling(item)


def spelling(value: Any) -> str:
    """A value of a reply or of a case, as it was written."""
    if isinstance(value, str):
        return value
    if isinstance(value, json_in_prose.Number | Typed):
        return value.text
    return json.dumps(plain(value), ensure_ascii=False)


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


def same_text(a: str, b: str) -> bool:
    if a in ("TRUE", "FALSE"):  # a spreadsheet writes these, whatever was typed
        return a == b.upper()
    return a == b or unicodedata.normalize("NFC", a) == unicodedata.normalize("NFC", b)


def quote(value: Any, limit: int = 160) -> str:
    """A value as failure messages show it."""
    text = spelling(value)
    text = text if len(text) <= limit else text[: limit - 3] + "..."
    return f'"{text}"' if isinstance(value, str) else text


def excerpt(text: str, position: int) -> str:
    """The part of a long reply that a guard tripped on."""
    line_start = text.rfind("\n", 0, position) + 1
    start = max(line_start, position - 40)
    end = text.find("\n", position + 20)
    part = text[start:end] if end > 0 else text[start:]
    return quote(f"...{part}" if start > line_start else part)


def quote_all(values: Any) -> str:
    return ", ".join(map(quote, values))
