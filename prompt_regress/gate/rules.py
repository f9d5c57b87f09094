"""The rules beside the thresholds, and how each setting can be relaxed.

A new rule is a field of `Rules`, a function here, and a line in `RULES`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from prompt_regress.domain import Result, Rules
from prompt_regress.formats.amounts import counted, listed, percent
from prompt_regress.gate.comparison import Breach, Comparison, Drop
from prompt_regress.gate.losses import still_lost


def _min_score(comparison: Comparison, rules: Rules) -> Iterator[Breach]:
    overall, floor = comparison.candidate.overall, rules.min_score
    if floor is not None and overall.passed + overall.errors < floor * overall.total:
        yield under_min_score(comparison, floor)


def under_min_score(comparison: Comparison, floor: Fraction) -> Breach:
    was_met = comparison.reference is not None and comparison.reference.overall.score >= floor
    return Breach(
        f"the score is under min_score ({percent(floor)})", "lower min_score in the config", was_met, "min_score"
    )


def single_cases(broken: Iterable[str], candidate: Result, rules: Rules) -> Iterator[Drop]:
    """Yield a drop for each of the broken cases that would block by itself."""
    for id in (id for id in broken if id not in candidate.approved):
        if candidate.outcomes[id].case.must_pass:
            yield Drop("pinned", id, [id], Fraction(0), 1)
        elif rules.strict and candidate.counts(id):
            yield Drop("case", id, [id], Fraction(0), 1)


def _strict(comparison: Comparison, rules: Rules) -> Iterator[Drop]:
    return single_cases(comparison.broken, comparison.candidate, rules)


def _must_pass(comparison: Comparison, rules: Rules) -> Iterator[Drop]:
    for id in _lost_and_failing(comparison):
        if comparison.candidate.outcomes[id].case.must_pass:
            yield Drop("pinned", id, [id], Fraction(0), 1, "confirmed")


def _max_broken(comparison: Comparison, rules: Rules) -> Iterator[Drop]:
    if rules.max_broken is None:
        return
    by_category: dict[str, list[str]] = {}
    for id in filter(comparison.candidate.counts, _lost_and_failing(comparison)):
        by_category.setdefault(comparison.candidate.outcomes[id].case.category, []).append(id)
    for name, ids in by_category.items():
        owed = tuple(id for id in ids if id not in comparison.changes.lost)
        if rules.is_critical(name) and len(ids) > max(rules.max_broken, len(owed)):
            yield Drop("losses", name, ids, Fraction(rules.max_broken), len(ids), "confirmed", owed)


def _lost_and_failing(comparison: Comparison) -> list[str]:
    lost, outcomes = still_lost(comparison), comparison.candidate.outcomes
    if not lost:
        return []
    return [
        id for id, one in outcomes.items() if id in comparison.changes.lost or (id in lost and one.status == "fail")
    ]


def _lowered(old: Fraction | None, new: Fraction | None) -> str:
    return f"fell from {percent(old)} to {percent(new or 0)}" if old and (new or 0) < old else ""


def _raised(old: int | None, new: int | None) -> str:
    if old is None or (new is not None and new <= old):
        return ""
    return "is off" if new is None else f"rose from {old} to {new}"


def _widened(old: Mapping[str, Fraction], new: Mapping[str, Fraction]) -> str:
    return " and ".join(
        f"of {trait} rose from {percent(limit)} to {percent(new[trait])}" if trait in new else f"of {trait} is off"
        for trait, limit in old.items()
        if trait not in new or new[trait] > limit
    )


def _switched_off(old: bool, new: bool) -> str:
    return "is off" if old and not new else ""


def _switched_on(old: bool, new: bool) -> str:
    return "is on" if new and not old else ""


class Rule(NamedTuple):
    key: str
    find: Callable[[Comparison, Rules], Iterator[Drop | Breach]] | None  # None for a setting that blocks nothing
    relaxed: Callable[[Any, Any], str] | None  # says how, given the key's old and new value
    after_sampling: bool = False  # it counts only the losses that fresh samples confirmed


RULES = (
    Rule("min_score", _min_score, _lowered),
    Rule("pass_rate", None, _lowered),
    Rule("must_pass", _must_pass, None, after_sampling=True),
    Rule("max_broken", _max_broken, _raised, after_sampling=True),
    Rule("max_change", None, _widened),  # gate/shifts/limits.py takes its own samples
    Rule("strict", _strict, _switched_off),
    Rule("reword", None, _switched_on),
    Rule("loose_labels", None, _switched_on),
)


def apply_rules(comparison: Comparison, rules: Rules, after_sampling: bool) -> Comparison:
    finders = (rule.find for rule in RULES if rule.find and rule.after_sampling == after_sampling)
    if not (found := [one for find in finders for one in find(comparison, rules)]):
        return comparison
    drops = {one.key: one for one in found if isinstance(one, Drop) and one.name not in comparison.candidate.approved}
    others = [drop for drop in comparison.drops if drop.key not in drops]
    breaches = [*comparison.breaches, *(one for one in found if isinstance(one, Breach))]
    return comparison.with_drops([*others, *drops.values()])._replace(breaches=breaches)


def blocks_by_rules(comparison: Comparison, fallen: list[str]) -> list[str]:
    """Say what these rules block, leaving out the categories that have `fallen` past their threshold anyway."""
    drops = [drop for drop in comparison.drops if drop.blocks]
    blocks = [
        f"{drop.name} (critical) has lost {counted(drop.lost, 'case')}, and max_broken is {drop.allowed}"
        for drop in drops
        if drop.scope == "losses" and drop.name not in fallen
    ]
    if pinned := [drop.name for drop in drops if drop.scope == "pinned"]:
        blocks.append(f"{listed(pinned, 3)} must pass")
    if strict := [drop.name for drop in drops if drop.scope == "case"]:
        blocks.append(f"strict mode allows no broken case ({listed(strict, 3)})")
    return blocks + [breach.reason for breach in comparison.breaches]
