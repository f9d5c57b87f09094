"""Read typed values from a TOML table, with errors that point at the key's line."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

from prompt_regress.errors import UserError, collected, located, suggest
from prompt_regress.formats.values import as_list, compile_regex

T = TypeVar("T")
D = TypeVar("D")


class Table(NamedTuple):
    """A TOML table that collects errors instead of raising them, so that one run reports all."""

    values: dict[str, Any]
    file: str
    source: str
    errors: list[UserError]
    start: int = 0  # where in the source to look for keys

    def find(self, word: str) -> int:
        """Return the offset of the word's next mention outside comments, since `tomllib` keeps no positions."""
        pattern = re.compile(rf"^[^#\n]*?(?<![\w-])({re.escape(word)})(?![\w-])", re.MULTILINE)
        found = pattern.search(self.source, self.source.rfind("\n", 0, self.start) + 1)
        return found.start(1) if found else self.start

    def line_of(self, word: str) -> int:
        return self.source.count("\n", 0, self.find(word)) + 1

    @contextmanager
    def at(self, word: str) -> Iterator[None]:
        """Give any error in the block the word's line, which is only looked up then."""
        try:
            yield
        except UserError:
            with located(self.file, self.line_of(word)):
                raise

    def complain(self, word: str, message: str, hint: str) -> None:
        self.errors.append(UserError(message, hint, file=self.file, line=self.line_of(word)))

    def allow(self, keys: Iterable[str], other_hints: dict[str, str] | None = None) -> None:
        known = set(keys)
        for key in self.values:
            if key not in known:
                self.complain(key, f"unknown key {key!r}", (other_hints or {}).get(key) or suggest(key, known))

    def get(self, key: str, read: Callable[[Any], T], default: D) -> T | D:
        if key in self.values:
            with collected(self.errors), self.at(key):
                try:
                    return read(self.values[key])
                except UserError as error:
                    raise UserError(f"{key}: {error.message}", error.hint) from None
        return default

    def table(self, key: str) -> "Table":
        start = self.find(key) if key in self.values else self.start
        return self._replace(values=self.get(key, table, {}), start=start)

    def each(self, read: Callable[[Any], T]) -> dict[str, T]:
        values = {key: self.get(key, read, None) for key in self.values}
        return {key: value for key, value in values.items() if value is not None}


def text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise UserError("expected text", "Write it in quotes, and not empty.")
    return value


def texts(value: Any) -> tuple[str, ...]:
    return tuple(map(text, as_list(value)))


def regexes(value: Any) -> tuple[re.Pattern[str], ...]:
    return tuple(map(compile_regex, texts(value)))


def flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise UserError("expected true or false", "Write it without quotes.")
    return value


def table(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise UserError("expected a table", "Write it as { name = value }.")
    return value


def number(low: float, high: float, whole: bool = False) -> Callable[[Any], Any]:
    def read(value: Any) -> Any:
        if type(value) not in ((int,) if whole else (int, float)) or not low <= value <= high:
            kind = "a whole number" if whole else "a number"
            raise UserError(f"expected {kind} from {low:g} to {high:g}, found {value!r}", "Write it without quotes.")
        return value

    return read


def cost(value: Any) -> float:
    if not re.fullmatch(r"[0-9]{0,9}\.?[0-9]{1,30}(?:e-[0-9]{1,2})?", str(value)):
        raise UserError(f"expected an amount of 0 or more, found {value!r}", "Write it with no currency, as in 2.50.")
    return float(value)


def share(value: Any) -> Fraction:
    if (fraction := _decimal(value)) is None or fraction > 1:
        raise UserError(f"expected a share from 0 to 1, found {value!r}", "For ten points, write 0.10.")
    return fraction


def ratio(value: Any) -> Fraction:
    """Refuse more than ten times, since 25 is far more likely to mean 25%."""
    if (fraction := _decimal(value)) is None or fraction > 9:
        raise UserError(f"expected a relative change from 0 to 9, found {value!r}", "For a quarter more, write 0.25.")
    return fraction


def _decimal(value: Any) -> Fraction | None:
    """Read exactly the decimal that was typed: 0.1 is one tenth, not the nearest float."""
    match = re.fullmatch(r"([0-9]{0,9}\.?[0-9]{1,30}(?:e-[0-9]{1,2})?) ?(%?)", str(value))
    return Fraction(match[1]) / (100 if match[2] else 1) if match else None


def json_value(value: Any) -> Any:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            json_value(item)
    elif not isinstance(value, str | int) and not (isinstance(value, float) and math.isfinite(value)):
        raise UserError(f"{value} cannot be sent as JSON", "Put it in quotes.")
    return value
