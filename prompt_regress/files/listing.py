"""Every file of a project that git does not ignore, named by its content as git would name it."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from prompt_regress.domain import SourceFile
from prompt_regress.errors import UserError
from prompt_regress.files.dotenv import is_env_file
from prompt_regress.files.git import EXECUTABLE, LINK, PLAIN, Entry, GitTree, Repository, in_project, in_repository
from prompt_regress.files.tree import DiskTree, EditedTree, Tree

_GENERATED = ("__pycache__", "node_modules", "venv")  # what git would be told to ignore, where there is none


def listing(tree: Tree, roots: Sequence[str] = ("",)) -> dict[str, SourceFile]:
    """List the files at or below the roots. These are paths from the project's folder, and may lead out of it."""
    if isinstance(tree, GitTree):
        entries = (found for root in _in_repository(tree.prefix, roots) for found in tree.snapshot.walk(root))
        return _as_files(tree.prefix, entries)
    if isinstance(tree, EditedTree):
        files, store = listing(DiskTree(tree.root), roots), Repository(tree.root).store
        edited = ((files[path], content) for path, content in tree.contents.items() if path in files)
        return files | {
            file.path: file._replace(blob=store(content, tree.root / file.path)) for file, content in edited
        }
    try:
        repository = Repository(tree.root)
    except UserError:
        return {path: _hashed(tree.root, path) for root in roots for path in _walk(tree.root, root)}
    if not (folders := _in_repository(repository.prefix, roots)):
        return {}
    files = _as_files(repository.prefix, repository.index(*folders).items())
    changed = [path for path in _changed(repository, folders) if not _is_generated(path)]
    on_disk = {path: _hashed(tree.root, path) for path in changed if _is_content(tree.root / path)}
    # Git's own hashes, which are those of the line ends that it would store.
    regular = [path for path, file in on_disk.items() if file.mode != LINK]
    for path, blob in zip(regular, repository.hashes([_on_disk(tree, path) for path in regular]), strict=True):
        on_disk[path] = on_disk[path]._replace(blob=blob)
    gone = {path for path in changed if not os.path.lexists(tree.root / path)}
    return {path: file for path, file in (files | on_disk).items() if path not in gone}


def keep_in_git(tree: Tree, files: tuple[SourceFile, ...]) -> None:
    """Have git store the files that are not staged yet, so that this state can be run again."""
    try:
        repository = Repository(tree.root)
    except UserError:
        return
    changed = set(_changed(repository, [""]))
    repository.hashes([_on_disk(tree, f.path) for f in files if f.path in changed and f.mode != LINK], write=True)


def _on_disk(tree: Tree, path: str) -> Path:
    return Path(os.path.normpath(tree.root / path))


def _in_repository(prefix: str, roots: Sequence[str]) -> list[str]:
    paths = dict.fromkeys(in_repository(prefix, root) for root in roots)
    return [path for path in paths if not f"{path}/".startswith("../") and not os.path.isabs(path)]


def _as_files(prefix: str, entries: Iterable[tuple[str, Entry]]) -> dict[str, SourceFile]:
    files = (SourceFile(in_project(prefix, path), *entry) for path, entry in entries if not _is_generated(path))
    return {file.path: file for file in files}


def _changed(repository: Repository, folders: list[str]) -> list[str]:
    status = repository.status(*folders)
    changed = (path for path, letters in status.items() if letters[1] != " ")
    return [in_project(repository.prefix, path) for path in changed if status[path] != "??" or not is_env_file(path)]


def _is_generated(path: str) -> bool:
    return "__pycache__/" in path


def _is_content(path: Path) -> bool:
    """Tell a file or a link from a socket or a pipe, which cannot be read."""
    return path.is_symlink() or path.is_file()


def _walk(project: Path, root: str) -> list[str]:
    paths = [root] if (project / root).is_file() else []
    for parent, folders, names in os.walk(project / root):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _GENERATED]
        paths += [Path(parent, name).relative_to(project).as_posix() for name in names if not name.startswith(".")]
    return [path for path in paths if _is_content(project / path)]


def _hashed(root: Path, path: str) -> SourceFile:
    file = root / path
    if file.is_symlink():
        mode, content = LINK, os.fsencode(os.readlink(file))
    else:
        mode, content = EXECUTABLE if os.name == "posix" and file.stat().st_mode & 0o100 else PLAIN, file.read_bytes()
    return SourceFile(path, mode, hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest())
