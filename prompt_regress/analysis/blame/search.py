"""Find the changes of an edit that broke each category. docs/blame.md explains the search."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from math import ceil

from prompt_regress.analysis.blame.edit import Change, Edit
from prompt_regress.analysis.blame.harmed_cases import (
    OnlyNoise,
    Screened,
    is_better,
    likeliest_step,
    screen,
    still_broken,
)
from prompt_regress.analysis.blame.losses import BLOCKING, Effect, Loss, losses_in
from prompt_regress.analysis.blame.request_edit import RequestEdit, changed_files
from prompt_regress.analysis.trials import NoEvidence, Steps, Trials, Undoable
from prompt_regress.domain import Code, Filter
from prompt_regress.engine.engine import Engine
from prompt_regress.gate import gaps
from prompt_regress.gate.comparison import Comparison, Gap
from prompt_regress.gate.sent_requests import differ_by_code_alone
from prompt_regress.project.cases.selection import select

_MAX_CASES = 24  # for each category; more would cost calls and tell nothing new
# How much likelier one behaviour must be than the other before a case counts as broken or mended.
_QUICK, _FAIR, _CAREFUL = 5, 30, 100
# The search by case has the rounds 1 to 4. The pooled search comes last, since it may need the numbers of several.
_POOLED_CHECK, _POOLED_SEARCH = 5, 6


@dataclass(frozen=True)
class Cause:
    """What broke one category."""

    broken: int
    effect: Effect
    culprits: list[list[Change]] = field(default_factory=list)  # each suffices; its changes conflict only together
    steps: Steps = frozenset()  # of the culprits
    tried: int = 0  # of the broken cases
    mended: int = 0  # of those, without the culprits
    flaky: bool = False  # those did not just go from always passing to never
    not_found: str = ""  # why
    missed: bool = False  # it was not found, and that matters
    gap: Gap | None = None
    changed_code: tuple[str, ...] = ()  # the files, if the app's requests are the same as before


@dataclass(frozen=True)
class Blame:
    comparison: Comparison
    causes: dict[str, Cause]
    changes: int
    prompts_tried: int
    without: Comparison | None  # the candidate without the guilty changes, on all cases
    undone: list[str]  # the categories whose guilty changes those are
    gaps: list[Gap]
    held_out: int  # cases that were not used

    @property
    def complete(self) -> bool:
        blocking = [cause for cause in self.causes.values() if cause.effect in BLOCKING]
        is_explained = not blocking or any(cause.steps or cause.changed_code for cause in blocking)
        return is_explained and not self.gaps and not any(cause.missed for cause in self.causes.values())


def blame(comparison: Comparison, engine: Engine, edit: Undoable | None = None) -> Blame:
    whole = on_whole_set(engine, with_holdout=False)
    reference, candidate = comparison.reference, comparison.candidate.side
    assert reference
    losses = sorted(losses_in(comparison), key=lambda loss: loss.effect != "blocks")
    edit = edit or edit_in(comparison, engine)
    trials = Trials(whole.runner, candidate, edit, engine.rules.reword)
    changed_code = _code_as_cause(comparison)
    # What only adds to the overall fall is worth many samples if nothing else explains the block.
    urgent = "blocks" if any(loss.effect == "blocks" for loss in losses) else "adds"

    def explain(some: Iterable[Loss]) -> dict[str, Cause]:
        if changed_code:
            return {loss.category: Cause(len(loss.broken), loss.effect, changed_code=changed_code) for loss in some}
        return {loss.category: _explain(trials, loss, stop_early=loss.effect != urgent) for loss in some}

    def try_without(causes: dict[str, Cause]) -> Comparison | None:
        guilty = frozenset(step for cause in causes.values() for step in cause.steps)
        mended = trials.side(guilty)._replace(label=f"{candidate.label} without the guilty lines")
        return whole.diff(reference.side, mended) if guilty else None

    causes = explain(loss for loss in losses if loss.effect != "tolerated")
    without = try_without(causes)
    if without and (more := _with_steps(explain(_underrated(losses, causes, without)))):
        causes |= more
        without = try_without(causes)
    undone = list(_with_steps(causes))
    # Last, so that it cannot use up --max-calls.
    causes |= explain(loss for loss in losses if loss.effect == "tolerated")
    if not without:
        without, undone = try_without(causes), list(_with_steps(causes))
    # "Nothing to blame" must not be said about what was not checked.
    unanswered = gaps.unanswered_in(comparison) if comparison.blocked else list(comparison.gaps)
    unanswered += [cause.gap for cause in causes.values() if cause.gap]
    unanswered += gaps.unanswered_in(without) if without else []
    return Blame(
        comparison,
        causes,
        len(edit.steps),
        trials.prompts_tried,
        without,
        undone,
        list(dict.fromkeys(unanswered)),
        whole.selection.held_out,
    )


def edit_in(comparison: Comparison, engine: Engine) -> Undoable:
    assert comparison.reference
    old, new = comparison.reference.side.version, comparison.candidate.side.version
    if isinstance(new.subject, Code):
        ids = {case.id for loss in losses_in(comparison) for case in loss.broken}
        return RequestEdit(comparison, ids, engine.suite.tree)
    return Edit(old.template, new)


def _code_as_cause(comparison: Comparison) -> tuple[str, ...]:
    assert comparison.reference
    old, new = comparison.reference.side.version.subject, comparison.candidate.side.version.subject
    if (
        isinstance(old, Code)
        and isinstance(new, Code)
        and differ_by_code_alone(comparison.reference, comparison.candidate)
    ):
        return tuple(changed_files(old, new))
    return ()


def on_whole_set(engine: Engine, with_holdout: bool) -> Engine:
    """Return an engine over all cases, whatever the comparison was filtered to."""
    selection = select(engine.suite.cases, Filter(), with_holdout=with_holdout)
    return Engine(engine.runner, selection, engine.rules._replace(min_score=engine.suite.config.rules.min_score))


def _with_steps(causes: dict[str, Cause]) -> dict[str, Cause]:
    return {category: cause for category, cause in causes.items() if cause.steps}


def _underrated(losses: list[Loss], causes: dict[str, Cause], without: Comparison) -> Iterator[Loss]:
    """Yield the flaky losses that still block without their cause. A second cause's cases had passed by luck."""
    remaining = {loss.category: loss.broken for loss in losses_in(without) if loss.effect == "blocks"}
    for loss in losses:
        if loss.category in remaining and loss.category in causes and causes[loss.category].flaky:
            broken = {case.id: case for case in loss.broken + remaining[loss.category]}
            yield loss._replace(broken=list(broken.values()), tolerated_share=0, may_have_one_cause=False)


