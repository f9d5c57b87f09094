"""The files that a scan looks at. Each is read and parsed once."""

import ast
import warnings
from contextlib import suppress

from prompt_regress.errors import UserError
from prompt_regress.files.listing import listing
from prompt_regress.files.tree import Tree
from prompt_regress.formats.javascript import may_have_jsx
from prompt_regress.formats.javascript.tokens import Tokens
from prompt_regress.formats.prompt_likeness import may_hold_prompts

UNREADABLE = (UserError, ValueError, SyntaxError, RecursionError)  # A file is no text, or does not parse.
_LARGEST_FILE = 1_000_000  # bytes


class Sources:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.paths = [
            path
            for path in sorted(listing(tree))
            if may_hold_prompts(path) and tree.is_file(path) and (tree.root / path).stat().st_size <= _LARGEST_FILE
        ]
        self._texts: dict[str, str] = {}
        self._modules: dict[str, ast.Module] = {}

    def text(self, path: str) -> str:
        """Return a file's text, which is empty if the file is missing or is no text."""
        if path not in self._texts:
            self._texts[path] = ""
            with suppress(UserError, OSError):
                self._texts[path] = self.tree.text(path) if self.tree.is_file(path) else ""
        return self._texts[path]

    def module(self, path: str) -> ast.Module:
        if path not in self._modules:
            with warnings.catch_warnings(action="ignore"):  # about the application's escapes
                self._modules[path] = ast.parse(self.text(path))
        return self._modules[path]

    def tokens(self, path: str) -> Tokens:
        return Tokens(self.text(path), may_have_jsx(path))
