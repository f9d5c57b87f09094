"""Guess at tokens without a tokenizer or a call."""

import re
from collections.abc import Callable, Iterable
from itertools import count
from math import ceil
from typing import Any, Generic, TypeVar

from prompt_regress.domain import (
    Embedding,
    HttpRequest,
    HttpResponse,
    Job,
    NoReply,
    Record,
    Reply,
    Request,
    Target,
    digest,
    measures_of,
)

Q = TypeVar("Q")
A = TypeVar("A")
_USUAL_REPLY = 200  # tokens
_PER_MESSAGE = 4
_PER_ATTACHMENT = 1000
_CAPS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


def estimate_tokens(text: str) -> int:
    """Estimate a token count: about four characters of English make a token, and about one of Chinese."""
    ascii_length = len(text.encode("ascii", "ignore"))
    return ceil(ascii_length / 4) + len(text) - ascii_length


class Estimator(Generic[Q, A]):
    """A stand-in for a target in a dry run."""

    def __init__(self, guess: Callable[[Q], A]) -> None:
        self.guess = guess
        self.calls = 0

    def answer(self, questions: list[Q], arrived: Callable[[int, A | NoReply], None]) -> None:
        for position, question in enumerate(questions):
            self.calls += 1
            arrived(position, self.guess(question))

    def close(self) -> None:
        pass


class Guesses:
    """Made-up answers for a dry run. A guessed reply also serves as the history of a conversation's next turn."""

    def __init__(self, target: Target, recorded: Iterable[Record]) -> None:
        self.target = target
        self.numbers = count(1)
        counts = [tokens for record in recorded if (tokens := measures_of(record).tokens_out) is not None]
        self.usual_tokens = ceil(sum(counts) / len(counts)) if counts else _USUAL_REPLY

    def reply(self, job: Job) -> Reply:
        return self.reply_to(job.request)

    def reply_to(self, request: Request) -> Reply:
        tokens_in = sum(estimate_tokens(message["content"] or "") + _PER_MESSAGE for message in request.chat)
        tokens_in += sum(estimate_tokens(str(tool)) for tool in request.tools)
        tokens_in += _PER_ATTACHMENT * sum(len(message.attachments) for message in request.messages)
        return self._reply(tokens_in, self.target.params | request.params)

    def response(self, request: HttpRequest) -> HttpResponse:
        """The body stays empty, for the relay to make up."""
        text = request.body.decode(errors="replace")
        params = {cap: int(found[1]) for cap in _CAPS if (found := re.search(rf'"{cap}": ?([0-9]{{1,9}})', text))}
        return HttpResponse(200, {}, b"", self._reply(estimate_tokens(text) + _PER_MESSAGE, params))

    def embeddings(self, texts: list[str]) -> list[Embedding]:
        return [Embedding("0", estimate_tokens(text), called=True) for text in texts]

    def _reply(self, tokens_in: int, params: dict[str, Any]) -> Reply:
        caps = [params[cap] for cap in _CAPS if type(params.get(cap)) is int]
        tokens_out = max(min([self.usual_tokens, *caps]), 1)
        # The digest keeps two guesses from counting as one reply for the judge.
        text = digest([self.target.identity, next(self.numbers)], 8).ljust(4 * tokens_out, ".")
        return Reply(text, tokens_in=tokens_in, tokens_out=tokens_out, called=True)
