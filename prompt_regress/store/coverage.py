"""The lines that `coverage` found unguarded, so that a later edit of one can be pointed out."""

from collections.abc import Iterable

from prompt_regress.files.writing import file_name, write_atomically
from prompt_regress.store import Store, jsonl


def load_unguarded(store: Store, version: str) -> list[str]:
    path = _file(store, version)
    rows = jsonl.rows(store.tree, path) if store.tree.is_file(path) else ()
    return [row["unguarded"] for _, row in rows if row and jsonl.has(row, unguarded=str)]


def save_unguarded(store: Store, version: str, texts: Iterable[str]) -> None:
    rows = (jsonl.line({"unguarded": text}) for text in texts)
    write_atomically(store.tree.root / _file(store, version), [jsonl.header(), *rows])


def _file(store: Store, version: str) -> str:
    return f"{store.folder}/coverage/{file_name(version)}.jsonl"
