"""The receipt of the last check that passed: which content it was, and which files it depended on.

There is one for each project and work tree, in git's directory. To lose it costs one start of the application.
"""

import json
import posixpath
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from prompt_regress.domain import digest
from prompt_regress.errors import UserError
from prompt_regress.files.git import Change, Entry, GitTree, upwards
from prompt_regress.files.writing import write_atomically
from prompt_regress.version import __version__

_MOST_BYTES = 2_000_000
_DOCUMENT = re.compile(r".*\.(md|markdown|rst|adoc|txt)|readme|licen[cs]e|copying|notice|changelog|changes|authors")
_SCRATCH = (".py", ".ipynb", ".log", ".out", ".tmp", ".bak", ".orig", ".swp", ".patch", ".diff", "~", ".ds_store")


class Said(NamedTuple):
    """What the hook prints for a pass."""

    line: str
    style: str
    warnings: list[str]


class Receipt(NamedTuple):
    """Paths lead from the top of the repository."""

    base: str  # a tree that git has
    changes: dict[str, Entry | None]  # which make the checked content out of that tree
    left_out: list[str]  # the suites that were not checked
    files: set[str]  # that were read or asked about
    whole: set[str]  # folders of which any file may have been read
    listed: set[str]  # folders in which the app would notice a file that comes or goes
    searched: set[str]  # folders that hold sources, which native code may open unseen
    said: Said | None = None  # for a commit of that content on top of the base

    def depends_on(self, path: str, change: Change) -> bool:
        """Tell whether the check might have gone otherwise with this change to the content."""
        above = set(upwards(path))
        if path in self.files or above & self.whole or (None in change and above & self.listed):
            return True
        is_harmless = is_document(path) or (change.new is None and path.lower().endswith(_SCRATCH))
        return not is_harmless and bool(above & self.searched)


def is_document(path: str) -> bool:
    return bool(_DOCUMENT.fullmatch(posixpath.basename(path).lower()))


def valid_receipt(tree: GitTree) -> Receipt | None:
    """Return the project's receipt, if the tree differs from its content in nothing that the check depended on."""
    if not (receipt := _load(_file(tree))):
        return None
    try:
        changes = tree.snapshot.repository.changes(receipt.base, tree.snapshot.id)
    except UserError:  # git has dropped the base since
        return None
    for path in changes.keys() | receipt.changes.keys():
        checked = receipt.changes[path] if path in receipt.changes else changes[path].old
        now = changes[path].new if path in changes else tree.snapshot.entry(path)
        if checked != now and receipt.depends_on(path, Change(checked, now)):
            return None
    return receipt


def has_receipt(git_folder: Path, prefix: str) -> bool:
    return _file_in(git_folder, prefix).is_file()


def save_receipt(tree: GitTree, receipt: Receipt) -> None:
    """Put it in place of the former one. A receipt only saves time, so one that cannot be written is no error."""
    fields = json.dumps(receipt, default=sorted)
    if len(fields) <= _MOST_BYTES:
        with suppress(UserError):
            write_atomically(_file(tree), [f"{_seal(fields)}\n{fields}".encode()])


def _load(file: Path) -> Receipt | None:
    try:
        seal, _, fields = file.read_text(encoding="ascii").partition("\n")
    except (OSError, ValueError):
        return None
    if seal != _seal(fields):
        return None
    base, changes, left_out, files, whole, listed, searched, said = json.loads(fields)
    entries = {path: entry and tuple(entry) for path, entry in changes.items()}
    return Receipt(base, entries, left_out, set(files), set(whole), set(listed), set(searched), said and Said(*said))


def _seal(fields: str) -> str:
    """Return a checksum, which fails for a damaged receipt and for one that another release wrote."""
    return digest([__version__, Receipt._fields, fields])


def _file(tree: GitTree) -> Path:
    return _file_in(tree.snapshot.repository.own_folder, tree.prefix)


def _file_in(git_folder: Path, prefix: str) -> Path:
    return git_folder / "prompt-regress" / f"receipt-{digest(ascii(prefix))}"
