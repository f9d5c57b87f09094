"""Keep real keys from the application, and its secrets from all that we write."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from prompt_regress.domain import Target
from prompt_regress.net.environment import Environment, is_secret_name, names_in

PLACEHOLDER = "prompt-regress-placeholder"
_ALWAYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY")
_PROVIDERS = re.compile(
    "(OPENAI|ANTHROPIC|AZURE_OPENAI|GEMINI|MISTRAL|GROQ|OPENROUTER|DEEPSEEK|XAI|COHERE|CO|TOGETHER|FIREWORKS)_.*(KEY|TOKEN)"
    "|(AZURE|AZURE_AI|GOOGLE|GOOGLE_GENAI|GOOGLE_GENERATIVE_AI)_API_KEY|AZURE_AD_TOKEN"  # and no other of theirs
)
_ASSIGNMENT = re.compile(r"""^\s*(?:export\s+)?(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s#]*))""", re.MULTILINE)
_PASSWORD_IN_URL = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_SHORTEST = 8


def known_secrets(root: Path) -> list[str]:
    """Of the environment and of the project's .env files, in every spelling."""
    pairs = list(os.environ.items())
    for file in (file for file in root.glob(".env*") if not file.name.endswith(("example", "sample", "template"))):
        with suppress(OSError):
            text = file.read_text(encoding="utf-8-sig", errors="replace")
            pairs += [(name, "".join(values)) for name, *values in _ASSIGNMENT.findall(text)]
    environment = Environment("")
    for name, value in pairs:
        for secret in [value.strip()] if is_secret_name(name) else _PASSWORD_IN_URL.findall(value):
            if len(secret) >= _SHORTEST:
                environment.keep_secret(secret)
    return environment.secrets


def without_keys(environment: dict[str, str], targets: Iterable[Target]) -> dict[str, str]:
    """With a placeholder for each provider's key, under whatever name it stands."""
    names = {*_ALWAYS, *filter(_PROVIDERS.fullmatch, environment)}
    for target in targets:
        headers = target.settings.get("headers", {}).values()
        names |= {target.api_key_env, *(name for header in headers for name in names_in(header))} - {""}
    keys = {environment[name].strip() for name in names if len(environment.get(name, "").strip()) >= _SHORTEST}
    names |= {name for name, value in environment.items() if value.strip() in keys}
    return environment | dict.fromkeys(names, PLACEHOLDER)
