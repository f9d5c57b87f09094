"""Templates with `{{name}}` and `{{#if name}}...{{else}}...{{/if}}`. Any other braces are text."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from prompt_regress.errors import UserError
from prompt_regress.formats.lazy_regex import lazy_regex
from prompt_regress.formats.values import ABSENT, MAX_DEPTH, dig, map_scalars, text_or_json, too_deep

_NAME = r"[^\W\d][\w.-]*"
_TAG = lazy_regex(rf"\{{\{{[ \t]*(?:({_NAME})[ \t]*|([#/][^{{}}\n]*))\}}\}}")
_IF = lazy_regex(rf"#if[ \t]+({_NAME})[ \t]*")


class _Slot(NamedTuple):
    """A variable or, if it has branches, a condition."""

    name: str
    branches: "tuple[_Parts, _Parts] | None" = None


_Parts = list[str | _Slot]


class MissingVariable(UserError):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"no value for {{{{{name}}}}}", f"Set {name!r} under 'vars', or wrap it in {{{{#if {name}}}}}."
        )
        self.name = name


def fill(template: str, values: Mapping[str, Any]) -> str:
    """Fill the template once: braces inside the values stay as they are."""
    if "{{" not in template:
        return template
    return "".join(_render(parse(template), values))


def fill_data(template: Any, values: Mapping[str, Any]) -> Any:
    """Fill every string of a JSON value. A string that is one variable alone becomes that value, with its type."""

    def filled(value: Any) -> Any:
        match parse(value) if isinstance(value, str) else None:
            case None:
                return value
            case [_Slot(name, None)]:
                return _lookup(name, values)
        return fill(value, values)

    return map_scalars(template, filled)


def variables(template: Any) -> set[str]:
    """Return the names that a template, or JSON with templates in it, reads. `user.name` reads `user` too."""
    if not isinstance(template, str):
        items = template.values() if isinstance(template, dict) else template if isinstance(template, list) else ()
        return set().union(*map(variables, items))
    return {name for slot in _slots(parse(template)) for name in (slot.name, slot.name.partition(".")[0])}


def written(template: str, always: bool = False) -> set[str]:
    """Return the names that a template writes and not just tests; with `always`, only those outside blocks."""
    return {slot.name for slot in _slots(parse(template), in_blocks=not always) if not slot.branches}


def _slots(parts: _Parts, in_blocks: bool = True) -> Iterator[_Slot]:
    for slot in (part for part in parts if isinstance(part, _Slot)):
        yield slot
        if slot.branches and in_blocks:
            yield from _slots(slot.branches[0] + slot.branches[1])


def without_tags(text: str) -> str:
    return _TAG.sub("", text)


def block_tags(text: str) -> list[str]:
    return [tag[0] for tag in _TAG.finditer(text) if tag[2] or tag[1] == "else"]


@lru_cache(maxsize=256)
def parse(template: str) -> _Parts:
    parts: _Parts = []
    open_blocks: list[tuple[_Parts, _Parts, re.Match[str]]] = []  # the enclosing parts, the else branch, the tag
    pos = 0
    for tag in _TAG.finditer(template):
        if tag.start() > pos:
            parts.append(template[pos : tag.start()])
        pos = tag.end()
        if tag[1] == "else":
            if not open_blocks or parts is open_blocks[-1][1]:
                raise _error(tag, "has no {{#if}} of its own", "Remove it, or open a block above it.")
            parts = open_blocks[-1][1]
        elif tag[1]:
            parts.append(_Slot(tag[1]))
        elif condition := _IF.fullmatch(tag[2]):
            branches: tuple[_Parts, _Parts] = ([], [])
            parts.append(_Slot(condition[1], branches))
            open_blocks.append((parts, branches[1], tag))
            parts = branches[0]
            if len(open_blocks) > MAX_DEPTH:
                raise too_deep()
        elif tag[2].strip() != "/if":
            raise _error(tag, "is not supported", "Templates know {{name}} and {{#if name}}...{{else}}...{{/if}}.")
        elif open_blocks:
            parts = open_blocks.pop()[0]
        else:
            raise _error(tag, "closes nothing", "Remove it, or open a block above it.")
    if open_blocks:
        raise _error(open_blocks[-1][2], "is never closed", "End the block with {{/if}}.")
    return [*parts, template[pos:]] if pos < len(template) else parts


def _error(tag: re.Match[str], problem: str, hint: str) -> UserError:
    return UserError(f"{tag[0]} {problem}", hint, line=tag.string.count("\n", 0, tag.start()) + 1)


def _lookup(name: str, values: Mapping[str, Any]) -> Any:
    if (value := dig(values, name)) is ABSENT:
        raise MissingVariable(name)
    return value


def _render(parts: _Parts, values: Mapping[str, Any]) -> Iterator[str]:
    for part in parts:
        if isinstance(part, str):
            yield part
        elif part.branches:
            yield from _render(part.branches[0 if dig(values, part.name, None) else 1], values)
        elif (value := _lookup(part.name, values)) is not None:
            yield text_or_json(value)
