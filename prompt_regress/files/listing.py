"""Every file of a project that git does not ignore, named by its content as git would name it."""

import hashlib
import os
import posixpath
from pathlib import Path

from prompt_regress.domain import SourceFile
from prompt_regress.errors import UserError
from prompt_regress.files.git import EXECUTABLE, LINK, PLAIN, GitTree, Repository
from prompt_regress.files.tree import DiskTree, EditedTree, Tree

_GENERATED = ("__pycache__", "node_modules", "venv")  # what git would be told to ignore, where there is none


def listing(tree: Tree) -> dict[str, SourceFile]:
    if isinstance(tree, GitTree):
        return _below(tree.prefix, tree.snapshot.entries)
    if isinstance(tree, EditedTree):
        files, store = listing(DiskTree(tree.root)), Repository(tree.root).store
        keep_in_git(tree, tuple(files.values()))
        edited = ((files[path], content) for path, content in tree.contents.items() if path in files)
        return files | {
            file.path: file._replace(blob=store(content, tree.root / file.path)) for file, content in edited
        }
    try:
        repository = Repository(tree.root)
    except UserError:
        return {path: _hashed(tree.root, path) for path in _walk(tree.root)}
    files = _below(repository.prefix, repository.index())
    changed = [path for path in _changed(repository) if not _is_generated(path)]
    on_disk = {path: _hashed(tree.root, path) for path in changed if _is_content(tree.root / path)}
    # Git's own hashes, which are those of the line ends that it would store.
    regular = [path for path, file in on_disk.items() if file.mode != LINK]
    for path, blob in zip(regular, repository.hashes([tree.root / path for path in regular]), strict=True):
        on_disk[path] = on_disk[path]._replace(blob=blob)
    gone = {path for path in changed if not os.path.lexists(tree.root / path)}
    return {path: file for path, file in (files | on_disk).items() if path not in gone}


def keep_in_git(tree: Tree, files: tuple[SourceFile, ...]) -> None:
    """Have git store the files that are not staged yet, so that this state can be run again."""
    try:
        repository = Repository(tree.root)
    except UserError:
        return
    changed = set(_changed(repository))
    repository.hashes([tree.root / f.path for f in files if f.path in changed and f.mode != LINK], write=True)


def _below(prefix: str, entries: dict[str, tuple[str, str]]) -> dict[str, SourceFile]:
    start = posixpath.join(prefix, "")
    files = (SourceFile(path[len(start) :], *entry) for path, entry in entries.items() if path.startswith(start))
    return {file.path: file for file in files if not _is_generated(file.path)}


def _changed(repository: Repository) -> list[str]:
    start = posixpath.join(repository.prefix, "")
    return [
        path.removeprefix(start) for path, letters in repository.status(repository.prefix).items() if letters[1] != " "
    ]


def _is_generated(path: str) -> bool:
    return "__pycache__/" in path


def _is_content(path: Path) -> bool:
    return path.is_symlink() or path.is_file()


def _walk(root: Path) -> list[str]:
    paths = []
    for parent, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _GENERATED]
        paths += [Path(parent, name).relative_to(root).as_posix() for name in names if not name.startswith(".")]
    return paths


def _hashed(root: Path, path: str) -> SourceFile:
    file = root / path
    if file.is_symlink():
        mode, content = LINK, os.fsencode(os.readlink(file))
    else:
        mode, content = EXECUTABLE if os.name == "posix" and file.stat().st_mode & 0o100 else PLAIN, file.read_bytes()
    return SourceFile(path, mode, hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest())
