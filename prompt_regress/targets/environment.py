"""Read `${NAME}` and keys from the environment, and keep track of what must never be shown."""

import json
import os
import re
from urllib.parse import quote

from prompt_regress.errors import UserError

_REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)


class Environment:
    def __init__(self, target_name: str) -> None:
        self.target_name = target_name
        self.secrets: list[str] = []

    def read(self, name: str, secret: bool = False) -> str:
        value = os.environ.get(name, "").strip()
        if not value:
            raise UserError(
                f"the target {self.target_name!r} needs the environment variable {name}, which is not set",
                f"Set {name}, then run the command again.",
            )
        if secret or _SECRET_NAME.search(name):
            self.keep_secret(value)
        if secret and not (value.isascii() and value.isprintable()):
            raise UserError(f"{name} holds a character that cannot be part of a key", "Copy the key again.")
        return value

    def expand(self, text: str, secret: bool = False) -> str:
        return _REFERENCE.sub(lambda name: self.read(name[1], secret), text)

    def keep_all_secrets(self) -> None:
        for name, value in os.environ.items():
            if _SECRET_NAME.search(name) and len(value.strip()) >= 12:
                self.keep_secret(value.strip())

    def keep_secret(self, value: str) -> None:
        """In the spellings in which a server may echo it, too."""
        escaped = json.dumps(value)[1:-1]
        spellings = {
            value,
            value.removeprefix("Bearer "),
            quote(value, safe="", errors="replace"),
            escaped,
            escaped.replace("/", r"\/"),
        }
        self.secrets[:] = sorted({*self.secrets, *spellings}, key=len, reverse=True)


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def names_in(text: str) -> list[str]:
    return _REFERENCE.findall(text)


def redact(text: str, secrets: list[str], shortest: int) -> str:
    for secret in secrets:
        if len(secret) >= shortest:
            text = text.replace(secret, "[redacted]")
    return text
