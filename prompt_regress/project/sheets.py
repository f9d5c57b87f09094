"""Turn a spreadsheet's rows into the entries that a YAML file would give."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from prompt_regress.checks import CALL_FIELDS, KINDS, is_check
from prompt_regress.errors import UserError, collected, each_error, located, raise_all
from prompt_regress.formats import json_document, yaml
from prompt_regress.formats.tables import Row, Sheet, Unclear, find_header
from prompt_regress.formats.values import Map, Typed, typed
from prompt_regress.project.field_names import KNOWN, refuse_typo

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
_MAY_DIFFER_BY_TURN = ("id", "name", "failure_mode", "metadata")


class Columns:
    """From the headers that people write to the names of fields."""

    def __init__(self, configured: Mapping[str, list[str]]) -> None:
        self.fields = {_tidy(header).lower(): field for field, headers in configured.items() for header in headers}

    def field(self, header: str) -> str:
        name = _tidy(header)
        if name.lower() in self.fields:
            return self.fields[name.lower()]
        if (snake_case := re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()) in KNOWN:
            return snake_case
        return name if re.search("[a-z][A-Z]", name) else name.lower()  # camelCase is meant

    def is_query(self, header: str) -> bool:
        return self.field(header) in ("query", "turns")


def _tidy(header: str) -> str:
    return "_".join(re.split(r"[\s_-]+", unicodedata.normalize("NFKC", header).strip(" \t\n\ufeff\u200b")))


def has_cases(sheet: Sheet, columns: Columns) -> bool:
    return find_header(sheet.rows, columns.is_query) is not None


def read_entries(sheet: Sheet, columns: Columns, errors: list[UserError]) -> list[Map]:
    position = find_header(sheet.rows, columns.is_query) or 0
    header_row, header = sheet.rows[position]
    fields = {column: columns.field(text) for column, text in header.items()}
    _check_header(fields, header_row)
    entries: list[Map] = []
    for row in sheet.rows[position + 1 :]:
        if row[1] != header:  # files that were joined repeat their header
            with collected(errors), located("", row[0]):
                entries.append(_entry(row, fields))
    return _join_conversations(entries, errors)


def _check_header(fields: dict[int, str], row: int) -> None:
    errors: list[UserError] = []
    seen = set()
    for field in fields.values():
        with collected(errors), located("", row):
            if field in seen:
                raise UserError(f"row {row} has two columns named {field!r}", "Rename or merge one of them.")
            seen.add(field)
            refuse_typo(field)
    raise_all(errors)


def _entry(row: Row, fields: dict[int, str]) -> Map:
    number, cells = row
    for column in cells.keys() - fields.keys():
        # A first column of bare numbers, as pandas writes it, is no loss.
        if column > min(fields) or not cells[column].isdecimal():
            hint = "Give the column a header. In a CSV file, put quotes around a cell that holds the separator."
            raise UserError(f"row {number} has a cell in column {column + 1}, which has no header", hint)
    entry = Map(number)
    for column, field in fields.items():
        if column in cells:
            try:
                entry[field] = _value(field, cells[column], number)
            except UserError as error:
                first = each_error(error)[0]
                raise UserError(f"row {number}, {field}: {first.message}", first.hint) from None
        elif field not in KNOWN and field != CONVERSATION and not is_check(field):
            entry[field] = ""
    return entry


def _value(field: str, cell: str, row: int) -> Any:
    if isinstance(cell, Unclear) and field != "metadata" and (field in KNOWN or is_check(field) or not cell.is_date):
        raise UserError(f"the cell holds {cell.why}", "Format the cell as text, type the value again, and save.")
    if field in _MAPPINGS:
        return _on_row(yaml.loads_located(cell), row)
    if field in _MAY_BE_MAPPINGS and re.match(r'\{\s*"', cell):
        return _on_row(json_document.loads(cell), row)
    if field in _LISTS:
        return _list(field, cell, row)
    if is_check(field) and field not in KINDS:
        if re.fullmatch(r"-?[0-9]+,[0-9]+", cell):
            raise UserError(
                f"{cell} could be a decimal number, thousands or text", f'Write it with a point, or as "{cell}".'
            )
        if cell[0] + cell[-1] in ("[]", "{}", '""'):
            return _on_row(json_document.loads(cell), row)
        number = typed(unicodedata.normalize("NFKC", cell))  # full-width digits
        return Typed(str(cell), number.value) if isinstance(number, Typed) else str(cell)
    value = typed(str(cell))
    return str(cell) if isinstance(value, Typed) and value.value is None else value  # "null" in a cell is text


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
    """Lines inside a cell mean nothing to the user."""
    if isinstance(value, Map):
        value.line, value.lines = row, {}
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _on_row(item, row)
    return value


def _join_conversations(entries: list[Map], errors: list[UserError]) -> list[Map]:
    cases: list[Map] = []
    conversations: dict[Any, Map] = {}
    for entry in entries:
        if CONVERSATION not in entry:
            cases.append(entry)
            continue
        name, turn = entry.pop(CONVERSATION), Map(entry.line)
        if name not in conversations:
            cases.append(conversations.setdefault(name, Map(entry.line)))
        case = conversations[name]
        for field, value in entry.items():
            if field == "query" or is_check(field) or (field in CALL_FIELDS and value != ""):
                turn[field] = value
            elif field in ("tags", "turns"):
                case[field] = case.get(field, []) + value
            elif case.get(field, "") == "":
                case[field] = value
            elif value not in ("", case[field]) and field not in _MAY_DIFFER_BY_TURN:
                message = f"row {entry.line} has another {field} than row {case.line} of the same conversation"
                errors.append(UserError(message, "Give it once, or the same in every row.", line=entry.line))
        case.setdefault("turns", []).append(turn)
    return cases
