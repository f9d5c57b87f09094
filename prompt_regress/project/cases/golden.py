"""Load every case in `golden/`."""

from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from prompt_regress.checks import CheckBuilder, checks_of
from prompt_regress.checks.answer import fold
from prompt_regress.domain import Case, natural_order
from prompt_regress.errors import UserError, collected, each_error, located, raise_all, suggest
from prompt_regress.files.tree import Tree
from prompt_regress.formats import json_document, yaml
from prompt_regress.formats.amounts import counted, listed
from prompt_regress.formats.values import Map, as_mapping, is_null, odd_spaces_named
from prompt_regress.project.cases.entries import Fields, config_defaults, derived_id, read_case
from prompt_regress.project.cases.field_names import EVALUATORS, IMPORT_HINT, is_assertion_column
from prompt_regress.project.config.load import Config
from prompt_regress.project.folders import readable_files, suffix

if TYPE_CHECKING:
    from prompt_regress.project.cases.columns import Columns

_PARSERS: dict[str, Callable[[str], Any]] = {
    ".yaml": yaml.loads_located,
    ".yml": yaml.loads_located,
    ".json": json_document.loads_either,
    ".jsonl": json_document.loads_lines,
}
_SPREADSHEETS = (".csv", ".tsv", ".xlsx")
CASE_LISTS = ("cases", "test_cases")
_TOP_KEYS = (*CASE_LISTS, "defaults", "description", "name", *EVALUATORS)


def load_cases(
    tree: Tree, folder: str, config: Config | None, warnings: list[str], may_be_empty: bool = False
) -> list[Case]:
    reader, cases, repeats = GoldenReader(tree, config), dict[str, Case](), list[Case]()
    errors = reader.errors
    for file in readable_files(tree, folder, (*_PARSERS, *_SPREADSHEETS), warnings):
        known = len(cases), len(errors), len(repeats)
        with collected(errors), located(file):
            is_text = suffix(file) in _PARSERS
            for case in reader.document(file, tree.text(file)) if is_text else reader.spreadsheet(file, warnings):
                if (first := cases.setdefault(case.id, case)) is case:
                    continue
                if case.id != derived_id(case.input_digest) or _difference(case, first):
                    errors.append(duplicate_error(case, first))
                else:
                    repeats.append(case)
                    cases[case.id] = first._replace(tags=tuple(dict.fromkeys(first.tags + case.tags)))
        if known == (len(cases), len(errors), len(repeats)):
            warnings.append(f"{file} has no case")
    if not (cases or errors or may_be_empty):
        hint = f"Add a file such as {folder}/cases.yaml, or make cases from a log with `import`."
        raise UserError(f"there is no case in {folder}/", hint)
    if errors := errors + _misspelt_categories(cases.values()):
        from prompt_regress.project.cases.repeated_errors import grouped_errors

        raise_all(grouped_errors(errors))
    warnings += reader.warnings
    if repeats:
        more = f", as with {counted(len(repeats) - 1, 'more repeat')}" if repeats[1:] else ""
        warnings.append(f"{repeats[0].place} repeats {cases[repeats[0].id].place} and is counted once{more}")
    if config and config.columns and "columns" in config.table.values:
        warnings += _unfound_columns(config, reader.columns.found, folder)
    return sorted(cases.values(), key=lambda case: natural_order(case.id))


def _unfound_columns(config: Config, found: set[str], folder: str) -> list[str]:
    """Warn of [columns] that no case has, since a misspelt path would leave a check out without a word."""
    return [
        f"[columns] has no effect on {field}: no case in {folder}/ has {listed([repr(name) for name in names])}"
        for field, names in config.columns.items()
        if field not in found
    ]


def _difference(case: Case, first: Case) -> str:
    """Name what keeps two cases with one input from counting as one."""
    for name, differs in (
        ("input", case.input_digest != first.input_digest),
        ("conflicting expectations", checks_of(case) != checks_of(first)),
        ("another category", case.category != first.category),
        ("only one of them skipped", bool(case.skip) != bool(first.skip)),
        ("only one of them held out", case.held_out != first.held_out),
    ):
        if differs:
            return name
    return ""


def _misspelt_categories(cases: Iterable[Case]) -> list[UserError]:
    """Refuse `Billing` beside `billing`, which would take cases out of a critical category without a word."""
    spellings: dict[str, Case] = {}
    errors = []
    for case in {case.category: case for case in cases}.values():
        if (twin := spellings.setdefault(fold(case.category), case)) is not case:
            message = f"the category {case.category!r} differs from {twin.category!r} ({twin.place}) only in spelling"
            errors.append(UserError(message, "Spell them alike.").at(case.place.file, case.place.line))
    return errors


def duplicate_error(case: Case, first: Case) -> UserError:
    derived = case.id == derived_id(case.input_digest) and case.input_digest == first.input_digest
    difference = _difference(case, first) or "the same expectations"
    merge = f"The same query, with {difference}: merge the two, or give each an id."
    hint = merge if derived else "Give each case its own id."
    return UserError(f"duplicate id {case.id!r}, first at {first.place}", hint).at(*case.place[:2])