def _explain(trials: Trials, loss: Loss, stop_early: bool) -> Cause:
    try:
        return _investigate(trials, loss, stop_early)
    except NoEvidence as error:
        if _matters(loss, error):
            gap = gaps.unanswered("the search stopped", error.failure) if error.failure else None
            return Cause(len(loss.broken), loss.effect, not_found=str(error), missed=True, gap=gap)
        return Cause(len(loss.broken), loss.effect, not_found=_why_not_found(error))


def _why_not_found(error: NoEvidence) -> str:
    if _is_offline(error):
        return "the trials are not recorded"
    return error.failure.message.rstrip(".") if error.failure else str(error)


def _matters(loss: Loss, error: NoEvidence) -> bool:
    """Tell whether it is a failure of the command that this loss has no cause."""
    if loss.effect in ("blocks", "tolerated"):
        return loss.effect == "blocks"
    return not (isinstance(error, OnlyNoise) or (_is_offline(error) and loss.effect != "adds"))


def _is_offline(error: NoEvidence) -> bool:
    return error.failure is not None and error.failure.check == "recording"


def _investigate(trials: Trials, loss: Loss, stop_early: bool) -> Cause:
    if not trials.everything:
        raise NoEvidence("the two prompts are the same, so the cause is the target or the simulator")
    stride = ceil(len(loss.broken) / _MAX_CASES)
    cases = [case for n, case in enumerate(loss.broken) if n % stride == 0 or case.must_pass]
    first_look = screen(trials, cases, one_by_one=False, stop_early=stop_early)
    if loss.may_have_one_cause and not first_look.steady and (cause := _pooled_cause(trials, loss, first_look)):
        return cause
    return _cause_by_case(trials, loss, screen(trials, cases, one_by_one=True, stop_early=stop_early))


