"""Halve the steps of an edit until the fewest are left that do the harm."""

from bisect import bisect_left
from collections.abc import Callable

from prompt_regress.analysis.trials import Steps

Culprits = dict[int, Steps]  # each step to take back, and the group in which it does its harm


def culprits_among(everything: Steps, mends: Callable[[Steps], bool]) -> Culprits:
    """Return the fewest steps to take back and, for each, the fewest others that it needs to do its harm."""
    cure = _smallest(everything, mends, known_to_need_one=True)

    def with_partners(step: int) -> Steps:
        return _smallest(everything - cure, lambda others: not mends(everything - others - {step})) | {step}

    return {step: with_partners(step) for step in sorted(cure)}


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
