"""The wire formats that an application may speak to its model, as pure functions on JSON bodies.

The relay stores a reply as one body, however it came. A stream is always made again from that body, so an
application sees the same events live and in replay.
"""

from typing import Protocol

from prompt_regress.domain import Message, Reply
from prompt_regress.providers.dialects import anthropic, chat, responses
from prompt_regress.providers.dialects.shapes import Body

__all__ = ["Body", "Dialect", "dialect_of"]


class Dialect(Protocol):
    @property
    def FAMILY(self) -> str:
        """Whose upstream serves it: "openai" or "anthropic"."""

    @property
    def PATH(self) -> str:
        """What follows `/v1` in its URL."""

    @property
    def CONTENT_KEYS(self) -> tuple[str, ...]:
        """The keys of a request that hold its system text and messages."""

    def whole(self, stream: str) -> Body:
        """The body that the call would have given unstreamed. Raises `CallFailed` if the stream failed or broke off."""

    def stream(self, body: Body, request: Body) -> str:
        """Server-sent events from which a client rebuilds the body."""

    def read(self, body: Body) -> Reply:
        """Never raises and names no flaw, since the application judges the reply."""

    def write(self, reply: Reply, request: Body) -> Body:
        """The body for a simulator's reply; the same each time."""

    def system(self, request: Body) -> str:
        """All system and developer text, joined by line breaks."""

    def with_first_line(self, request: Body, text: str) -> Body:
        """A copy in which the text, on a line of its own, stands before the system text."""

    def messages(self, request: Body) -> list[Message]:
        """All but the system text, without images and the like. Each tool result is a message of its own."""


_DIALECTS: tuple[Dialect, ...] = (chat, responses, anthropic)


def dialect_of(path: str) -> Dialect | None:
    path = path.partition("?")[0].rstrip("/")
    if "/threads/" in path:  # OpenAI's threads have /messages too
        return None
    return next((dialect for dialect in _DIALECTS if path.endswith(dialect.PATH)), None)
