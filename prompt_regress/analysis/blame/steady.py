"""The search on a model that repeats itself, where one reply for one case tells what a trial prompt does."""

from prompt_regress.analysis.blame.bisection import Culprits, culprits_among
from prompt_regress.analysis.blame.harmed_cases import GateEvidence, only_suspect
from prompt_regress.analysis.trials import Steps, Trials
from prompt_regress.domain import Case

_PROOF_SAMPLES = 3  # on each side, since a model may only have seemed steady


class SteadySearch:
    """A search that follows one case at a time, and remembers its answers for the next category."""

    def __init__(self, trials: Trials, seen: GateEvidence) -> None:
        self.trials = trials
        self.seen = seen
        # The last run takes sample 0 of every case, so the trials that check an answer are a part of it.
        self._sample = trials.runner.repeat if trials.reword else 0
        self._answers: list[Culprits] = []

    def culprits(self, cases: list[Case], allowed: int) -> Culprits | None:
        """Mend all but `allowed` cases, the first ones first. Return None if the model is not steady after all."""
        found: Culprits = {}
        left = cases
        while len(left) > allowed:
            if not (self._was_shown(left[0]) or self._fails_again(left[0])):
                return None
            more = self._known(left[0]) or self._new(left[0])
            if not more or more.keys() <= found.keys():
                return None
            found |= more
            left = self.still_broken(frozenset(found), cases)
        for step in sorted(found):
            if len(found) > 1 and len(self.still_broken(frozenset(found) - {step}, cases)) <= allowed:
                del found[step]
        return found

    def still_broken(self, undone: Steps, cases: list[Case]) -> list[Case]:
        passes = self.trials.passes(undone, [(case, self._sample) for case in cases])
        return [case for case, passed in zip(cases, passes, strict=True) if not passed]

    def _known(self, case: Case) -> Culprits | None:
        return next((one for one in self._answers if not self.still_broken(frozenset(one), [case])), None)

    def _new(self, case: Case) -> Culprits | None:
        everything, suspect = self.trials.everything, only_suspect(self.trials)
        if suspect is not None and self._was_shown(case):
            answer = {suspect: frozenset({suspect})}
        elif self.still_broken(everything, [case]):
            return None
        else:
            answer = culprits_among(everything, lambda undone: not self.still_broken(undone, [case]))
            only_guilty = everything.difference(*answer.values())
            for count in range(1, _PROOF_SAMPLES + 1):
                if self.trials.evidence(frozenset(answer), only_guilty, [case], self._fresh, count)[0].drop < 1:
                    return None
        self._answers.append(answer)
        return answer

    @property
    def _fresh(self) -> int:
        return max(self._sample + 1, self.trials.runner.repeat)

    def _fails_again(self, case: Case) -> bool:
        return not self.trials.passes(frozenset(), [(case, self._fresh)])[0]

    def _was_shown(self, case: Case) -> bool:
        return case.id in self.seen and self.seen[case.id].drop == 1
