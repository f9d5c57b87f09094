"""One client sends the requests of every provider."""

import json
from collections.abc import Callable
from typing import Any

from prompt_regress.domain import Reply, Request, Target
from prompt_regress.net.environment import Environment
from prompt_regress.net.framing import Response
from prompt_regress.net.http_errors import Filtered, failure, read_json
from prompt_regress.net.transport import Endpoint
from prompt_regress.providers.provider import Address, ErrorInReply, Provider
from prompt_regress.providers.shapes import ServerCall, mapping
from prompt_regress.version import __version__

_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


class Service:
    """A service posts to one address, with the headers of the target's config added."""

    def __init__(self, target: Target, environment: Environment, address: Address) -> None:
        self.target = target
        self.secrets = environment.secrets
        own = {name: environment.expand(text, secret=True) for name, text in target.settings.get("headers", {}).items()}
        self.address = address._replace(headers=address.headers | own)
        self.endpoint = Endpoint(address.url, self.address.headers, target.timeout)

    def post(self, content: bytes) -> Response:
        url, headers, sign = self.address
        if not sign:
            return self.endpoint.post(content)
        headers = {"Content-Type": "application/json", "User-Agent": f"prompt-regress/{__version__}", **headers}
        return self.endpoint.request("POST", url, headers | sign("POST", url, headers, content), content)

    def ask(self, body: Any, read: Callable[[Response], Reply]) -> Reply:
        response = self.post(_ENCODER.encode(body).encode())
        try:
            return read(response)
        except Filtered:
            return Reply(flaw="filtered")

    def close(self) -> None:
        self.endpoint.close()


class Client(Service):
    def __init__(self, target: Target, provider: Provider) -> None:
        environment = Environment(target.name)
        self.provider = provider
        self.model = environment.expand(target.settings.get("model", ""))
        super().__init__(target, environment, provider.address(target, environment, provider.chat_path(self.model)))

    def send(self, request: Request) -> Reply:
        params = self.target.params | request.params
        reply = self.ask(self.provider.write_request(request, self.model, params), self._reply)
        return reply._replace(calls=tuple(one.as_run() if isinstance(one, ServerCall) else one for one in reply.calls))

    def _reply(self, response: Response) -> Reply:
        body = mapping(read_json(response))
        try:
            flaw = self.provider.flaw(body)
        except ErrorInReply as error:
            (said,) = error.args
            shown = f"{said}: {response.body.decode(errors='replace')}" if isinstance(said, str) else said
            raise failure(response, shown) from None
        reply = self.provider.read_reply(body)
        return reply._replace(flaw=flaw) if flaw else reply
