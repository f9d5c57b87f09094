"""A project's files, wherever they are kept. Paths are relative to the project and use `/`."""

import os
from abc import ABC, abstractmethod
from collections import defaultdict
from pathlib import Path

from prompt_regress.errors import UserError, located
from prompt_regress.formats.values import MAX_FILE_BYTES, decode


class Reads:
    """What a Python application was seen to read. Paths may lead out of the project, as `../shared/a.py` does."""

    def __init__(self) -> None:
        self.files: set[str] = set()  # opened, imported or asked about
        self.folders: set[str] = set()  # listed, or looked for in vain
        self.are_all = True  # unless it started a program, whose reads nobody sees


class Tree(ABC):
    def __init__(self, root: Path) -> None:
        self.root = root
        self.reads: dict[str, Reads] = defaultdict(Reads)  # of each suite whose code has run on these files

    @abstractmethod
    def is_file(self, path: str) -> bool: ...

    @abstractmethod
    def is_folder(self, path: str) -> bool: ...

    @abstractmethod
    def files(self, folder: str) -> list[str]:
        """List the files at any depth below the folder, sorted, without hidden ones."""

    @abstractmethod
    def read(self, path: str) -> bytes: ...

    def text(self, path: str) -> str:
        with located(path):
            return decode(self.read(path))

    def root_on_disk(self, folder: str) -> Path:
        """Return a root under which code in `folder` can open the data files beside it."""
        return self.root


def too_large(path: str) -> UserError:
    return UserError(f"the file is larger than {MAX_FILE_BYTES // 10**6} MB", "Split it.", file=path)


class DiskTree(Tree):
    def is_file(self, path: str) -> bool:
        return os.path.isfile(self.root / path)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(self.root / path)

    def files(self, folder: str) -> list[str]:
        def refuse(error: OSError) -> None:
            if not isinstance(error, FileNotFoundError):
                raise UserError(
                    f"cannot list the folder: {error.strerror}", "Check its permissions.", file=error.filename
                )

        found, seen = [], set()
        for parent, folders, names in os.walk(self.root / folder, onerror=refuse, followlinks=True):
            real = os.path.realpath(parent)
            folders[:] = [] if real in seen else sorted(name for name in folders if not name.startswith("."))
            if real not in seen:
                prefix = Path(parent).relative_to(self.root).as_posix()
                found += [f"{prefix}/{name}" for name in names if not name.startswith(".")]
            seen.add(real)
        return sorted(found)

    def read(self, path: str) -> bytes:
        try:
            if (self.root / path).stat().st_size > MAX_FILE_BYTES:
                raise too_large(path)
            return (self.root / path).read_bytes()
        except OSError as error:
            raise UserError(
                f"cannot read the file: {error.strerror}", "Check its path and permissions.", file=path
            ) from None


class EditedTree(DiskTree):
    """The work tree as it would be with other contents in some of its files."""

    def __init__(self, root: Path, contents: dict[str, bytes]) -> None:
        super().__init__(root)
        self.contents = contents

    def read(self, path: str) -> bytes:
        return self.contents[path] if path in self.contents else super().read(path)


class WatchedTree(DiskTree):
    """A work tree that notes how each file and folder was when first asked for, so that a change can be seen."""

    def __init__(self, root: Path, ignored: str) -> None:
        """Watch all below `root` but the folder `ignored`."""
        super().__init__(root)
        self.ignored = f"{ignored}/"
        self.stamps: dict[str, object] = {}
        self.listings: dict[str, list[str]] = {}

    def note(self, path: str) -> None:
        if path not in self.stamps and not path.startswith(self.ignored):
            self.stamps[path] = self._stamp(path)

    def is_file(self, path: str) -> bool:
        self.note(path)
        return super().is_file(path)

    def read(self, path: str) -> bytes:
        self.note(path)
        return super().read(path)

    def files(self, folder: str) -> list[str]:
        found = super().files(folder)
        if not f"{folder}/".startswith(self.ignored):
            self.listings.setdefault(folder, found)
        return found

    def changed(self) -> set[str]:
        now = DiskTree(self.root)
        listed = (set(now.files(folder)) ^ set(before) for folder, before in self.listings.items())
        return {path for path, stamp in self.stamps.items() if self._stamp(path) != stamp}.union(*listed)

    def settle(self, paths: set[str]) -> None:
        """Take these files as they are now, so that only a later change counts."""
        self.stamps |= {path: self._stamp(path) for path in paths & self.stamps.keys()}
        for folder, before in self.listings.items():
            self.listings[folder] = sorted((set(before) - paths) | (set(super().files(folder)) & paths))

    def _stamp(self, path: str) -> object:
        try:
            about = (self.root / path).stat()
        except (OSError, ValueError):
            return None
        return about.st_mtime_ns, about.st_size
