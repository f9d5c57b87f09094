"""One mistake that stands in many cases gets one message."""

import re

from prompt_regress.errors import UserError, each_error
from prompt_regress.formats.amounts import counted, listed

_FEW = 5  # so many errors that differ in a value are still shown one by one
_MAX_GROUPS = 50
_PARTICULARS = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|\S+:[0-9]+|\b[0-9]+""")


def grouped_errors(errors: list[UserError]) -> list[UserError]:
    kinds: dict[str, dict[str, list[UserError]]] = {}
    for error in (single for one in errors for single in each_error(one)):
        wording = re.sub(r"\b(row|case) [0-9]+", r"\1", f"{error.message}\n{error.hint}")
        kinds.setdefault(_PARTICULARS.sub("", wording), {}).setdefault(wording, []).append(error)
    groups: list[list[UserError]] = []
    for kind in kinds.values():
        groups += kind.values() if len(kind) <= _FEW else [[error for group in kind.values() for error in group]]
    shown = list(map(_counted, groups[:_MAX_GROUPS]))
    if rest := sum(map(len, groups[_MAX_GROUPS:])):
        shown.append(UserError(f"and {counted(rest, 'more error')}", "Mend those above, and run it again."))
    return shown


def _counted(group: list[UserError]) -> UserError:
    first, *others = group
    if not others:
        return first
    places = listed([str(error.place) for error in others], 3)
    error = UserError(f"{first.message} ({len(group):,} times; also at {places})", first.hint)
    error.place = first.place
    return error


def grouped_warnings(warnings: list[str]) -> list[str]:
    """Merge warnings that differ only in their particulars. Each must start with its place."""
    kinds: dict[str, list[str]] = {}
    for warning in warnings:
        kinds.setdefault(_PARTICULARS.sub("", warning.partition(": ")[2]), []).append(warning)
    return [first + (f" ({len(others) + 1:,} times)" if others else "") for first, *others in kinds.values()]
