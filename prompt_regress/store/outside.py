"""The files and folders outside the project that an application reads, and that are therefore among its sources."""

from prompt_regress.files.writing import write_atomically
from prompt_regress.store import Store, jsonl


def load_outside(store: Store) -> list[str]:
    path = _file(store)
    rows = jsonl.rows(store.tree, path) if store.tree.is_file(path) else ()
    paths = {row["source"] for _, row in rows if row and jsonl.has(row, source=str)}
    return sorted(path for path in paths if path.startswith("../") and "\0" not in path)


def save_outside(store: Store, paths: list[str]) -> None:
    rows = (jsonl.line({"source": path}) for path in paths)
    write_atomically(store.tree.root / _file(store), [jsonl.header(), *rows])


def _file(store: Store) -> str:
    return f"{store.folder}/outside.jsonl"
