"""The values that every parser returns, which remember their line and spelling, and helpers to read them."""

import json
import math
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from prompt_regress.errors import UserError, each_error
from prompt_regress.formats.lazy_regex import lazy_regex

MAX_DEPTH = 100
MAX_FILE_BYTES = 200_000_000
ABSENT = object()  # what a path leads to if it leads nowhere, since null is a value

_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **{sign + word: float(sign + "inf") for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")},
}
_NUMBER = lazy_regex(
    r"([-+]?[0-9]+)|(0o[0-7]+|0x[0-9a-fA-F]+)|[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
)
_MAX_DIGITS = 3000  # Python refuses to convert much longer integers


class Typed(NamedTuple):
    """A scalar that could be a number, a boolean or null. Its reader decides whether `007` is text or seven."""

    text: str
    value: Any


class Map(dict[str, Any]):
    """A mapping with the line on which it starts and the line of each key."""

    __slots__ = ("line", "lines")

    def __init__(self, line: int = 0, items: dict[str, Any] | None = None) -> None:
        if items:
            self.update(items)
        self.line = line
        self.lines: dict[str, int] = {}

    def line_of(self, key: str) -> int:
        return self.lines.get(key, self.line)


def resolve(text: str) -> Any:
    """Return the value of an unquoted scalar under YAML's core schema."""
    if text in _WORDS:
        return _WORDS[text]
    number = _NUMBER.fullmatch(text) if text[0] in "0123456789+-." else None
    if not number:
        return text
    if number.lastindex and len(text) > _MAX_DIGITS:
        raise UserError(f"a number has more than {_MAX_DIGITS} digits", "Put it in quotes.")
    return int(text) if number[1] else int(text, 0) if number[2] else float(text)


def typed(text: str) -> str | Typed:
    if text[:1].isalpha() and text not in _WORDS:
        return text
    value = resolve(text)
    return text if value is text else Typed(text, value)


def plain(value: Any) -> Any:
    """Return the same data as ordinary JSON values."""
    if isinstance(value, Typed):
        return value.text if isinstance(value.value, float) and not math.isfinite(value.value) else value.value
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list) else value


def verbatim(value: Any) -> Any:
    """Return ordinary JSON values, but keep as text a number that would not be written back as typed (`007`)."""
    if isinstance(value, Typed):
        is_number = value.value is not None and not isinstance(value.value, bool)
        return value.text if is_number and repr(value.value) != value.text else value.value
    if isinstance(value, dict):
        return {key: verbatim(item) for key, item in value.items()}
    return [verbatim(item) for item in value] if isinstance(value, list) else value


def as_parsed(value: Any, line: int) -> Any:
    """Return ordinary values as a parser would have given them, had they stood on this line."""
    if isinstance(value, dict):
        return Map(line, {str(key): as_parsed(item, line) for key, item in value.items()})
    if isinstance(value, str | bool | Typed) or value is None:
        return value
    if isinstance(value, list | tuple):
        return [as_parsed(item, line) for item in value]
    return Typed(repr(value), value) if isinstance(value, int | float) else str(value)  # TOML has dates


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """Return a JSON value with each of its texts changed, keys included."""
    if isinstance(value, dict):
        return {change(key): with_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [with_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def map_scalars(value: Any, change: Callable[[Any], Any]) -> Any:
    """Return a JSON value with each of its scalars changed, and its keys as they are."""
    if isinstance(value, dict):
        return {key: map_scalars(item, change) for key, item in value.items()}
    return [map_scalars(item, change) for item in value] if isinstance(value, list) else change(value)


def text_or_json(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def parsed_json(text: str | bytes, default: Any = None) -> Any:
    """Return the value of a JSON text, or the default if the text is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return default


def shared_start(a: Sequence[Any], b: Sequence[Any]) -> int:
    """Count how many first items the two have in common."""
    return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def is_null(value: Any) -> bool:
    return value is None or (isinstance(value, Typed) and value.value is None)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Typed):
        return value.text
    if isinstance(value, bool):
        return json.dumps(value)
    if value is None:
        return ""
    kind = "a list" if isinstance(value, list) else "a mapping"
    raise UserError(f"expected text, found {kind}", "Put it in quotes if it is meant as text.")


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def as_mapping(value: Any, example: str) -> Map:
    if not isinstance(value, Map):
        raise UserError("expected a mapping", f"Write it like this: {example}")
    return value


def decode(data: bytes) -> str:
    """Return a file's text, the same whichever line ends or byte order mark its editor wrote."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError("the file is not UTF-8", 'Save it again as UTF-8 (in Excel: "CSV UTF-8").', line=line) from None
    if "\0" in text:
        raise UserError("the file is not UTF-8 text: it has NUL bytes", "Save it again as UTF-8.", line=1)
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if ("<<<<<<<" in text or ">>>>>>>" in text) and (line := _conflict_line(text)):
        hint = "Resolve it, and delete git's markers. If the line is meant as text, put a space before it."
        raise UserError("the file has a merge conflict", hint, line=line)
    return text


def _conflict_line(text: str) -> int:
    """Return the line of a merge conflict, even a half-settled one, or 0.

    Prompts use such lines too: around a document, or to show an edit.
    """
    marks = re.finditer(r"^(?:={7}$|(?:<{7}|>{7})(?! (?:SEARCH|REPLACE|ORIGINAL|UPDATED)\b)(?: .*)?$)", text, re.M)
    signs = [(mark[0][0], mark) for mark in marks]
    kinds = "".join(kind for kind, _ in signs)
    for position, (kind, mark) in enumerate(signs):
        is_gits = re.match(r"<+ (HEAD|ours|Updated upstream)\b|>+ ([0-9a-f]{7,}\b|[\w.-]+/\S+$|main$|master$)", mark[0])
        if is_gits or kinds.startswith("<=", position) or (kind == ">" and kinds.endswith("=", 0, position)):
            return text.count("\n", 0, mark.start()) + 1
    return 0


@contextmanager
def odd_spaces_named(text: str) -> Iterator[None]:
    """Point out no-break spaces in a syntax error's hint. They come from web pages, and look like plain ones."""
    try:
        yield
    except UserError as error:
        if odd := re.search(r"^[ \w-]*[:=]?[\xa0\u3000]", text, re.MULTILINE):
            line = text.count("\n", 0, odd.end()) + 1
            each_error(error)[0].hint += f" Line {line} has a no-break or wide space; a plain one may be meant."
        raise


def too_deep(line: int = 0) -> UserError:
    return UserError(f"nested more than {MAX_DEPTH} levels deep", "Flatten the data.", line=line)


def dig(value: Any, path: str, default: Any = ABSENT) -> Any:
    """Follow a dotted path such as `items.0.name`. A key that itself has dots is found too."""
    if isinstance(value, dict) and path in value:
        return value[path]
    for step in path.split("."):
        if isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", step) and -len(value) <= int(step) < len(value):
            value = value[int(step)]
        elif not isinstance(value, dict) or (value := value.get(step, ABSENT)) is ABSENT:
            return default
    return value


def compile_regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(pattern, flags)
    except (re.error, RecursionError, OverflowError, ValueError) as error:
        hint = "Use Python's syntax, such as (?P<name>...) for a group, and single quotes in YAML."
        raise UserError(f"{pattern} is not a regular expression: {error}", hint) from None
