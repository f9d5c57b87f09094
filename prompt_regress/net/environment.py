"""Read `${NAME}` and keys from the environment, and keep track of what must never be shown."""

import os
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

from prompt_regress.errors import UserError
from prompt_regress.net.redaction import spellings_of

_REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
_SECRET_FIELD = re.compile("KEY|TOKEN|SECRET|PASS|PWD|CREDENTIAL|AUTH|SIG|SESSION|COOKIE|CODE", re.IGNORECASE)
_PLAIN_WORDS = re.compile(r"(?:[^\W\d_]{1,15}(?: +|\Z))+")
_ORIGIN = re.compile(r"(?:\w+://)?[^/?]*")
_SHORTEST_IN_URL = 12  # shorter pieces, such as an api's version, are more likely to stand in a reply than to be a key


class NotSet(UserError):
    """A target needs a variable, such as its key, that the environment lacks."""


class Environment:
    def __init__(self, target_name: str) -> None:
        self.target_name = target_name
        self.secrets: list[str] = []

    def read(self, name: str, secret: bool = False) -> str:
        value = os.environ.get(name, "").strip()
        if not value:
            raise NotSet(
                f"the target {self.target_name!r} needs the environment variable {name}, which is not set",
                f"Set {name}, then run the command again.",
            )
        if secret or _SECRET_NAME.search(name):
            self.keep_secret(value)
        if secret and not (value.isascii() and value.isprintable()):
            raise UserError(f"{name} holds a character that cannot be part of a key", "Copy the key again.")
        return value

    def bearer(self, variable: str | None) -> dict[str, str]:
        """Return the header that sends this variable's key, or none if no variable is named."""
        return {"Authorization": f"Bearer {self.read(variable, secret=True)}"} if variable else {}

    def expand(self, text: str, secret: bool = False) -> str:
        return _REFERENCE.sub(lambda name: self.read(name[1], secret), text)

    def expand_body(self, value: Any, field: str = "") -> Any:
        """Expand the variables in a body. Each counts as a secret, unless it is plain words under a harmless name."""
        if isinstance(value, dict):
            return {self.expand_body(key): self.expand_body(item, f"{field}.{key}") for key, item in value.items()}
        if isinstance(value, list):
            return [self.expand_body(item, field) for item in value]
        if not isinstance(value, str):
            return value
        for name in names_in(value):
            if _SECRET_FIELD.search(f"{field} {name}") or not _PLAIN_WORDS.fullmatch(self.read(name)):
                self.keep_secret(self.read(name))
        return self.expand(value)

    def expand_url(self, template: str) -> str:
        """Expand a URL and note its secrets, which may be in the path or query, even if one variable holds it all."""
        path, mark, query = template.partition("?")
        url = self.expand(path) + mark + self.expand(query, secret=True)
        after_host = _ORIGIN.sub("", url, count=1)
        for name in names_in(path):
            if (value := self.read(name)) in after_host and _SECRET_FIELD.search(name):
                self.keep_secret(value)
            for field, piece in re.findall(r"(?:([^/?&=]*)=)?([^/?&]+)", value):
                may_be_key = len(piece) >= _SHORTEST_IN_URL and not _PLAIN_WORDS.fullmatch(piece)
                if piece in after_host and (may_be_key or _SECRET_FIELD.search(field)):
                    self.keep_secret(piece)
                    self.keep_secret(unquote(piece))
        return url

    def keep_all_secrets(self) -> None:
        for name, value in os.environ.items():
            if _SECRET_NAME.search(name) and len(value.strip()) >= 12:
                self.keep_secret(value.strip())

    def keep_secret(self, value: str) -> None:
        """Mark a value for redaction, in every encoding in which a server may echo it."""
        self.secrets[:] = sorted({*self.secrets, *spellings_of(value)}, key=len, reverse=True)


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def names_in(text: str) -> list[str]:
    return _REFERENCE.findall(text)


def first_set(names: Iterable[str]) -> str | None:
    return next((name for name in names if os.environ.get(name, "").strip()), None)
