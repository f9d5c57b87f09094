"""Load every case in `golden/`."""

from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from prompt_regress.errors import UserError, collected, each_error, located, raise_all, suggest
from prompt_regress.files.tree import Tree
from prompt_regress.formats import json_document, yaml
from prompt_regress.formats.values import Map, as_mapping, is_null
from prompt_regress.model import Case, natural_order
from prompt_regress.project.cases import Fields, read_case
from prompt_regress.project.folders import readable_files, suffix

PARSERS: dict[str, Callable[[str], Any]] = {
    ".yaml": yaml.loads_located,
    ".yml": yaml.loads_located,
    ".json": json_document.loads,
    ".jsonl": json_document.loads_lines,
}
CASE_LISTS = ("cases", "test_cases")
_TOP_KEYS = (*CASE_LISTS, "defaults", "description")


def load_cases(tree: Tree, warnings: list[str]) -> list[Case]:
    cases: dict[str, Case] = {}
    errors: list[UserError] = []
    for file in readable_files(tree, "golden", PARSERS, warnings):
        known = len(cases), len(errors)
        with collected(errors), located(file):
            for case in read_text(tree, file, tree.text(file), errors):
                if (first := cases.setdefault(case.id, case)) is not case:
                    errors.append(duplicate_error(case, first))
        if known == (len(cases), len(errors)):
            warnings.append(f"{file} has no case")
    if not cases and not errors:
        raise UserError("there is no case in golden/", "Add a file such as golden/cases.yaml; `init` writes one.")
    raise_all(errors)
    return sorted(cases.values(), key=lambda case: natural_order(case.id))


def duplicate_error(case: Case, first: Case) -> UserError:
    derived = case.id == f"case-{case.input_digest[:10]}"
    return UserError(
        f"duplicate id {case.id!r}, first at {first.place}",
        "These cases have the same input. Merge them, or give each an id." if derived else "Give each case its own id.",
        file=case.place.file,
        line=case.place.line,
    )


def read_text(tree: Tree, file: str, text: str, errors: list[UserError]) -> list[Case]:
    entries, defaults = _entries(PARSERS[suffix(file)](text))
    category = PurePosixPath(file).stem
    cases, line = [], 1
    for number, entry in enumerate(entries, 1):
        try:
            if not isinstance(entry, Map):
                raise UserError(f"case {number} is not a mapping", "Give it fields, starting with 'query:'.", line=line)
            line = entry.line
            cases.append(read_case(entry, defaults, file, category))
        except UserError as error:
            errors += [single.at(file) for single in each_error(error)]
    return cases


def _entries(document: Any) -> tuple[list[Any], Fields]:
    if is_null(document) or isinstance(document, list):
        return document if isinstance(document, list) else [], Fields(Map())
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
    return [] if is_null(entries) else entries, Fields(defaults)
