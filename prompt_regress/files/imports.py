"""Find the modules of a project that its Python files import, without running them."""

import ast
import posixpath
import re
from collections.abc import Iterator

from prompt_regress.files.tree import Tree

_UNFORESEEABLE = re.compile(rb"\b(importlib|__import__|runpy|exec|eval|sys\.path|addsitedir|from sys import)\b")


def follow_imports(tree: Tree, files: list[str]) -> bool:
    """Ask the tree for every file that these could import. Return False if they may import others as well."""
    roots = {"", "src", *map(posixpath.dirname, files)}
    pending, seen = list(files), set(files)
    while pending:
        file = pending.pop()
        source = tree.read(file)
        if _UNFORESEEABLE.search(source):
            return False
        try:
            syntax = ast.parse(source)
        except (SyntaxError, ValueError, RecursionError):
            continue  # then it imports nothing
        found = {path for path in _candidates(syntax, file, roots) if path not in seen and tree.is_file(path)}
        pending += found
        seen |= found
    return True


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
