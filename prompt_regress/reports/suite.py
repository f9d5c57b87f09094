"""What the renderers work from."""

from typing import NamedTuple

from prompt_regress.domain import Failure, Outcome, Reply, Result, Selection, Turn
from prompt_regress.engine.findings import Findings
from prompt_regress.engine.options import Options
from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.verdict import Judgement
from prompt_regress.reports.terminal import Screen

HIDDEN = "(held out)"


def heading(name: str, screen: Screen) -> str:
    """Return the heading over one suite's part of a text."""
    return screen.line(f"== {name} ==", "strong")


class SuiteReport(NamedTuple):
    """The findings on one set of cases, and how the reader wants to see them."""

    findings: Findings
    options: Options
    command_name: str  # that was run

    @property
    def judgement(self) -> Judgement:
        return self.findings.judgement

    @property
    def selection(self) -> Selection:
        return self.findings.selection

    @property
    def deciding(self) -> Comparison:
        return self.judgement.deciding

    @property
    def comparisons(self) -> list[Comparison]:
        return self.judgement.comparisons

    @property
    def columns(self) -> list[Result]:
        return self.judgement.columns

    def scored(self, result: Result) -> Result:
        """Return a column with the scores that `compare` gave it, against the baseline or else its reference."""
        standings = self.judgement.standings.values()
        for one in (one for standing in standings for one in (standing.vs_baseline, standing.vs_reference)):
            if one.candidate is result and one.preferences:
                categories = result.categories | {category.name: category.after for category in one.categories}
                return result._replace(overall=one.after, categories=categories)
        return result

    def most(self, limit: int) -> int | None:
        """Return how many items of a list to show."""
        return None if self.options.all else limit

    def command(self, *arguments: str) -> str:
        return self.options.command(*arguments)

    def reason_for(self, comparison: Comparison, id: str) -> str:
        """Return the judge's reason for its preference, which may quote a held-out case."""
        is_hidden = comparison.candidate.outcomes[id].case.held_out and not self.options.show_holdout
        return HIDDEN if is_hidden else comparison.preferences[id].reason

    def shown(self, outcome: Outcome) -> Outcome:
        """Hide the text of a held-out case. Every format passes a case through here before it prints it."""
        if self.options.show_holdout or not outcome.case.held_out:
            return outcome
        return outcome._replace(
            case=outcome.case._replace(turns=(Turn(HIDDEN, ()),), vars={}, history=(), name="", metadata=None),
            transcript=(Reply(HIDDEN),),
            failures=tuple(Failure(one.check, f"{HIDDEN}; --show-holdout shows it") for one in outcome.failures),
            opinions=(),
            excused=(),
            review=outcome.review._replace(reason=HIDDEN) if outcome.review else None,
        )
