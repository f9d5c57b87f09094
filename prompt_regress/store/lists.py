"""The stored files that are plain lists of texts."""

from collections.abc import Iterable

from prompt_regress.files.writing import file_name
from prompt_regress.store import Store, jsonl


def load_unguarded(store: Store, version: str) -> list[str]:
    """Return the lines that `coverage` found unguarded, so that a later edit of one can be pointed out."""
    return _load(store, f"coverage/{file_name(version)}", "unguarded")


def save_unguarded(store: Store, version: str, texts: Iterable[str]) -> None:
    _save(store, f"coverage/{file_name(version)}", "unguarded", texts)


def load_outside(store: Store) -> list[str]:
    """Return the files and folders outside the project that an application reads, which are among its sources."""
    return sorted({path for path in _load(store, "outside", "source") if path.startswith("../") and "\0" not in path})


def save_outside(store: Store, paths: list[str]) -> None:
    _save(store, "outside", "source", paths)


def _load(store: Store, name: str, key: str) -> list[str]:
    path = f"{store.folder}/{name}.jsonl"
    rows = jsonl.rows(store.tree, path) if store.tree.is_file(path) else ()
    return [row[key] for _, row in rows if row and isinstance(row.get(key), str)]


def _save(store: Store, name: str, key: str, texts: Iterable[str]) -> None:
    jsonl.save(store.tree, f"{store.folder}/{name}.jsonl", ({key: text} for text in texts))
