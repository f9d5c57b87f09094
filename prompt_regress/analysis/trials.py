"""Try a prompt with some steps of an edit taken back."""

from collections.abc import Collection
from typing import Protocol

from prompt_regress.analysis.blame.edit import Change
from prompt_regress.domain import Case, Draw, Failure, Outcome, Side, Subject
from prompt_regress.engine.runner import Runner
from prompt_regress.gate.sampling.statistics import Evidence
from prompt_regress.project.prompts.requests import fits

Steps = frozenset[int]
Sample = tuple[Case, int]  # with its number


class Undoable(Protocol):
    """An edit of a prompt, or of an application's requests."""

    steps: list[list[Change]]

    def without(self, steps: Collection[int]) -> Subject: ...


class PartOfEdit:
    """Some of an edit's steps, numbered anew. Of the others, those in `undone` stay taken back."""

    def __init__(self, edit: Undoable, numbers: list[int], undone: Steps = frozenset()) -> None:
        self.edit, self.numbers, self.undone = edit, numbers, undone
        self.steps = [edit.steps[number] for number in numbers]

    def without(self, steps: Collection[int]) -> Subject:
        return self.edit.without(self.undone | {self.numbers[step] for step in steps})


class NoEvidence(Exception):
    def __init__(self, reason: str, failure: Failure | None = None) -> None:
        super().__init__(reason)
        self.failure = failure


class Trials:
    def __init__(
        self, runner: Runner, candidate: Side, edit: Undoable, reword: bool, good: Steps = frozenset()
    ) -> None:
        """Set up the trials. A `compare` case passes if it is no worse than with the `good` steps taken back."""
        self.good = good
        self.runner = runner
        self.candidate = candidate
        self.edit = edit
        self.deterministic = runner.responders.of_side(candidate).deterministic
        self.reword = reword and not self.deterministic
        self.everything = frozenset(range(len(edit.steps)))
        self._passes: dict[tuple[Steps, str, int], bool] = {}

    @property
    def prompts_tried(self) -> int:
        return len({undone for undone, _, _ in self._passes} - {frozenset(), self.everything})

    def side(self, undone: Steps) -> Side:
        return self.candidate._replace(version=self.candidate.version._replace(subject=self.edit.without(undone)))

    def passes(self, undone: Steps, samples: list[Sample]) -> list[bool]:
        """Tell whether each sample passes with these steps taken back."""
        if missing := [(case, n) for case, n in samples if (undone, case.id, n) not in self._passes]:
            side = self.side(undone)
            if not all(fits(side, case) for case, _ in missing):
                raise NoEvidence("a part of the edit cannot be tried alone, since a variable would be missing")
            draws = [Draw(side, case, n, reworded=self._is_reworded(case, n)) for case, n in missing]
            outcomes = self.runner.draw(draws)
            answered = zip(draws, outcomes, strict=True)
            worse = self._worse([(draw, one) for draw, one in answered if draw.case.compare and one.status == "pass"])
            for draw, outcome in zip(draws, outcomes, strict=True):
                if outcome.status == "error":
                    raise NoEvidence("a trial prompt got no reply", outcome.failures[-1])
                sample = draw.case.id, draw.sample
                self._passes[undone, *sample] = outcome.status == "pass" and sample not in worse
        return [self._passes[undone, case.id, n] for case, n in samples]

    def _worse(self, answered: list[tuple[Draw, Outcome]]) -> set[tuple[str, int]]:
        """Pair each reply with the good prompt's next sample, so that the good prompt has its share of bad luck too."""
        if not answered:
            return set()
        from prompt_regress.engine.pairs import Match, judge_matches

        side, worse = self.side(self.good), set()
        olds = self.runner.draw([Draw(side, draw.case, draw.sample + 1, reworded=True) for draw, _ in answered])
        matches = [Match(old, new, draw.sample) for old, (draw, new) in zip(olds, answered, strict=True)]
        for match, judged in zip(matches, judge_matches(matches, side.target.name, self.runner), strict=True):
            if isinstance(judged, Failure):
                raise NoEvidence("the reply to a trial prompt could not be judged", judged)
            if judged and judged.loss > 0:
                worse.add((match.new.case.id, match.sample))
        return worse

    def evidence(self, one: Steps, other: Steps, cases: list[Case], first: int, count: int) -> list[Evidence]:
        """Count how often each case passes on the two prompts, in `count` samples from the number `first` on."""
        samples = [(case, first + n) for case in cases for n in range(count)]
        before, after = self.passes(one, samples), self.passes(other, samples)
        starts = range(0, len(samples), count)
        return [Evidence(sum(before[n : n + count]), sum(after[n : n + count]), count) for n in starts]

    def _is_reworded(self, case: Case, number: int) -> bool:
        """Tell whether a sample uses a reworded prompt. A run's own samples do not, so that its recordings serve."""
        return bool(case.compare or (self.reword and not case.must_pass)) and number >= self.runner.repeat
