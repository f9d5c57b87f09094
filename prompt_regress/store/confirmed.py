"""The edits that were blocked, so that neither running them again nor rewording them a little forgets it."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from prompt_regress.domain import Side, Template
from prompt_regress.files.writing import remove
from prompt_regress.store import Store, jsonl
from prompt_regress.store.keys import side_key
from prompt_regress.store.prompts import prompt_row, read_prompt


class Confirmed(NamedTuple):
    reference: str  # the key of that side
    candidate: str
    prompt: Template | None  # the candidate's
    drops: frozenset[tuple[str, str]]  # each one's scope and name
    changes: list[frozenset[str]]  # the words of each changed line
    has_varied: bool  # the model gave some case both verdicts

    @classmethod
    def of(
        cls, old: Side, new: Side, drops: Collection[tuple[str, str]], changes: list[frozenset[str]], has_varied: bool
    ) -> "Confirmed":
        return cls(side_key(old), side_key(new), new.version.template, frozenset(drops), changes, has_varied)


def save_confirmed(store: Store, one: Confirmed) -> None:
    """Write a file of its own for each pair of sides, so that branches never conflict."""
    prompt = one.prompt and prompt_row(one.prompt)
    rows: list[jsonl.Row] = [{"scope": scope, "name": name} for scope, name in sorted(one.drops)]
    rows += [{"words": " ".join(sorted(words))} for words in one.changes]
    jsonl.save(store.tree, _file(store, one), rows, reference=one.reference, prompt=prompt, varied=one.has_varied)


def all_confirmed(store: Store) -> Iterator[Confirmed]:
    return (_read(store, path) for path in store.tree.files(f"{store.folder}/confirmed") if path.endswith(".jsonl"))


def forget_confirmed(store: Store, references: Collection[str]) -> None:
    """Delete the confirmed drops whose old side is no longer a reference."""
    for confirmed in list(all_confirmed(store)):
        if confirmed.reference not in references:
            remove(store.tree.root / _file(store, confirmed))


def _file(store: Store, one: Confirmed) -> str:
    return f"{store.folder}/confirmed/{one.reference}-{one.candidate}.jsonl"


def _read(store: Store, path: str) -> Confirmed:
    rows = [row for _, row in jsonl.rows(store.tree, path) if row]
    head = next((row for row in rows if "format" in row), {})
    reference, _, candidate = path.rpartition("/")[2].removesuffix(".jsonl").partition("-")
    drops = frozenset((row["scope"], row["name"]) for row in rows if jsonl.has(row, scope=str, name=str))
    changes = [frozenset(row["words"].split()) for row in rows if jsonl.has(row, words=str) and row["words"].strip()]
    return Confirmed(reference, candidate, read_prompt(head.get("prompt")), drops, changes, head.get("varied") is True)
