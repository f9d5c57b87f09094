"""The samples on which a limit is judged: a side's first pass, and the fresh ones that confirm a shift."""

from collections.abc import Iterable, Sequence
from math import ceil

from prompt_regress.domain import Failure, Outcome, Result, Trait, can_be_sampled_beside, digest, may_be_gone
from prompt_regress.gate.sampling.samples import Sampling, further_draw
from prompt_regress.gate.shifts.traits import Measured, Values

Slot = tuple[str, int]  # a case, and which of its fresh samples
MOST_OF_A_CASE = 12
ROUNDS = (20, 40, 80, 160)  # samples of each side so far; in the last round, at least one of each case


def slots_of(ids: Sequence[str], round: int, most_of_a_case: int) -> list[Slot]:
    """Return the samples that are wanted after a round. They depend on the ids alone, so a replay wants the same."""
    size = max(ROUNDS[round], len(ids)) if ROUNDS[round] == ROUNDS[-1] else ROUNDS[round]
    chosen = sorted(ids, key=digest)[:size]
    return [(id, n) for n in range(min(ceil(size / len(chosen)), most_of_a_case)) for id in chosen]


def extra_samples(cases: int, categories: int, limits_latency: bool) -> tuple[int, int]:
    """Return the usual and the most fresh samples: of the candidate, the reference and the anchor."""
    most = min(MOST_OF_A_CASE * cases, 2 * ROUNDS[-1] * (categories + 1) + cases)
    return 3 * min(ROUNDS[0], most) * limits_latency, 3 * most


class Replies:
    """What one side said."""

    def __init__(self, result: Result, candidate: Result) -> None:
        old, new = result.side, candidate.side
        self.result = result
        self.fresh: dict[Slot, Outcome] = {}
        self.errors: list[Failure] = []
        # Its first pass has to do, if it is gone or if it would answer as the candidate does.
        self.is_stored = result is not candidate and not can_be_sampled_beside(old, new)
        self.may_be_gone = may_be_gone(old, new)

    def at_first(self, trait: Trait, ids: Iterable[str]) -> Values | None:
        return Measured((self.result.outcomes[id] for id in ids), self.result.side.target).of(trait)

    def afresh(self, trait: Trait, slots: Sequence[Slot]) -> Values | None:
        if self.is_stored:
            return None if trait == "latency" else self.at_first(trait, (id for id, _ in slots))
        return Measured(map(self.fresh.__getitem__, slots), self.result.side.target).of(trait)

    def note(self, slot: Slot, outcome: Outcome) -> None:
        if outcome.is_answered:
            self.fresh[slot] = outcome
        elif (cause := outcome.failures[-1]).is_lasting and self.may_be_gone:
            self.is_stored = True
        else:
            self.errors.append(cause)


def take(wanted: Iterable[tuple[Sequence[Replies], Sequence[Slot]]], first: int, reword: bool) -> Sampling[None]:
    """Ask the sides in turn, and let another one begin each time, so that none meets a busier server."""
    missing = {
        (side, slot): None
        for sides, slots in wanted
        for n, slot in enumerate(slots)
        for side in (reversed(sides) if n % 2 else sides)
        if not (side.is_stored or slot in side.fresh)
    }
    draws = [further_draw(side.result, id, first + number, reword) for side, (id, number) in missing]
    outcomes = (yield draws) if draws else []
    for (side, slot), outcome in zip(missing, outcomes, strict=True):
        side.note(slot, outcome)
