"""Accepted results. They hold replies and not verdicts, so that today's checks judge both sides."""

from typing import NamedTuple

from prompt_regress.errors import UserError, located
from prompt_regress.files.tree import Tree
from prompt_regress.files.writing import file_name, write_atomically
from prompt_regress.formats import template
from prompt_regress.model import Prompt, Target, Transcript, Version
from prompt_regress.store import Store, lines


class AcceptedCase(NamedTuple):
    input_digest: str
    category: str
    samples: list[Transcript]


class Accepted(NamedTuple):
    version: Version
    target_identity: str
    cases: dict[str, AcceptedCase]


class AllAccepted(NamedTuple):
    """What has been accepted on one target."""

    versions: dict[str, Accepted]
    ships: str | None


def accepted_folder(store: Store) -> str:
    return f"{store.folder}/baselines"


def _folder(store: Store, target: Target) -> str:
    return f"{accepted_folder(store)}/{file_name(target.name)}"


def load_accepted(store: Store, target: Target) -> AllAccepted:
    folder = _folder(store, target)
    files = store.tree.files(folder)
    accepted = [_read_accepted(store.tree, path) for path in files if path.endswith(".jsonl")]
    ships = _read_ships(store.tree, f"{folder}/ships.json") if f"{folder}/ships.json" in files else None
    return AllAccepted({one.version.name: one for one in accepted}, ships)


def save_accepted(store: Store, target: Target, accepted: Accepted) -> None:
    name, prompt = accepted.version.name, accepted.version.prompt
    about = {"system": prompt.system, "user": prompt.user, "params": prompt.params}
    rows = (
        {
            "id": id,
            "category": case.category,
            "input": case.input_digest,
            "samples": [list(map(lines.reply_row, sample)) for sample in case.samples],
        }
        for id, case in accepted.cases.items()
    )
    write_atomically(
        store.tree.root / _folder(store, target) / f"{file_name(name)}.jsonl",
        [lines.header(version=name, target=accepted.target_identity, prompt=about), *map(lines.line, rows)],
    )


def save_ships(store: Store, target: Target, version: str) -> None:
    write_atomically(store.tree.root / _folder(store, target) / "ships.json", [lines.header(version=version)])


def _read_ships(tree: Tree, path: str) -> str:
    match [row for _, row in lines.rows(tree, path)]:
        case [{"format": int(), "version": str(version)}]:
            return version
    raise _damaged(path, 1)


def _read_accepted(tree: Tree, path: str) -> Accepted:
    rows = lines.rows(tree, path)
    _, head = next(rows, (1, None))
    if not head or not lines.has(head, format=int, version=str, target=str, prompt=dict):
        raise _damaged(path, 1)
    about = head["prompt"]
    if not lines.has(about, system=str, user=str, params=dict):
        raise _damaged(path, 1)
    with located(path):
        template.parse(about["system"]), template.parse(about["user"])
    cases = {}
    for number, row in rows:
        if not row or not lines.has(row, id=str, category=str, input=str, samples=list):
            raise _damaged(path, number)
        samples = [_read_sample(sample) for sample in row["samples"]]
        if not samples or not all(samples):
            raise _damaged(path, number)
        cases[row["id"]] = AcceptedCase(row["input"], row["category"], samples)
    prompt = Prompt.of(about["system"], about["user"], about["params"])
    return Accepted(Version(head["version"], prompt, path), head["target"], cases)


def _read_sample(rows: object) -> Transcript:
    replies = [lines.read_reply(row) for row in rows] if isinstance(rows, list) else []
    return tuple(filter(None, replies)) if all(replies) else ()


def _damaged(path: str, line: int) -> UserError:
    hint = "After a merge conflict take either side's file, or restore it from git; then run `accept` again."
    return UserError("these accepted results are damaged", hint, file=path, line=line)
