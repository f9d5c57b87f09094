"""A target has one of the apis in this table, and a responder answers for it."""

from typing import NamedTuple

from prompt_regress.domain import Capabilities
from prompt_regress.providers import PROVIDERS


class TargetKind(NamedTuple):
    """The config sees this much of an api, so that reading it loads no network code."""

    can: Capabilities
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()


_OF_A_MODEL = ("model", "base_url", "api_key_env", "headers", "override")  # an application brings its own model
APIS = {
    **{api: TargetKind(entry.can, (), (*_OF_A_MODEL, *entry.settings)) for api, entry in PROVIDERS.items()},
    "http": TargetKind(
        Capabilities(has_sources=True, runs_tools=True, attachments=()),
        ("url", "body"),
        ("reply_path", "error_path", "stream", "api_key_env", "headers", "sources"),
    ),
    "command": TargetKind(Capabilities(has_sources=True, is_program=True, gets_query=True), ("command",), ("sources",)),
}
