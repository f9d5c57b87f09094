"""Rows of cells, and how CSV and TSV files become them."""

import csv
import io
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from prompt_regress.errors import UserError
from prompt_regress.formats.values import MAX_FILE_BYTES

_HEADER_WITHIN = 50  # rows


class Unclear(str):
    """A cell whose text is only a guess at what its author saw or typed."""

    why = ""
    is_date = False


def unclear(text: str, why: str, is_date: bool = False) -> Unclear:
    cell = Unclear(text)
    cell.why, cell.is_date = why, is_date
    return cell


class FormattedNumber(str):
    """A number in a format, such as `$1,200.50`."""

    number = ""  # without the format


Row = tuple[int, dict[int, str]]  # its number as a spreadsheet shows it, and its filled cells by column


class Sheet(NamedTuple):
    name: str
    rows: list[Row]  # without empty ones


def find_header(rows: list[Row], is_header: Callable[[str], bool]) -> int | None:
    """Return the position of the first row that has such a cell and others beside it, which a title has not.

    In a file of one column, it is the first row of all.
    """
    having = [n for n, (_, cells) in enumerate(rows[:_HEADER_WITHIN]) if any(map(is_header, cells.values()))]
    return next((n for n in having if len(rows[n][1]) > 1), 0 if 0 in having else None)


def read_delimited(text: str, is_header: Callable[[str], bool]) -> Sheet:
    """Read CSV or TSV with the separator under which the header appears."""
    csv.field_size_limit(MAX_FILE_BYTES)
    separator = max(",;\t", key=lambda candidate: _header_width(text, candidate, is_header))
    rows: list[Row] = []
    widths: list[int] = []
    number = 0
    try:
        for number, cells in enumerate(_reader(text, separator, strict=True), 1):
            if filled := _filled(cells):
                rows.append((number, filled))
                widths.append(len(cells))
    except csv.Error:
        hint = "Close the quote. A quote inside a quoted cell is written twice."
        raise UserError(
            f"row {number + 1} has a quoted cell that does not end at a separator", hint, line=number + 1
        ) from None

    # A separator that should have been quoted shifts cells, and may push only an empty one off the end.
    header = find_header(rows, is_header)
    if header is not None and widths[header] in widths[header + 1 :]:
        for (number, _), width in zip(rows[header:], widths[header:], strict=True):
            if width > widths[header]:
                message = f"row {number} has {width} cells, but the header has {widths[header]}"
                raise UserError(message, f"Put quotes around a cell that holds {separator!r}.", line=number)
    return Sheet("", rows)


def _reader(text: str, separator: str, strict: bool) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)


def _filled(cells: list[str]) -> dict[int, str]:
    return {column: text for column, cell in enumerate(cells) if (text := cell.strip())}


def _header_width(text: str, separator: str, is_header: Callable[[str], bool]) -> int:
    filled = filter(None, map(_filled, _reader(text, separator, strict=False)))
    rows = list(enumerate(islice(filled, _HEADER_WITHIN)))
    header = find_header(rows, is_header)
    return 0 if header is None else len(rows[header][1])
