"""This adapter keeps the relay's router working until it uses the table of providers itself."""

from prompt_regress.providers import PROVIDERS, api_at, provider_for
from prompt_regress.providers.shapes import Body


class Dialect:
    def __init__(self, api: str) -> None:
        provider = provider_for(api)
        self.FAMILY, self.PATH, self.CONTENT_KEYS = PROVIDERS[api].upstream, provider.PATH, provider.CONTENT_KEYS
        self.system, self.messages, self.with_first_line = provider.system, provider.messages, provider.with_first_line
        self.read, self.write = provider.read_reply, provider.write_reply
        self.provider = provider

    def stream(self, body: Body, request: Body) -> str:
        return self.provider.write_stream(body, request).decode()


def dialect_of(path: str) -> Dialect | None:
    return Dialect(api) if (api := api_at(path)) else None
