"""Recordings that nothing needs, kept inside git's directory so that going back to an earlier edit is free."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from prompt_regress.domain import Record
from prompt_regress.errors import UserError
from prompt_regress.files.writing import writing
from prompt_regress.store import jsonl
from prompt_regress.store.keys import request_part
from prompt_regress.store.replies import ReplyStore

if TYPE_CHECKING:
    import sqlite3

_TABLE = "create table if not exists replies (key text primary key, row blob) without rowid"


class Cache(ReplyStore):
    """One database for a repository, so that a look-up does not read it all. Keys name their target's identity."""

    def __init__(self, git_folder: Callable[[], Path | None]) -> None:
        """Git is only asked for its folder when the cache is first used. Without one, nothing is kept."""
        self.git_folder = git_folder

    @cached_property
    def path(self) -> Path | None:
        folder = self.git_folder()
        return folder and folder / "prompt-regress" / "cache.sqlite"

    def find(self, keys: Collection[str]) -> dict[str, Record]:
        if not self.path or not self.path.exists():
            return {}
        with _open(self.path) as database:
            rows = {key: database.execute("select row from replies where key = ?", [key]).fetchone() for key in keys}
        return {key: reply for key, row in rows.items() if row and (reply := jsonl.read_record(json.loads(row[0])))}

    def add(self, about: jsonl.Row, record: Record) -> None:
        self.add_rows([about | jsonl.record_row(record)])

    def add_rows(self, rows: Iterable[jsonl.Row]) -> None:
        if self.path:
            with _open(self.path) as database:
                values = ((row["key"], jsonl.line(row)) for row in rows)
                database.executemany("insert or replace into replies values (?, ?)", values)

    def forget(self, keys: Collection[str]) -> None:
        if self.path and self.path.exists():
            with _open(self.path) as database:
                ranges = ((f"{request}.", f"{request}/") for request in map(request_part, keys))
                database.executemany("delete from replies where key >= ? and key < ?", ranges)


@contextmanager
def _open(path: Path) -> "Iterator[sqlite3.Connection]":
    import sqlite3  # a replay never pays for it

    try:
        with writing(path), closing(sqlite3.connect(path, timeout=60)) as database, database:
            database.execute(_TABLE)
            yield database
    except sqlite3.Error as error:
        hint = "Delete it if it is damaged: it only holds replies that nothing needs."
        raise UserError(f"cannot use the cache: {error}", hint, file=str(path)) from None
