"""Case fields that came after the first release.

A project of that time may use their names for variables. So they stay variables too, and mean nothing more where a
prompt uses them.
"""

import re
from collections.abc import Collection
from typing import Any

from prompt_regress.checks import CALL_CHECKS, CALL_FIELDS
from prompt_regress.checks.from_files import ProjectFiles
from prompt_regress.checks.text import read_texts
from prompt_regress.domain import Case, Check
from prompt_regress.errors import UserError, closest, raise_all
from prompt_regress.files.tree import Tree
from prompt_regress.formats import yaml
from prompt_regress.formats.values import as_list, as_parsed, verbatim
from prompt_regress.store.keys import input_digest

_YES, _NO = ("true", "yes", "y", "1", "x", "是"), ("false", "no", "n", "0", "-", "否")
_AS_VARIABLE = "A variable of this name goes under 'vars'."

SWITCHES = ("must_pass", "no_model")  # they change how a reply is judged, and so need no new one
_IN_ORDER = (*CALL_FIELDS, "tool_results", "max_steps", *SWITCHES, "attachments", "compare")
LATE_FIELDS = dict.fromkeys(_IN_ORDER).keys()


def _switch(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in _YES + _NO:
        raise UserError(f"expected true or false, found {value!r}", "Write true to switch it on.")
    return word in _YES


def _with_attachments(case: Case, value: Any, files: ProjectFiles) -> Case:
    """Attach the named files to the case's first query."""
    from prompt_regress.project.cases.attachments import read_attachments

    first, *others = case.turns
    turns = (first._replace(attachments=first.attachments + read_attachments(as_parsed(value, 0), files)), *others)
    return case._replace(turns=turns, input_digest=input_digest(turns, case.vars, case.history))


def _with_compare(case: Case, value: Any) -> Case:
    if isinstance(value, str) and value.lstrip().startswith("["):  # as a spreadsheet's cell has it
        value = verbatim(yaml.loads_located(value))
    if isinstance(value, list):
        matters = tuple(text.strip() for text in read_texts(as_parsed(value, 0)))
    elif str(value).strip().lower() not in _YES + _NO:
        raise UserError(f"expected true or a list, found {value!r}", "List what matters like this: [tone, facts].")
    elif _switch(value):
        matters = ()
    else:
        return case
    *earlier, last = case.turns
    check = Check("compare", "compare", matters, None)
    return case._replace(turns=(*earlier, last._replace(checks=(*last.checks, check))))


def _names_files(value: Any) -> bool:
    return any(isinstance(item, str) and re.search(r"\.\w{2,5}\s*$", item) for item in as_list(value))


def _with_field(case: Case, name: str, value: Any, files: ProjectFiles) -> Case:
    if name == "attachments":
        return _with_attachments(case, value, files)
    if name == "compare":
        return _with_compare(case, value)
    if name == "must_pass":
        return case._replace(must_pass=_switch(value))
    if name == "no_model":
        return case._replace(no_model=_switch(value))
    from prompt_regress.project.cases import tool_fields

    if name == "tool_results":
        return tool_fields.with_results(case, value)
    if name == "max_steps":
        return tool_fields.with_max_steps(case, value)
    if name == "call_order":
        return tool_fields.with_call_order(case, value)
    return tool_fields.with_check(case, name, value)


def with_late_fields(case: Case, variables_in_use: Collection[str], files: ProjectFiles, warnings: list[str]) -> Case:
    if not case.strays:
        return case
    names = [name for name in LATE_FIELDS if name in case.strays and name not in variables_in_use]
    for name in names:
        if case.vars[name] in (None, ""):
            continue
        try:
            case = _with_field(case, name, case.vars[name], files)
        except UserError as error:
            hint = f"{error.hint.rstrip('.')}. {_AS_VARIABLE}".replace("?.", "?")
            # Where calls are checked, the field is surely no variable of an older project.
            checks_calls = name in CALL_CHECKS or any(check.field in CALL_CHECKS for check in case.checks)
            is_meant = not case.checks if name == "compare" else checks_calls and name != "must_pass"
            if _names_files(case.vars[name]) if name == "attachments" else is_meant:
                raise UserError(f"{name}: {error.message}", hint).at(case.place.file, case.place.line) from None
            warnings.append(f"{case.place}: {name} is ignored: {error.message}. {hint}")
    if not case.checks and not case.skip:
        hint = "Add one. An empty must_not_call is none, nor `compare: false`, nor a field that a prompt uses."
        raise UserError("this case has no check", hint).at(case.place.file, case.place.line)
    case = _without_checks_in_input(case, tuple(name for name in names if name in (*CALL_FIELDS, "compare")))
    return case._replace(check_vars=(*case.check_vars, *(name for name in names if name in SWITCHES)))


def all_with_late_fields(
    cases: list[Case], variables_in_use: Collection[str], tree: Tree, warnings: list[str]
) -> list[Case]:
    done, errors, ignored, files = [], [], list[str](), ProjectFiles(tree)
    for case in cases:
        try:
            done.append(with_late_fields(case, variables_in_use, files, ignored))
        except UserError as error:
            errors.append(error)
    if errors or ignored:
        from prompt_regress.project.cases import repeated_errors

        warnings += repeated_errors.grouped_warnings(ignored)
        raise_all(repeated_errors.grouped_errors(errors))
    return done


def _without_checks_in_input(case: Case, names: tuple[str, ...]) -> Case:
    if not names:
        return case
    variables = {name: value for name, value in case.vars.items() if name not in names}
    return case._replace(check_vars=names, input_digest=input_digest(case.turns, variables, case.history))


def stray_warning(name: str) -> str:
    if meant := closest(name, LATE_FIELDS):
        return f"no prompt uses the field {name!r}; if {meant} is meant, spell it so"
    return f"no prompt uses the field {name!r}; notes go in a field or column named 'metadata'"
