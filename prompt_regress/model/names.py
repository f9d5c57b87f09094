"""Naming values, and ordering names."""

import hashlib
import json
import re

_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def digest(value: object, length: int = 16) -> str:
    """A name for a JSON value. Stored files hold these names, so the recipe must never change."""
    return hashlib.sha256(_CANONICAL.encode(value).encode()).hexdigest()[:length]


def natural_order(name: str) -> tuple[str, str]:
    """A sort key that puts v2 before v10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name), name
