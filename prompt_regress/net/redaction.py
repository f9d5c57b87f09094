"""Cut secrets out of a reply, and keep the true one in memory for the checks."""

from collections.abc import Callable, Iterable

from prompt_regress.domain import Redaction, Reply, ToolCall
from prompt_regress.formats.values import with_texts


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
