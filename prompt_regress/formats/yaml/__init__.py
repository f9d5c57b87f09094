"""A subset of YAML 1.2 with the core schema. Whatever lies outside it is refused by name, never guessed."""

from typing import Any

from prompt_regress.formats.yaml.parser import Parser

__all__ = ["loads", "loads_located"]


def loads(text: str) -> Any:
    """The document as dicts, lists and scalars. Raises a `ValueError` subclass that gives line and column."""
    return Parser(text, located=False).document()


def loads_located(text: str) -> Any:
    """The document with `Map` for mappings, text for keys, and `Typed` for scalars that are not plainly text."""
    return Parser(text, located=True).document()
