"""Forward an application's request to a target, with the real key."""

import json
import threading
from functools import cached_property
from pathlib import Path

from prompt_regress.app.secrets import known_secrets
from prompt_regress.domain import HttpRequest, HttpResponse, Record, Reply, Target
from prompt_regress.formats.values import dig
from prompt_regress.net.client import CallFailed, well_formed
from prompt_regress.net.environment import Environment
from prompt_regress.net.framing import Response
from prompt_regress.net.http_errors import Filtered, failure, read_json
from prompt_regress.providers import EMBEDDINGS_API, api_at, provider_for
from prompt_regress.providers.client import Service
from prompt_regress.providers.finish_reasons import raise_if_server_failed
from prompt_regress.providers.provider import ErrorInReply, Provider
from prompt_regress.providers.shapes import Body
from prompt_regress.providers.tokens import count
from prompt_regress.store.keys import TextKeys
from prompt_regress.targets.recorder import Recorder


class RecordedRelay(Recorder[HttpRequest, HttpResponse]):
    @cached_property
    def keys(self) -> TextKeys:
        return TextKeys(self.target, "relay")

    def read(self, record: Record) -> HttpResponse:
        if isinstance(record, Reply):  # the body is stored as a text
            return HttpResponse(record.prose.encode(), Reply().measured_as(record))
        return super().read(record)


class Upstream:
    """A stream is joined into the body that the call would have given unstreamed."""

    def __init__(self, target: Target, root: Path) -> None:
        self.target = target
        self.services: dict[str, Service] = {}
        self.secrets = known_secrets(root)
        self.lock = threading.Lock()

    def send(self, request: HttpRequest) -> HttpResponse:
        api = api_at(request.path)
        provider = provider_for(api or EMBEDDINGS_API)
        response = self._service(provider, request.path).post(request.body)
        try:
            body = _chat_body(provider, response) if api else _json_object(response)
        except Filtered:
            raise CallFailed("the provider's filter refused the app's request", "give up") from None
        if api:
            read = provider.read_reply(body)
        else:
            read = Reply(tokens_in=count(dig(body, "usage.prompt_tokens", None)), tokens_out=0)
        return HttpResponse(well_formed(json.dumps(body, ensure_ascii=False)).encode(), Reply().measured_as(read))

    def close(self) -> None:
        for service in self.services.values():
            service.close()

    def _service(self, provider: Provider, path: str) -> Service:
        with self.lock:
            if path not in self.services:
                environment = Environment(self.target.name)
                self.services[path] = Service(
                    self.target, environment, provider.address(self.target, environment, path)
                )
                self.secrets[:] = sorted({*self.secrets, *environment.secrets}, key=len, reverse=True)
            return self.services[path]


def _chat_body(provider: Provider, response: Response) -> Body:
    """The application judges a reply that is cut off or filtered. A server's failure is no reply."""
    is_stream = response.status == 200 and provider.is_stream(response.body)
    body = provider.join_stream(response.body) if is_stream else _json_object(response)
    try:
        raise_if_server_failed(provider.finish_reason(body))
    except ErrorInReply as error:
        raise failure(response, error.args[0]) from None
    return body


def _json_object(response: Response) -> Body:
    if not isinstance(body := read_json(response), dict):
        raise CallFailed("the provider's reply is no JSON object", "retry")
    return body
