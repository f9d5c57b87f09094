"""Validate a value against a schema that has been loaded."""

import json
import math
import operator
from collections.abc import Callable, Hashable
from fractions import Fraction
from typing import Any, NamedTuple

from prompt_regress.formats.json_schema.loading import Schema, is_number
from prompt_regress.formats.values import too_deep

_BOUNDS: dict[str, tuple[Callable[[Any, Any], bool], str]] = {
    "minimum": (operator.ge, "at least"),
    "maximum": (operator.le, "at most"),
    "exclusiveMinimum": (operator.gt, "more than"),
    "exclusiveMaximum": (operator.lt, "less than"),
}
_KINDS = {"null": type(None), "boolean": bool, "object": dict, "array": list, "string": str}

Seen = set[str | int]  # the keys or positions that some keyword has looked at


class _Invalid(Exception):
    """The parts of a message, which is only put together if it is shown."""

    def __init__(self, path: str, expected: str, got: Any) -> None:
        self.path, self.expected, self.got = path, expected, got


def first_problem(schema: Schema, value: Any) -> str | None:
    try:
        _Validator(schema).check(schema.root, value, "$")
    except _Invalid as problem:
        return f"at {problem.path}, expected {problem.expected}, got {_show(problem.got)}"
    except RecursionError:
        raise too_deep() from None
    return None


class _Validator(NamedTuple):
    schema: Schema

    def check(self, node: Any, value: Any, path: str) -> Seen:
        if node is False:
            raise _Invalid(path, "nothing", value)
        if node is True:
            return set()
        _check_value(node, value, path)
        if isinstance(value, str) and "pattern" in node and not self.schema.patterns[node["pattern"]].search(value):
            raise _Invalid(path, f"a match for {node['pattern']}", value)
        seen = self._combine(node, value, path)
        if isinstance(value, dict):
            seen |= self._object(node, value, path)
            self._rest(node.get("unevaluatedProperties"), value, path, seen)
        elif isinstance(value, list):
            seen |= self._array(node, value, path)
            self._rest(node.get("unevaluatedItems"), value, path, seen)
        return seen

    def _attempt(self, node: Any, value: Any) -> Seen | None:
        try:
            return self.check(node, value, "")
        except _Invalid:
            return None

    def _combine(self, node: dict[str, Any], value: Any, path: str) -> Seen:
        seen: Seen = set()
        required = list(node.get("allOf", ()))
        if "$ref" in node:
            required.append(self.schema.references[node["$ref"]])
        if "if" in node:
            condition = self._attempt(node["if"], value)
            seen |= condition or set()
            required.append(node.get("else" if condition is None else "then", True))
        if isinstance(value, dict):
            required += [child for key, child in node.get("dependentSchemas", {}).items() if key in value]
        for child in required:
            seen |= self.check(child, value, path)
        for keyword, most, wanted in (("anyOf", math.inf, "one"), ("oneOf", 1, "exactly one")):
            if keyword in node:
                matches = [match for child in node[keyword] if (match := self._attempt(child, value)) is not None]
                if not 1 <= len(matches) <= most:
                    raise _Invalid(path, f"a value that fits {wanted} of {_show(node[keyword])}", value)
                seen.update(*matches)
        if "not" in node and self._attempt(node["not"], value) is not None:
            raise _Invalid(path, f"a value that does not fit {_show(node['not'])}", value)
        return seen

    def _object(self, node: dict[str, Any], value: dict[str, Any], path: str) -> Seen:
        dependent = (name for key, names in node.get("dependentRequired", {}).items() if key in value for name in names)
        for name in (*node.get("required", ()), *dependent):
            if name not in value:
                raise _Invalid(path, f"the key {_show(name)}", list(value))
        seen: Seen = set()
        for key, item in value.items():
            self.check(node.get("propertyNames", True), key, f"a key of {path}")
            children = [
                child
                for pattern, child in node.get("patternProperties", {}).items()
                if self.schema.patterns[pattern].search(key)
            ]
            if key in node.get("properties", ()):
                children.append(node["properties"][key])
            for child in children:
                self.check(child, item, f"{path}.{key[:80]}")
                seen.add(key)
        self._rest(node.get("additionalProperties"), value, path, seen)
        return seen

    def _array(self, node: dict[str, Any], value: list[Any], path: str) -> Seen:
        if node.get("uniqueItems") and len(set(map(_identity, value))) < len(value):
            raise _Invalid(path, "no item twice", value)
        seen: Seen = set()
        for position, (child, item) in enumerate(zip(node.get("prefixItems", ()), value, strict=False)):
            self.check(child, item, f"{path}.{position}")
            seen.add(position)
        self._rest(node.get("items"), value, path, seen)
        if "contains" in node:
            found = [n for n, item in enumerate(value) if self._attempt(node["contains"], item) is not None]
            least, most = node.get("minContains", 1), node.get("maxContains", math.inf)
            if not least <= len(found) <= most:
                amount = f"at least {least}" if len(found) < least else f"at most {most}"
                raise _Invalid(path, f"{amount} of the items to fit {_show(node['contains'])}", value)
            seen.update(found)
        return seen

    def _rest(self, node: Any, value: Any, path: str, seen: Seen) -> None:
        """Validate every member that has not been seen against the node, if there is one."""
        for key in () if node is None else value if isinstance(value, dict) else range(len(value)):
            if key not in seen:
                self.check(node, value[key], f"{path}.{str(key)[:80]}")
                seen.add(key)


def _check_value(node: dict[str, Any], value: Any, path: str) -> None:
    if "type" in node:
        names = node["type"] if isinstance(node["type"], list) else [node["type"]]
        if not any(_has_type(value, name) for name in names):
            raise _Invalid(path, f"type {' or '.join(names)}", value)
    if "const" in node and _identity(value) != _identity(node["const"]):
        raise _Invalid(path, _show(node["const"]), value)
    if "enum" in node and _identity(value) not in map(_identity, node["enum"]):
        raise _Invalid(path, f"one of {_show(node['enum'])}", value)
    if is_number(value):
        for keyword, (holds, words) in _BOUNDS.items():
            if keyword in node and not holds(value, node[keyword]):
                raise _Invalid(path, f"{words} {node[keyword]}", value)
        # As decimals: 0.3 is a multiple of 0.1, though their floats are not.
        if "multipleOf" in node and (
            abs(value) == math.inf or Fraction(str(value)) % Fraction(str(node["multipleOf"]))
        ):
            raise _Invalid(path, f"a multiple of {node['multipleOf']}", value)
    for kind, suffix, unit in ((str, "Length", "characters"), (list, "Items", "items"), (dict, "Properties", "keys")):
        if isinstance(value, kind):
            if len(value) < node.get(f"min{suffix}", 0):
                raise _Invalid(path, f"at least {node[f'min{suffix}']} {unit}", value)
            if len(value) > node.get(f"max{suffix}", math.inf):
                raise _Invalid(path, f"at most {node[f'max{suffix}']} {unit}", value)


def _has_type(value: Any, name: str) -> bool:
    if name in _KINDS:
        return isinstance(value, _KINDS[name])
    return is_number(value) and (name == "number" or value % 1 == 0)


def _identity(value: Any) -> Hashable:
    """Return a key that is equal for values that JSON holds equal: 1 and 1.0, but not 1 and true."""
    if isinstance(value, dict):
        return frozenset((key, _identity(item)) for key, item in value.items())
    if isinstance(value, list):
        return ("array", *map(_identity, value))
    return (isinstance(value, bool), value)


def _show(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 120 else text[:117] + "..."
