"""The drops that were confirmed for two sides, so that running them again does not forget it."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from prompt_regress.domain import Side, Template
from prompt_regress.files.writing import write_atomically, writing
from prompt_regress.store import Store, jsonl
from prompt_regress.store.keys import side_key
from prompt_regress.store.prompts import prompt_row, read_prompt

Drops = set[tuple[str, str]]  # each drop's scope and name


class Confirmed(NamedTuple):
    file: str
    reference: str  # the key of that side
    candidate: Template | None
    drops: Drops


def load_confirmed(store: Store, old: Side, new: Side) -> Drops:
    path = _file(store, old, new)
    return _read(store, path).drops if store.tree.is_file(path) else set()


def save_confirmed(store: Store, old: Side, new: Side, drops: Drops) -> None:
    """Write the drops to a file of their own for each pair of sides, so that branches never conflict."""
    header = jsonl.header(reference=side_key(old), prompt=prompt_row(new.version.template))
    rows = (jsonl.line({"scope": scope, "name": name}) for scope, name in sorted(drops))
    write_atomically(store.tree.root / _file(store, old, new), [header, *rows])


def all_confirmed(store: Store) -> Iterator[Confirmed]:
    return (_read(store, path) for path in store.tree.files(f"{store.folder}/confirmed"))


def forget_confirmed(store: Store, references: Collection[str]) -> None:
    """Delete the confirmed drops whose old side is no longer a reference."""
    for confirmed in list(all_confirmed(store)):
        if confirmed.reference not in references:
            with writing(store.tree.root / confirmed.file):
                (store.tree.root / confirmed.file).unlink(missing_ok=True)


def _file(store: Store, old: Side, new: Side) -> str:
    return f"{store.folder}/confirmed/{side_key(old)}-{side_key(new)}.jsonl"


def _read(store: Store, path: str) -> Confirmed:
    rows = [row for _, row in jsonl.rows(store.tree, path) if row]
    head = next((row for row in rows if "format" in row), {})
    drops = {(row["scope"], row["name"]) for row in rows if jsonl.has(row, scope=str, name=str)}
    return Confirmed(path, str(head.get("reference")), read_prompt(head.get("prompt")), drops)
