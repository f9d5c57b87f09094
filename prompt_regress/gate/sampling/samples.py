"""The samples of a side, and of two sides that are compared."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import TypeVar

from prompt_regress.domain import Draw, Failure, Outcome, Result
from prompt_regress.gate.comparison import Recheck
from prompt_regress.gate.sampling.posterior import Belief, Counts, Seen
from prompt_regress.gate.sampling.statistics import Evidence

T = TypeVar("T")

# The gate calls nobody. It yields the draws that it needs, is sent their outcomes, and returns its answer in the end.
Sampling = Generator[list[Draw], list[Outcome], T]

_NONE: Counts = (0, 0)
_belief = lru_cache(maxsize=500)(Belief)


def further_draw(result: Result, id: str, sample: int, reword: bool) -> Draw:
    """Return a draw to confirm a finding with. A case that must pass is never reworded."""
    return result.draw(id, sample, reword and not result.outcomes[id].case.must_pass)


class Series:
    """A side's samples from one number on. A case's series ends at its first error."""

    def __init__(self, result: Result, first: int, reword: bool) -> None:
        self.result = result
        self.first = first
        self.reword = reword
        self.passes: dict[str, list[bool]] = {}
        self.errors: dict[str, Failure] = {}
        self.total = 0
        self.replies_varied = False

    def of(self, id: str) -> Sequence[bool]:
        return self.passes.get(id, ())

    def answered(self, ids: Iterable[str]) -> list[str]:
        return [id for id in ids if id not in self.errors]

    def draws(self, id: str, count: int) -> list[Draw]:
        """Return the draws that bring a case up to so many samples."""
        numbers = () if id in self.errors else range(len(self.of(id)), count)
        return [further_draw(self.result, id, self.first + n, self.reword) for n in numbers]

    def note(self, outcome: Outcome) -> None:
        id = outcome.case.id
        if outcome.status == "error":
            self.errors.setdefault(id, outcome.failures[-1])
        elif id not in self.errors:
            self.passes.setdefault(id, []).append(outcome.status == "pass")
            self.total += 1
            self.replies_varied = self.replies_varied or _said(outcome) != _said(self.result.outcomes[id])


def take(*wanted: tuple[Series, Mapping[str, int]]) -> Sampling[bool]:
    """Bring these cases up to so many samples, in one round. Tell whether there was anything to ask for."""
    draws = [(series, draw) for series, counts in wanted for id, n in counts.items() for draw in series.draws(id, n)]
    if draws:
        for (series, _), outcome in zip(draws, (yield [draw for _, draw in draws]), strict=True):
            series.note(outcome)
    return bool(draws)


def take_each(ids: Iterable[str], count: int, *series: Series) -> Sampling[bool]:
    wanted = dict.fromkeys(ids, count)
    return take(*((one, wanted) for one in series))


def side_by_side(old: Series, new: Series, ids: Iterable[str]) -> list[Evidence]:
    """Return each case's passes in as many samples as both series have."""
    pairs = (list(zip(old.of(id), new.of(id), strict=False)) for id in ids)
    return [Evidence(sum(a for a, _ in own), sum(b for _, b in own), len(own)) for own in pairs if own]


class Samples:
    """All that is known of one side: its first pass, the further samples, and those of a fresh look."""

    def __init__(self, result: Result, first: int, first_afresh: int, reword: bool) -> None:
        self.result = result
        self.further = Series(result, first, reword)
        self.afresh = Series(result, first_afresh, reword)
        self.outdated: set[str] = set()  # cases of which only the fresh look counts
        self._first_pass = {
            id: (one.passes, sum(sample.status != "error" for sample in one.samples))
            for id, one in result.outcomes.items()
        }
        self._repeated = [id for id, (_, samples) in self._first_pass.items() if samples > 1]

    def counts(self, id: str) -> Counts:
        passes, samples = _NONE if id in self.outdated else self._first_pass.get(id, _NONE)
        for own in (self.afresh.passes.get(id), None if id in self.outdated else self.further.passes.get(id)):
            if own:
                passes, samples = passes + sum(own), samples + len(own)
        return passes, samples

    def varies(self, id: str) -> bool:
        """Tell whether the case both passed and failed."""
        passes, samples = self._first_pass.get(id, _NONE)
        later = [*self.further.of(id), *self.afresh.of(id)]
        return 0 < passes + sum(later) < samples + len(later)

    @property
    def sampled_again(self) -> set[str]:
        return {*self.further.passes, *self.afresh.passes, *self._repeated}

    @property
    def errors(self) -> dict[str, Failure]:
        return self.further.errors | self.afresh.errors

    @property
    def has_failed(self) -> bool:
        """Tell whether it was asked and gave no reply, as opposed to its recordings being missing."""
        return any(failure.check == "reply" for failure in self.errors.values())


class Pair:
    def __init__(self, old: Samples, new: Samples, ancestor: Samples | None = None) -> None:
        """Most cases are taken to behave on the old side as on its `ancestor`, of which more is known."""
        self.old = old
        self.new = new
        self.ancestor = ancestor
        self.has_drifted = False  # the old side no longer answers as it did

    def seen(self, id: str) -> Seen:
        earlier = self.ancestor.counts(id) if self.ancestor and id not in self.old.outdated else _NONE
        return self.old.counts(id), self.new.counts(id), earlier

    def belief(self, ids: Iterable[str]) -> Belief:
        return _belief(tuple(sorted(map(self.seen, ids))))

    def varies(self, id: str) -> bool:
        return self.old.varies(id) or self.new.varies(id)

    def flaky(self) -> list[str]:
        return [id for side in (self.old, self.new) for id in side.sampled_again if side.varies(id)]

    def errors(self, ids: Iterable[str]) -> list[Failure]:
        old, new = self.old.errors, self.new.errors
        return list(dict.fromkeys(errors[id] for id in ids for errors in (new, old) if id in errors))

    def recheck(self, id: str) -> Recheck | None:
        for old, new in ((self.old.afresh, self.new.afresh), (self.old.further, self.new.further)):
            for evidence in side_by_side(old, new, [id]):
                return Recheck(*evidence, self.varies(id))
        own = self.new.further.of(id)
        return Recheck(None, sum(own), len(own), self.varies(id)) if own else None


def _said(outcome: Outcome) -> list[object]:
    return [*(reply.text for reply in outcome.transcript), *((call.name, call.arguments) for call in outcome.calls)]
