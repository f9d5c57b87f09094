"""All that is stored under `.prompt-regress/`: its keys and its file formats."""

from typing import NamedTuple

from prompt_regress.files.tree import Tree

FOLDER = ".prompt-regress"


class Store(NamedTuple):
    """Where a project's stored files are."""

    tree: Tree
    folder: str = FOLDER
