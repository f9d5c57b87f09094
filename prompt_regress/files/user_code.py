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

_ENDINGS = ("/__init__.py", ".py")


class _Underway:
    """What of the user's is running, so that the command line can name it if it hangs or ends the process.

    Setting `now` is all that a check pays. An exception that ends the run leaves it set.
    """

    now: tuple[str, str] | None = None  # a check's field or a Python file, and the case's id or "" while loading

    def describe(self) -> str:
        match self.now:
            case None:
                return ""
            case file, "":
                return f"the import of {file}"
            case name, case_id:
                return f"{name if name.endswith('.py') else f'the check {name}'} on the case {case_id}"


underway = _Underway()


class UserCode:
    """One Python file with everything that it imports from the tree. It is its own import finder and loader."""

    def __init__(self, tree: Tree, path: str) -> None:
        self.tree = tree
        self.path = path
        self.folder = posixpath.dirname(path)
        self.root = tree.root_on_disk(self.folder)
        self.modules: dict[str, ModuleType] = {}
        self.module: ModuleType | None = None
        self.added_paths: list[str] = []  # what the code has put on sys.path
        self.shadowed = self._shadowed_modules()

    def function(self, name: str, signature: str) -> Callable[..., Any]:
        if self.module is None:
            self.tree.read(self.path)  # a missing file is our error, not one of the user's code
            underway.now = (self.path, "")
            try:
                with self.running():
                    module = importlib.util.module_from_spec(self._spec("__user_code__", self.path))
                    sys.modules[module.__name__] = module
                    self.exec_module(module)
            except KeyboardInterrupt:
                raise
            except BaseException as error:
                underway.now = None
                place = self._place(error)
                hint = "Fix the code. If it needs a package, install it in the same environment as prompt-regress."
                raise UserError(_summary(error), hint, file=place.file, line=place.line) from None
            underway.now = None
            self.module = module
        function: Callable[..., Any] | None = getattr(self.module, name, None)
        if not callable(function):
            raise UserError(f"there is no function {name!r}", f"Define it as: def {name}{signature}", file=self.path)
        return function

    def describe(self, error: BaseException) -> str:
        return f"{self._place(error)}: {_summary(error)}"

    @contextmanager
    def running(self) -> Iterator[None]:
        """While users' code runs, its modules can be imported, and what it prints stays out of the report.

        Afterwards its modules and paths are put away, so that another project in this process never sees them.
        """
        hidden = {name: sys.modules.pop(name) for name in self.shadowed if name in sys.modules}
        outer_path, outer_count = sys.path[:], len(sys.modules)
        sys.modules.update(self.modules)
        sys.path[:0] = self.added_paths
        sys.meta_path.insert(0, self)
        try:
            with redirect_stdout(sys.stderr):
                yield
        finally:
            sys.meta_path.remove(self)
            self.added_paths = [path for path in sys.path if path not in outer_path]
            sys.path[:] = outer_path
            own = [*self.modules, *self._from_added_paths(list(sys.modules)[outer_count:] if self.added_paths else [])]
            self.modules = {name: sys.modules.pop(name) for name in own if name in sys.modules}
            sys.modules.update(hidden)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if _is_reserved(name):
            return None
        folders = self._inside(path) if path else [self.folder, "", "src", *self._inside(sys.path)]
        stems = [posixpath.join(folder, name.rpartition(".")[2]) for folder in folders]
        files = [stem + ending for stem in stems for ending in _ENDINGS]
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

    def _shadowed_modules(self) -> list[str]:
        """List modules that the calling program has loaded, under names that mean something else in this project."""
        tops = {name.partition(".")[0] for name in list(sys.modules) if not _is_reserved(name)}
        stems = [(top, posixpath.join(folder, top)) for top in tops for folder in {self.folder, "", "src"}]
        ours = {top for top, stem in stems if any(self.tree.is_file(stem + ending) for ending in _ENDINGS)}
        ours |= {top for top, stem in stems if _is_namespace(sys.modules.get(top)) and self.tree.is_folder(stem)}
        return [name for name in list(sys.modules) if name.partition(".")[0] in ours]

    def _from_added_paths(self, names: list[str]) -> list[str]:
        folders = tuple(os.path.join(os.path.abspath(path), "") for path in self.added_paths if not _is_installed(path))
        files = {name: getattr(sys.modules[name], "__file__", None) or "" for name in names if not _is_reserved(name)}
        return [n for n, file in files.items() if os.path.abspath(file).startswith(folders) and not _is_installed(file)]

    def _spec(self, name: str, file: str) -> ModuleSpec:
        spec = ModuleSpec(name, self, origin=str(self.root / file), loader_state=file)  # type: ignore[arg-type]
        spec.has_location = True
        if file.endswith("/__init__.py"):
            spec.submodule_search_locations = [str((self.root / file).parent)]
        return spec

    def _inside(self, paths: Sequence[str]) -> list[str]:
        own = [Path(os.path.abspath(path)) for path in paths if not _is_installed(path)]
        relative = [path.relative_to(self.root).as_posix() for path in own if path.is_relative_to(self.root)]
        return ["" if path == "." else path for path in relative]

    def _place(self, error: BaseException) -> Place:
        """Return the innermost line of the user's own code."""
        from traceback import walk_tb

        frames = [(frame.f_code.co_filename, line) for frame, line in walk_tb(error.__traceback__)]
        if isinstance(error, SyntaxError):
            frames.append((error.filename or "", error.lineno or 0))
        for file, line in reversed(frames):
            if os.path.isabs(file) and file != __file__ and (inside := self._inside([file])):
                return Place(inside[0], line)
        return Place(self.path)


def is_failed_assertion(error: BaseException) -> bool:
    """Tell whether the error comes from `assert`, or from `pytest.fail`, which raises no `Exception`."""
    pytest = sys.modules.get("pytest")
    return isinstance(error, AssertionError) or (pytest is not None and isinstance(error, pytest.fail.Exception))


def _is_reserved(name: str) -> bool:
    top = name.partition(".")[0]
    return top in sys.stdlib_module_names or top in ("prompt_regress", "__main__")


def _is_installed(path: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)


def _is_namespace(module: ModuleType | None) -> bool:
    return hasattr(module, "__path__") and not getattr(module, "__file__", None)


def _summary(error: BaseException) -> str:
    from traceback import format_exception_only  # which also copes with an exception that cannot be printed

    if isinstance(error, SyntaxError):
        return f"{type(error).__name__}: {error.msg}"
    return "".join(format_exception_only(error)).strip()
