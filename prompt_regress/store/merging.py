"""Settle a merge's conflicts in the stored files, so that nothing is lost that either side had."""

import hashlib
from contextlib import suppress
from typing import NamedTuple

from prompt_regress.errors import UserError
from prompt_regress.files.writing import name_of_file, write_atomically
from prompt_regress.store import Store, jsonl
from prompt_regress.store.accepted import Accepted, is_accepted_file, other_branch_file, read_accepted, write_accepted
from prompt_regress.store.anchors import anchors_folder, save_anchor


class Conflict(NamedTuple):
    """A file's content on each side; None where it does not exist."""

    base: bytes | None
    ours: bytes | None
    theirs: bytes | None


def settle(store: Store, path: str, conflict: Conflict) -> None:
    ours, theirs = conflict.ours, conflict.theirs
    if ours is None or theirs is None or not path.endswith(".jsonl") or path.startswith(f"{anchors_folder(store)}/"):
        # Either anchor will do, and the other files are written anew by the next accept.
        if kept := ours or theirs:
            write_atomically(store.tree.root / path, [kept])
    elif is_accepted_file(store, path):
        _keep_both_references(store, path, conflict)
    else:
        rows = [row for content in (theirs, ours) for _, row in jsonl.parse(content, path) if row]
        head = next((row for row in rows if "format" in row), {}) | {"format": jsonl.FORMAT}
        others = sorted({jsonl.line(row) for row in rows if "format" not in row})
        write_atomically(store.tree.root / path, [jsonl.line(head), *others])


def _keep_both_references(store: Store, path: str, conflict: Conflict) -> None:
    """Keep both branches' accepted results, so that the merged prompt is compared with both."""
    assert conflict.ours and conflict.theirs
    name = hashlib.sha256(conflict.ours + conflict.theirs).hexdigest()[:12]
    with suppress(UserError):  # it still has git's markers
        if read_accepted(store.tree.read(path), path).merged == name:
            return
    base = read_accepted(conflict.base, path) if conflict.base else None
    ours, theirs = read_accepted(conflict.ours, path), read_accepted(conflict.theirs, path)
    if base and (_accepted_losses(ours, base) or _accepted_losses(theirs, base)):
        save_anchor(store, name_of_file(path.split("/")[-2]), None)
    write_accepted(store, other_branch_file(path), _without_dropped(theirs, ours, base))
    write_accepted(store, path, _without_dropped(ours, theirs, base)._replace(merged=name))


def _accepted_losses(side: Accepted, base: Accepted) -> set[str]:
    """Return the cases that a branch has saved as failing, although they did not fail at the base."""
    had_passed = {id for id, case in base.cases.items() if case.state not in (None, "fails")}
    return {id for id, case in side.cases.items() if case.state == "fails"} & had_passed


def _without_dropped(side: Accepted, other: Accepted, base: Accepted | None) -> Accepted:
    """Leave out the cases that the other branch deleted or accepted as lost, since it did so on purpose."""
    dropped = (base.cases.keys() - other.cases.keys()) | _accepted_losses(other, base) if base else set()
    return side._replace(cases={id: case for id, case in side.cases.items() if id not in dropped})
