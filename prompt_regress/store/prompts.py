"""A prompt as it is stored. Its code, if it has any, is stored by `accepted`."""

from typing import Any

from prompt_regress.formats import template
from prompt_regress.model import Prompt
from prompt_regress.store.lines import Row, has


def prompt_row(prompt: Prompt) -> Row:
    return {"system": prompt.system, "user": prompt.user, "params": prompt.params}


def read_prompt(row: Any) -> Prompt | None:
    """None if the row is damaged."""
    if not has(row, system=str, user=str, params=dict):
        return None
    template.variables([row["system"], row["user"]])
    return Prompt.of(row["system"], row["user"], row["params"])
