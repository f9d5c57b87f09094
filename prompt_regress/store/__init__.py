"""All that is stored under `.prompt-regress/`: its keys and its file formats."""

from typing import NamedTuple

from prompt_regress.files.tree import Tree

FOLDER = ".prompt-regress"
SUITES = f"{FOLDER}/suites"


class Store(NamedTuple):
    """Where a suite's stored files are."""

    tree: Tree
    folder: str = FOLDER


def stored_suites(tree: Tree) -> list[str]:
    """Return the names of the suites that have stored files, whether the config knows them or not."""
    inside = (path.removeprefix(f"{SUITES}/") for path in tree.files(SUITES))
    return list(dict.fromkeys(path.partition("/")[0] for path in inside if "/" in path))
