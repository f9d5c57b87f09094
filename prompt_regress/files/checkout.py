"""A temporary folder in which staged or past code can run."""

import os
import posixpath
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path

from prompt_regress.domain import SourceFile
from prompt_regress.errors import UserError
from prompt_regress.files.git import (
    DIRECTORY,
    EXECUTABLE,
    LINK,
    PLAIN,
    SUBMODULE,
    Entry,
    GitTree,
    Repository,
    Snapshot,
    in_repository,
    upwards,
)
from prompt_regress.files.tree import EditedTree, Tree

# Code can find its own real path, and from there the work tree.
CODE = (".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".rb", ".php", ".sh")
_MOST_TO_WRITE = 500  # files; up to here a whole copy is quick


@contextmanager
def on_disk(tree: Tree) -> Iterator[Path]:
    """Yield the project's folder, with the tree's files in it."""
    if isinstance(tree, GitTree | EditedTree):
        with checkout(tree) as root:
            yield root
    else:
        yield tree.root


@contextmanager
def checkout(tree: Tree, sources: Iterable[SourceFile] = (), without: Iterable[str] = ()) -> Iterator[Path]:
    """Yield the project's folder in a copy of the repository, with these sources in place of the tree's own.

    What git ignores is linked in. In a large repository, so are folders that are the same in the work tree and hold
    none of the sources.
    """
    with ExitStack() as stack:
        if isinstance(tree, GitTree):
            snapshot, prefix = tree.snapshot, tree.prefix
        else:
            snapshot = stack.enter_context(Repository(tree.root).preview())
            prefix = snapshot.repository.prefix
        given: dict[str, Entry | None] = {in_repository(prefix, path): None for path in without}
        given |= {in_repository(prefix, file.path): (file.mode, file.blob) for file in sources}
        if isinstance(tree, EditedTree):
            for path, content in tree.contents.items():
                mode = EXECUTABLE if snapshot.mode(located := in_repository(prefix, path)) == EXECUTABLE else PLAIN
                given.setdefault(located, (mode, snapshot.repository.store(content, tree.root / path)))
        temporary = tempfile.TemporaryDirectory(prefix="prompt-regress-", ignore_cleanup_errors=True)
        top = Path(stack.enter_context(temporary)).resolve()
        (top / prefix).mkdir(parents=True, exist_ok=True)
        _Copy(snapshot, prefix, {path: entry for path, entry in given.items() if _is_inside(path)}).write(top)
        yield top / prefix


class _Copy:
    """Decides which paths of a snapshot are written, and which are links to the work tree."""

    def __init__(self, snapshot: Snapshot, prefix: str, given: dict[str, Entry | None]) -> None:
        self.snapshot = snapshot
        self.repository = snapshot.repository
        self.given = given
        self.project = posixpath.join(prefix, "")
        self.work_tree = self.repository.work_tree_against(snapshot)
        replaced = {path for path, entry in given.items() if entry and entry != snapshot.entry(path)}
        self.project_differs = any(path.startswith(self.project) for path in self.work_tree.differing | replaced)
        self.project_is_large = self._is_large(prefix)
        self.repository_is_large = self._is_large("")
        own = {prefix, *given, *self.work_tree.differing, *self.work_tree.untracked}
        self.not_to_link = {folder for path in own for folder in upwards(path)}

    def write(self, top: Path) -> None:
        wanted = dict(self._below("")) | {path: entry for path, entry in self.given.items() if entry}
        # Links come last, so that nothing is written through one.
        for path, (mode, blob) in sorted(wanted.items(), key=lambda one: one[1][0] in (LINK, SUBMODULE, DIRECTORY)):
            if mode in (SUBMODULE, DIRECTORY):
                _link(self.repository.top / path, top / path)
            else:
                self._write_file(path, mode, blob, top / path)
        for path in self.work_tree.ignored:
            if "__pycache__" not in path:
                _link(self.repository.top / path, top / path)

    def _below(self, folder: str) -> Iterator[tuple[str, Entry]]:
        for name, entry in self.snapshot.children(folder).items():
            if (path := posixpath.join(folder, name)) in self.given or not _is_inside(path):
                continue
            if entry[0] == DIRECTORY and not self._may_link(path):
                yield from self._below(path)
            else:
                yield path, entry

    def _may_link(self, folder: str) -> bool:
        if folder in self.not_to_link or not self.repository_is_large:
            return False
        if not folder.startswith(self.project):
            return True
        if not self.project_is_large or not (self.repository.top / folder).is_dir():
            return False
        return not self.project_differs or not any(path.endswith(CODE) for path, _ in self.snapshot.walk(folder))

    def _is_large(self, folder: str) -> bool:
        return any(islice(self.snapshot.walk(folder), _MOST_TO_WRITE, None))

    def _write_file(self, path: str, mode: str, blob: str, file: Path) -> None:
        try:
            content = self.repository.blob(blob, path)
        except UserError:
            if path.startswith(self.project) or path in self.given or path in self.work_tree.differing:
                name = path.removeprefix(self.project)
                raise UserError(f"git does not have the earlier content of {name}", "Fetch the full history.") from None
            _link(self.repository.top / path, file)  # such as a file beside the project that is too large to read
            return
        if mode == LINK:
            _link(Path(os.fsdecode(content)), file)
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        if mode == EXECUTABLE:
            file.chmod(0o755)


def _is_inside(path: str) -> bool:
    """Tell whether a path stays in the repository. Paths come from stored files, which anyone can commit."""
    return not os.path.isabs(path) and not os.path.splitdrive(path)[0] and ".." not in Path(path).parts


def _link(target: Path, path: Path) -> None:
    if os.path.lexists(path) or path.parent.resolve() != path.parent:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.symlink_to(target, target.is_dir())
    except OSError:  # Windows lets few users make links
        with suppress(OSError):
            shutil.copytree(target, path) if target.is_dir() else shutil.copy(target, path)
