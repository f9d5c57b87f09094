"""Case fields that came after the first release.

A project of that time may use their names for variables. So they stay variables too, and mean nothing more where a
prompt uses them.
"""

import re
from collections.abc import Collection, Mapping
from typing import Any

from prompt_regress.checks import CALL_CHECKS, CALL_FIELDS, calls
from prompt_regress.checks.from_files import ProjectFiles
from prompt_regress.checks.text import read_texts
from prompt_regress.domain import Case, Check, Turn
from prompt_regress.errors import UserError, closest, raise_all
from prompt_regress.files.tree import Tree
from prompt_regress.formats import yaml
from prompt_regress.formats.values import as_list, as_parsed, text_or_json, verbatim
from prompt_regress.store.keys import input_digest

_YES, _NO = ("true", "yes", "y", "1", "x", "是"), ("false", "no", "n", "0", "-", "否")
_MAX_STEPS = 1000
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


def _compare(value: Any) -> Check | None:
    if isinstance(value, str) and value.lstrip().startswith("["):  # as a spreadsheet's cell has it
        value = verbatim(yaml.loads_located(value))
    if isinstance(value, list):
        return Check("compare", "compare", tuple(text.strip() for text in read_texts(as_parsed(value, 0))), None)
    if str(value).strip().lower() not in _YES + _NO:
        raise UserError(f"expected true or a list, found {value!r}", "List what matters like this: [tone, facts].")
    return Check("compare", "compare", (), None) if _switch(value) else None


def _unpacked(value: Any) -> Any:
    """Parse a spreadsheet's cell, which holds YAML, JSON, or a name on each line."""
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith(("[", "{", "- ")) or ": " in value or ":\n" in value:
        try:
            return verbatim(yaml.loads_located(value))
        except UserError as error:
            raise UserError(error.message, error.hint) from None  # its line is one inside the cell
    return [line for line in value.split("\n") if line.strip()]


def _tool_results(value: Any) -> dict[str, str | tuple[str, ...]]:
    if not isinstance(given := _unpacked(value), dict):
        hint = "Write it like this: tool_results: {order_status: {status: shipped}}"
        raise UserError("expected a mapping from a tool's name to its result", hint)
    return {
        name: tuple(map(text_or_json, one)) if isinstance(one, list) else text_or_json(one)
        for name, one in given.items()
    }


def _max_steps(value: Any) -> int:
    digits = str(value).strip()
    if not (digits.isdecimal() and len(digits) < 9 and 1 <= int(digits) <= _MAX_STEPS):
        raise UserError(f"expected a whole number from 1 to {_MAX_STEPS}, found {value!r}", "For example: max_steps: 5")
    return int(digits)


def _ordered(turn: Turn, order: str) -> Turn:
    checks = (
        check._replace(expected=check.expected._replace(order=order))
        if check.field == "must_call" and not check.expected.order
        else check
        for check in turn.checks
    )
    return turn._replace(checks=tuple(checks))


def checks_of_turn(fields: Mapping[str, Any]) -> tuple[Check, ...]:
    """Build the checks that see the calls of one turn alone."""
    if "call_order" in fields and "must_call" not in fields:
        raise UserError("this turn has call_order, but no must_call", "List the calls under must_call.")
    order = calls.read_order(fields["call_order"]) if "call_order" in fields else None
    names = (name for name in fields if name != "call_order")
    built = (calls.build(name, _unpacked(fields[name]), of_all_turns=False, order=order) for name in names)
    return tuple(filter(None, built))


def _names_files(value: Any) -> bool:
    return any(isinstance(item, str) and re.search(r"\.\w{2,5}\s*$", item) for item in as_list(value))


def _with_field(case: Case, name: str, value: Any, files: ProjectFiles) -> Case:
    readers: dict[str, Any] = {"tool_results": _tool_results, "max_steps": _max_steps}
    readers |= dict.fromkeys(SWITCHES, _switch)
    if name in readers:
        return case._replace(**{name: readers[name](value)})
    if name == "attachments":
        return _with_attachments(case, value, files)
    if name == "call_order":
        order = calls.read_order(value)
        return case._replace(turns=tuple(_ordered(turn, order) for turn in case.turns))
    # These checks run after the last turn, and see all turns.
    check = _compare(value) if name == "compare" else calls.build(name, _unpacked(value), of_all_turns=True)
    *earlier, last = case.turns
    return case._replace(turns=(*earlier, last._replace(checks=(*last.checks, check)))) if check else case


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
                raise UserError(f"{name}: {error.message}", hint).at(*case.place[:2]) from None
            warnings.append(f"{case.place}: {name} is ignored: {error.message}. {hint}")
    if not case.checks and not case.skip:
        hint = "Add one. An empty must_not_call, `compare: false` and a field that a prompt uses do not count."
        raise UserError("this case has no check", hint).at(*case.place[:2])
    if checks := tuple(name for name in names if name in (*CALL_FIELDS, "compare")):  # these are no part of the input
        variables = {name: value for name, value in case.vars.items() if name not in checks}
        case = case._replace(check_vars=checks, input_digest=input_digest(case.turns, variables, case.history))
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


def stray_warning(name: str) -> str:
    if meant := closest(name, LATE_FIELDS):
        return f"no prompt uses the field {name!r}; if {meant} is meant, spell it so"
    return f"no prompt uses the field {name!r}; notes go in a field or column named 'metadata'"
