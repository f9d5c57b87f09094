"""The one error that users see: what is wrong, where, and how to mend it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Place(NamedTuple):
    file: str = ""
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        if self.file:
            return ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        return ", ".join(f"{name} {n}" for name, n in (("line", self.line), ("column", self.column)) if n)


class UserError(ValueError):
    """Bad usage, config or input. Ends the command with exit code 2."""

    def __init__(self, message: str, hint: str = "", *, file: str = "", line: int = 0, column: int = 0) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.place = Place(file, line, column)

    def at(self, file: str = "", line: int = 0) -> "UserError":
        """Fill in the parts of the place that the raiser could not know."""
        if not self.place.file:
            self.place = self.place._replace(file=file, line=self.place.line or line)
        return self

    def __str__(self) -> str:
        place = str(self.place)
        return f"{place}: {self.message}" if place else self.message


class ManyErrors(UserError):
    """Several problems, so that one run reports all of them."""

    def __init__(self, errors: list[UserError]) -> None:
        super().__init__("\n".join(map(str, errors)))
        self.errors = errors


def each_error(error: UserError) -> list[UserError]:
    return error.errors if isinstance(error, ManyErrors) else [error]


def raise_all(errors: list[UserError]) -> None:
    if errors:
        raise ManyErrors([single for error in errors for single in each_error(error)])


@contextmanager
def located(file: str, line: int = 0) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        for single in each_error(error):
            single.at(file, line)
        raise


@contextmanager
def collected(errors: list[UserError]) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        errors.append(error)


def closest(word: str, options: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    by_lower_case = {name.lower(): name for name in sorted(options)}
    close = get_close_matches(word.lower(), by_lower_case, n=1)
    return by_lower_case[close[0]] if close else None


def suggest(word: str, options: Iterable[str]) -> str:
    """Return a hint for a name that is not among `options`."""
    names = sorted(options)
    if close := closest(word, names):
        return f"Did you mean {close!r}?"
    if not names:
        return "There is none to choose from; remove it."
    return f"Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}."
