"""An application's code as a prompt, and the requests that it made."""

from typing import Literal, NamedTuple


class SourceFile(NamedTuple):
    path: str
    mode: str  # as git has them
    blob: str


class Rewrite(NamedTuple):
    """A change to one line of the requests, on their way to the model."""

    old: str | None  # the line to take out; None to add one
    new: str | None  # the line to put in; None to leave one out
    after: str | None = None  # where to add it; None for the start of the system text
    param: str | None = None  # if it is this param that is changed; then `new` is JSON


class Code(NamedTuple):
    kind: Literal["app", "function"]  # an app calls the model itself; a function returns the request
    entry: str | tuple[str, ...]  # FILE.py:NAME, or a program's words
    sources: tuple[SourceFile, ...] = ()
    rewrites: tuple[Rewrite, ...] = ()


class Sent(NamedTuple):
    """A request that code made, without its volatile text and its secrets."""

    key: str
    system: str
    rest: str  # the other messages and the tools, as lines
    settings: str  # the code's own model and params, as JSON
