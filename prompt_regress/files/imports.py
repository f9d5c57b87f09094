"""Find the modules of a project that its Python files import, without running them."""

import ast
import posixpath
import re
from collections.abc import Iterator

from prompt_regress.files.tree import Tree

_UNFORESEEABLE = re.compile(rb"\b(importlib|__import__|runpy|exec|eval|sys\.path|addsitedir|from sys import)\b")


def follow_imports(tree: Tree, files: list[str]) -> bool:
    """Ask the tree for every file that these could import. Return False if they may import others as well."""
    reached = {*files, *filter(tree.is_file, possible_imports(tree, files))}
    return not any(_UNFORESEEABLE.search(tree.read(file)) for file in reached)


def possible_imports(tree: Tree, files: list[str]) -> set[str]:
    """Return each path at which these files, or those that they import, look for a module. Not all exist."""
    roots = {"", "src", *map(posixpath.dirname, files)}
    pending, seen = list(files), set(files)
    while pending:
        file = pending.pop()
        try:
            syntax = ast.parse(tree.read(file))
        except (SyntaxError, ValueError, RecursionError):
            continue  # then it imports nothing
        found = set(_candidates(syntax, file, roots)) - seen
        pending += filter(tree.is_file, found)
        seen |= found
    return seen


def module_files(module: str) -> list[str]:
    """Return the paths that `python -m MODULE` may run."""
    stems = (stem for root in ("", "src") for stem in _with_parents(root, f"{module}.__main__"))
    return [path for stem in stems for path in (f"{stem}.py", f"{stem}/__init__.py")]


def _candidates(syntax: ast.AST, file: str, roots: set[str]) -> Iterator[str]:
    for node in ast.walk(syntax):
        if isinstance(node, ast.Import):
            folders, names = roots, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            folders = {posixpath.normpath(file + "/.." * node.level)} if node.level else roots
            names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
        else:
            continue
        for stem in {stem for folder in folders for name in names for stem in _with_parents(folder, name)}:
            yield from (f"{stem}.py", f"{stem}/__init__.py")


def _with_parents(folder: str, module: str) -> Iterator[str]:
    for part in module.split("."):
        folder = posixpath.normpath(posixpath.join(folder, part))
        yield folder
