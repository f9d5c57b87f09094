"""Run sides on cases, and return checked results."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from prompt_regress.domain import App, Case, Draw, Outcome, Result, Side, can_be_asked, result_of
from prompt_regress.engine.conversations import converse
from prompt_regress.engine.grading import NEEDS_TRUE_REPLY, Answered, grade
from prompt_regress.engine.responders import Responders
from prompt_regress.errors import raise_all
from prompt_regress.gate.compare import combine
from prompt_regress.project.load import Suite
from prompt_regress.project.prompts.requests import missing_variables

if TYPE_CHECKING:
    from prompt_regress.gate.sampling.samples import Sampling

T = TypeVar("T")


class Runner:
    def __init__(self, suite: Suite, responders: Responders) -> None:
        self.suite = suite
        self.responders = responders
        self.repeat = responders.options.repeat or 1
        self.has_own_gate = False  # A change has altered the cases or rules, and those of its base are run too.

    def run(self, sides: list[Side], cases: list[Case]) -> list[Result]:
        samples, size = self.draw(self.plan(sides, cases)), len(cases) * self.repeat
        return [self.result(side, samples[n * size : (n + 1) * size]) for n, side in enumerate(sides)]

    def plan(self, sides: list[Side], cases: list[Case]) -> list[Draw]:
        raise_all([error for side in sides for error in missing_variables(side, cases)])
        if attaching := [case for case in cases if case.attachments]:
            from prompt_regress.project.cases.attachments import refuse_unsendable

            refuse_unsendable(attaching, sides, self.suite.config.judge)
        self._warn_of_self_judging(sides, cases)
        return [Draw(side, case, n) for side in sides for case in cases for n in range(self.repeat)]

    def draw(self, draws: list[Draw]) -> list[Outcome]:
        return self.grade(list(zip(draws, converse(draws, self.responders), strict=True)))

    def grade(self, answered: list[Answered]) -> list[Outcome]:
        outcomes = self._with_true_replies(answered, grade(answered, self.suite, self.responders))
        if self.responders.options.show_holdout or all(outcome.status != "error" for outcome in outcomes):
            return outcomes
        if not any(case.held_out for case in self.suite.cases):
            return outcomes
        from prompt_regress.engine.held_out import with_errors_hidden

        return with_errors_hidden(outcomes, self.suite.cases)

    def result(self, side: Side, samples: list[Outcome]) -> Result:
        outcomes = samples
        if self.repeat > 1:
            by_case: dict[str, list[Outcome]] = {}
            for sample in samples:
                by_case.setdefault(sample.case.id, []).append(sample)
            outcomes = [combine(own, self.suite.config.rules.pass_rate) for own in by_case.values()]
        responder = self.responders.of_side(side)
        return result_of(side, outcomes, deterministic=responder.deterministic, recorded=responder.recorded)

    def settle(self, sampling: "Sampling[T]", draw: Callable[[list[Draw]], list[Outcome]] | None = None) -> T:
        """Take the samples that the gate asks for, until it has its answer."""
        try:
            draws = next(sampling)
            while True:
                draws = sampling.send((draw or self.draw)(draws))
        except StopIteration as end:
            answer: T = end.value
            return answer

    def _with_true_replies(self, answered: list[Answered], outcomes: list[Outcome]) -> list[Outcome]:
        """Draw again where a check has not seen a redacted reply: from the recordings first, and then with a call."""
        for needs_truth in (False, True) if self.responders.options.mode.calls else (False,):
            again = {
                n: draw._replace(needs_truth=needs_truth)
                for n, (draw, _) in enumerate(answered)
                if outcomes[n].status == "error" and NEEDS_TRUE_REPLY in outcomes[n].failures
                if can_be_asked(draw.side)
            }
            if not again:
                break
            draws = list(again.values())
            graded = grade(list(zip(draws, converse(draws, self.responders), strict=True)), self.suite, self.responders)
            for n, outcome in zip(again, graded, strict=True):
                outcomes[n] = outcome if outcome.is_answered or needs_truth else outcomes[n]
        return outcomes

    def _warn_of_self_judging(self, sides: list[Side], cases: list[Case]) -> None:
        judge = self.suite.config.judge
        if judge and any(case.needs_judge for case in cases):
            model = judge.settings.get("model")
            # An app names its own model, unless the target overrides it.
            tested = (one.target for one in sides if one.target.override or not isinstance(one.version.subject, App))
            if any(target == judge or (model and target.settings.get("model") == model) for target in tested):
                warning = f"the judge {judge.name} is the model under test, and models favour their own replies"
                self.responders.listener.warn(warning)
