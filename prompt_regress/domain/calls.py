"""What is asked of a target, and the records of what it answers."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from prompt_regress.domain.cases import Case
from prompt_regress.domain.messages import Reply, Request

_Q = TypeVar("_Q")


class Job(NamedTuple):
    """One sample of one request."""

    request: Request
    sample: int
    case_id: str
    owner: str = ""  # for a judge or embeddings: the target whose reply is being graded
    objection: Callable[[Reply], str | None] | None = None  # why a reply is unusable, and so an error
    reworded: bool = False
    only_recorded: bool = False
    case: Case | None = None  # for a responder that runs an application
    sent: Request | None = None  # what to send, if `request` is only the part of it that counts for the key


class Call(NamedTuple, Generic[_Q]):
    """A question, with the key under which its answer is recorded."""

    key: str
    question: _Q
    case_id: str
    owner: str = ""  # as a job's
    only_recorded: bool = False


class HttpRequest(NamedTuple):
    """A request that an application made, on its way to the provider."""

    path: str
    body: bytes


class HttpResponse(NamedTuple):
    body: bytes
    reply: Reply  # what the provider's module reads in it, with its tokens and time


class Embedding(NamedTuple):
    packed: str  # as `formats.vectors` writes it
    tokens_in: int | None = None  # the first of a batch has those of all
    called: bool = False


Record = Reply | HttpResponse | Embedding


def measures_of(record: Record) -> Reply:
    """Return the record's tokens and time, and whether this command paid for it."""
    if isinstance(record, Embedding):
        return Reply(tokens_in=record.tokens_in, tokens_out=0, called=record.called)
    return record.reply if isinstance(record, HttpResponse) else record
