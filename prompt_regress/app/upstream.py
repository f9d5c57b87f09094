"""Forward an application's request as it is, with the real key, and keep the reply as it came."""

import json
import re
import threading
from contextlib import suppress
from urllib.parse import unquote, urljoin, urlsplit

from prompt_regress.app import routes
from prompt_regress.app.relay import CREDENTIAL_IN_QUERY
from prompt_regress.app.secrets import Secrets
from prompt_regress.domain import HttpRequest, HttpResponse, Reply, Target
from prompt_regress.formats.values import MAX_FILE_BYTES, with_texts
from prompt_regress.net.client import CallFailed
from prompt_regress.net.environment import Environment
from prompt_regress.net.framing import Response
from prompt_regress.net.http_errors import Filtered, failure, read_json
from prompt_regress.net.redaction import redact
from prompt_regress.net.transport import Endpoint
from prompt_regress.providers import provider_for
from prompt_regress.providers.finish_reasons import raise_if_server_failed
from prompt_regress.providers.provider import ErrorInReply, Provider
from prompt_regress.providers.shapes import Body, mapping

_LARGEST_REPLY = MAX_FILE_BYTES // 2  # a stream or a batch of vectors is many times its content
_KEPT_HEADERS = ("content-type", "content-range", "etag", "link", "location", "x-total-count")
_CREDENTIAL_HEADER = re.compile(r"authorization|api-?key|(?:auth|access|private)-token|secret")
_ANSWERS = (404, 405, 409, 410)  # to a side call, these say how things are, and not that it failed


class Upstream:
    def __init__(self, target: Target, of_the_app: Secrets) -> None:
        self.target = target
        self.environment = Environment(target.name)
        self.of_the_app = of_the_app
        self.secrets = self.environment.secrets  # those that we send
        self.endpoints: dict[str, Endpoint] = {}
        self.lock = threading.Lock()

    def send(self, request: HttpRequest) -> HttpResponse:
        response = self._exchange(request)
        if response.status in (400, 404) and _names_a_replayed_id(request, response):
            raise CallFailed("the provider no longer knows an id from a recorded reply", "forgotten")
        try:
            api = routes.chat_api(request)
            body, reply = self._chat(provider_for(api), request, response) if api else self._side(request, response)
        except Filtered:
            raise CallFailed("the provider's filter refused the app's request", "give up") from None
        kept = {name: self._redacted(response.headers[name]) for name in _KEPT_HEADERS if name in response.headers}
        if "location" in kept and request.route not in routes.routes():
            kept["location"] = self._through_the_relay(request, kept["location"])
        headers = {"content-type": "application/json"} | kept
        return HttpResponse(response.status, headers, body, Reply().measured_as(reply), request.note)

    def close(self) -> None:
        for endpoint in self.endpoints.values():
            endpoint.close()

    def _exchange(self, request: HttpRequest) -> Response:
        with self.lock:
            if request.route in routes.routes():
                url, headers = routes.addressed(request, self.target, self.environment)
            else:  # a service gets the app's own credentials
                for credential in _credentials(request):
                    if len(credential) >= 8 and credential not in self.secrets:
                        self.environment.keep_secret(credential)
                base = self.environment.expand_url(self.target.settings["url"])
                url = (base.rstrip("/") if request.path.startswith("/") else base) + request.path
                headers = routes.end_to_end(request.headers)
            origin = urlsplit(url).netloc
            if origin not in self.endpoints:
                self.endpoints[origin] = Endpoint(url, {}, self.target.timeout, _LARGEST_REPLY)
        return self.endpoints[origin].request(request.method, url, headers, request.body)

    def _through_the_relay(self, request: HttpRequest, location: str) -> str:
        """Return a location within the service as a relative one, so that the app follows it through any relay."""
        base = self.environment.expand_url(self.target.settings["url"]).rstrip("/")
        with suppress(ValueError):
            url = urljoin(base + request.path, location)
            if url.startswith(f"{base}/"):
                return "../" * request.path.partition("?")[0].count("/") + request.route + url.removeprefix(base)
        return location

    def _chat(self, provider: Provider, request: HttpRequest, response: Response) -> tuple[bytes, Reply]:
        """The application judges a reply that is cut off or filtered. A server's failure is no reply."""
        is_stream = response.status == 200 and provider.is_stream(response.body)
        whole = provider.join_stream(response.body) if is_stream else _json_object(response)
        try:
            raise_if_server_failed(provider.finish_reason(whole))
        except ErrorInReply as error:
            raise failure(response, error.args[0]) from None
        body, clean = response.body, with_texts(whole, self._marked)
        if clean != whole:  # a stream has the secret in pieces
            body = provider.write_stream(clean, {}) if is_stream else json.dumps(clean).encode()
        return body, provider.read_reply(whole)

    def _side(self, request: HttpRequest, response: Response) -> tuple[bytes, Reply]:
        tokens, is_service = 0, request.route not in routes.routes()
        if routes.is_embedding(request):
            tokens = routes.embedding_tokens(request, mapping(read_json(response)))
        elif response.status >= (400 if is_service else 300) and response.status not in _ANSWERS:
            read_json(response)  # which raises the fitting error
        body = self._marked(response.body.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        return body, Reply(tokens_in=tokens, tokens_out=0)

    def _marked(self, text: str) -> str:
        return redact(self.of_the_app.marked(text), self.secrets, shortest=8)

    def _redacted(self, text: str) -> str:
        return redact(self.of_the_app.redact(text), self.secrets, shortest=8)


def _credentials(request: HttpRequest) -> list[str]:
    """Return the request's credentials, which a service may send back. A plain `key` may as well name a record."""
    in_query = CREDENTIAL_IN_QUERY.findall(request.path)
    return [
        *(unquote(value) for name, value in in_query if re.match(r"(?i)api|access|auth|client|token|passw", name)),
        *(value.rpartition(" ")[2] for name, value in request.headers.items() if _CREDENTIAL_HEADER.search(name)),
    ]


def _names_a_replayed_id(request: HttpRequest, response: Response) -> bool:
    """Tell whether the error is about an id from a recording. It need not quote an id that the request holds."""
    said = response.body.decode(errors="replace")
    is_about_state = any(word in said.lower() for word in ("not found", "not_found", "expired"))
    return any(id in said or (is_about_state and f'"{id}"'.encode() in request.body) for id in request.replayed_ids)


def _json_object(response: Response) -> Body:
    if not isinstance(body := read_json(response), dict):
        raise CallFailed("the provider's reply is not a JSON object", "retry")
    return body
