"""Run users' Python from a tree, so that a staged or past simulator imports the modules that belong to it."""

import importlib.util
import os
import posixpath
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from prompt_regress.errors import Place, UserError
from prompt_regress.files.tree import Tree


class UserCode:
    """One Python file with everything that it imports from the tree. Is its own import finder and loader."""

    def __init__(self, tree: Tree, path: str) -> None:
        self.tree = tree
        self.path = path
        self.folder = posixpath.dirname(path)
        self.root = tree.root_on_disk(self.folder)
        self.modules: dict[str, ModuleType] = {}
        self.module: ModuleType | None = None

    def function(self, name: str, signature: str) -> Callable[..., Any]:
        if self.module is None:
            self.tree.read(self.path)  # a missing file is our error, not one of the user's code
            try:
                with self.running():
                    module = importlib.util.module_from_spec(self._spec("__user_code__", self.path))
                    sys.modules[module.__name__] = module
                    self.exec_module(module)
            except (Exception, SystemExit) as error:
                place = self._place(error)
                hint = "Mend the code; if it needs a package, install that beside prompt-regress."
                raise UserError(_summary(error), hint, file=place.file, line=place.line) from None
            self.module = module
        function: Callable[..., Any] | None = getattr(self.module, name, None)
        if not callable(function):
            raise UserError(f"there is no function {name!r}", f"Define it as: def {name}{signature}", file=self.path)
        return function

    def describe(self, error: BaseException) -> str:
        return f"{self._place(error)}: {_summary(error)}"

    @contextmanager
    def running(self) -> Iterator[None]:
        """While users' code runs, its modules can be imported, and what it prints stays out of the report."""
        sys.modules.update(self.modules)
        sys.meta_path.insert(0, self)
        try:
            with redirect_stdout(sys.stderr):
                yield
        finally:
            sys.meta_path.remove(self)
            self.modules = {name: sys.modules.pop(name) for name in self.modules if name in sys.modules}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        top = name.partition(".")[0]
        if top in sys.stdlib_module_names or top == "prompt_regress":
            return None
        folders = self._inside(path) if path else [self.folder, "", "src", *self._inside(sys.path)]
        stems = [posixpath.join(folder, name.rpartition(".")[2]) for folder in folders]
        files = [stem + ending for stem in stems for ending in ("/__init__.py", ".py")]
        if file := next(filter(self.tree.is_file, files), None):
            return self._spec(name, file)
        if any((self.tree.root / file).is_file() for file in files):
            raise ModuleNotFoundError(f"{name} is in the work tree, but not in git", name=name)
        installed = PathFinder.find_spec(name, path) if stems else None
        if not (installed and installed.origin) and (bare := next(filter(self.tree.is_folder, stems), None)):
            return self._spec(name, f"{bare}/__init__.py")
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        self.modules[module.__name__] = module
        if self.tree.is_file(file := module.__spec__.loader_state):
            # Always from source: cached bytecode misses an edit that keeps the size and the second.
            exec(compile(self.tree.read(file), str(self.root / file), "exec", dont_inherit=True), module.__dict__)

    def _spec(self, name: str, file: str) -> ModuleSpec:
        spec = ModuleSpec(name, self, origin=str(self.root / file), loader_state=file)  # type: ignore[arg-type]
        spec.has_location = True
        if file.endswith("/__init__.py"):
            spec.submodule_search_locations = [str((self.root / file).parent)]
        return spec

    def _inside(self, paths: Sequence[str]) -> list[str]:
        own = [Path(os.path.abspath(path)) for path in paths if "-packages" not in str(path)]
        relative = [path.relative_to(self.root).as_posix() for path in own if path.is_relative_to(self.root)]
        return ["" if path == "." else path for path in relative]

    def _place(self, error: BaseException) -> Place:
        """The innermost line of the user's own code."""
        frames, trace = [], error.__traceback__
        while trace:
            frames.append((trace.tb_frame.f_code.co_filename, trace.tb_lineno))
            trace = trace.tb_next
        if isinstance(error, SyntaxError):
            frames.append((error.filename or "", error.lineno or 0))
        for file, line in reversed(frames):
            if os.path.isabs(file) and file != __file__ and (inside := self._inside([file])):
                return Place(inside[0], line)
        return Place(self.path)


def _summary(error: BaseException) -> str:
    return f"{type(error).__name__}: {error.msg if isinstance(error, SyntaxError) else error}"
