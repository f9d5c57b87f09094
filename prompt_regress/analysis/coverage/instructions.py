"""A prompt as its instructions, any of which can be left out."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from prompt_regress.analysis.blame.edit import LONG_LINE, Change, Edit, sentences
from prompt_regress.analysis.blame.request_edit import SourceLines
from prompt_regress.analysis.trials import PartOfEdit, Undoable
from prompt_regress.domain import Code, Result, Rewrite, Version, said
from prompt_regress.files.tree import Tree
from prompt_regress.gate.sent_requests import requests_of

_BLOCK_TAG = re.compile(r"\{\{[ \t]*(?:[#/]|else\b)|\{%|\{#")
_ROLE = re.compile(r"\[\w+\]")  # as a stored request marks its messages


def instructions_of(result: Result, tree: Tree) -> Undoable:
    """Return an edit in which each step is one instruction, so that to undo a step is to leave it out."""
    version = result.side.version
    return _RequestInstructions(result, tree) if isinstance(version.subject, Code) else _of_template(version)


def _says_something(text: str) -> bool:
    return any(map(str.isalnum, text))


def _of_template(version: Version) -> PartOfEdit:
    """Return the edit that wrote the prompt from nothing. Lines that send the query or open a block must stay."""
    bare = version.template._replace(
        messages=(said("system", ""), said("user", "")),
        tools=tuple(map(_without_descriptions, version.template.tools)),
        includes=tuple((name, file, "") for name, file, _ in version.template.includes),
    )
    edit = Edit(bare, version)
    return PartOfEdit(edit, [number for number, step in enumerate(edit.steps) if _is_instruction(step[0])])


def _is_instruction(change: Change) -> bool:
    sends_query = re.search(r'\{\{[^{}"]*\bquery\b|\{query\b', change.text)
    must_stay = sends_query or _BLOCK_TAG.search(change.text)
    return change.kind == "added" and _says_something(change.text) and not must_stay


def _without_descriptions(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {
        key: "" if key == "description" and isinstance(item, str) else _without_descriptions(item)
        for key, item in value.items()
    }


class _RequestInstructions:
    """The lines that code sends, left out in the relay."""

    def __init__(self, result: Result, tree: Tree) -> None:
        assert isinstance(result.side.version.subject, Code)
        self.code = result.side.version.subject
        sources = SourceLines.read(tree, [file.path for file in self.code.sources])
        # A step leaves one piece out of each of its lines: a line of a template makes another for each case.
        groups: dict[object, list[tuple[str, str]]] = {}
        self.steps: list[list[Change]] = []
        for line, is_shared, is_system in _sent_lines(result):
            is_written = bool(sources.find_exactly(line)[1])
            for piece in sentences(line) if len(line) > LONG_LINE and is_shared else [line]:
                file, number = sources.find(piece)
                if _says_something(piece) and ((is_system and (number or is_shared)) or (number and is_shared)):
                    key = (file, number) if number and not (is_written or is_shared) else piece.strip()
                    if key not in groups:
                        self.steps.append([Change(None, piece.strip(), number, file)])
                    groups.setdefault(key, []).append((line, piece))
        self.pieces = list(groups.values())

    def without(self, steps: Collection[int]) -> Code:
        left: dict[str, str] = {}
        for line, piece in (one for step in sorted(steps) for one in self.pieces[step]):
            left[line] = left.get(line, line).replace(piece, "", 1)
        rewrites = tuple(Rewrite(line, rest or None) for line, rest in left.items())
        return self.code._replace(rewrites=rewrites)


def _sent_lines(result: Result) -> Iterator[tuple[str, bool, bool]]:
    """Yield each sent line, whether most cases send it, and whether it is in a system text.

    Held-out cases are left out, since their lines may hold their text.
    """
    outcomes = [outcome for outcome in result.outcomes.values() if not outcome.case.held_out]
    counts: Counter[str] = Counter()
    in_system: set[str] = set()
    for outcome in outcomes:
        requests = list(requests_of(outcome))
        system = [line for sent in requests for line in sent.system.split("\n")]
        given = "\n".join([outcome.case.query, *(message.text for message in outcome.case.history)]).split("\n")
        rest = [line for sent in requests for line in sent.rest.split("\n") if not _ROLE.fullmatch(line)]
        own = (line for line in (*system, *rest) if not any(text.strip() and line.endswith(text) for text in given))
        counts.update(dict.fromkeys(own, 1))
        in_system.update(system)
    for line, count in counts.items():
        if line in in_system or 2 * count > len(outcomes):
            yield line, 2 * count > len(outcomes), line in in_system
