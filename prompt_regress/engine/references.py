"""Accepted results as references: stored replies, judged by today's checks."""

from prompt_regress.engine.runner import Runner
from prompt_regress.model import AcceptedSide, Case, Draw, Outcome, Result, Side, Target, Transcript
from prompt_regress.project.requests import used_variables
from prompt_regress.store.accepted import Accepted, AcceptedCase, AllAccepted, load_accepted
from prompt_regress.store.keys import input_digest


class References:
    def __init__(self, runner: Runner, cases: list[Case]) -> None:
        self.runner = runner
        self.cases = cases
        self._stored: dict[str, AllAccepted] = {}
        self._today: dict[tuple[str, str], Result] = {}
        self._results: dict[tuple[str, str], Result] = {}

    def note_today(self, results: list[Result]) -> None:
        """An accepted reply that a version gave again today need not be checked twice."""
        self._today = {(result.side.target.name, result.side.version.name): result for result in results}

    def on(self, target: Target) -> AllAccepted:
        if target.name not in self._stored:
            self._stored[target.name] = load_accepted(self.runner.project.store, target)
        return self._stored[target.name]

    def stored(self, side: AcceptedSide) -> Accepted:
        return self.on(side.target).versions[side.version.name]

    def side(self, name: str, now: Side) -> AcceptedSide | None:
        """The version of that name, as it was accepted on the target of `now`."""
        if accepted := self.on(now.target).versions.get(name):
            label = f"{name} as accepted"
            return AcceptedSide(label, accepted.version, now.target, now.on_default_target, accepted.target_identity)
        return None

    def find(self, name: str, now: Side) -> Result | None:
        side = self.side(name, now)
        return self.result(side) if side else None

    def result(self, side: AcceptedSide) -> Result:
        """On the selected cases."""
        key = (side.target.name, side.version.name)
        if key not in self._results:
            self._results[key] = self.result_on(side, self.cases)
        return self._results[key]

    def result_on(self, side: AcceptedSide, cases: list[Case]) -> Result:
        """With no more samples than today's run takes, so that the same replies give the same result."""
        stored, used = self.stored(side).cases, _variables_of(side)
        answered = [
            (Draw(side, case, number), transcript)
            for case in cases
            if case.id in stored and stored[case.id].input_digest == _input_of(case, used)
            for number, transcript in enumerate(stored[case.id].samples[: self.runner.repeat])
        ]
        known = [self._checked_today(*one) for one in answered]
        graded = iter(self.runner.grade([one for one, outcome in zip(answered, known, strict=True) if not outcome]))
        return self.runner.result(side, [outcome or next(graded) for outcome in known])

    def _checked_today(self, draw: Draw, transcript: Transcript) -> Outcome | None:
        today = self._today.get((draw.side.target.name, draw.side.version.name))
        if today and today.side.version.prompt == draw.side.version.prompt and draw.case.id in today.outcomes:
            outcome = today.outcomes[draw.case.id].samples[draw.sample]
            if outcome.transcript == transcript:
                return outcome
        return None


def as_accepted(result: Result) -> Accepted:
    used = _variables_of(result.side)
    cases = {
        id: AcceptedCase(
            _input_of(outcome.case, used),
            outcome.case.category,
            [sample.transcript for sample in outcome.samples if sample.status != "error"],
        )
        for id, outcome in result.outcomes.items()
    }
    return Accepted(result.side.version, result.side.target.identity, cases)


def _variables_of(side: Side) -> set[str]:
    return used_variables(side.version.prompt) | (side.target.body_variables or set())


def _input_of(case: Case, used: set[str]) -> str:
    """Without the stray fields that the side does not use, or a new note would rob a case of its protection."""
    if not case.strays:
        return case.input_digest
    unused = set(case.strays) - used
    return input_digest(case.turns, {name: case.vars[name] for name in case.vars.keys() - unused}, case.history)
