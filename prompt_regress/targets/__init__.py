"""Responders, and the table of the apis that a target may have."""

from pathlib import Path
from typing import NamedTuple

from prompt_regress.domain import Capabilities, Target
from prompt_regress.net.client import Api


class TargetKind(NamedTuple):
    """An api as the config sees it. It stands here so that reading a config loads no network code."""

    can: Capabilities
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()


_OF_A_MODEL = ("model", "base_url", "api_key_env", "headers", "override")  # an application brings its own model
_NO_VIDEO = Capabilities(is_model=True, attachments=("image", "application"))
APIS = {
    "openai": TargetKind(Capabilities(is_model=True, embeds=True), (), _OF_A_MODEL),
    "openai-responses": TargetKind(_NO_VIDEO, (), _OF_A_MODEL),
    "anthropic": TargetKind(_NO_VIDEO, (), (*_OF_A_MODEL, "api_version")),
    "http": TargetKind(
        Capabilities(has_sources=True, runs_tools=True, attachments=()),
        ("url", "body"),
        ("reply_path", "error_path", "stream", "api_key_env", "headers", "sources"),
    ),
    "command": TargetKind(Capabilities(has_sources=True, gets_query=True), ("command",), ("sources",)),
}
