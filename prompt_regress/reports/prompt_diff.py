"""The lines in which two prompts differ."""

import json
import re
from collections.abc import Sequence
from typing import Literal

from prompt_regress.domain import PLAIN, Code, Rewrite, Template
from prompt_regress.gate.comparison import Comparison

Mark = Literal["+", "-", " "]


def prompt_lines(comparison: Comparison) -> list[tuple[Mark, str]]:
    """Return every line of both prompts, each marked as added, removed or kept."""
    from difflib import SequenceMatcher  # a commit that passes never needs it

    if not comparison.reference:
        return []
    old, new = comparison.reference.side.version.subject, comparison.candidate.side.version.subject
    if isinstance(new, Code):
        return _request_lines(comparison)
    old = old.template
    with_user = old.user != new.user or new.user != PLAIN.user
    before, after = lines_of(old, with_user), lines_of(new, with_user)
    marked: list[tuple[Mark, str]] = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        marked += [(" " if tag == "equal" else "-", line) for line in before[start:end]]
        marked += [("+", line) for line in after[new_start:new_end] if tag != "equal"]
    return marked


def changed_lines(comparison: Comparison) -> list[tuple[Mark, str]]:
    """Return the added and removed lines. Blank ones count only if nothing else changed."""
    if (
        not comparison.reference
        or comparison.reference.side.version.subject == comparison.candidate.side.version.subject
    ):
        return []
    changed = [marked for marked in prompt_lines(comparison) if marked[0] != " "]
    return [marked for marked in changed if marked[1].strip()] or changed


def touched_among(texts: Sequence[str], comparison: Comparison) -> list[str]:
    """Return those of the reference's lines and sentences that the edit rewords or removes."""
    changed = changed_lines(comparison) if texts else []

    def stands_in(wanted: Mark, text: str) -> bool:
        words = re.sub(r"^description of \S+: ", "", text)  # as `coverage` labels a tool's
        whole = re.compile(rf'(?:^|[.!?。:]\s|[。"]|\\n)\s*{re.escape(words)}(?:\s*$|(?<=[.!?。])|"|\\n)')
        return any(mark == wanted and whole.search(line) for mark, line in changed)

    return [text for text in texts if stands_in("-", text) and not stands_in("+", text)]


def _request_lines(comparison: Comparison) -> list[tuple[Mark, str]]:
    """Return the changed lines of the requests that code made, except a held-out case's, which may hold its text."""
    from prompt_regress.analysis.blame.request_edit import RequestChanges
    from prompt_regress.gate.steps import Pairing

    shown = {id for id, outcome in comparison.candidate.outcomes.items() if not outcome.case.held_out}
    changes = RequestChanges(Pairing(comparison))
    return marked_rewrites(changes.of(changes.among(shown)))


def marked_rewrites(rewrites: list[Rewrite]) -> list[tuple[Mark, str]]:
    """Return the lines of the edit that these rewrites undo."""
    marked: list[tuple[Mark, str]] = []
    for undoing in rewrites:
        name = f"params.{undoing.param}: " if undoing.param else ""
        if undoing.new is not None:
            marked.append(("-", name + undoing.new))
        if undoing.old is not None:
            marked.append(("+", name + undoing.old))
    return marked


def lines_of(prompt: Template, with_user: bool) -> list[str]:
    return [
        *prompt.system.removesuffix("\n").split("\n"),
        *(f"{one.role}: {line}" for one in prompt.messages[1:-1] for line in (one.text or str(one.calls)).split("\n")),
        *(f"{name}: {line}" for name, _, text in prompt.includes for line in text.removesuffix("\n").split("\n")),
        *(f"tool: {json.dumps(tool, ensure_ascii=False)}" for tool in prompt.tools),
        *(f"user: {line}" for line in prompt.user.removesuffix("\n").split("\n") if with_user),
        *(f"params.{key}: {json.dumps(prompt.params[key], ensure_ascii=False)}" for key in sorted(prompt.params)),
    ]
