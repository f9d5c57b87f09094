"""Cut secrets out of texts and replies. The true reply stays in memory for the checks."""

import html
import json
from collections.abc import Callable, Iterable
from urllib.parse import quote, quote_plus

from prompt_regress.domain import Redaction, Reply, ToolCall
from prompt_regress.formats.values import with_texts

REDACTED = "[redacted]"


def spellings_of(value: str) -> list[str]:
    """Return the value in each encoding. Recordings name one by its position, so the order must stay."""
    escaped = json.dumps(value)[1:-1]
    return [
        value,
        value.removeprefix("Bearer "),
        quote(value, safe="", errors="replace"),
        quote(value, errors="replace"),
        quote_plus(value, errors="replace"),
        html.escape(value),
        json.dumps(value, ensure_ascii=False)[1:-1],
        escaped,
        escaped.replace("/", r"\/"),
    ]


def redact(text: str, secrets: list[str], shortest: int) -> str:
    for secret in secrets:
        if len(secret) >= shortest:
            text = text.replace(secret, REDACTED)
    return text


def with_reply_texts(reply: Reply, change: Callable[[str], str]) -> Reply:
    calls = tuple(ToolCall(*with_texts(list(call), change)) for call in reply.calls)
    original = reply.original and reply.original._replace(content=with_texts(reply.original.content, change))
    return reply._replace(prose=change(reply.prose), written=change(reply.written), calls=calls, original=original)


def redacted(reply: Reply, redact: Callable[[str], str], names_in: Callable[[str], Iterable[str]]) -> Reply:
    clean = with_reply_texts(reply, redact)
    if clean.text == reply.text:
        return clean
    names, true = reply.redaction or ((), reply)
    return clean._replace(redaction=Redaction(tuple(sorted({*names, *names_in(reply.text)})), true))
