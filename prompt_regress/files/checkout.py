"""A temporary folder in which staged or past code can run."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from prompt_regress.domain import SourceFile
from prompt_regress.errors import UserError
from prompt_regress.files.git import EXECUTABLE, LINK, SUBMODULE, GitTree, Repository
from prompt_regress.files.listing import listing
from prompt_regress.files.tree import EditedTree, Tree


@contextmanager
def on_disk(tree: Tree) -> Iterator[Path]:
    """Yield the project's folder, with the tree's files in it."""
    if isinstance(tree, GitTree | EditedTree):
        with checkout(tree.root, listing(tree).values()) as root:
            yield root
    else:
        yield tree.root


@contextmanager
def checkout(work_root: Path, files: Iterable[SourceFile]) -> Iterator[Path]:
    """Yield a copy of the project with these files. What git ignores in it, and all beside it, is linked in."""
    repository = Repository(work_root)
    with tempfile.TemporaryDirectory(prefix="prompt-regress-", ignore_cleanup_errors=True) as temporary:
        top = Path(temporary).resolve()
        root = top / repository.prefix
        root.mkdir(parents=True, exist_ok=True)
        wanted = [file for file in files if _is_inside(file.path)]
        # Links come last, so that nothing is written through one.
        for file in sorted(wanted, key=lambda file: file.mode in (LINK, SUBMODULE)):
            _write(repository, file, work_root, root)
        for path in repository.ignored(repository.prefix):
            if "__pycache__" not in path:
                _link(repository.top / path, top / path)
        for parent in PurePosixPath(repository.prefix).parents:
            for beside in (repository.top / parent).iterdir():
                if beside.name != ".git":
                    _link(beside, top / parent / beside.name)
        yield root


def _is_inside(path: str) -> bool:
    """Tell whether a path stays in the project. Paths come from stored files, which anyone can commit."""
    return not os.path.isabs(path) and not os.path.splitdrive(path)[0] and ".." not in Path(path).parts


def _write(repository: Repository, file: SourceFile, work_root: Path, root: Path) -> None:
    path = root / file.path
    if file.mode == SUBMODULE:
        _link(work_root / file.path, path)
        return
    try:
        content = repository.blob(file.blob, file.path)
    except UserError:
        raise UserError(f"git does not have {file.path} as it was then", "Fetch the full history.") from None
    if file.mode == LINK:
        _link(Path(os.fsdecode(content)), path)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    if file.mode == EXECUTABLE:
        path.chmod(0o755)


def _link(target: Path, path: Path) -> None:
    if os.path.lexists(path) or path.parent.resolve() != path.parent:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.symlink_to(target, target.is_dir())
    except OSError:  # Windows lets few users make links
        with suppress(OSError):
            shutil.copytree(target, path) if target.is_dir() else shutil.copy(target, path)
