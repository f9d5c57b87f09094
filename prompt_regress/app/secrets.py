"""Keep real keys from the application, and its secrets from all that we write."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path

from prompt_regress.domain import Reply, Target
from prompt_regress.errors import UserError
from prompt_regress.files.dotenv import dotenv_secrets, secrets_among
from prompt_regress.net.environment import names_in
from prompt_regress.net.redaction import REDACTED, redacted, spellings_of
from prompt_regress.providers import GATEWAYS

MARK = re.compile(r"\[redacted:([\w.-]*):(\d{1,6})\]")  # in a recording: the variable, and which of its spellings
PLACEHOLDER = "prompt-regress-placeholder"
_ALWAYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY")
_SERVICES = ("OPENAI", "ANTHROPIC", "AZURE_OPENAI", "GEMINI", "COHERE", "CO", "PERPLEXITYAI", *map(str.upper, GATEWAYS))
_PROVIDERS = re.compile(
    f"({'|'.join(_SERVICES)})_.*(KEY|TOKEN)"
    "|(AZURE|AZURE_AI|GOOGLE|GOOGLE_GENAI|GOOGLE_GENERATIVE_AI)_API_KEY|AZURE_AD_TOKEN"  # and no other of theirs
)
_SHORTEST = 8


class Secrets:
    """The secrets of the environment and of the project's .env files. A value in a tracked file is none."""

    def __init__(self, root: Path, targets: Iterable[Target]) -> None:
        self.root = root
        self.targets = targets
        self.is_public: Callable[[str], bool] = cache(self._is_tracked)

    def redact(self, text: str) -> str:
        for spelling, _, _ in self._found(text):
            text = text.replace(spelling, REDACTED)
        return text

    def redacted(self, reply: Reply) -> Reply:
        return redacted(reply, self.redact, lambda text: set(dict(MARK.findall(self.marked(text)))))

    def marked(self, text: str) -> str:
        """Return the text with a mark for each secret, by which the application can get it back."""
        for spelling, name, number in self._found(text):
            text = text.replace(spelling, f"[redacted:{name}:{number}]")
        return text

    def restored(self, text: str) -> str:
        """Put this machine's values in place of the marks, so that the application acts as it did on the true text."""

        def value(mark: re.Match[str]) -> str:
            known = [] if mark[1] in self._withheld else self._by_name.get(mark[1], [])
            return known[int(mark[2])][0] if int(mark[2]) < len(known) else REDACTED

        return MARK.sub(value, text)

    def spellings_in(self, text: str) -> list[str]:
        return [spelling for spelling, _, _ in self._found(text)]

    def _found(self, text: str) -> Iterator[tuple[str, str, int]]:
        for spelling, value, name, number in self._longest_first:
            if spelling in text and not self.is_public(value):
                yield spelling, name, number

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[str, str]]]:
        """Map each variable to its spellings, each with the value that it spells."""
        found: dict[str, list[tuple[str, str]]] = {}
        for value, name in (secrets_among(sorted(os.environ.items())) | dotenv_secrets(self.root)).items():
            once = spellings_of(value)
            twice = [spellings_of(escaped)[-2] for escaped in once[-3:]]  # as in JSON within JSON
            found.setdefault(name, []).extend((spelling, value) for spelling in (*once, *twice))
        return found

    @cached_property
    def _longest_first(self) -> list[tuple[str, str, str, int]]:
        first: dict[str, tuple[str, str, str, int]] = {}
        for name, known in self._by_name.items():
            for number, (spelling, value) in enumerate(known):
                if len(spelling) >= _SHORTEST:
                    first.setdefault(spelling, (spelling, value, name, number))
        return sorted(first.values(), key=lambda one: -len(one[0]))

    @cached_property
    def _withheld(self) -> set[str]:
        return {name for name, value in without_keys(dict(os.environ), self.targets).items() if value == PLACEHOLDER}

    def _is_tracked(self, value: str) -> bool:
        from prompt_regress.files.git import Repository

        try:
            return "\n" not in value and Repository(self.root).tracks_text(value)
        except UserError:  # there is no repository
            return False


def without_keys(environment: dict[str, str], targets: Iterable[Target]) -> dict[str, str]:
    """Return the environment with a placeholder for each provider's key, under whatever name it stands."""
    names = {*_ALWAYS, *filter(_PROVIDERS.fullmatch, environment)}
    for target in targets:
        headers = target.settings.get("headers", {}).values()
        names |= {target.api_key_env, *(name for header in headers for name in names_in(header))} - {""}
    keys = {environment[name].strip() for name in names if len(environment.get(name, "").strip()) >= _SHORTEST}
    names |= {name for name, value in environment.items() if value.strip() in keys}
    return environment | dict.fromkeys(names, PLACEHOLDER)
