"""A model's replies, kept in the project so that they can be replayed for free.

Every run that calls writes a file of its own and leaves the others alone. So runs side by side, shards and
merged branches never collide. File names start with a rising number, and a later file's reply wins.
"""

import os
import posixpath
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, cached_property

from prompt_regress.domain import NoReply, Record, natural_order
from prompt_regress.errors import UserError
from prompt_regress.files.writing import file_name, name_of_file, remove, write_atomically
from prompt_regress.store import Store, jsonl
from prompt_regress.store.journal import OPEN_HEADER, Journal
from prompt_regress.store.keys import AFRESH, differences, input_part, request_part, sample_part
from prompt_regress.store.replies import ReplyStore

_ABANDONED_AFTER_SECONDS = 24 * 60 * 60

_SetAside = Callable[[list[jsonl.Row]], None]


def recordings_folder(store: Store, target_name: str) -> str:
    return f"{store.folder}/recordings/{file_name(target_name)}"


def recorded_targets(store: Store) -> set[str]:
    folder = f"{store.folder}/recordings/"
    return {name_of_file(path.removeprefix(folder).partition("/")[0]) for path in store.tree.files(folder[:-1])}


def _number(path: str) -> int:
    digits = posixpath.basename(path).partition("-")[0]
    return int(digits) if digits.isdecimal() else 0


