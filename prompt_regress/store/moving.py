"""Take stored files from one suite's folder to another's."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress

from prompt_regress.errors import UserError
from prompt_regress.files.writing import remove, write_atomically, writing
from prompt_regress.store import SUITES, Store
from prompt_regress.store.accepted import (
    Accepted,
    AcceptedCase,
    accepted_folder,
    is_accepted_file,
    load_accepted,
    load_shipping_target,
    read_accepted,
    write_accepted,
)
from prompt_regress.store.lists import load_outside, save_outside
from prompt_regress.store.reviews import load_reviews, save_review
from prompt_regress.store.standing import save_standing

Results = dict[str, Accepted]  # by their path in the store's folder

_FOLDERS = ("baselines", "anchors", "recordings", "confirmed", "coverage")
_FILES = ("ships-on.json", "reviews.jsonl", "standing.txt", "outside.jsonl")


def has_results(store: Store) -> bool:
    return any(_result_files(store))


def results_in(store: Store) -> Results:
    return {
        path.removeprefix(store.folder): read_accepted(store.tree.read(path), path) for path in _result_files(store)
    }


def only(results: Results, is_wanted: Callable[[str, AcceptedCase], bool]) -> Results:
    kept = {
        path: one._replace(cases={id: case for id, case in one.cases.items() if is_wanted(id, case)})
        for path, one in results.items()
    }
    return {path: one for path, one in kept.items() if one.cases}


def joined(results: Results, store: Store) -> Results:
    """Merge the results with those that the store has. Replies of two prompts cannot share a file."""
    present, both = results_in(store), dict(results)
    for path in results.keys() & present.keys():
        new, old = results[path], present[path]
        if (new.version.subject, new.target_identity) != (old.version.subject, old.target_identity):
            message = f"{old.version.name} already has accepted results here, from another prompt or model"
            raise UserError(message, "Delete this file if the moved results should replace it.", file=old.version.file)
        both[path] = old._replace(cases=old.cases | new.cases)
    return both


def receive(store: Store, results: Results, source: Store) -> None:
    """Store the results with all of the source's recordings, since only a run can tell which are needed."""
    tree = source.tree
    paths = [path for folder in _FOLDERS for path in tree.files(f"{source.folder}/{folder}")]
    for path in filter(tree.is_file, [*paths, f"{source.folder}/ships-on.json"]):
        copy = store.folder + path.removeprefix(source.folder)
        if not is_accepted_file(source, path) and not tree.is_file(copy):
            write_atomically(tree.root / copy, [tree.read(path)])
    for key, review in (load_reviews(source) | load_reviews(store)).items():
        save_review(store, key, review)
    if outside := load_outside(source):
        save_outside(store, sorted({*outside, *load_outside(store)}))
    _write(store, results)


def leave_only(store: Store, results: Results) -> None:
    root = store.tree.root / store.folder
    if results:
        _write(store, results)
        for path in _result_files(store):
            if path.removeprefix(store.folder) not in results:
                remove(store.tree.root / path)
        return
    with writing(root):
        for name in _FOLDERS:
            if (root / name).is_dir():
                shutil.rmtree(root / name)
        for name in _FILES:
            (root / name).unlink(missing_ok=True)
    for folder in (root, store.tree.root / SUITES):
        with suppress(OSError):  # it holds something else
            folder.rmdir()


def _write(store: Store, results: Results) -> None:
    for path, accepted in results.items():
        write_accepted(store, store.folder + path, accepted)
    if target := load_shipping_target(store):
        everything = load_accepted(store, target)
        if shipping := everything.versions.get(everything.ships or ""):
            save_standing(store, shipping.cases)


def _result_files(store: Store) -> Iterator[str]:
    return (path for path in store.tree.files(accepted_folder(store)) if is_accepted_file(store, path))
