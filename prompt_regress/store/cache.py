"""Replies outside the project: in git's directory, or in a folder that CI keeps between its runs.

Each run writes a file of its own, so two caches merge by copying. A finished file is named after its time and its
checksum, and its first line lists its requests, so that a look-up reads only the files that it needs.
"""

import hashlib
import os
import threading
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path

from prompt_regress.domain import NoReply, Record
from prompt_regress.errors import UserError
from prompt_regress.files.tree import DiskTree
from prompt_regress.files.writing import file_name, remove, write_atomically
from prompt_regress.store import Store, jsonl
from prompt_regress.store.journal import Journal
from prompt_regress.store.keys import request_part
from prompt_regress.store.replies import ReplyStore

MOST_BYTES = 100_000_000
MOST_FILES = 2000
_BLOCKS_LAST_SECONDS = 7 * 24 * 60 * 60
_MARKER = "prompt-regress-cache.txt"
_OWN_FILES = {_MARKER: b"Replies of models. You can delete this folder.\n", ".gitignore": b"*\n"}
_UNFINISHED = ".open.jsonl"


class Cache(ReplyStore):
    """One cache serves all targets and suites, since a key names its target's identity."""

    def __init__(self, locate: Callable[[], Path | None], may_write: bool, warn: Callable[[str], None]) -> None:
        """The folder is only located when it is first used. Without one, nothing is kept."""
        self.locate = locate
        self.may_write = may_write
        self.warn = warn
        self.lock = threading.RLock()
        self.read: set[Path] = set()  # by this command
        self.written: set[Path] = set()
        self.rows: dict[str, tuple[str, jsonl.Row]] = {}  # by key, each with its file's name
        self.forgotten: dict[str, str] = {}  # by request, the name of the last file that voids the earlier ones
        self.journals: list[tuple[Journal, set[str]]] = []  # each with its requests

    @cached_property
    def folder(self) -> Path | None:
        if not (folder := self.locate()):
            return None
        if not (folder / _MARKER).exists() and folder.exists() and (not folder.is_dir() or _has_content(folder)):
            raise UserError(f"{folder} holds something other than a cache of prompt-regress", "Name a new folder.")
        if self.may_write:
            for name, content in _OWN_FILES.items():
                if not (folder / name).exists():
                    write_atomically(folder / name, [content])
        return folder

    def blocks(self, *names: str) -> Store:
        """Return where the blocked edits of a suite are kept."""
        assert self.folder
        return Store(DiskTree(self.folder), f"blocks/{file_name('+'.join(['suite', *names]))}")

    def find(self, keys: Collection[str]) -> dict[str, Record]:
        with self.lock:
            for path in {path for key in keys for path in self._holding(request_part(key))} - self.read:
                self._load(path)
            found = ((key, *self.rows[key]) for key in keys if key in self.rows)
            valid = {key: row for key, name, row in found if name >= self.forgotten.get(request_part(key), "")}
        return {key: record for key, row in valid.items() if (record := jsonl.read_record(row))}

    def why_missing(self, key: str) -> NoReply:
        return NoReply("its reply is not in the cache", "recording")

    def add(self, about: jsonl.Row, record: Record) -> None:
        self.add_rows([about | jsonl.record_row(record)])

    def add_rows(self, rows: Iterable[jsonl.Row]) -> None:
        with self.lock:
            for row in rows if self.folder else ():
                journal, requests = self._journal()
                journal.append(jsonl.line(row))
                requests.add(request_part(row["key"]))

    def forget(self, keys: Collection[str]) -> None:
        with self.lock:
            known = (request for request in set(map(request_part, keys)) if self._holding(request))
            self.add_rows([{"key": f"{request}.", "forgotten": True} for request in known])

    def _take_over(self, database: Path) -> None:
        """Move the replies of format 2's cache here."""
        if not database.exists():
            return
        import sqlite3

        with suppress(sqlite3.Error), closing(sqlite3.connect(database)) as opened:
            lines = b"".join(line for (line,) in opened.execute("select row from replies"))
            self.add_rows(row for _, row in jsonl.parse(lines, str(database)) if row)
        self.close()
        remove(database)

    def close(self) -> None:
        with self.lock:
            if self.journals:
                while self.journals:
                    self._finish(*self.journals.pop())
                self._drop_the_oldest()

    # Reading

    def _holding(self, request: str) -> list[Path]:
        return self._index.get(_mark(request.encode()), []) + self._index.get("", [])

    @cached_property
    def _index(self) -> dict[str, list[Path]]:
        """List the files by the marks of their requests. One that has no such list may hold any."""
        index: dict[str, list[Path]] = {}
        if self.may_write and self.folder and self.folder.parent.name == "prompt-regress":  # in git's directory
            self._take_over(self.folder.with_name("cache.sqlite"))
        for path in self.folder.glob("replies/*.jsonl") if self.folder else ():
            with suppress(FileNotFoundError), open(path, "rb") as file:  # a run beside this one may drop it
                _, header = next(jsonl.parse(file.readline(), str(path)), (0, None))
                marks = header["requests"].split() if header and jsonl.has(header, requests=str) else [""]
                for mark in marks:
                    index.setdefault(mark, []).append(path)
        return index

    def _load(self, path: Path) -> None:
        self.read.add(path)
        with suppress(FileNotFoundError):
            content = path.read_bytes()
            if not path.name.endswith((_UNFINISHED, f"-{_mark(content)}.jsonl")):
                self.warn(f"the cache's file {path} is damaged, so its replies are not used. You can delete it")
                return
            with suppress(PermissionError):
                os.utime(path)
            for _, row in jsonl.parse(content, str(path)):
                if row and jsonl.has(row, key=str, forgotten=bool):
                    request = request_part(row["key"])
                    self.forgotten[request] = max(path.name, self.forgotten.get(request, ""))
                elif row and jsonl.has(row, key=str) and path.name >= self.rows.get(row["key"], ("",))[0]:
                    self.rows[row["key"]] = path.name, row

    # Writing

    def _journal(self) -> tuple[Journal, set[str]]:
        assert self.folder
        if not (self.journals and self.journals[-1][0].has_room):
            name = f"{time.time_ns():020}-{os.urandom(4).hex()}{_UNFINISHED}"
            self.journals.append((Journal(self.folder / "replies" / name), set()))
        return self.journals[-1]

    def _finish(self, journal: Journal, requests: set[str]) -> None:
        journal.file.close()
        marks = " ".join(sorted(_mark(request.encode()) for request in requests))
        content = b"".join([jsonl.header(requests=marks), *journal.written])
        path = journal.path.with_name(f"{journal.path.name.partition('-')[0]}-{_mark(content)}.jsonl")
        with suppress(UserError, OSError):  # The unfinished file serves as well.
            write_atomically(path, [content])
            journal.path.unlink()
        self.written.add(path)

    def _drop_the_oldest(self) -> None:
        """Keep the files that were used last. What this command has used stays, however large it is."""
        assert self.folder
        with suppress(OSError):  # A run beside this one is doing the same.
            paths = (*self.folder.glob("replies/*.jsonl"), *self.folder.glob("blocks/*/*/*.jsonl"))
            latest_first, size = sorted(((path.stat(), path) for path in paths), key=lambda one: -one[0].st_mtime), 0
            for number, (about, path) in enumerate(latest_first):
                size += about.st_size
                has_expired = path.parent.name != "replies" and time.time() - about.st_mtime > _BLOCKS_LAST_SECONDS
                is_in_use = path in self.read or path in self.written
                if not is_in_use and (size > MOST_BYTES or number >= MOST_FILES or has_expired):
                    path.unlink()


def _mark(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:10]


def _has_content(folder: Path) -> bool:
    return any(not path.name.startswith(".") or path.is_dir() for path in folder.iterdir())
