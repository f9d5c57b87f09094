"""Find the changes of an edit that broke each category. docs/blame.md explains the search."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from math import ceil

from prompt_regress.analysis.edit import Change, Edit
from prompt_regress.analysis.trials import NoEvidence, Steps, Trials
from prompt_regress.engine.core import Engine
from prompt_regress.gate import gaps
from prompt_regress.gate.comparison import CategoryChange, Comparison, Gap
from prompt_regress.model import Case, Filter
from prompt_regress.project.selection import select

_MOST_CASES = 24  # for each category; more would cost calls and tell nothing new
# How much likelier one behaviour must be than the other before a case counts as broken or mended.
_QUICK, _CAREFUL = 5, 100


@dataclass(frozen=True)
class Cause:
    """What broke one category."""

    broken: int
    culprits: list[list[Change]] = field(default_factory=list)  # each suffices; its changes conflict only together
    tried: int = 0  # of the broken cases
    mended: int = 0  # of those, without the culprits
    not_found: str = ""  # why


@dataclass(frozen=True)
class Blame:
    comparison: Comparison
    causes: dict[str, Cause]
    changes: int
    prompts_tried: int
    without: Comparison | None  # the candidate without the guilty changes, on all cases
    gaps: list[Gap]
    held_out: int  # cases that were not used

    @property
    def complete(self) -> bool:
        return not self.gaps and not any(cause.not_found for cause in self.causes.values())


def blame(comparison: Comparison, engine: Engine) -> Blame:
    whole = _on_whole_set(engine)
    reference, candidate = comparison.reference, comparison.candidate.side
    assert reference
    edit = Edit(reference.side.version.prompt, candidate.version.prompt, candidate.version.source)
    trials = Trials(whole.runner, candidate, edit)
    causes, guilty, unanswered = {}, set[int](), gaps.unanswered_in(comparison)
    if not comparison.blocked:  # "nothing to blame" must not be said about what was not checked
        unanswered = list(comparison.gaps)
    for category, broken, tolerated in _suspects(comparison):
        try:
            if not edit.steps:
                raise NoEvidence("the two prompts are the same, so the cause is the target or the simulator")
            causes[category], steps = _investigate(trials, broken, tolerated)
            guilty |= steps
        except NoEvidence as error:
            causes[category] = Cause(len(broken), not_found=str(error))
            unanswered += [gaps.unanswered("the search stopped", error.failure)] if error.failure else []
    without = None
    if guilty:
        mended = trials.side(frozenset(guilty))._replace(label=f"{candidate.label} without the guilty lines")
        without = whole.diff(reference.side, mended)
        unanswered += gaps.unanswered_in(without)
    return Blame(
        comparison,
        causes,
        len(edit.steps),
        trials.prompts_tried,
        without,
        list(dict.fromkeys(unanswered)),
        whole.selection.held_out,
    )


def _on_whole_set(engine: Engine) -> Engine:
    """Whatever the comparison was filtered to."""
    selection = select(engine.project.cases, Filter(), with_holdout=False)
    return Engine(engine.runner, selection, engine.rules._replace(min_score=engine.project.config.rules.min_score))


def _suspects(comparison: Comparison) -> list[tuple[str, list[Case], float]]:
    """Each category to explain, its broken cases, and the share of them that it could bear."""
    broken: dict[str, list[Case]] = {}
    for id in comparison.broken:
        case = comparison.candidate.outcomes[id].case
        broken.setdefault(case.category, []).append(case)
    every_case_counts = any(drop.blocks and drop.scope != "category" for drop in comparison.drops)

    def bearable(category: CategoryChange) -> float:
        allowed = int(category.threshold * category.after.total)
        return allowed / len(broken[category.name]) if category.regressed else 0

    return [
        (category.name, broken[category.name], bearable(category))
        for category in comparison.categories
        if category.name in broken and (category.regressed or every_case_counts)
    ]


def _investigate(trials: Trials, broken: list[Case], tolerated: float) -> tuple[Cause, Steps]:
    cases = trials.screen(broken[:: ceil(len(broken) / _MOST_CASES)])
    allowed = min(int(tolerated * len(cases) + 1e-9), len(cases) - 1)

    def judge(round: int, certainty: float) -> Callable[[Steps], bool]:
        return cache(lambda undone: trials.still_broken(undone, cases, round, certainty) <= allowed)

    # A search can be misled by one unlucky sample, so its result must hold in samples that it has not seen.
    for round, certainty in ((1, _QUICK if trials.is_steady(cases) else _CAREFUL), (3, _CAREFUL * 10)):
        cure, groups = _search(trials.everything, judge(round, certainty))
        if _holds(trials.everything, cure, groups, judge(round + 1, _CAREFUL)):
            guilty = cure.union(*groups)
            culprits = [[change for step in sorted(group) for change in trials.edit.steps[step]] for group in groups]
            mended = len(cases) - trials.still_broken(guilty, cases, round + 1, _CAREFUL)
            return Cause(len(broken), culprits, len(cases), mended), guilty
    raise NoEvidence("no set of changes explained the failures again in fresh samples")


def _search(everything: Steps, mends: Callable[[Steps], bool]) -> tuple[Steps, list[Steps]]:
    """The fewest steps to take back and, for each, the fewest others that it needs to do its harm."""
    cure = _smallest(everything, mends, known_to_need_one=True)

    def with_partners(step: int) -> Steps:
        return _smallest(everything - cure, lambda others: not mends(everything - others - {step})) | {step}

    return cure, [with_partners(step) for step in sorted(cure)]


def _smallest(steps: Steps, holds: Callable[[Steps], bool], known_to_need_one: bool = False) -> Steps:
    """A set for which `holds` is true and none of whose steps can go, given that it is true for all of `steps`."""
    found, rest = frozenset[int](), sorted(steps)
    while rest and ((known_to_need_one and not found) or not holds(found)):
        last = _shortest_prefix(rest, found, holds) - 1
        found, rest = found | {rest[last]}, rest[:last]
    for step in sorted(found):
        if len(found) > 1 and holds(found - {step}):
            found -= {step}
    return found


def _shortest_prefix(steps: list[int], found: Steps, holds: Callable[[Steps], bool]) -> int:
    return 1 + bisect_left(range(1, len(steps)), True, key=lambda length: holds(found.union(steps[:length])))


def _holds(everything: Steps, cure: Steps, groups: list[Steps], mends: Callable[[Steps], bool]) -> bool:
    """Taking the cure back mends the cases, each group breaks them alone, and no group has a step to spare."""
    return (
        mends(cure)
        and (len(cure) == 1 or not any(mends(cure - {step}) for step in cure))
        and not any(mends(everything - group) for group in groups)
        and all(mends(everything - group | {step}) for group in groups if len(group) > 1 for step in group)
    )
