"""The http api calls any JSON service, through a template of its request and a path into its reply."""

import json
from typing import Any

from prompt_regress.domain import Reply, Request, Target
from prompt_regress.formats.template import fill_data
from prompt_regress.formats.values import ABSENT, dig, text_or_json
from prompt_regress.net.client import CallFailed
from prompt_regress.net.environment import Environment
from prompt_regress.net.framing import Response
from prompt_regress.net.http_errors import raise_error_at, read_json
from prompt_regress.providers.client import Service
from prompt_regress.providers.provider import Address
from prompt_regress.providers.tokens import with_tokens
from prompt_regress.targets.http_stream import is_stream, read_stream


class Http(Service):
    def __init__(self, target: Target) -> None:
        environment = Environment(target.name)
        # ${NAME} is read in the template only, so a query can never pull a secret into a request.
        self.template = environment.expand_body(target.settings["body"])
        headers = environment.bearer(target.api_key_env)
        super().__init__(target, environment, Address(environment.expand_url(target.settings["url"]), headers))

    def send(self, request: Request) -> Reply:
        body = {**fill_data(self.template, request.body_values), **self.target.params, **request.params}
        return self.ask(body, self._read)

    def _read(self, response: Response) -> Reply:
        if 200 <= response.status < 300 and is_stream(response):
            text, events = read_stream(response, self.target.settings)
            return _reply(text, next((event for event in reversed(events) if _usage(event)), None))
        body = read_json(response)
        raise_error_at(self.target.settings.get("error_path"), body, response)
        path = self.target.settings.get("reply_path")
        value = dig(body, path) if path else body
        if value is ABSENT:
            raise CallFailed(f"reply_path {path!r} finds nothing in {json.dumps(body, ensure_ascii=False)}", "give up")
        return _reply("" if value is None else text_or_json(value), body)


def _usage(body: Any) -> Any:
    return dig(body, "usage", None) or dig(body, "metadata.usage", None)


def _reply(text: str, body: Any) -> Reply:
    return with_tokens(Reply(text), _usage(body)).with_written_calls()
