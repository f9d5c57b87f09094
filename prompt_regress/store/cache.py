"""Recordings that nothing needs, kept inside git's directory so that going back to an earlier edit is free."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from prompt_regress.domain import Reply
from prompt_regress.errors import UserError
from prompt_regress.files.writing import writing
from prompt_regress.store import jsonl
from prompt_regress.store.keys import request_part

_TABLE = "create table if not exists replies (key text primary key, row blob) without rowid"


class Cache:
    """One database for a repository, so that a look-up does not read it all. Keys name their target's identity."""

    def __init__(self, git_folder: Path) -> None:
        self.path = git_folder / "prompt-regress" / "cache.sqlite"

    def add(self, rows: Iterable[jsonl.Row]) -> None:
        with self._open() as database:
            values = ((row["key"], jsonl.line(row)) for row in rows)
            database.executemany("insert or replace into replies values (?, ?)", values)

    def find(self, keys: Iterable[str]) -> dict[str, Reply]:
        if not self.path.exists():
            return {}
        with self._open() as database:
            rows = {key: database.execute("select row from replies where key = ?", [key]).fetchone() for key in keys}
        return {key: reply for key, row in rows.items() if row and (reply := jsonl.read_reply(json.loads(row[0])))}

    def forget(self, keys: Iterable[str]) -> None:
        """Every sample of these requests, since they may be those of a model that has drifted."""
        if self.path.exists():
            with self._open() as database:
                ranges = ((f"{request}.", f"{request}/") for request in map(request_part, keys))
                database.executemany("delete from replies where key >= ? and key < ?", ranges)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with writing(self.path), closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                database.execute(_TABLE)
                yield database
        except sqlite3.Error as error:
            hint = "Delete it if it is damaged: it only holds replies that nothing needs."
            raise UserError(f"cannot use the cache: {error}", hint, file=str(self.path)) from None
