"""Find what a merge did to the stored files, and have it settled."""

import posixpath
from collections.abc import Iterator

from prompt_regress.domain import SOLE_SUITE
from prompt_regress.errors import UserError
from prompt_regress.files.git import Repository
from prompt_regress.files.tree import Tree
from prompt_regress.project.config.layout import Layout
from prompt_regress.store import FOLDER, SUITES, Store, stored_suites
from prompt_regress.store.accepted import accepted_folder, is_accepted_file
from prompt_regress.store.merging import Conflict, settle


def settle_merge(tree: Tree) -> None:
    try:
        repository = Repository(tree.root)
    except UserError:  # without git there is no merge
        return
    for store in (Store(tree, Layout(name).stored) for name in (SOLE_SUITE, *stored_suites(tree))):
        conflicts = dict(_accepted_on_both_branches(store, repository)) | dict(_conflicts(store, repository))
        for path, conflict in conflicts.items():
            settle(store, path, conflict)


def _conflicts(store: Store, repository: Repository) -> Iterator[tuple[str, Conflict]]:
    prefix = posixpath.join(repository.prefix, "")
    for full_path, objects in repository.unmerged().items():
        is_a_suites = store.folder == FOLDER and full_path.startswith(f"{prefix}{SUITES}/")
        if full_path.startswith(f"{prefix}{store.folder}/") and not is_a_suites:
            contents = (repository.blob(objects[n], full_path) if n in objects else None for n in (1, 2, 3))
            yield full_path.removeprefix(prefix), Conflict(*contents)


def _accepted_on_both_branches(store: Store, repository: Repository) -> Iterator[tuple[str, Conflict]]:
    """Yield the accepted files that both branches changed, even if git saw no conflict or someone took one side."""
    if not (merge_base := repository.merge_base("MERGE_HEAD")):
        return
    trees = [repository.project_at(name) for name in (merge_base, "HEAD", "MERGE_HEAD")]
    for path in trees[-1].files(accepted_folder(store)):
        conflict = Conflict(*(tree.read(path) if tree.is_file(path) else None for tree in trees))
        if is_accepted_file(store, path) and conflict.ours and len(set(conflict)) == len(conflict):
            yield path, conflict
