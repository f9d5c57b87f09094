"""Turn a spreadsheet's rows into the entries that a YAML file would give."""

import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

from prompt_regress.checks import CALL_FIELDS, KINDS, is_check
from prompt_regress.errors import UserError, collected, each_error, located, raise_all
from prompt_regress.formats import json_document, yaml
from prompt_regress.formats.tables import FormattedNumber, Row, Sheet, Unclear, find_header
from prompt_regress.formats.values import Map, Typed, as_list, text_or_json, typed, verbatim
from prompt_regress.project.cases.chats import is_chat
from prompt_regress.project.cases.columns import Columns, Route, Routes, follow, normalize_header, with_own_columns
from prompt_regress.project.cases.field_names import KNOWN, is_assertion_column, refuse_typo

CONVERSATION = "conversation"
_REGEXES = ("expected_regex", "must_not_match")
_LISTS = (
    "tags",
    "turns",
    "judge",
    "custom",
    "expected_script",
    "expected_any",
    "expected_patterns",
    "expected_schema_keys",
    "must_not_contain",
    *_REGEXES,
)
_MAPPINGS = ("vars", "history", "expected_fields")
_MAY_BE_MAPPINGS = ("judge", "expected_similar", "expected_json_schema", "expected_regex")
_COUNTS = ("min_length", "max_length", "max_steps")
_GROUPED = re.compile(
    r"(-?[1-9][0-9]{0,2}(?P<mark>[,.'’ ])[0-9]{3}(?:(?P=mark)[0-9]{3})*)(?:(?!(?P=mark))[.,]([0-9]+))?"
)
_MAY_DIFFER_BY_TURN = ("id", "name", "failure_mode", "metadata")


class Headers(NamedTuple):
    """What is needed to turn the headers that people write into the names of fields."""

    columns: Columns
    with_default: Collection[str]  # the variables that a blank cell leaves to the config's [defaults]

    def is_query(self, header: str) -> bool:
        routes = self.columns.routes((header,))
        fields = with_own_columns(routes, {header: _own_field(header)}) if routes else [_own_field(header)]
        return "query" in fields or "turns" in fields


class _Layout(NamedTuple):
    positions: dict[str, int]  # of each header
    own: dict[int, str]  # the columns that [columns] says nothing about, with their fields
    routes: Routes
    blanks: list[str]  # the variables, which are empty text where their cell is blank


def _own_field(header: str) -> str:
    name = normalize_header(header)
    if (snake_case := re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()) in KNOWN:
        return snake_case
    return name if re.search("[a-z][A-Z]", name) else name.lower()  # camelCase is meant


def has_cases(sheet: Sheet, headers: Headers) -> bool:
    return find_header(sheet.rows, headers.is_query) is not None


def read_entries(sheet: Sheet, headers: Headers, errors: list[UserError]) -> list[Map]:
    position = find_header(sheet.rows, headers.is_query) or 0
    header = sheet.rows[position][1]
    layout = _layout(sheet.rows[position], headers)
    entries: list[Map] = []
    for number, cells in sheet.rows[position + 1 :]:
        if cells != header:  # files that were joined repeat their header
            with collected(errors), located("", number):
                _refuse_headless(number, cells, header)
                entries.append(_entry(number, cells, layout, headers.columns))
    return _join_conversations(entries, errors)


def _layout(header: Row, headers: Headers) -> _Layout:
    row, names = header
    fields = {name: _own_field(name) for name in names.values()}
    routes = with_own_columns(headers.columns.routes(tuple(fields)), fields)
    routed = {column for some in routes.values() for column, path in some if not path or fields[column] not in KNOWN}
    errors: list[UserError] = []
    seen = set()
    for name in names.values():
        with collected(errors), located("", row):
            if fields[name] in seen:
                raise UserError(f"row {row} has two columns named {fields[name]!r}", "Rename or merge one of them.")
            seen.add(fields[name])
            if name not in routed:
                refuse_typo(name if is_assertion_column(name) else fields[name])
    raise_all(errors)
    own = {column: fields[name] for column, name in names.items() if name not in routed}
    others = (field for field in (*own.values(), *routes) if field not in KNOWN and not is_check(field))
    blanks = [field for field in others if field != CONVERSATION and field not in headers.with_default]
    return _Layout({name: column for column, name in names.items()}, own, routes, blanks)


def _refuse_headless(number: int, cells: dict[int, str], header: dict[int, str]) -> None:
    for column in cells.keys() - header.keys():
        # A first column of bare numbers, as pandas writes it, is no loss.
        if column > min(header) or not cells[column].isdecimal():
            hint = "Give the column a header. In a CSV file, put quotes around a cell that holds the separator."
            raise UserError(f"row {number} has a cell in column {column + 1}, which has no header", hint)