class Recordings(ReplyStore):
    is_committed = True

    def __init__(self, store: Store, target_name: str, warn: Callable[[str], None]) -> None:
        self.tree = store.tree
        self.target_name = target_name
        self.folder = recordings_folder(store, target_name)
        self.warn = warn
        self.files = self._list()
        self.unfinished: set[str] = set()  # the files that another run had open when they were read
        self.replies: dict[str, Record] = {}
        self.heirs: dict[str, str] = {}  # for a request of an older format, the one that took its replies over
        refreshed: dict[str, int] = {}  # by request, the number of the last file that refreshed it
        for path in reversed(self.files):
            number = _number(path)
            for row, reply in self._read(path):
                key = row["key"]
                if isinstance(row.get("from"), str):
                    self.heirs.setdefault(row["from"], request_part(key))
                if row.get("refreshed"):
                    refreshed.setdefault(request_part(key), number)
                # Samples from before a refresh may be those of a model that has drifted since.
                if not refreshed or number >= refreshed.get(request_part(key), 0):
                    self.replies.setdefault(key, reply)
        self.journals: list[Journal] = []
        self.lock = threading.Lock()

    def find(self, keys: Collection[str]) -> dict[str, Record]:
        return {key: self.replies[key] for key in keys if key in self.replies}

    def add(self, about: jsonl.Row, record: Record) -> None:
        # No lock is held while writing, or the threads would all queue up behind it.
        self._journal().append(jsonl.line(about | jsonl.record_row(record)))
        self.replies[about["key"]] = record
        if "from" in about:
            self.heirs.setdefault(about["from"], request_part(about["key"]))
        self.__dict__.pop("_by_input", None)

    def _journal(self) -> Journal:
        # Without the lock if possible: once threads queue up at it, the queue lasts for the whole run.
        if journal := self._journal_with_room():
            return journal
        with self.lock:
            if not self._journal_with_room():
                name = f"{max(map(_number, self.files), default=0) + 1:04}-{os.urandom(6).hex()}.jsonl"
                self.journals.append(Journal(self.tree.root / self.folder / name))
            return self.journals[-1]

    def _journal_with_room(self) -> Journal | None:
        return next((last for last in self.journals[-1:] if last.has_room), None)

    def close(self) -> None:
        with self.lock:
            while self.journals:
                self.journals.pop().close()

    def why_missing(self, key: str) -> NoReply:
        return NoReply(f"no recording from {self.target_name}, since {self._what_changed(key)}", "recording")

    def _what_changed(self, key: str) -> str:
        if not self.replies:
            return "nothing is recorded yet"
        if input_part(key) not in self._by_input:
            return "the input is new or changed (the case, or the prompt's user template)"
        nearest = min((differences(key, other) for other in self._by_input[input_part(key)]), key=len)
        return f"{' and '.join(nearest)} changed" if nearest else "more samples are needed"

    def prune(self, used_keys: Iterable[str], owner: str, set_aside: _SetAside) -> int:
        """Drop superseded replies, and those of the owner's whose request is no longer in use."""
        used = set(map(request_part, used_keys))
        return self._keep_only(
            lambda row: row.get("for", self.target_name) != owner or request_part(row["key"]) in used, set_aside
        )

    def tidy(self, used_keys: Iterable[str], set_aside: _SetAside) -> int:
        """Move the replies of requests that are no longer in use to `set_aside`, and count them."""
        keys = set(used_keys)
        used = set(map(request_part, keys))

        def is_used(row: jsonl.Row) -> bool:
            # A fresh look serves one candidate, so those of earlier ones must not pile up on a reference.
            number, _ = sample_part(row["key"]) or (0, False)
            return request_part(row["key"]) in used if number < AFRESH else row["key"] in keys

        return self._keep_only(is_used, set_aside)

    @cached_property
    def formats(self) -> set[object]:
        return {(next(jsonl.rows(self.tree, path), (0, None))[1] or {}).get("format") for path in self.files}

    def samples_of(self, key: str) -> list[tuple[int, bool]]:
        """List the recorded samples of the key's request: each one's number, and whether it was reworded."""
        request = request_part(key)
        same = (other for other in self._by_input.get(input_part(key), ()) if request_part(other) == request)
        return list(filter(None, map(sample_part, same)))

    def _keep_only(self, is_used: Callable[[jsonl.Row], bool], set_aside: _SetAside) -> int:
        """Drop unused rows and count them. Files keep their names, or git would see conflicting renames."""
        self.close()
        dropped, seen = 0, set[str]()
        for path in reversed(self._list()):
            rows = [row for row, _ in self._read(path)]
            valid = {row["key"]: row for row in rows if row["key"] not in seen and row["key"] in self.replies}
            kept = {key: row for key, row in valid.items() if is_used(row)}
            seen.update(row["key"] for row in rows)
            # A file that appeared since we started belongs to this run or to one beside it.
            if path not in self.files or (kept and len(kept) == len(rows)) or self._is_anothers(path):
                continue
            set_aside([row for key, row in valid.items() if key not in kept])
            dropped += len(rows) - len(kept)
            if kept:
                write_atomically(self.tree.root / path, [jsonl.header(), *sorted(map(jsonl.line, kept.values()))])
            else:
                remove(self.tree.root / path)
        return dropped

    def _is_anothers(self, path: str) -> bool:
        """Tell whether another run had the file open when it was read.

        A killed run never closes it, so this expires.
        """
        try:
            age = time.time() - (self.tree.root / path).stat().st_mtime
        except OSError:  # another prune has just taken it
            return True
        return path in self.unfinished and age < _ABANDONED_AFTER_SECONDS

    @cached_property
    def _by_input(self) -> dict[str, list[str]]:
        """Index the keys by their input, latest first."""
        index: dict[str, list[str]] = {}
        for key in self.replies:
            index.setdefault(input_part(key), []).append(key)
        return index

    def _list(self) -> list[str]:
        return sorted((path for path in self.tree.files(self.folder) if path.endswith(".jsonl")), key=natural_order)

    def _read(self, path: str) -> Iterator[tuple[jsonl.Row, Record]]:
        try:
            content = self.tree.read(path)
        except UserError:
            if self.tree.is_file(path):
                raise
            return  # a prune beside us has removed it
        if not content or content.startswith(OPEN_HEADER):
            self.unfinished.add(path)
        damaged = 0
        for number, row in jsonl.parse(content, path):
            if damaged:  # the last line may be half written, by a run that was killed or is still going
                self.warn(f"{path}:{damaged}: this line is damaged, so its reply counts as not recorded")
            damaged = 0
            if row and isinstance(row.get("key"), str) and (reply := jsonl.read_record(row)):
                yield row, reply
            elif not (row and "format" in row):
                damaged = number


class Unstaged(ReplyStore):
    """The work tree's recordings, where the index is judged. They give no reply, but explain a missing one."""

    def __init__(self, read: Callable[[], Recordings]) -> None:
        self.read = cache(read)

    def why_missing(self, key: str) -> NoReply | None:
        if key not in self.read().replies:
            return None
        return NoReply(f"the replies of {self.read().target_name} are recorded, but not staged", "staging")
