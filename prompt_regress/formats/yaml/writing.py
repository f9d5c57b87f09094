"""Write values so that any YAML reader gets them back."""

import json
from contextlib import suppress
from typing import Any

from prompt_regress.errors import UserError
from prompt_regress.formats.yaml import loads

_SWITCHES = ("yes", "no", "on", "off", "y", "n")  # of YAML 1.1


def field_lines(key: str, value: Any) -> list[str]:
    """Write a field as one line, or a list of mappings with one more line for each."""
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        return [f"{_scalar(key, '- {}')}:", *(f"  - {_flow(item, '- {}')}" for item in value)]
    return [f"{_scalar(key, '- {}')}: {_flow(value, '- {}')}"]


def _flow(value: Any, context: str = "[{}]") -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    return _scalar(value, context) if isinstance(value, str) else json.dumps(value)


def _scalar(text: str, context: str) -> str:
    """Write a text, without quotes wherever it reads back the same."""
    with suppress(UserError):
        is_word = text[:1].isalpha() and text.isprintable() and text.lower() not in _SWITCHES
        if is_word and not ("[" in context and "?" in text) and loads(context.format(text)) == [text]:
            return text
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else _escaped(letter) for letter in quoted)


def _escaped(letter: str) -> str:
    return f"\\u{ord(letter):04x}" if ord(letter) <= 0xFFFF else f"\\U{ord(letter):08x}"
