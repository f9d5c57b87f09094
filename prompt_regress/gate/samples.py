"""Fresh samples of the two sides of a comparison."""

from collections.abc import Generator, Iterable, Mapping
from typing import TypeVar

from prompt_regress.gate.comparison import Recheck
from prompt_regress.gate.statistics import Evidence
from prompt_regress.model import Draw, Failure, Outcome, Result

T = TypeVar("T")

# The gate calls nobody. It yields the draws that it needs, is sent their outcomes, and returns its answer in the end.
Sampling = Generator[list[Draw], list[Outcome], T]


class Samples:
    def __init__(self, reference: Result, candidate: Result, first: int) -> None:
        """`first` is the lowest sample number that the first pass has not used."""
        self.reference = reference
        self.candidate = candidate
        self.first = first
        self.before: dict[str, list[bool]] = {}  # whether each of a case's samples passed
        self.after: dict[str, list[bool]] = {}
        self.errors: dict[str, Failure] = {}

    def top_up(self, before: Mapping[str, int], after: Mapping[str, int]) -> Sampling[None]:
        """Bring these cases up to so many samples on each side."""
        wants = ((self.reference.side, self.before, before), (self.candidate.side, self.after, after))
        draws, places = [], []
        for id in sorted({*before, *after}):
            for side, taken, wanted in wants:
                for number in range(len(taken.get(id, ())), wanted.get(id, 0)):
                    draws.append(Draw(side, self.candidate.outcomes[id].case, self.first + number))
                    places.append(taken.setdefault(id, []))
        outcomes = yield draws
        for passes, outcome in zip(places, outcomes, strict=True):
            passes.append(outcome.status == "pass")
            if outcome.status == "error":
                self.errors[outcome.case.id] = outcome.failures[-1]

    def evidence(self, ids: Iterable[str]) -> list[Evidence]:
        return [Evidence(sum(self.before[id]), sum(self.after[id]), len(self.after[id])) for id in ids]

    def rechecks(self) -> dict[str, Recheck]:
        sampled = (id for id in self.candidate.outcomes if id in self.after and id not in self.errors)
        return {id: self._recheck(id) for id in sampled}

    def _recheck(self, id: str) -> Recheck:
        before, after = self.before.get(id, []), self.after[id]
        flaky = _varies(self.reference.outcomes[id], before) or _varies(self.candidate.outcomes[id], after)
        return Recheck(sum(before) if before else None, sum(after), len(after), flaky)


def _varies(first: Outcome, fresh: list[bool]) -> bool:
    return len({first.status == "pass", *fresh}) > 1
