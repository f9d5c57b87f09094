"""Check a schema once, so that validation can trust its shape."""

import re
from collections.abc import Callable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple
from urllib.parse import unquote

from prompt_regress.errors import UserError, suggest
from prompt_regress.formats.values import compile_regex

_DRAFT = "https://json-schema.org/draft/2020-12/schema"
TYPES = ("null", "boolean", "object", "array", "number", "integer", "string")
_ECMA_SPACE = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_count(value: Any) -> bool:
    return is_number(value) and value >= 0 and value % 1 == 0


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def _is(kind: Any) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kind)


_SAME_VALUE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas")  # as their parent checks
_ONE_SCHEMA = (
    *("not", "if", "then", "else", "items", "contains", "additionalProperties"),
    *("propertyNames", "unevaluatedItems", "unevaluatedProperties"),
)
_SCHEMA_LISTS = ("allOf", "anyOf", "oneOf", "prefixItems")
_SCHEMA_MAPS = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_SHAPES: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(_ONE_SCHEMA, _is(dict | bool)),
    **dict.fromkeys(_SCHEMA_LISTS, lambda value: isinstance(value, list) and bool(value)),
    **dict.fromkeys(_SCHEMA_MAPS, _is(dict)),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), is_number),
    **{end + what: _is_count for end in ("min", "max") for what in ("Length", "Items", "Properties", "Contains")},
    **dict.fromkeys(("$ref", "$anchor", "$id", "$schema", "pattern"), _is(str)),
    **dict.fromkeys(("title", "description", "default", "examples", "$comment", "const"), _is(object)),
    **dict.fromkeys(("uniqueItems", "deprecated", "readOnly", "writeOnly"), _is(bool)),
    "enum": _is(list),
    "required": _is_names,
    "dependentRequired": lambda value: isinstance(value, dict) and all(map(_is_names, value.values())),
    "multipleOf": lambda value: is_number(value) and 0 < value < float("inf"),
    "type": lambda value: all(name in TYPES for name in (value if isinstance(value, list) else [value])),
}


class Schema(NamedTuple):
    root: Any
    references: dict[str, Any]
    patterns: dict[str, re.Pattern[str]]


def load_schema(root: Any) -> Schema:
    schema = Schema(root, {}, {})
    nodes = dict(_walk(root, "#"))
    places = nodes | {
        f"#{node['$anchor']}": node for node in nodes.values() if isinstance(node, dict) and "$anchor" in node
    }
    applies: dict[int, list[int]] = {}
    for node in (node for node in nodes.values() if isinstance(node, dict)):
        for pattern in (*node.get("patternProperties", ()), *([node["pattern"]] if "pattern" in node else ())):
            schema.patterns[pattern] = compile_regex(_as_python(pattern), re.ASCII)
        applies[id(node)] = [id(child) for keyword, _, child in _children(node) if keyword in _SAME_VALUE]
        if (reference := node.get("$ref")) is not None:
            if unquote(reference) not in places:
                raise UserError(
                    f"$ref {reference!r} leads to no schema in this one", "Only local ones work, such as #/$defs/name."
                )
            schema.references[reference] = places[unquote(reference)]
            applies[id(node)].append(id(schema.references[reference]))
    try:
        TopologicalSorter(applies).prepare()
    except CycleError:
        hint = "Refer back only from inside a property or item."
        raise UserError("the schema's $ref go round in a circle", hint) from None
    return schema


def _walk(node: Any, pointer: str) -> Iterator[tuple[str, Any]]:
    if not isinstance(node, dict | bool):
        raise UserError(f"{pointer} is not a schema", "Write a mapping of keywords, such as {type: string}.")
    yield pointer, node
    if isinstance(node, bool):
        return
    for keyword, value in node.items():
        if keyword not in _SHAPES or (keyword == "$id" and pointer != "#"):
            known_to_others = keyword in ("format", "$id") or keyword.startswith(("$", "content"))
            hint = "Remove it; for a format, write a pattern." if known_to_others else suggest(keyword, _SHAPES)
            raise UserError(f"the keyword {keyword!r} at {pointer} is not supported", hint)
        if not _SHAPES[keyword](value):
            raise UserError(
                f"{keyword!r} at {pointer} cannot be {value!r}",
                'See draft 2020-12. In YAML, the type "null" needs quotes.',
            )
    if node.get("$schema", _DRAFT).removesuffix("#") != _DRAFT:
        raise UserError(f"only draft 2020-12 is supported, not {node['$schema']}", "Remove or change $schema.")
    for keyword, step, child in _children(node):
        yield from _walk(child, f"{pointer}/{keyword}{step}")


def _children(node: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    for keyword, value in node.items():
        if keyword in _ONE_SCHEMA:
            yield keyword, "", value
        elif keyword in _SCHEMA_LISTS:
            yield from ((keyword, f"/{n}", child) for n, child in enumerate(value))
        elif keyword in _SCHEMA_MAPS:
            yield from (
                (keyword, "/" + name.replace("~", "~0").replace("/", "~1"), child) for name, child in value.items()
            )


def _as_python(pattern: str) -> str:
    """Translate a pattern in which `$` is the very end, and `\\s` covers Unicode but `\\d` and `\\w` do not."""
    outside = {"$": r"\Z", r"\s": f"[{_ECMA_SPACE}]", r"\S": f"[^{_ECMA_SPACE}]", ".": r"[^\n\r\u2028\u2029]"}
    parts, in_class = [], False
    for token in re.findall(r"\\?.", pattern, re.DOTALL):
        parts.append({r"\s": _ECMA_SPACE}.get(token, token) if in_class else outside.get(token, token))
        in_class = token != "]" if in_class else token == "["
    return "".join(parts)
