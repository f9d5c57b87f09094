"""Guess at tokens without a tokenizer or a call."""

from collections.abc import Iterable
from math import ceil

from prompt_regress.model import Reply, Request, Target, digest

_USUAL_REPLY = 200  # tokens
_PER_MESSAGE = 4
_CAPS = ("max_tokens", "max_completion_tokens")


def estimate_tokens(text: str) -> int:
    """About four characters of English make a token, and about one of Chinese."""
    ascii_length = len(text.encode("ascii", "ignore"))
    return ceil(ascii_length / 4) + len(text) - ascii_length


def usual_reply_tokens(recorded: Iterable[Reply]) -> int:
    counts = [reply.tokens_out for reply in recorded if reply.tokens_out is not None]
    return ceil(sum(counts) / len(counts)) if counts else _USUAL_REPLY


def estimate_reply(key: str, request: Request, target: Target, usual: int) -> Reply:
    """Stands in for a reply, also as the history of a conversation's next turn."""
    params = target.params | request.params
    tokens_out = max(min([usual, *(params[cap] for cap in _CAPS if type(params.get(cap)) is int)]), 1)
    tokens_in = sum(estimate_tokens(message["content"]) + _PER_MESSAGE for message in request.chat)
    if target.api == "embeddings":
        return Reply(tokens_in=estimate_tokens(request.query), called=True)
    # The digest keeps two stand-ins from counting as one reply for the judge.
    return Reply(digest(key, 8).ljust(4 * tokens_out, "."), tokens_in=tokens_in, tokens_out=tokens_out, called=True)
