"""The losses that a person has accepted on purpose. Each has a file of its own, so that branches never conflict."""

import os
import re
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from prompt_regress.errors import UserError
from prompt_regress.files.tree import Tree
from prompt_regress.files.writing import write_atomically
from prompt_regress.store import FOLDER, jsonl

APPROVALS = f"{FOLDER}/approvals"
_ATTRIBUTES = b"* -linguist-generated -gitlab-generated\n"  # A reviewer must see these files.


class Approval(NamedTuple):
    id: str  # its file's name, which tells a copy from a new approval
    losses: Mapping[str, Fraction | None]  # by name, the score that may be fallen to; None for any loss
    reason: str
    suites: tuple[str, ...]  # none: all

    @property
    def file(self) -> str:
        return f"{APPROVALS}/{self.id}.jsonl"


def new_approval(losses: Mapping[str, Fraction | None], reason: str, suites: tuple[str, ...]) -> Approval:
    words = re.findall("[a-z0-9]+", next(iter(losses)).lower())
    return Approval("-".join([*words[:4], os.urandom(5).hex()])[-60:], losses, reason, suites)


def save_approval(tree: Tree, approval: Approval) -> None:
    rows = ({"name": name, "score": None if score is None else float(score)} for name, score in approval.losses.items())
    jsonl.save(tree, approval.file, rows, id=approval.id, reason=approval.reason, suites=approval.suites)
    if tree.is_file(f"{FOLDER}/.gitattributes") and not tree.is_file(f"{APPROVALS}/.gitattributes"):
        write_atomically(tree.root / APPROVALS / ".gitattributes", [_ATTRIBUTES])


def approval_files(tree: Tree) -> set[str]:
    return {path for path in tree.files(APPROVALS) if path.endswith(".jsonl")}


def read_approval(tree: Tree, path: str) -> Approval:
    def damaged(line: int) -> UserError:
        return UserError(
            "this approval is damaged", "Delete it, and run `prompt-regress approve` again.", file=path, line=line
        )

    (first, header), *rows = list(jsonl.rows(tree, path)) or [(1, None)]
    if not (header and rows and jsonl.has(header, format=int, id=str, reason=str, suites=list) and header["reason"]):
        raise damaged(first)
    losses: dict[str, Fraction | None] = {}
    for number, row in rows:
        match row:
            case {"score": bool()}:  # Python would take false for a score of 0
                raise damaged(number)
            case {"name": str(name)} if name in losses:
                raise damaged(number)
            case {"name": str(name), "score": None}:
                losses[name] = None
            case {"name": str(name), "score": int() | float() as score} if 0 <= score <= 1:
                losses[name] = Fraction(str(float(score)))  # the decimal as written, not the nearest float
            case _:
                raise damaged(number)
    return Approval(header["id"], losses, header["reason"], tuple(map(str, header["suites"])))
