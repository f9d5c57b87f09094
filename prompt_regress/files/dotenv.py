"""Find a project's .env files, and the secret values in them."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*(?:"((?:\\.|[^"\\])*)"|'([^']*)'|`([^`]*)`|(.*))""", re.MULTILINE
)
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|(?:^|_)(?:PASS|SALT)(?:_|$)|_PWD?$", re.IGNORECASE)
_PASSWORD_IN_URL = re.compile(r"://[^/:@\s]*:([^/\s]+)@")
_FIELD_NAME = re.compile(r"[a-z]{1,12}(?:_[a-z]{1,12})?")
_DEFAULTS = ("password", "postgres", "changeme", "example", "placeholder")
_NOT_THE_PROJECTS = ("node_modules", "venv", "__pycache__", "site-packages")
_SHORTEST = 8


def is_env_file(path: str) -> bool:
    name = path.rpartition("/")[2]
    return (name.startswith(".env") or name.endswith(".env")) and not re.search("example|sample|template", name)


def dotenv_secrets(root: Path) -> dict[str, str]:
    """Map each secret value in the .env files in and around the project's folder to its variable's name."""
    return secrets_among(pair for file in _env_files(root) for pair in _assignments(file))


def secrets_among(variables: Iterable[tuple[str, str]]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, value in variables:
        # A key may as well be that of a table, as in PARTITION_KEY=category.
        is_key = "KEY" in name.upper() and not (_FIELD_NAME.fullmatch(value) and "API" not in name.upper())
        for secret in [value.strip()] if is_key or _SECRET_NAME.search(name) else _PASSWORD_IN_URL.findall(value):
            if len(secret) >= _SHORTEST and secret.lower() not in _DEFAULTS:
                found.setdefault(secret, name)
    return found


def _env_files(root: Path) -> list[Path]:
    """Look well into the project, in each folder above it in the repository, and a little into their other folders."""
    upwards = [root.absolute(), *root.absolute().parents]
    top = next((n for n, folder in enumerate(upwards) if (folder / ".git").exists()), 0)
    return [file for n, folder in enumerate(upwards[: top + 1]) for file in _below(str(folder), 2 if n else 4)]


def _below(folder: str, depth: int) -> Iterator[Path]:
    with suppress(OSError):
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if not entry.is_dir(follow_symlinks=False):
                if is_env_file(entry.name) and entry.is_file():
                    yield Path(entry.path)
            elif depth and not entry.name.startswith(".") and entry.name not in _NOT_THE_PROJECTS:
                yield from _below(entry.path, depth - 1)


def _assignments(file: Path) -> Iterator[tuple[str, str]]:
    """Yield each value in every reading, since loaders disagree on escapes and on where a comment starts."""
    with suppress(OSError):
        text = file.read_text(encoding="utf-8-sig", errors="replace")
        for name, double, single, ticked, bare in _ASSIGNMENT.findall(text):
            unescaped = re.sub(r'\\([n"\\])', lambda match: match[1].replace("n", "\n"), double)
            readings = (double, unescaped, single, ticked, re.split(r"(?:^|\s)#", bare)[0], bare.partition("#")[0])
            yield from ((name, value.strip()) for value in readings if value.strip())
