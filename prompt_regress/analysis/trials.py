"""Try variants of a prompt on the cases that it broke, and tell which pass again despite noise."""

from math import comb, log

from prompt_regress.analysis.edit import Edit
from prompt_regress.engine.runner import Runner
from prompt_regress.gate.statistics import CONVINCING, Evidence, chance_of_drop
from prompt_regress.model import Case, Draw, Failure, Side
from prompt_regress.project.requests import fits

Steps = frozenset[int]

_SCREENING = (3, 6, 12, 20)  # samples for each case and side, until the drop is certain
_LEAST_DROP = 0.3  # a case whose chance to pass fell by less tells too little about a variant
_MOST_SAMPLES = 15  # for one case of one variant, in one round
_ROUND_OFFSET = 100  # each round has sample numbers of its own, so that it is independent of the last


class NoEvidence(Exception):
    def __init__(self, reason: str, failure: Failure | None = None) -> None:
        super().__init__(reason)
        self.failure = failure


class Trials:
    def __init__(self, runner: Runner, candidate: Side, edit: Edit) -> None:
        self.runner = runner
        self.candidate = candidate
        self.edit = edit
        self.deterministic = runner.responders.of_side(candidate).deterministic
        self.everything = frozenset(range(len(edit.steps)))
        self.passes: dict[tuple[Steps, str, int], bool] = {}
        self.evidence: dict[str, Evidence] = {}

    @property
    def prompts_tried(self) -> int:
        return len({undone for undone, _, _ in self.passes} - {frozenset(), self.everything})

    def side(self, undone: Steps) -> Side:
        return self.candidate._replace(version=self.candidate.version._replace(prompt=self.edit.without(undone)))

    def screen(self, cases: list[Case]) -> list[Case]:
        """The cases that the edit breaks beyond chance."""
        for count in (1,) if self.deterministic else _SCREENING:
            samples = [(case, self.runner.repeat + n) for case in cases for n in range(count)]
            before, after = self._sample(self.everything, samples), self._sample(frozenset(), samples)
            for n, case in enumerate(cases):
                own = slice(n * count, (n + 1) * count)
                self.evidence[case.id] = Evidence(sum(before[own]), sum(after[own]), count)
            kept = [case for case in cases if self.evidence[case.id].drop >= _LEAST_DROP]
            if self.deterministic and not kept:
                raise NoEvidence(
                    "the old prompt fails these cases too on this simulator, so the prompt is not the cause"
                )
            if self.deterministic or (kept and self._is_certain(kept, cases, count)):
                return kept
        raise NoEvidence("in fresh samples these cases do not fail more often with the edit than without it")

    def is_steady(self, cases: list[Case]) -> bool:
        return all(self.evidence[case.id].drop == 1 for case in cases)

    def still_broken(self, undone: Steps, cases: list[Case], round: int, certainty: float) -> int:
        """Sample each case until it is `certainty` times as likely to behave like one side as like the other."""
        if self.deterministic:
            return self._sample(undone, [(case, self.runner.repeat) for case in cases]).count(False)
        leanings = {case.id: 0.0 for case in cases}
        for n in range(_MOST_SAMPLES):
            unsettled = [case for case in cases if abs(leanings[case.id]) < log(certainty)]
            samples = [(case, round * _ROUND_OFFSET + n) for case in unsettled]
            for case, passed in zip(unsettled, self._sample(undone, samples), strict=True):
                seen = self.evidence[case.id]
                good, bad = ((passes + 0.5) / (seen.samples + 1) for passes in (seen.before, seen.after))
                leanings[case.id] += log(good / bad if passed else (1 - good) / (1 - bad))
        return sum(leaning <= 0 for leaning in leanings.values())

    def _is_certain(self, kept: list[Case], cases: list[Case], count: int) -> bool:
        # Telling a flaky case's two behaviours apart takes good estimates of both.
        enough = count >= 12 or self.is_steady(cases)
        of_kept, of_all = (chance_of_drop(self.evidence[case.id] for case in some) for some in (kept, cases))
        # A neighbour that only flipped by chance dilutes the whole. Picking the others costs a factor for the choice.
        return enough and min(of_all, of_kept * comb(len(cases), len(kept))) < CONVINCING

    def _sample(self, undone: Steps, samples: list[tuple[Case, int]]) -> list[bool]:
        if missing := [(case, n) for case, n in samples if (undone, case.id, n) not in self.passes]:
            side = self.side(undone)
            if not all(fits(side, case) for case, _ in missing):
                raise NoEvidence("a part of the edit cannot be tried alone, since a variable would be missing")
            for (case, n), outcome in zip(missing, self.runner.draw([Draw(side, *m) for m in missing]), strict=True):
                if outcome.status == "error":
                    raise NoEvidence("a trial got no answer", outcome.failures[-1])
                self.passes[undone, case.id, n] = outcome.status == "pass"
        return [self.passes[undone, case.id, n] for case, n in samples]
