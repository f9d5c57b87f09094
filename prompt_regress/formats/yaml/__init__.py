"""A subset of YAML 1.2 with the core schema. Whatever lies outside it is refused by name, never guessed."""

from typing import Any

from prompt_regress.formats.yaml.parser import Parser

__all__ = ["loads", "loads_located"]


def loads(text: str) -> Any:
    """Parse a document into dicts, lists and scalars. Errors are `ValueError`s that give line and column."""
    return Parser(text, located=False).document()


def loads_located(text: str) -> Any:
    """Parse a document with `Map` for mappings, text for keys, and `Typed` for scalars not plainly text."""
    return Parser(text, located=True).document()
