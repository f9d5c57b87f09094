"""Fresh samples of the two sides of a comparison."""

from collections.abc import Generator, Iterable, Mapping
from typing import TypeVar

from prompt_regress.domain import Draw, Failure, Outcome, Result
from prompt_regress.gate.comparison import Recheck
from prompt_regress.gate.sampling.statistics import Evidence

T = TypeVar("T")

# The gate calls nobody. It yields the draws that it needs, is sent their outcomes, and returns its answer in the end.
Sampling = Generator[list[Draw], list[Outcome], T]


class Samples:
    def __init__(self, reference: Result, candidate: Result, first: int, reword: bool = False) -> None:
        """`first` is the lowest sample number to take."""
        self.reference = reference
        self.candidate = candidate
        self.first = first
        self.reword = reword
        self.before: dict[str, list[bool]] = {}  # whether each of a case's samples passed
        self.after: dict[str, list[bool]] = {}
        self.errors: dict[str, Failure] = {}
        self.old_side_failed = False  # as opposed to its recordings being missing
        self.replies_varied = False

    def top_up(
        self, before: Mapping[str, int], after: Mapping[str, int], only_recorded: bool = False
    ) -> Sampling[bool]:
        """Bring these cases up to so many samples on each side. With `only_recorded`, it is all of them or none."""
        wants = ((self.reference, self.before, before), (self.candidate, self.after, after))
        draws, places = [], []
        for id in sorted({*before, *after} - self.errors.keys()):
            case = self.candidate.outcomes[id].case
            reworded = self.reword and not case.must_pass
            for result, taken, wanted in wants:
                for number in range(len(taken.get(id, ())), wanted.get(id, 0)):
                    draws.append(Draw(result.side, case, self.first + number, reworded, only_recorded))
                    places.append((result, taken))
        outcomes = (yield draws) if draws else []
        if only_recorded and any(outcome.status == "error" for outcome in outcomes):
            return False
        for (result, taken), outcome in zip(places, outcomes, strict=True):
            taken.setdefault(outcome.case.id, []).append(outcome.status == "pass")
            self._note(outcome, result)
        return True

    def on_both_sides(self, ids: Iterable[str], count: int) -> Sampling[bool]:
        wanted = dict.fromkeys(ids, count)
        return self.top_up(wanted, wanted)

    def on_candidate(self, ids: Iterable[str], count: int) -> Sampling[bool]:
        return self.top_up({}, dict.fromkeys(ids, count))

    def answered(self, ids: Iterable[str]) -> list[str]:
        return [id for id in ids if id not in self.errors]

    def evidence(self, ids: Iterable[str], most: int | None = None) -> list[Evidence]:
        """From as many samples as both sides have."""
        evidence = []
        for id in ids:
            count = min(len(self.before[id][:most]), len(self.after[id]))
            evidence.append(Evidence(sum(self.before[id][:count]), sum(self.after[id][:count]), count))
        return evidence

    def is_flaky(self, id: str) -> bool:
        """Whether the case both passed and failed on one side."""
        on_reference = _varies(self.reference.outcomes[id], self.before.get(id, []))
        return on_reference or _varies(self.candidate.outcomes[id], self.after.get(id, []))

    def rechecks(self, ids: Iterable[str]) -> dict[str, Recheck]:
        return {id: self._recheck(id) for id in self.answered(ids) if id in self.after}

    def _recheck(self, id: str) -> Recheck:
        if id not in self.before:
            return Recheck(None, sum(self.after[id]), len(self.after[id]), self.is_flaky(id))
        (evidence,) = self.evidence([id])
        return Recheck(*evidence, self.is_flaky(id))

    def _note(self, outcome: Outcome, result: Result) -> None:
        id = outcome.case.id
        if outcome.status == "error":
            self.errors[id] = outcome.failures[-1]
            if result is self.reference and outcome.failures[-1].check == "reply":
                self.old_side_failed = True
        elif _said(outcome) != _said(result.outcomes[id]):
            self.replies_varied = True


def _varies(first: Outcome, fresh: list[bool]) -> bool:
    return len({first.status == "pass", *fresh}) > 1


def _said(outcome: Outcome) -> list[object]:
    return [*(reply.text for reply in outcome.transcript), *((call.name, call.arguments) for call in outcome.calls)]
