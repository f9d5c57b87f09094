"""Losses add up: what they block by themselves, and what accepted results remember of each case."""

from collections.abc import Collection
from fractions import Fraction

from prompt_regress.domain import CaseState, Result, Rules
from prompt_regress.gate.compare import tolerated_losses
from prompt_regress.gate.comparison import Comparison, Drop


def still_lost(comparison: Comparison) -> set[str]:
    """Earlier losses that did not come back, and the new ones."""
    earlier = tolerated_losses(comparison.reference) & comparison.candidate.outcomes.keys()
    return (earlier - comparison.changes.gained) | comparison.changes.lost


def with_blocking_losses(comparison: Comparison, rules: Rules) -> Comparison:
    """Those of `must_pass` and `max_broken`, which no gain makes up for."""
    outcomes = comparison.candidate.outcomes
    lost = still_lost(comparison)
    failing = [id for id, outcome in outcomes.items() if id in lost and outcome.status == "fail"] if lost else []
    pinned = {id for id in failing if outcomes[id].case.must_pass}
    drops = [drop for drop in comparison.drops if not (drop.scope == "pinned" and drop.name in pinned)]
    drops += [Drop("pinned", id, [id], Fraction(0), 1, "confirmed") for id in failing if id in pinned]
    if rules.max_broken is not None:
        by_category: dict[str, list[str]] = {}
        for id in failing:
            by_category.setdefault(outcomes[id].case.category, []).append(id)
        for name, ids in by_category.items():
            owed = tuple(id for id in ids if id not in comparison.changes.lost)
            if rules.is_critical(name) and len(ids) > max(rules.max_broken, len(owed)):
                drops.append(Drop("losses", name, ids, Fraction(rules.max_broken), len(ids), "confirmed", owed))
    return comparison if drops == comparison.drops else comparison.with_drops(drops)


def with_gains_of(other: Result, reference: Result) -> Result:
    """In a merge, what the other branch mended is no gain that could make up for a loss of this one's."""
    mended = {
        id: outcome
        for id, outcome in other.outcomes.items()
        if other.states.get(id) == "passes" and reference.states.get(id) == "fails"
    }
    return reference._replace(outcomes=reference.outcomes | mended)


def unexplained_failures(result: Result, comparisons: list[Comparison]) -> list[str]:
    """Failing cases of which nobody knows yet whether they ever pass."""
    known: set[str] = set()
    for comparison in comparisons:
        assert comparison.reference
        known |= {id for id, state in comparison.reference.states.items() if state != "passes"}
        known |= comparison.changes.lost | comparison.changes.flaky | comparison.changes.faded
    failing = (id for id, outcome in result.outcomes.items() if outcome.status == "fail" and not outcome.flaky)
    return [id for id in failing if id not in known]


def states_to_remember(
    result: Result, comparisons: list[Comparison], passing_at_times: Collection[str], write_off: bool
) -> dict[str, CaseState]:
    lost, flaky, faded = set[str](), set(passing_at_times), set[str]()
    for comparison in comparisons:
        assert comparison.reference
        lost |= still_lost(comparison)
        flaky |= comparison.changes.flaky | {
            id for id, state in comparison.reference.states.items() if state == "flaky"
        }
        faded |= comparison.changes.faded

    def state(id: str) -> CaseState:
        outcome = result.outcomes[id]
        if id in lost and not write_off:
            return "lost"
        if (id in flaky or outcome.flaky) and id not in lost and id not in faded:
            return "flaky"
        return "passes" if outcome.status == "pass" else "fails"

    return {id: state(id) for id in result.outcomes}
