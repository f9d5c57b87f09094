"""A provider knows one wire format, both for a target and for an application's calls through the relay."""

import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

from prompt_regress.domain import Message, Reply, Request, Target
from prompt_regress.net.environment import Environment, first_set
from prompt_regress.providers.shapes import Body, mapping, mappings, string
from prompt_regress.providers.tokens import count


class Address(NamedTuple):
    url: str
    headers: dict[str, str]
    # Takes a request's method, URL, headers and body, and gives the headers that sign it.
    sign: Callable[[str, str, Mapping[str, str], bytes], dict[str, str]] | None = None


class ErrorInReply(Exception):
    """A reply with a good status holds an error, which is the argument. The client treats it like an HTTP error."""


class Provider(Protocol):
    """A provider has no state and sends nothing. All but its address are pure functions on paths and bodies.

    The defaults suit an api with one path, the model in the body, and server-sent events. Applications and servers
    send anything, so a method raises only if its docstring says so.
    """

    PATH: str
    DEFAULT_URL: str
    # The variables by which its clients take a base URL, and what they expect at its end. A target reads the first.
    URL_VARIABLES: Mapping[str, str]
    KEY_VARIABLES: tuple[str, ...]
    NEEDS_KEY: bool = True  # at its own address
    CONTENT_KEYS: tuple[str, ...]  # the keys of a request that hold its system text and messages
    STREAM_TYPE: str = "text/event-stream"

    # Where calls go.

    def address(self, target: Target, environment: Environment, path: str) -> Address:
        """Return where a call to this path goes, and with which key. Raise `UserError` if a variable is not set."""

    def chat_path(self, model: str) -> str:
        """Return the path of an unstreamed chat call. It is part of the key of a relayed call's recording."""
        return self.PATH

    def is_chat(self, path: str) -> bool:
        """Tell a chat call from any other. The path may have a prefix, and has no query."""
        return path.endswith(self.PATH)

    def recognizes(self, request: Body, reply: Body) -> bool:
        """Tell whether a logged call has keys that mark this format. Either body may be empty."""
        return False

    def url(self, target: Target, environment: Environment, path: str) -> str:
        """Join the path to the base URL from the config, or else from the environment, or else the provider's own."""
        written = target.settings.get("base_url")
        url = environment.expand_url(written) if written else self._url_in_environment() or self.DEFAULT_URL
        base, mark, query = url.partition("?")
        return base.rstrip("/").removesuffix(path) + path + mark + query

    def key_variable(self, target: Target) -> str | None:
        """Name the key's variable. The usual key never goes to a base_url from the config, which anyone can commit."""
        if target.api_key_env or "base_url" in target.settings:
            return target.api_key_env or None
        found = first_set(self.KEY_VARIABLES)
        return found or (self.KEY_VARIABLES[0] if self.NEEDS_KEY and not self._url_in_environment() else None)

    def _url_in_environment(self) -> str:
        return os.environ.get(next(iter(self.URL_VARIABLES)), "").strip()

    # Requests.

    def write_request(self, request: Request, model: str, params: Body) -> Body:
        """The params are the target's and the request's together. Raise `CallFailed` if an attachment has changed."""

    def with_schema(self, request: Request, name: str, schema: Body, params: Body) -> Request:
        """Add the wish for a reply that fits the schema. A format in the target's own params wins."""

    def model(self, path: str, request: Body) -> str:
        return string(request.get("model"))

    def with_model(self, path: str, request: Body, model: str, params: Body) -> tuple[str, Body]:
        """Return the call with a target's model and params in place of its own. An empty model changes none."""
        return path, {**request, **({"model": model} if model else {}), **params}

    def wants_stream(self, path: str, request: Body) -> bool:
        return bool(request.get("stream"))

    def system(self, request: Body) -> str:
        """Return all system and developer text, joined by line breaks."""

    def messages(self, request: Body) -> list[Message]:
        """Return all but the system text, without images and the like. Each tool result is a message of its own."""

    def with_first_line(self, request: Body, text: str) -> Body:
        """Return a copy in which the text, on a line of its own, stands before the system text."""

    # Replies.

    def read_reply(self, body: Body) -> Reply:
        """Return the text, calls and tokens. It names no flaw, since an application judges its own replies."""

    def finish_reason(self, body: Body) -> Any:
        """Return why the reply ended. Raise `ErrorInReply` or `CallFailed` if the body reports a failure."""

    def flaw(self, body: Body) -> str:
        """Return "cut off" or the like, or "". Raise `ErrorInReply` or `CallFailed` if the body holds no reply."""

    def write_reply(self, reply: Reply, request: Body) -> Body:
        """Return the body for a simulator's reply, which is the same each time."""

    # Embeddings, if the table says that the provider has them. The defaults are OpenAI's, which most servers imitate.

    def embedding_path(self, target: Target, model: str) -> str:
        return "/embeddings"

    def embedding_requests(self, target: Target, model: str, texts: list[str]) -> list[Body]:
        """Return the bodies that ask for all the texts, in their order."""
        return [{"model": model, "input": texts, **target.params}]

    def read_embeddings(self, body: Body) -> tuple[list[Any], int | None]:
        """Return what stands where the vectors should, in the order of the texts, and the tokens."""
        items = mappings(body.get("data"))
        # The order is not promised, and one server leaves out an index of 0.
        numbered = any("index" in item for item in items)
        places = {count(item.get("index", 0)) if numbered else n: item for n, item in enumerate(items)}
        vectors = [places.get(n, {}).get("embedding") for n in range(len(items))]
        return vectors, count(mapping(body.get("usage")).get("prompt_tokens"))

    # Streams.

    def is_stream(self, content: bytes) -> bool:
        """A reply is told by its content, since some servers ignore the wish to stream."""
        return not content.lstrip().startswith((b"{", b"[", b"<"))

    def join_stream(self, stream: bytes) -> Body:
        """Return the body that the call would give unstreamed. Raise `CallFailed` if it failed or broke off."""

    def write_stream(self, body: Body, request: Body) -> bytes:
        """Return a stream from which a client rebuilds the body."""
