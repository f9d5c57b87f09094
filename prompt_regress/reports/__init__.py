"""Show what the gate decided. A new format is a module with `render(report)` and a line in `FORMATS`."""

from typing import NamedTuple

from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.references import Run
from prompt_regress.model import Failure, Outcome, Reply, Result, Turn, Usage
from prompt_regress.project.selection import Selection

HIDDEN = "(held out)"

# A format's name, which is its module's too, and its file extension.
FORMATS = {"text": ".txt", "json": ".json", "markdown": ".md", "junit": ".xml", "html": ".html"}


class Report(NamedTuple):
    subject: Run | Comparison
    selection: Selection
    usage: list[Usage]
    seconds: float
    program: tuple[str, ...]  # how to call this tool on this project
    online: tuple[str, ...]  # the arguments that would record what this command lacks
    judging: tuple[str, ...]  # the flags with which another command would judge as this one did
    show_all: bool = False
    show_holdout: bool = False

    def shown(self, outcome: Outcome) -> Outcome:
        """Every format passes a case through here before it prints its text."""
        if self.show_holdout or not outcome.case.held_out:
            return outcome
        return outcome._replace(
            case=outcome.case._replace(turns=(Turn(HIDDEN, ()),), vars={}, history=(), name="", metadata=None),
            replies=(Reply(HIDDEN),),
            failures=tuple(
                Failure(failure.check, f"{HIDDEN}; --show-holdout shows it") for failure in outcome.failures
            ),
            opinions=(),
            review=outcome.review and outcome.review._replace(reason=HIDDEN),
        )

    @property
    def deciding(self) -> Comparison:
        return self.subject.deciding if isinstance(self.subject, Run) else self.subject

    @property
    def comparisons(self) -> list[Comparison]:
        """Those that count for the exit code."""
        if isinstance(self.subject, Run):
            return [standing.vs_reference for standing in self.subject.versions.values()]
        return [self.subject]

    @property
    def results(self) -> list[Result]:
        """The columns of the report."""
        if isinstance(self.subject, Comparison):
            return list(filter(None, [self.subject.reference, self.subject.candidate]))
        shown = [standing.result for standing in self.subject.versions.values()]
        return (
            shown
            if self.subject.baseline.side.prompt.version in self.subject.versions
            else [self.subject.baseline, *shown]
        )
