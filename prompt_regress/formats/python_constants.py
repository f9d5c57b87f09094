"""Read a constant from Python source without running it."""

import ast
import inspect
import textwrap
import warnings
from collections.abc import Iterator
from typing import Any

from prompt_regress.errors import UserError

_TEXT_METHODS = ("strip", "lstrip", "rstrip", "join", "replace")
_TEXT_FUNCTIONS = {"dedent": textwrap.dedent, "cleandoc": inspect.cleandoc}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class NotLiteral(Exception):
    """Only running the file tells the value."""


class Constants:
    def __init__(self, source: str) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):  # about the application's escapes
                self.module = ast.parse(source)
        except SyntaxError as error:
            raise UserError(f"SyntaxError: {error.msg}", "Mend the code.", line=error.lineno or 0) from None
        self.pending: set[ast.AST] = set()

    def names(self) -> list[str]:
        """List every name that a pointer could refer to."""
        return list(dict.fromkeys(_names(self.module.body, "")))

    def is_function(self, name: str) -> bool:
        body = self.module.body
        *owners, last = name.split(".")
        for owner in owners:
            body = next((node.body for node in body if isinstance(node, ast.ClassDef) and node.name == owner), [])
        return any(isinstance(node, _FUNCTIONS) and node.name == last for node in body)

    def may_have(self, name: str) -> bool:
        first = name.partition(".")[0]
        return any(bound in (first, "*") for bound in _bindings(self.module))

    def value(self, name: str) -> Any:
        return self._dotted(self.module, name.split("."))

    def _dotted(self, scope: ast.Module | ast.ClassDef, path: list[str]) -> Any:
        node = self._only_binding(scope, path[0])
        if isinstance(node, ast.ClassDef) and path[1:]:
            if not node.decorator_list and not self._is_assigned_as_attribute(path[1]):
                return self._dotted(node, path[1:])
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value and node not in self.pending:
            self.pending.add(node)
            try:
                value = self._evaluate(node.value, scope)
            finally:
                self.pending.discard(node)
            if isinstance(value, dict | list) and self._may_be_changed(path[0]):
                raise NotLiteral
            for key in path[1:]:
                value = _item(value, key)
            return value
        raise NotLiteral

    def _only_binding(self, scope: ast.Module | ast.ClassDef, name: str) -> ast.stmt:
        if sum(bound in (name, "*") for bound in _bindings(scope)) != 1:
            raise NotLiteral
        for node in scope.body:
            match node:
                case (
                    ast.Assign(targets=[ast.Name(id=id)])
                    | ast.AnnAssign(target=ast.Name(id=id))
                    | ast.ClassDef(name=id)
                ) if id == name:
                    return node
        raise NotLiteral

    def _is_assigned_as_attribute(self, name: str) -> bool:
        attributes = (node for node in ast.walk(self.module) if isinstance(node, ast.Attribute))
        return any(node.attr == name and not isinstance(node.ctx, ast.Load) for node in attributes)

    def _may_be_changed(self, name: str) -> bool:
        """Tell whether code may change a list or a dict, as by `NAME.append(...)` or `NAME[key] = ...`."""
        for node in ast.walk(self.module):
            is_store = isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load)
            is_method = isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
            subject = node.func.value if is_method else node.value if is_store else None  # type: ignore[attr-defined]
            if subject and name in (getattr(n, "id", None) or getattr(n, "attr", None) for n in ast.walk(subject)):
                return True
        return False

    def _evaluate(self, node: ast.expr, scope: ast.Module | ast.ClassDef) -> Any:
        def of(inner: ast.expr | None) -> Any:
            if inner is None:
                raise NotLiteral
            return self._evaluate(inner, scope)

        try:
            match node:
                case ast.Constant(value=str() | int() | float() | None as value):
                    return value
                case ast.List(elts=items) | ast.Tuple(elts=items):
                    return list(map(of, items))
                case ast.Dict(keys=keys, values=values):
                    return dict(zip(map(of, keys), map(of, values), strict=True))
                case ast.Name(id=name):
                    return self._dotted(scope if name in _bindings(scope) else self.module, [name])
                case ast.BinOp(left=left, op=ast.Add(), right=right):
                    return of(left) + of(right)
                case ast.JoinedStr(values=parts):
                    return "".join(map(of, parts))
                case ast.FormattedValue(value=inner, conversion=-1, format_spec=None) if isinstance(
                    text := of(inner), str
                ):
                    return text
                case ast.Subscript(value=inner, slice=key):
                    return of(inner)[of(key)]
                case ast.Call(func=function, args=[argument], keywords=[]) if self._is_standard(function):
                    return _TEXT_FUNCTIONS[ast.unparse(function).rpartition(".")[2]](of(argument))
                case ast.Call(func=ast.Attribute(value=inner, attr=method), args=arguments, keywords=[]) if (
                    method in _TEXT_METHODS
                ):
                    return getattr(str, method)(of(inner), *map(of, arguments))
        except (TypeError, LookupError):
            pass
        raise NotLiteral

    def _is_standard(self, function: ast.expr) -> bool:
        written = ast.unparse(function)
        imports = (node for node in self.module.body if isinstance(node, ast.ImportFrom))
        imported = [alias.name for node in imports if node.module in ("textwrap", "inspect") for alias in node.names]
        return written in ("textwrap.dedent", "inspect.cleandoc") or (
            written in _TEXT_FUNCTIONS and written in imported
        )


def is_python(source: str) -> bool:
    try:
        Constants(source)
    except UserError:
        return False
    return True


def names_used_by(function: str, source: str) -> set[str]:
    """Return the names that a function mentions, itself or through the file's other functions."""
    if not is_python(source):
        return set()
    nodes = (node for node in ast.walk(Constants(source).module) if isinstance(node, _FUNCTIONS))
    bodies, found, pending = {node.name: node for node in nodes}, set[str](), [function.rpartition(".")[2]]
    while pending:
        if body := bodies.pop(pending.pop(), None):
            names = {getattr(node, "id", "") or getattr(node, "attr", "") for node in ast.walk(body)} - {""}
            found |= names
            pending += names
    return found


def _item(value: Any, key: str) -> Any:
    if not isinstance(value, dict) or key not in value:
        raise NotLiteral
    return value[key]


def _bindings(scope: ast.AST) -> Iterator[str]:
    """Yield a name for each time that it is bound in this scope, or declared global anywhere below."""
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            yield node.name
            yield from (name for inner in ast.walk(node) if isinstance(inner, ast.Global) for name in inner.names)
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            yield node.id
        elif isinstance(node, ast.alias):
            yield (node.asname or node.name).partition(".")[0]
        else:
            yield from _bindings(node)


def _names(body: list[ast.stmt], owner: str) -> Iterator[str]:
    for node in body:
        match node:
            case ast.ClassDef(name=name):
                yield from _names(node.body, f"{owner}{name}.")
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                yield owner + name
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) if not owner:
                yield name
