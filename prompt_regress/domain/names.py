"""Naming values, and ordering names."""

import hashlib
import json
import re

_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def digest(value: object, length: int = 16) -> str:
    """Hash a JSON value. Stored files hold these hashes, so the algorithm must never change."""
    return hashlib.sha256(_CANONICAL.encode(value).encode()).hexdigest()[:length]


def property_order(value: object) -> list[list[str]]:
    """List the names in each schema's `properties`. A model fills them in that order; no other order counts."""
    if isinstance(value, list | tuple):
        return [names for item in value for names in property_order(item)]
    found = []
    for key, item in sorted(value.items()) if isinstance(value, dict) else ():
        if key == "properties" and isinstance(item, dict):
            found += [list(item)] if len(item) > 1 else []
            item = list(item.values())
        found += property_order(item)
    return found


def with_order(parts: list[object], value: object) -> list[object]:
    """Append the property order of `value`, if it has one, since `digest` sorts keys."""
    return [*parts, {"order": order}] if (order := property_order(value)) else parts


def natural_order(name: str) -> tuple[str, str]:
    """Return a sort key that puts v2 before v10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name), name


SOLE_SUITE = ""  # the name of the only suite in a project without [suites]
