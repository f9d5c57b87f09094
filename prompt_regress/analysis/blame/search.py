"""Find the changes of an edit that broke each category. docs/blame.md explains the search.

The cheapest way goes first: an edit's only change, then halving on one case of a steady model, then the pooled search
for one change that makes all cases flakier. If an answer does not hold in fresh samples, the search goes case by case.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from math import ceil

from prompt_regress.analysis.blame.bisection import culprits_among
from prompt_regress.analysis.blame.edit import Change, Edit
from prompt_regress.analysis.blame.harmed_cases import (
    GateEvidence,
    OnlyNoise,
    Screened,
    gate_evidence,
    harmed_among,
    is_better,
    likeliest_step,
    only_suspect,
    screen,
    still_broken,
)
from prompt_regress.analysis.blame.losses import BLOCKING, Effect, Loss, losses_in
from prompt_regress.analysis.blame.request_edit import RequestEdit, changed_files
from prompt_regress.analysis.blame.steady import SteadySearch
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
    is_since_anchor: bool = False  # the comparison is with the anchor, since smaller losses have added up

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
    trials = Trials(whole.runner, candidate, edit, engine.rules.reword, good=frozenset(range(len(edit.steps))))
    seen = gate_evidence(comparison)
    # Under --no-confirm a flaky model has had no chance to show itself. A simulator's replies cost nothing.
    varies = comparison.flaky or comparison.changes.flaky or comparison.preferences
    is_steady = engine.rules.confirm and not (varies or trials.deterministic)
    steady = SteadySearch(trials, seen) if is_steady else None
    changed_code = _code_as_cause(comparison)
    # What only adds to the overall fall is worth many samples if nothing else explains the block.
    urgent = "blocks" if any(loss.effect == "blocks" for loss in losses) else "adds"

    def explain(some: Iterable[Loss]) -> dict[str, Cause]:
        if changed_code:
            return {loss.category: Cause(len(loss.broken), loss.effect, changed_code=changed_code) for loss in some}
        return {loss.category: _explain(trials, loss, seen, steady, stop_early=loss.effect != urgent) for loss in some}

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
    unanswered, held_out = list(dict.fromkeys(unanswered)), whole.selection.held_out
    return Blame(comparison, causes, len(edit.steps), trials.prompts_tried, without, undone, unanswered, held_out)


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
    if not (isinstance(old, Code) and isinstance(new, Code)):
        return ()
    return tuple(changed_files(old, new)) if differ_by_code_alone(comparison.reference, comparison.candidate) else ()


def on_whole_set(engine: Engine, with_holdout: bool) -> Engine:
    """Return an engine over all cases, whatever the comparison was filtered to."""
    selection = select(engine.suite.cases, Filter(), with_holdout=with_holdout)
    rules = engine.rules._replace(min_score=engine.suite.config.rules.min_score)
    return Engine(engine.runner, selection, rules, engine.base)


def _with_steps(causes: dict[str, Cause]) -> dict[str, Cause]:
    return {category: cause for category, cause in causes.items() if cause.steps}


def _underrated(losses: list[Loss], causes: dict[str, Cause], without: Comparison) -> Iterator[Loss]:
    """Yield the flaky losses that still block without their cause. A second cause's cases had passed by luck."""
    remaining = {loss.category: loss.broken for loss in losses_in(without) if loss.effect == "blocks"}
    for loss in losses:
        if loss.category in remaining and loss.category in causes and (causes[loss.category].flaky or without.flaky):
            broken = {case.id: case for case in loss.broken + remaining[loss.category]}
            yield loss._replace(broken=list(broken.values()), tolerated_share=0, may_have_one_cause=False)


def _explain(trials: Trials, loss: Loss, seen: GateEvidence, steady: SteadySearch | None, stop_early: bool) -> Cause:
    try:
        if not trials.everything:
            raise NoEvidence("the two prompts are the same, so the cause is the target or the simulator")
        return _cause(trials, loss, seen, steady, stop_early)
    except NoEvidence as error:
        if _matters(loss, error):
            gap = gaps.unanswered("the search stopped", error.failure) if error.failure else None
            return Cause(len(loss.broken), loss.effect, not_found=str(error), missed=True, gap=gap)
        return Cause(len(loss.broken), loss.effect, not_found=_why_not_found(error))


def _cause(trials: Trials, loss: Loss, seen: GateEvidence, steady: SteadySearch | None, stop_early: bool) -> Cause:
    try:
        return (steady and _steady_cause(steady, loss)) or _investigate(trials, loss, seen, stop_early)
    except NoEvidence as error:
        if not _is_offline(error):
            raise
    # Earlier releases recorded a search without the shortcuts, over the cases in the order of their files.
    places = {case.id: n for n, case in enumerate(trials.runner.suite.cases)}
    in_order = sorted(loss.broken, key=lambda case: places[case.id])
    return _investigate(trials, loss._replace(broken=in_order), {}, stop_early)