def _pooled_cause(trials: Trials, loss: Loss, screened: Screened) -> Cause | None:
    """Look cheaply for one step that harms all the cases. The check goes case by case, to see a second cause."""
    harmed = screened.pooled()
    step = likeliest_step(trials, harmed, _POOLED_SEARCH)
    if step is None:
        return None
    cure = frozenset({step})
    left = still_broken(trials, cure, harmed, _POOLED_CHECK, _FAIR)
    if left or not is_better(trials, cure, trials.everything - cure, screened.cases, _POOLED_CHECK):
        return None
    return _found(trials, loss, screened, [cure], left)


def _cause_by_case(trials: Trials, loss: Loss, screened: Screened) -> Cause:
    harmed = screened.one_by_one()
    allowed = min(int(loss.tolerated_share * len(harmed) + 1e-9), len(harmed) - 1)

    def judge(round: int, certainty: float) -> Callable[[Steps], bool]:
        return cache(lambda undone: still_broken(trials, undone, harmed, round, certainty) <= allowed)

    # A search can be misled by one unlucky sample, so its result must hold in samples that it has not seen.
    for round, certainty in ((1, _QUICK if screened.steady else _CAREFUL), (3, _CAREFUL * 10)):
        cure, groups = _search(trials.everything, judge(round, certainty))
        guilty = cure.union(*groups)
        if _holds(trials.everything, cure, groups, judge(round + 1, _CAREFUL)) and (
            screened.steady or is_better(trials, cure, trials.everything - guilty, screened.cases, round + 1)
        ):
            left = still_broken(trials, guilty, harmed, round + 1, _CAREFUL)
            return _found(trials, loss, screened, groups, left)
    raise OnlyNoise("no set of changes explained the failures again in fresh samples")


def _found(trials: Trials, loss: Loss, screened: Screened, groups: list[Steps], left: int) -> Cause:
    culprits = [[change for step in sorted(group) for change in trials.edit.steps[step]] for group in groups]
    steps, tried = frozenset[int]().union(*groups), len(screened.cases)
    return Cause(len(loss.broken), loss.effect, culprits, steps, tried, tried - left, flaky=not screened.steady)


def _search(everything: Steps, mends: Callable[[Steps], bool]) -> tuple[Steps, list[Steps]]:
    """Return the fewest steps to take back and, for each, the fewest others that it needs to do its harm."""
    cure = _smallest(everything, mends, known_to_need_one=True)

    def with_partners(step: int) -> Steps:
        return _smallest(everything - cure, lambda others: not mends(everything - others - {step})) | {step}

    return cure, [with_partners(step) for step in sorted(cure)]


def _smallest(steps: Steps, holds: Callable[[Steps], bool], known_to_need_one: bool = False) -> Steps:
    """Shrink `steps`, for which `holds` is true, to a set for which it still is and of which no step can go."""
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
    """Tell whether undoing the cure mends the cases, each group breaks them alone, and none has a step to spare."""
    return (
        mends(cure)
        and (len(cure) == 1 or not any(mends(cure - {step}) for step in cure))
        and not any(mends(everything - group) for group in groups)
        and all(mends(everything - group | {step}) for group in groups if len(group) > 1 for step in group)
    )
