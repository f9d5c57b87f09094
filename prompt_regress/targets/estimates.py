"""Guess at tokens without a tokenizer or a call."""

from collections.abc import Iterable
from math import ceil

from prompt_regress.domain import Reply, Target, digest
from prompt_regress.targets.responder import Arrived, Job

_USUAL_REPLY = 200  # tokens
_PER_MESSAGE = 4
_PER_ATTACHMENT = 1000
_CAPS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


def estimate_tokens(text: str) -> int:
    """About four characters of English make a token, and about one of Chinese."""
    ascii_length = len(text.encode("ascii", "ignore"))
    return ceil(ascii_length / 4) + len(text) - ascii_length


class Estimator:
    """Stands in for a target in a dry run. Its replies also serve as the history of a conversation's next turn."""

    deterministic = False
    recorded = False

    def __init__(self, target: Target, recorded: Iterable[Reply]) -> None:
        self.identity = target.identity
        self.target = target
        self.calls = 0
        counts = [reply.tokens_out for reply in recorded if reply.tokens_out is not None]
        self.usual_tokens = ceil(sum(counts) / len(counts)) if counts else _USUAL_REPLY

    def answer(self, jobs: list[Job], arrived: Arrived) -> None:
        for position, job in enumerate(jobs):
            self.calls += 1
            arrived(position, self._vectors(job) if self.target.api == "embeddings" else self._reply(job))

    def close(self) -> None:
        pass

    def _reply(self, job: Job) -> Reply:
        params = self.target.params | job.request.params
        caps = [params[cap] for cap in _CAPS if type(params.get(cap)) is int]
        tokens_out = max(min([self.usual_tokens, *caps]), 1)
        tokens_in = sum(estimate_tokens(message["content"] or "") + _PER_MESSAGE for message in job.request.chat)
        tokens_in += sum(estimate_tokens(str(tool)) for tool in job.request.tools)
        tokens_in += _PER_ATTACHMENT * sum(len(message.attachments) for message in job.request.messages)
        # The digest keeps two stand-ins from counting as one reply for the judge.
        text = digest([self.identity, self.calls], 8).ljust(4 * tokens_out, ".")
        return Reply(text, tokens_in=tokens_in, tokens_out=tokens_out, called=True)

    def _vectors(self, job: Job) -> Reply:
        texts = [message.text for message in job.request.messages]
        return Reply("\n".join("0" for _ in texts), tokens_in=sum(map(estimate_tokens, texts)), called=True)
