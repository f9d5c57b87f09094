"""What `blame` has to explain: the broken cases of each category, and what they mean for the verdict."""

from typing import Literal, NamedTuple

from prompt_regress.analysis.blame.harmed_cases import MIN_DROP
from prompt_regress.domain import Case, Outcome
from prompt_regress.gate.comparison import CategoryChange, Comparison, Drop

Effect = Literal[
    "blocks",
    "adds",  # to a fall of the overall score that blocks
    "left",  # the gate did not look into it, since something else blocks already
    "warns",  # it would block if the category were critical
    "tolerated",
]
BLOCKING: tuple[Effect, ...] = ("blocks", "adds")

_MIN_LOST_PASSES = 2  # one is too often chance


class Loss(NamedTuple):
    category: str
    broken: list[Case]  # those that must pass first, and then the cheapest
    effect: Effect
    tolerated_share: float  # the share of the broken cases that may stay broken
    may_have_one_cause: bool = True


def losses_in(comparison: Comparison) -> list[Loss]:
    broken: dict[str, list[Case]] = {}
    for case in _broken_cases(comparison):
        broken.setdefault(case.category, []).append(case)
    return [_loss(comparison, one, broken[one.name]) for one in comparison.categories if one.name in broken]


def _broken_cases(comparison: Comparison) -> list[Case]:
    """Return the broken cases, including those that passed the first time by luck."""
    lost = {id: _lost_passes(comparison, id) for id in comparison.rechecks}
    ids = {*comparison.broken, *comparison.changes.lost}
    for id, recheck in comparison.rechecks.items():
        if lost[id] >= max(_MIN_LOST_PASSES, MIN_DROP * recheck.samples):
            ids.add(id)
    for id, losses in comparison.fresh_pairs.items():
        if sum(losses) >= max(_MIN_LOST_PASSES, len(losses) / 2):
            ids.add(id)
        elif sum(losses) <= 0 and id in comparison.preferences:
            ids.discard(id)
    for drop in comparison.drops:
        if drop.blocks and ids.isdisjoint(drop.ids):  # spread so thinly that no case stands out
            ids.update([id for id in drop.ids if lost.get(id, 0) > 0] or drop.ids)
    outcomes = [outcome for id, outcome in comparison.candidate.outcomes.items() if id in ids]
    return [one.case for one in sorted(outcomes, key=lambda one: (not one.case.must_pass, _size(one)))]


def _size(outcome: Outcome) -> tuple[int, int]:
    """Return a case's turns and characters, which stand for its cost even where a target counts no tokens."""
    return len(outcome.transcript), len(outcome.case.query) + sum(len(reply.text) for reply in outcome.transcript)


def _lost_passes(comparison: Comparison, id: str) -> int:
    assert comparison.reference
    recheck, earlier = comparison.rechecks[id], comparison.reference.outcomes.get(id)
    if recheck.before is not None:
        return recheck.before - recheck.after
    return recheck.samples - recheck.after if earlier and earlier.status == "pass" else 0


def _loss(comparison: Comparison, category: CategoryChange, broken: list[Case]) -> Loss:
    ids = {case.id for case in broken}
    drops = [drop for drop in comparison.drops if not ids.isdisjoint(drop.ids)]
    effect = _effect(comparison, category, drops)
    every_case_counts = any(drop.blocks and drop.scope not in ("category", "overall") for drop in drops)
    # Earlier losses may have used up a part of the threshold, which only the drop knows.
    limits = [drop.allowed for drop in drops if drop.scope == "category"]
    allowed = int(min(limits, default=category.threshold * category.after.total))
    has_slack = category.regressed and not every_case_counts and allowed < len(broken)
    return Loss(category.name, broken, effect, allowed / len(broken) if has_slack else 0)


def _effect(comparison: Comparison, category: CategoryChange, drops: list[Drop]) -> Effect:
    own = [drop for drop in drops if drop.scope != "overall"]
    if any(drop.blocks for drop in own):
        return "blocks"
    if any(drop.blocks for drop in drops) or any(breach.is_new for breach in comparison.breaches):
        return "adds"
    if any(drop.finding == "left" for drop in own):
        return "left"
    return "warns" if category.regressed else "tolerated"
