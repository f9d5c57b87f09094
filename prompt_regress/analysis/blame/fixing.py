"""`blame --fix`: take back as little of an edit as lets it pass, in the files that hold it."""

import re
from dataclasses import dataclass, field
from functools import cache

from prompt_regress.analysis.blame.edit import Change
from prompt_regress.analysis.blame.losses import BLOCKING
from prompt_regress.analysis.blame.patching import Patcher
from prompt_regress.analysis.blame.search import Blame, blame, edit_in, on_whole_set
from prompt_regress.analysis.trials import PartOfEdit, Steps, Undoable
from prompt_regress.domain import Code, Subject
from prompt_regress.engine.engine import Engine
from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.gaps import unanswered_in


@dataclass(frozen=True)
class Fix:
    checked: Comparison  # the last prompt that was tried, on the whole set
    undone: list[Change] = field(default_factory=list)
    contents: dict[str, bytes] = field(default_factory=dict)  # of the files that change
    why_not: str = ""


def fix(found: Blame, engine: Engine) -> Fix:
    """Find the fewest changes to undo. Held-out cases check a result, but never guide the search."""
    assert found.comparison.reference
    old, new = found.comparison.reference.side, found.comparison.candidate.side
    edit, guiding = edit_in(found.comparison, engine), on_whole_set(engine, with_holdout=False)
    whole = on_whole_set(engine, with_holdout=True)

    @cache
    def compared(undone: Steps, on: Engine = whole) -> Comparison:
        version = new.version._replace(subject=_tidy_without(edit, undone))
        return on.diff(old, new._replace(label=f"{new.label} as fixed", version=version) if undone else new)

    undone: Steps = frozenset()
    while compared(undone).blocked:
        rest = PartOfEdit(edit, [step for step in range(len(edit.steps)) if step not in undone], undone)
        if undone or engine.selection.filter:
            found = blame(compared(undone, guiding), guiding, rest)
        if not (guilty := _guilty(found)):
            return Fix(compared(undone), _changes(edit, undone), why_not=_why_not(found))
        undone |= {rest.numbers[step] for step in guilty}
    if unanswered_in(compared(undone)):
        return Fix(compared(undone), _changes(edit, undone), why_not="not every case could be checked")
    # Of two lines that only conflict together, one can stay.
    while smaller := [undone - {step} for step in sorted(undone) if _holds(compared(undone - {step}))]:
        undone = max(smaller, key=lambda steps: compared(steps).after.passed)
    checked, patcher = compared(undone), Patcher(engine, new.version)
    if not undone:
        return Fix(checked)
    if isinstance(new.version.subject, Code):
        codes = (edit.without({step}) for step in sorted(undone, reverse=True))
        former = old.version.subject if isinstance(old.version.subject, Code) else None
        rewrites = [code.rewrites[0] for code in codes if isinstance(code, Code)]
        texts = patcher.for_requests(checked.candidate, rewrites, former)
    else:
        in_turn = sorted(undone)
        subjects = (_tidy_without(edit, frozenset(in_turn[: n + 1])) for n in range(len(in_turn)))
        texts = patcher.for_prompts([subject.template for subject in subjects])
    if not texts:
        why_not = "no change to the source was found that gives the prompt which was tested. Undo these by hand"
        return Fix(checked, _changes(edit, undone), why_not=why_not)
    return Fix(checked, _changes(edit, undone), patcher.contents(texts))


def _tidy_without(edit: Undoable, undone: Steps) -> Subject:
    """Undo the steps, and take a paragraph's blank line along. Most files cannot end their text in one."""

    def spare_breaks(steps: Steps) -> int:
        texts = (message.text for message in edit.without(steps).template.messages)
        return sum(len(text) - len(text.strip("\n")) + len(re.findall("\n(?=\n\n)", text)) for text in texts)

    usual = spare_breaks(frozenset())
    for step in sorted({neighbour for one in undone for neighbour in (one - 1, one + 1)}):
        is_blank = 0 <= step < len(edit.steps) and not any(change.text for change in edit.steps[step])
        if is_blank and usual <= spare_breaks(undone | {step}) < spare_breaks(undone):
            undone |= {step}
    return edit.without(undone)


def _holds(comparison: Comparison) -> bool:
    return not comparison.blocked and not unanswered_in(comparison)


def _guilty(found: Blame) -> Steps:
    """Return the steps to undo. What broke cases within a threshold stays, unless nothing else explains the block."""
    blocking = [cause.steps for cause in found.causes.values() if cause.effect in BLOCKING and cause.steps]
    others = [cause.steps for cause in found.causes.values()] if found.comparison.blocked else []
    return frozenset[int]().union(*(blocking or others))


def _changes(edit: Undoable, undone: Steps) -> list[Change]:
    return [change for step in sorted(undone) for change in edit.steps[step]]


def _why_not(found: Blame) -> str:
    if not found.comparison.blocked:
        return "held-out cases block it, and the search does not use those"
    for category, cause in found.causes.items():
        if cause.changed_code:
            return f"{category} broke because of code, and not of a line of the prompt"
        if cause.not_found:
            return f"no line explains {category}: {cause.not_found}"
    return "it is blocked although no case broke, as by min_score or max_change"
