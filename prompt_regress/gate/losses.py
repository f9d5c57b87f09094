"""Losses add up from commit to commit. This is what accepted results remember of each case."""

from collections.abc import Collection

from prompt_regress.domain import CaseState, Result
from prompt_regress.gate.comparison import Comparison


def tolerated_losses(reference: Result | None) -> set[str]:
    """Return the cases that were lost earlier, within a threshold."""
    return {id for id, state in reference.states.items() if state == "lost"} if reference else set()


def still_lost(comparison: Comparison) -> set[str]:
    """Return the earlier losses that did not come back, and the new ones."""
    earlier = tolerated_losses(comparison.reference) & comparison.candidate.outcomes.keys()
    return (earlier - comparison.changes.gained) | comparison.changes.lost


def with_gains_of(other: Result, reference: Result) -> Result:
    """Add the other branch's fixes to the reference, so that in a merge they cannot make up for this one's losses."""
    mended = {
        id: outcome
        for id, outcome in other.outcomes.items()
        if other.states.get(id) == "passes" and reference.states.get(id) == "fails"
    }
    return reference._replace(outcomes=reference.outcomes | mended)


def unexplained_failures(result: Result, comparisons: list[Comparison]) -> list[str]:
    """List the failing cases for which it is not yet known whether they ever pass."""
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

    broken = {id for comparison in comparisons for id in comparison.broken}

    def state(id: str) -> CaseState:
        outcome = result.outcomes[id]
        if id in lost and not write_off:
            return "lost"
        if (id in flaky or outcome.flaky) and id not in lost and id not in faded:
            return "flaky"
        # Only a person gives a case up. A failure that nothing has confirmed may be chance.
        if outcome.status != "pass" and id in broken and not write_off and id not in faded:
            return "flaky"
        return "passes" if outcome.status == "pass" else "fails"

    return {id: state(id) for id in result.outcomes}
