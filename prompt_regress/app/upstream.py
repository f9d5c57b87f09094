"""Forward an application's request to a target, with the real key."""

import json
import threading
from pathlib import Path
from typing import Any

from prompt_regress.app.secrets import known_secrets
from prompt_regress.domain import Reply, Request, Target
from prompt_regress.formats.values import dig
from prompt_regress.net.client import CallFailed
from prompt_regress.net.framing import Response
from prompt_regress.net.http_errors import Filtered, failure, read_json
from prompt_regress.providers.anthropic import Anthropic
from prompt_regress.providers.dialects import dialect_of
from prompt_regress.providers.finish_reasons import raise_if_server_failed
from prompt_regress.providers.openai import OpenAI
from prompt_regress.providers.service import Service
from prompt_regress.providers.tokens import count


class Upstream:
    """A request's query is the path, and its one message the body. A reply's text is the whole body, unstreamed."""

    def __init__(self, target: Target, root: Path) -> None:
        self.target = target._replace(settings={"model": "", **target.settings})
        self.services: dict[str, Service] = {}
        self.secrets = known_secrets(root)
        self.lock = threading.Lock()

    def send(self, request: Request) -> Reply:
        path, dialect = request.query, dialect_of(request.query)
        response = self._service(path).endpoint.post(request.messages[0].text.encode())
        try:
            body = (
                dialect.whole(response.body.decode(errors="replace"))
                if dialect and _is_stream(response)
                else read_json(response)
            )
            _raise_if_failed(body, response)
        except Filtered:
            raise CallFailed("the provider's filter refused the app's request", "give up") from None
        if not isinstance(body, dict):
            raise CallFailed("the provider's reply is no JSON object", "retry")
        read = (
            dialect.read(body)
            if dialect
            else Reply(tokens_in=count(dig(body, "usage.prompt_tokens", None)), tokens_out=0)
        )
        return read._replace(prose=json.dumps(body, ensure_ascii=False), calls=())

    def close(self) -> None:
        for service in self.services.values():
            service.close()

    def _service(self, path: str) -> Service:
        with self.lock:
            if path not in self.services:
                self.services[path] = Anthropic(self.target) if path == "/messages" else _OpenAIAt(self.target, path)
                self.secrets[:] = sorted({*self.secrets, *self.services[path].secrets}, key=len, reverse=True)
            return self.services[path]


class _OpenAIAt(OpenAI):
    def __init__(self, target: Target, path: str) -> None:
        self.path = path
        super().__init__(target)


def _raise_if_failed(body: Any, response: Response) -> None:
    """The application judges a reply that is cut off or filtered. A server's failure is no reply."""
    if error := dig(body, "choices.0.error", None):
        raise failure(response, error)
    for path in ("choices.0.finish_reason", "stop_reason", "incomplete_details.reason"):
        raise_if_server_failed(dig(body, path, None))
    if dig(body, "status", None) == "failed":
        raise CallFailed("the reply's status is 'failed'", "retry")


def _is_stream(response: Response) -> bool:
    return response.status == 200 and not response.body.lstrip().startswith((b"{", b"[", b"<"))
