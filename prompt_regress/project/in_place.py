"""Read the prompt that the config's `prompt` points at."""

from prompt_regress.errors import UserError
from prompt_regress.files.tree import Tree
from prompt_regress.model import Version
from prompt_regress.project.source_config import Source


def read_in_place(name: str, tree: Tree, source: Source, warnings: list[str]) -> Version:
    raise UserError("prompt: a prompt cannot be read in place yet", "Put it into prompts/.")
