"""Case fields that came after the first release.

A project of that time may use their names for variables. So they stay variables too, and mean nothing more where a
prompt uses them.
"""

from collections.abc import Callable, Collection
from typing import Any

from prompt_regress.errors import UserError, closest
from prompt_regress.model import Case

_YES, _NO = ("true", "yes", "y", "1", "x", "是"), ("false", "no", "n", "0", "-", "否")


def _switch(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in _YES + _NO:
        raise UserError(f"expected true or false, found {value!r}", "A variable of this name goes under 'vars'.")
    return word in _YES


_READERS: dict[str, Callable[[Case, Any], Case]] = {
    "must_pass": lambda case, value: case._replace(must_pass=_switch(value)),
}
LATE_FIELDS = _READERS.keys()


def with_late_fields(case: Case, variables_in_use: Collection[str], warnings: list[str]) -> Case:
    for name in case.strays:
        if name in _READERS and name not in variables_in_use and case.vars[name] not in (None, ""):
            try:
                case = _READERS[name](case, case.vars[name])
            except UserError as error:
                warnings.append(f"{case.place}: {name} is ignored: {error.message}. {error.hint}")
    return case


def stray_warning(name: str) -> str:
    if meant := closest(name, LATE_FIELDS):
        return f"no prompt uses the field {name!r}; if {meant} is meant, spell it so"
    return f"no prompt uses the field {name!r}; notes go in a field or column named 'metadata'"
