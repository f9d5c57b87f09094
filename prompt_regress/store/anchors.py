"""The anchor of each target: the accepted results of the best earlier version, with which small losses add up."""

from typing import NamedTuple

from prompt_regress.files.writing import file_name, name_of_file, remove
from prompt_regress.store import Store
from prompt_regress.store.accepted import Accepted, read_accepted, write_accepted


class Anchor(NamedTuple):
    accepted: Accepted
    target_name: str  # that gave its replies, which may be an earlier one


def anchors_folder(store: Store) -> str:
    return f"{store.folder}/anchors"


def _files(store: Store, target_name: str) -> list[str]:
    paths = store.tree.files(f"{anchors_folder(store)}/{file_name(target_name)}")
    return sorted(path for path in paths if path.endswith(".jsonl"))


def load_anchor(store: Store, target_name: str) -> Anchor | None:
    for path in _files(store, target_name):
        answerer = name_of_file(path.rpartition("/")[2].removesuffix(".jsonl"))
        return Anchor(read_accepted(store.tree.read(path), path), answerer)
    return None


def save_anchor(store: Store, target_name: str, anchor: Anchor | None) -> None:
    path = anchor and f"{anchors_folder(store)}/{file_name(target_name)}/{file_name(anchor.target_name)}.jsonl"
    if anchor and path and anchor.accepted.version.file != path:
        write_accepted(store, path, anchor.accepted._replace(merged=""))
    for other in set(_files(store, target_name)) - {path}:
        remove(store.tree.root / other)
