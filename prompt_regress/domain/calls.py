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
    formerly: Request | None = None  # what counted for the key in format 2
    needs_truth: bool = False  # as a draw's


class Call(NamedTuple, Generic[_Q]):
    """A question, with the key under which its answer is recorded."""

    key: str
    question: _Q
    case_id: str
    owner: str = ""  # as a job's
    only_recorded: bool = False


class RequestNote(NamedTuple):
    """What a recording keeps of the request that it answers, so that a near miss can be matched or explained.

    The text is stored as its difference from an earlier request's, since an agent repeats its history in each.
    """

    context: str  # names the case, and all of the key but the request's body
    exact: str  # names the request before this machine's and this moment's values were left out
    left_out: tuple[tuple[str, str], ...]  # each of those values, after its placeholder
    base: str  # the key of the earlier request
    head: int  # how many characters of that request's text come first
    middle: str
    tail: int  # and how many come last


class HttpRequest(NamedTuple):
    """A request that an application made, on its way to the provider or the service."""

    method: str
    route: str  # the name of the upstream or the service that the app meant
    path: str  # with the query
    headers: dict[str, str]  # by lower-case name
    body: bytes
    note: RequestNote | None = None  # of a chat call
    replayed_ids: frozenset[str] = frozenset()  # that it got from recordings, and the provider may have forgotten


class HttpResponse(NamedTuple):
    status: int
    headers: dict[str, str]  # format 2 kept none, and joined a stream into one body
    body: bytes
    reply: Reply = Reply()  # its tokens and time
    note: RequestNote | None = None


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