def _entry(number: int, cells: dict[int, str], layout: _Layout, columns: Columns) -> Map:
    def read(field: str, route: Route) -> Any:
        cell = cells.get(layout.positions[route.column])
        return None if cell is None else _read(field, cell, number, route)

    entry = Map(number, dict.fromkeys(layout.blanks, ""))
    for column, field in layout.own.items():
        if column in cells:
            entry[field] = _read(field, cells[column], number)
    if layout.routes:
        entry.update((field, value) for field, _, value in columns.values(layout.routes, read))
    return entry


def _read(field: str, cell: str, row: int, route: Route | None = None) -> Any:
    try:
        if route and route.path:
            return follow(_on_row(yaml.loads_located(cell), row), route.path)
        if route and field == "query" and re.match(r"\[\s*\{", cell):
            with suppress(UserError):  # a query may well look like this
                if is_chat(messages := yaml.loads_located(cell)):
                    return _on_row(messages, row)
        return _value(field, cell, row)
    except UserError as error:
        first = each_error(error)[0]
        raise UserError(f"row {row}, {field}: {first.message}", first.hint) from None


def _value(field: str, cell: str, row: int) -> Any:
    if isinstance(cell, Unclear) and field != "metadata" and (field in KNOWN or is_check(field) or not cell.is_date):
        raise UserError(f"the cell holds {cell.why}", "Format the cell as text, type the value again, and save.")
    if isinstance(cell, FormattedNumber) and field in _COUNTS:
        return typed(cell.number)
    if field in _MAPPINGS:
        return _on_row(yaml.loads_located(cell), row)
    if field in _MAY_BE_MAPPINGS and re.match(r'\{\s*"', cell):
        return _on_row(json_document.loads(cell), row)
    if field in _LISTS:
        return _list(field, cell, row)
    if is_check(field) and field not in KINDS:
        return _expected_value(cell, row)
    value = typed(str(cell))
    return str(cell) if isinstance(value, Typed) and value.value is None else value  # "null" in a cell is text


def _expected_value(cell: str, row: int) -> Any:
    """Read a cell so that a number matches a reply's number by its value, and a reply's text as it is shown."""
    text = unicodedata.normalize("NFKC", cell)  # full-width digits, no-break spaces
    if re.fullmatch(r"-?[0-9]+,[0-9]+", text) and not isinstance(cell, FormattedNumber):
        hint = "Write it with a point, or in quotes."
        raise UserError(f"{cell!r} could be a decimal number, thousands or text", hint)
    if not isinstance(cell, FormattedNumber) and cell[0] + cell[-1] in ("[]", "{}", '""'):
        return _on_row(json_document.loads(cell), row)
    number = typed(text)
    if not isinstance(number, Typed) and (parts := _GROUPED.fullmatch(text)):
        number = typed(parts[1].replace(parts["mark"], "") + (f".{parts[3]}" if parts[3] else ""))
    if not isinstance(number, Typed) and isinstance(cell, FormattedNumber):
        number = typed(cell.number)
    return Typed(str(cell), number.value) if isinstance(number, Typed) else str(cell)


def _list(field: str, cell: str, row: int) -> Any:
    is_array = (
        re.match(r'\[\s*["{]', cell)
        if field in _REGEXES
        else cell[0] + cell[-1] == "[]" and ("\n" not in cell or '"' in cell)
    )
    if not is_array:
        return [item.strip() for item in cell.split("\n") if item.strip()]
    try:
        return _on_row(json_document.loads(cell), row)
    except UserError:
        hint = 'Put one item on each line of the cell, or write a JSON array with straight quotes: ["a", "[b]"].'
        raise UserError("the cell looks like a list, but is not a JSON array", hint) from None


def _on_row(value: Any, row: int) -> Any:
    """Place a parsed value on its row, since lines inside a cell mean nothing to the user."""
    if isinstance(value, Map):
        value.line, value.lines = row, {}
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _on_row(item, row)
    return value


def _join_conversations(entries: list[Map], errors: list[UserError]) -> list[Map]:
    cases: list[Map] = []
    conversations: dict[str, Map] = {}
    for entry in entries:
        if CONVERSATION not in entry:
            cases.append(entry)
            continue
        name, turn = text_or_json(verbatim(entry.pop(CONVERSATION))), Map(entry.line)
        if name not in conversations:
            cases.append(conversations.setdefault(name, Map(entry.line)))
        case = conversations[name]
        for field, value in entry.items():
            if field == "query" or is_check(field) or (field in (*CALL_FIELDS, "attachments") and value != ""):
                turn[field] = value
            elif field in ("tags", "turns"):
                case[field] = case.get(field, []) + as_list(value)
            elif case.get(field, "") == "":
                case[field] = value
            elif value not in ("", case[field]) and field not in _MAY_DIFFER_BY_TURN:
                message = f"row {entry.line} has another {field} than row {case.line} of the same conversation"
                errors.append(UserError(message, "Give it once, or the same in every row.", line=entry.line))
        case.setdefault("turns", []).append(turn)
    return cases
