"""Responders. A new api is a class that fits `Api`, a line in `APIS`, and a case in `remote.connect`."""

from typing import NamedTuple


class ApiKeys(NamedTuple):
    """The keys of an api's config table. They stand here so that reading a config loads no network code."""

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()


_OF_A_MODEL = ("model", "base_url", "api_key_env", "headers", "override")  # an application brings its own model
APIS = {
    "openai": ApiKeys((), _OF_A_MODEL),
    "openai-responses": ApiKeys((), _OF_A_MODEL),
    "anthropic": ApiKeys((), (*_OF_A_MODEL, "api_version")),
    "http": ApiKeys(("url", "body"), ("reply_path", "error_path", "stream", "api_key_env", "headers", "sources")),
    "command": ApiKeys(("command",), ("sources",)),
}