class GoldenReader:
    """A reader that raises for a file that cannot be read at all, and collects the errors of single cases."""

    def __init__(self, tree: Tree, config: Config | None) -> None:
        self.tree = tree
        self.builder = CheckBuilder(tree)
        self.errors: list[UserError] = []
        self.warnings: list[str] = []
        self.defaults = config_defaults(config, self.builder) if config else Fields(Map(), self.builder)
        self.configured = config.columns if config else {}
        self.foreign: set[str] = set()  # the files in another tool's shape

    @cached_property
    def columns(self) -> "Columns":
        from prompt_regress.project.cases.columns import Columns

        return Columns(self.configured)

    def document(self, file: str, text: str) -> list[Case]:
        with odd_spaces_named(text):
            document = _PARSERS[suffix(file)](text)
            entries, shared = entries_of(document)
        if isinstance(document, Map) and any(not is_null(one) and one for one in map(document.get, EVALUATORS)):
            self.warnings.append(f"the evaluators of {file} are not run: put checks in their place, under [defaults]")
        is_elsewhere = isinstance(document, Map) and not document.keys() & CASE_LISTS
        if is_elsewhere or any(isinstance(one, Map) and not one.keys() & {"query", "turns"} for one in entries[:1]):
            self.foreign.add(file)
        return self._cases(entries, shared, file, PurePosixPath(file).stem, bool(self.configured))

    def spreadsheet(self, file: str, warnings: list[str]) -> list[Case]:
        from prompt_regress.formats.tables import read_delimited
        from prompt_regress.project.cases.sheets import Headers, has_cases, read_entries

        columns = Headers(self.columns, {*self.defaults.strays, *self.defaults.known.get("vars", ())})
        if suffix(file) == ".xlsx":
            from prompt_regress.formats.xlsx import read_workbook

            filled = [sheet for sheet in read_workbook(self.tree.read(file)) if sheet.rows]
        else:
            filled = [sheet for sheet in [read_delimited(self.tree.text(file), columns.is_query)] if sheet.rows]
        sheets = [sheet for sheet in filled if has_cases(sheet, columns)]
        if filled and not sheets:
            row, cells = max(filled[0].rows[:10], key=lambda row: len(row[1]))
            words = (word for cell in cells.values() for word in cell.replace(";", ",").replace("\t", ",").split(","))
            if any(map(is_assertion_column, words)):
                raise UserError("these are tests of promptfoo, with assertions under __expected", IMPORT_HINT, line=row)
            found = listed([cell[:60] for cell in cells.values()], 8)
            raise UserError(
                f"found no header with a 'query' column and a check; row {row} has: {found}",
                'Rename the columns, or map them in prompt-regress.toml: [columns] with query = "Question", and so on.',
                line=row,
            )
        warnings += [f"{file}[{s.name}] was not read: it has no query column" for s in filled if s not in sheets]
        cases = []
        for sheet in sheets:
            place, errors = f"{file}[{sheet.name}]" if sheet.name else file, list[UserError]()
            with collected(self.errors), located(place):
                category = sheet.name.strip() if len(sheets) > 1 else PurePosixPath(file).stem
                cases += self._cases(read_entries(sheet, columns, errors), Map(), place, category, False)
                raise_all(errors)
        return cases

    def _cases(self, entries: list[Any], shared: Map, file: str, category: str, maps: bool) -> list[Case]:
        own = Fields(shared, self.builder)
        defaults, cases, line = own.over(self.defaults), [], 1
        for number, entry in enumerate(entries, 1):
            try:
                if not isinstance(entry, Map):
                    raise UserError(f"case {number} is not a mapping", "Give it fields, starting with 'query:'.")
                line = entry.line
                if entry.get("evaluators") == []:
                    del entry["evaluators"]
                if maps:
                    entry = self.columns.mapped(entry, bool(own.checks))
                cases.append(read_case(entry, defaults, file, category))
            except UserError as error:
                self.errors += [single.at(file, line) for single in each_error(error)]
            entries[number - 1] = None  # a large file is not held twice
        return cases


def case_list(document: Any) -> str:
    """Return the key under which a mapping has its cases."""
    lists = [key for key in CASE_LISTS if key in document] if isinstance(document, Map) else []
    if not lists:
        from prompt_regress.project.cases.documents import other_list

        return other_list(document)
    for key in document:
        if key in lists[1:]:
            raise UserError("there are both 'cases' and 'test_cases'", "Join them.", line=document.line_of(key))
        # Keys such as `x-common` only hold anchors.
        if key not in _TOP_KEYS and not key.startswith(("x-", "_", ".", "$")):
            hint = "Fields for every case go under 'defaults'. " + suggest(key, _TOP_KEYS)
            raise UserError(f"unknown key {key!r}", hint, line=document.line_of(key))
    return lists[0]


def entries_of(document: Any) -> tuple[list[Any], Map]:
    if is_null(document) or isinstance(document, list):
        return document if isinstance(document, list) else [], Map()
    key = case_list(document)
    entries, defaults = document[key], document.get("defaults")
    if not is_null(entries) and not isinstance(entries, list):
        raise UserError(f"{key!r} is not a list", "Start each case with '- '.", line=document.line_of(key))
    with located("", document.line_of("defaults")):
        defaults = Map() if is_null(defaults) else as_mapping(defaults, "defaults: {category: billing}")
    return [] if is_null(entries) else entries, defaults
