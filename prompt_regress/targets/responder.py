"""What answers requests."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from prompt_regress.domain import Job, NoReply, Reply

Q = TypeVar("Q")
A_co = TypeVar("A_co", covariant=True)
Arrived = Callable[[int, Reply | NoReply], None]  # a job's position and its reply; may be called from any thread


class Source(Protocol[Q, A_co]):
    """Where the answers to a batch of questions come from."""

    @property
    def calls(self) -> int:
        """Return the number of requests that cost something, retries included."""

    def answer(self, questions: list[Q], arrived: Callable[[int, A_co | NoReply], None], /) -> None:
        """Pass on an answer to each question as soon as it is there."""

    def close(self) -> None: ...


class Responder(Source[Job, Reply], Protocol):
    deterministic: bool  # the same request always gets the same reply
    recorded: bool  # its replies are worth keeping


def replies_of(responder: Responder, jobs: list[Job]) -> list[Reply | NoReply]:
    replies: list[Reply | NoReply] = [NoReply("there was no reply")] * len(jobs)
    responder.answer(jobs, replies.__setitem__)
    return replies
