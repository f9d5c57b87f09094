"""Load every case in `golden/`."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import PurePosixPath
from typing import Any

from prompt_regress.checks import CheckBuilder
from prompt_regress.checks.answer import fold
from prompt_regress.errors import UserError, collected, each_error, located, raise_all, suggest
from prompt_regress.files.tree import Tree
from prompt_regress.formats import json_document, yaml
from prompt_regress.formats.amounts import listed
from prompt_regress.formats.values import Map, as_mapping, is_null, odd_spaces_named
from prompt_regress.model import Case, natural_order
from prompt_regress.project.cases import Fields, derived_id, read_case
from prompt_regress.project.folders import readable_files, suffix

_PARSERS: dict[str, Callable[[str], Any]] = {
    ".yaml": yaml.loads_located,
    ".yml": yaml.loads_located,
    ".json": json_document.loads,
    ".jsonl": json_document.loads_lines,
}
_SPREADSHEETS = (".csv", ".tsv", ".xlsx")
CASE_LISTS = ("cases", "test_cases")
_TOP_KEYS = (*CASE_LISTS, "defaults", "description")


def load_cases(tree: Tree, folder: str, headers: Mapping[str, list[str]], warnings: list[str]) -> list[Case]:
    """`headers` is the config's [columns]."""
    reader, cases = GoldenReader(tree), dict[str, Case]()
    errors = reader.errors
    for file in readable_files(tree, folder, (*_PARSERS, *_SPREADSHEETS), warnings):
        known = len(cases), len(errors)
        with collected(errors), located(file):
            is_text = suffix(file) in _PARSERS
            for case in (
                reader.document(file, tree.text(file)) if is_text else reader.spreadsheet(file, headers, warnings)
            ):
                if (first := cases.setdefault(case.id, case)) is not case:
                    errors.append(duplicate_error(case, first))
        if known == (len(cases), len(errors)):
            warnings.append(f"{file} has no case")
    if not cases and not errors:
        hint = f"Add a file such as {folder}/cases.yaml{'' if '/' in folder else '; `init` writes one'}."
        raise UserError(f"there is no case in {folder}/", hint)
    raise_all(errors + _twin_categories(cases.values()))
    return sorted(cases.values(), key=lambda case: natural_order(case.id))


def _twin_categories(cases: Iterable[Case]) -> list[UserError]:
    """`Billing` beside `billing` would take cases out of a critical category without a word."""
    spellings: dict[str, Case] = {}
    errors = []
    for case in {case.category: case for case in cases}.values():
        if (twin := spellings.setdefault(fold(case.category), case)) is not case:
            message = f"the category {case.category!r} differs from {twin.category!r} ({twin.place}) only in spelling"
            errors.append(UserError(message, "Spell them alike.").at(case.place.file, case.place.line))
    return errors


def duplicate_error(case: Case, first: Case) -> UserError:
    derived = case.id == derived_id(case.input_digest)
    return UserError(
        f"duplicate id {case.id!r}, first at {first.place}",
        "The same query, perhaps with conflicting expectations: merge the two, or give each an id."
        if derived
        else "Give each case its own id.",
        file=case.place.file,
        line=case.place.line,
    )


class GoldenReader:
    """Raises for a file that cannot be read at all, and collects the errors of single cases."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.builder = CheckBuilder(tree)
        self.errors: list[UserError] = []

    def document(self, file: str, text: str) -> list[Case]:
        with odd_spaces_named(text):
            entries, defaults = _entries(_PARSERS[suffix(file)](text))
        return self._cases(entries, defaults, file, PurePosixPath(file).stem)

    def spreadsheet(self, file: str, headers: Mapping[str, list[str]], warnings: list[str]) -> list[Case]:
        from prompt_regress.formats.tables import read_delimited
        from prompt_regress.project.sheets import Columns, has_cases, read_entries

        columns = Columns(headers)
        if suffix(file) == ".xlsx":
            from prompt_regress.formats.xlsx import read_workbook

            filled = [sheet for sheet in read_workbook(self.tree.read(file)) if sheet.rows]
        else:
            filled = [sheet for sheet in [read_delimited(self.tree.text(file), columns.is_query)] if sheet.rows]
        sheets = [sheet for sheet in filled if has_cases(sheet, columns)]
        if filled and not sheets:
            row, cells = max(filled[0].rows[:10], key=lambda row: len(row[1]))
            found = listed([cell[:60] for cell in cells.values()], 8)
            raise UserError(
                f"found no header with a 'query' column and a check; row {row} has: {found}",
                'Rename the columns, or map them in prompt-regress.toml: [columns] with query = "Question", and so on.',
                line=row,
            )
        warnings += [
            f"{file}[{s.name}] was not read: it has no query column" for s in filled if not has_cases(s, columns)
        ]
        cases = []
        for sheet in sheets:
            place, errors = f"{file}[{sheet.name}]" if sheet.name else file, list[UserError]()
            with collected(self.errors), located(place):
                category = sheet.name.strip() if len(sheets) > 1 else PurePosixPath(file).stem
                cases += self._cases(read_entries(sheet, columns, errors), Map(), place, category)
                raise_all(errors)
        return cases

    def _cases(self, entries: list[Any], shared: Map, file: str, category: str) -> list[Case]:
        defaults, cases, line = Fields(shared, self.builder), [], 1
        for number, entry in enumerate(entries, 1):
            try:
                if not isinstance(entry, Map):
                    raise UserError(f"case {number} is not a mapping", "Give it fields, starting with 'query:'.")
                line = entry.line
                cases.append(read_case(entry, defaults, file, category))
            except UserError as error:
                self.errors += [single.at(file, line) for single in each_error(error)]
            entries[number - 1] = None  # a large file is not held twice
        return cases


def _entries(document: Any) -> tuple[list[Any], Map]:
    if is_null(document) or isinstance(document, list):
        return document if isinstance(document, list) else [], Map()
    lists = [key for key in CASE_LISTS if key in document] if isinstance(document, Map) else []
    if len(lists) != 1:
        hint = "Start each case with '- ', at the top or under one key 'cases'."
        raise UserError("expected a list of cases, or a mapping with 'cases'", hint, line=getattr(document, "line", 1))
    for key in document:
        # Keys such as `x-common` only hold anchors.
        if key not in _TOP_KEYS and not key.startswith(("x-", "_", ".", "$")):
            hint = "Fields for every case go under 'defaults'. " + suggest(key, _TOP_KEYS)
            raise UserError(f"unknown key {key!r}", hint, line=document.line_of(key))
    entries, defaults = document[lists[0]], document.get("defaults")
    if not is_null(entries) and not isinstance(entries, list):
        raise UserError(f"{lists[0]!r} is not a list", "Start each case with '- '.", line=document.line_of(lists[0]))
    with located("", document.line_of("defaults")):
        defaults = Map() if is_null(defaults) else as_mapping(defaults, "defaults: {category: billing}")
    return [] if is_null(entries) else entries, defaults
