"""What the apis over HTTP share: the address, the key, and JSON in both directions."""

import json
import os
from abc import ABC, abstractmethod
from typing import Any

from prompt_regress.domain import Reply, Request, Target
from prompt_regress.net.environment import Environment
from prompt_regress.net.framing import Response
from prompt_regress.net.http_errors import Filtered
from prompt_regress.net.transport import Endpoint

_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


class Service(ABC):
    def __init__(self, target: Target) -> None:
        self.target = target
        self.environment = Environment(target.name)
        self.secrets = self.environment.secrets
        url, headers = self.address()
        for name, value in target.settings.get("headers", {}).items():
            headers[name] = self.environment.expand(value, secret=True)
        self.endpoint = Endpoint(url, headers, target.timeout)

    @abstractmethod
    def address(self) -> tuple[str, dict[str, str]]:
        """The URL and the headers."""

    @abstractmethod
    def body(self, request: Request) -> Any: ...

    @abstractmethod
    def reply(self, response: Response) -> Reply: ...

    def send(self, request: Request) -> Reply:
        response = self.endpoint.post(_ENCODER.encode(self.body(request)).encode())
        try:
            return self.reply(response)
        except Filtered:
            return Reply(flaw="filtered")

    def close(self) -> None:
        self.endpoint.close()

    def url(self, template: str) -> str:
        return self.environment.expand_url(template)

    def provider_url(self, variable: str, default: str, path: str) -> str:
        written = self.target.settings.get("base_url")
        base, mark, query = (
            self.url(written) if written else os.environ.get(variable, "").strip() or default
        ).partition("?")
        return base.rstrip("/").removesuffix(path) + path + mark + query

    def key_variable(self, url_variable: str, *usual: str) -> str | None:
        """A provider's usual key never goes to a base_url from the config, which anyone can commit."""
        if self.target.api_key_env or "base_url" in self.target.settings:
            return self.target.api_key_env or None
        found = next((name for name in usual if os.environ.get(name, "").strip()), None)
        return found or (None if os.environ.get(url_variable, "").strip() else usual[0])
