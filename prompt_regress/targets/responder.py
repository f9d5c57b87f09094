"""What answers requests."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from prompt_regress.domain import Case, Reply, Request

Arrived = Callable[[int, Reply], None]  # a job's position and its reply; may be called from any thread


class Job(NamedTuple):
    request: Request
    sample: int
    case_id: str
    owner: str = ""  # for a judge or embeddings: the target whose reply is being graded
    objection: Callable[[Reply], str | None] | None = None  # why a reply is unusable, and so an error
    reworded: bool = False
    only_recorded: bool = False
    case: Case | None = None  # for a responder that runs an application
    sent: Request | None = None  # what to send, if `request` is only the part of it that counts for the key


class Responder(Protocol):
    identity: str  # changes when other replies are to be expected
    deterministic: bool  # the same request always gets the same reply
    recorded: bool  # its replies are worth keeping

    @property
    def calls(self) -> int:
        """Requests that cost something, retries included."""

    def answer(self, jobs: list[Job], arrived: Arrived) -> None:
        """Pass on a reply for each job as soon as it is there. A fault is a reply with an error."""

    def close(self) -> None: ...


def replies_of(responder: Responder, jobs: list[Job]) -> list[Reply]:
    replies = [Reply(error="there was no reply")] * len(jobs)
    responder.answer(jobs, replies.__setitem__)
    return replies
