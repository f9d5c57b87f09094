"""JSON and JSON Lines files, read into the same located values as YAML."""

import json
from collections.abc import Iterator
from typing import Any

from prompt_regress.errors import UserError, raise_all
from prompt_regress.formats.lazy_regex import lazy_regex
from prompt_regress.formats.values import MAX_DEPTH, Map, Typed, resolve, too_deep

_TOKEN = lazy_regex(r'"[^"\\\n]*(?:\\.[^"\\\n]*)*(?:"(\s*:)?)?|[\[\]{}\n]')
_SURROGATE_ESCAPE = lazy_regex(r"\\u[dD][89a-fA-F]")


def loads(text: str, first_line: int = 1) -> Any:
    outlines = _outline(text, first_line)

    def build(pairs: list[tuple[str, Any]]) -> Map:
        line, *key_lines = next(outlines)
        mapping = Map(line)
        for (key, value), key_line in zip(pairs, key_lines, strict=True):
            if key in mapping:
                message = f"duplicate key {key!r}, first on line {mapping.lines[key]}"
                raise UserError(message, "Keep one of them.", line=key_line)
            mapping[key], mapping.lines[key] = value, key_line
        return mapping

    try:
        value = json.loads(text, object_pairs_hook=build, parse_int=_number, parse_float=_number, parse_constant=_nan)
        if _SURROGATE_ESCAPE.search(text):
            json.dumps(value, ensure_ascii=False, default=str).encode()
    except json.JSONDecodeError as error:
        hint = "JSON needs double quotes, and allows no comments and no comma after the last item."
        line = first_line + error.lineno - 1
        if error.msg == "Extra data" and error.colno == 1 and _is_one_value(text[: error.pos], "{"):
            hint = "Rename the file to end in .jsonl, with one object on each line."
            raise UserError("this is JSON Lines, not JSON: a second object starts here", hint, line=line) from None
        raise UserError(f"not valid JSON: {error.msg}", hint, line=line, column=error.colno) from None
    except UnicodeEncodeError:
        raise UserError("half of a surrogate pair is escaped", "Type the character itself.", line=first_line) from None
    except UserError as error:
        raise error.at(line=first_line) from None
    return value


def loads_lines(text: str) -> list[Any]:
    values: list[Any] = []
    errors: list[UserError] = []
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                values.append(loads(line, number))
            except UserError as error:
                errors.append(error.with_traceback(None))
    if (errors or (len(values) == 1 and isinstance(values[0], list))) and _is_one_value(text, "[{"):
        is_spread = "\n" in text.strip()
        if is_spread or not errors:
            hint = "Rename the file to end in .json, or put one object on each line."
            raise UserError("this is one JSON document, not JSON Lines", hint, line=1)
    raise_all(errors)
    return values


def is_lines(text: str) -> bool:
    """Tell JSON Lines from one document, since exports name both .json."""
    first, _, rest = text.lstrip().partition("\n")
    return rest.lstrip().startswith("{") and _is_one_value(first, "{")


def loads_either(text: str) -> Any:
    return loads_lines(text) if is_lines(text) else loads(text)


def _is_one_value(text: str, openers: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return text.lstrip()[0] in openers


def _outline(text: str, line: int) -> Iterator[list[int]]:
    """List each object's line and those of its keys, in the order in which they close. `json` tells neither."""
    closed: list[list[int]] = []
    stack: list[list[int]] = []
    for token in _TOKEN.finditer(text):
        first = token[0][0]
        if first == "\n":
            line += 1
        elif first in "[{":
            stack.append([line])
            if len(stack) > MAX_DEPTH:
                raise too_deep(line)
        elif first in "]}" and stack:
            lines = stack.pop()
            if first == "}":
                closed.append(lines)
        elif token[1] and stack:
            stack[-1].append(line)
            line += token[1].count("\n")
    return iter(closed)


def _number(text: str) -> Typed:
    return Typed(text, resolve(text))


def _nan(text: str) -> None:
    raise UserError(f"not valid JSON: {text}", "Write null for a missing value.")