def _why_not_found(error: NoEvidence) -> str:
    if _is_offline(error):
        return "the replies to the trial prompts are not recorded"
    return error.failure.message.rstrip(".") if error.failure else str(error)


def _matters(loss: Loss, error: NoEvidence) -> bool:
    """Tell whether it is a failure of the command that this loss has no cause."""
    if loss.effect in ("blocks", "tolerated"):
        return loss.effect == "blocks"
    return not (isinstance(error, OnlyNoise) or (_is_offline(error) and loss.effect != "adds"))


def _is_offline(error: NoEvidence) -> bool:
    return error.failure is not None and error.failure.check == "recording"


def _steady_cause(search: SteadySearch, loss: Loss) -> Cause | None:
    if not loss.may_have_one_cause:  # the last run has shown that the model is flaky
        return None
    if not (found := search.culprits(loss.broken, _allowed(loss, len(loss.broken)))):
        return None
    groups = [found[step] for step in sorted(found)]
    left = search.still_broken(frozenset[int]().union(*groups), loss.broken)
    return _found(search.trials, loss, groups, len(loss.broken), len(left), flaky=False)


def _allowed(loss: Loss, tried: int) -> int:
    """Return how many of the cases that are tried may stay broken."""
    return min(int(loss.tolerated_share * tried + 1e-9), tried - 1)


def _investigate(trials: Trials, loss: Loss, seen: GateEvidence, stop_early: bool) -> Cause:
    stride = ceil(len(loss.broken) / _MAX_CASES)
    cases = [case for n, case in enumerate(loss.broken) if n % stride == 0 or case.must_pass]
    if (suspect := only_suspect(trials)) is not None and not (trials.deterministic and len(trials.everything) > 1):
        sampled = [case for case in loss.broken if case.id in seen]
        harmed, _ = harmed_among(sampled, [seen[case.id] for case in sampled])
        if loss.effect != "blocks" or not harmed.cases:  # otherwise the gate has shown that the edit is the cause
            harmed = screen(trials, cases, seen, one_by_one=False, stop_early=stop_early)
        return _found(trials, loss, [frozenset({suspect})], len(harmed.cases), 0, flaky=False)
    first_look = screen(trials, cases, seen, one_by_one=False, stop_early=stop_early)
    if loss.may_have_one_cause and not first_look.steady and (cause := _pooled_cause(trials, loss, first_look)):
        return cause
    return _cause_by_case(trials, loss, screen(trials, cases, seen, one_by_one=True, stop_early=stop_early))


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
    return _found(trials, loss, [cure], len(harmed), left, flaky=True)


def _cause_by_case(trials: Trials, loss: Loss, screened: Screened) -> Cause:
    harmed = screened.one_by_one()
    allowed = _allowed(loss, len(harmed))

    def judge(round: int, certainty: float) -> Callable[[Steps], bool]:
        return cache(lambda undone: still_broken(trials, undone, harmed, round, certainty) <= allowed)

    # A search can be misled by one unlucky sample, so its result must hold in samples that it has not seen.
    for round, certainty in ((1, _QUICK if screened.steady else _CAREFUL), (3, _CAREFUL * 10)):
        found = culprits_among(trials.everything, judge(round, certainty))
        cure, groups = frozenset(found), list(found.values())
        guilty = cure.union(*groups)
        if _holds(trials.everything, cure, groups, judge(round + 1, _CAREFUL)) and (
            screened.steady or is_better(trials, cure, trials.everything - guilty, screened.cases, round + 1)
        ):
            left = still_broken(trials, guilty, harmed, round + 1, _CAREFUL)
            return _found(trials, loss, groups, len(harmed), left, flaky=not screened.steady)
    raise OnlyNoise("no set of changes explained the failures when the model was asked again")


def _found(trials: Trials, loss: Loss, groups: list[Steps], tried: int, left: int, flaky: bool) -> Cause:
    culprits = [[change for step in sorted(group) for change in trials.edit.steps[step]] for group in groups]
    steps = frozenset[int]().union(*groups)
    return Cause(len(loss.broken), loss.effect, culprits, steps, tried, tried - left, flaky)


def _holds(everything: Steps, cure: Steps, groups: list[Steps], mends: Callable[[Steps], bool]) -> bool:
    """Tell whether undoing the cure mends the cases, each group breaks them alone, and none has a step to spare."""
    return (
        mends(cure)
        and (len(cure) == 1 or not any(mends(cure - {step}) for step in cure))
        and not any(mends(everything - group) for group in groups)
        and all(mends(everything - group | {step}) for group in groups if len(group) > 1 for step in group)
    )
