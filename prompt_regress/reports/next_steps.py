"""What the reader can do next, each with the command that does it."""

from typing import NamedTuple

from prompt_regress.domain import (
    BaseSide,
    Result,
    address,
)
from prompt_regress.engine.options import Options
from prompt_regress.formats.amounts import counted
from prompt_regress.gate.comparison import Comparison, Gap
from prompt_regress.gate.gaps import A_PERSONS_DECISION, TO_APPROVE, accept_command, stage_command
from prompt_regress.reports.naming import (
    capital,
    closed,
    is_against_own,
    named,
)
from prompt_regress.reports.suite import SuiteReport
from prompt_regress.reports.terminal import Screen


class Advice(NamedTuple):
    words: str = ""
    command: str = ""

    def __str__(self) -> str:
        return f"{self.words} {self.command}".strip()

    def lines(self, screen: Screen, style: str = "") -> list[str]:
        """Wrap the advice, but never its command, so that it can be copied."""
        if len(whole := screen.wrap(str(self), style)) == 1 or not self.command:
            return whole
        return [*screen.wrap(self.words, style), f"  {screen.line(self.command, style)}"]


def next_step(report: SuiteReport) -> Advice:
    deciding, side = report.deciding, report.deciding.candidate.side
    if deciding.reference and can_be_blamed(deciding):
        old = deciding.reference.side
        is_own = is_against_own(deciding) or isinstance(old, BaseSide)
        sides = [address(side)] if is_own else [address(old), address(side)]
        return Advice("Find the guilty line:", report.command("blame", *sides, *report.options.judging_flags()))
    if deciding.verdict != "not_compared" or report.options.base:
        return Advice()
    if not deciding.candidate.overall.passed:
        return Advice("No case passes, so no edit could break one: mend the prompt or the checks.")
    return Advice("Save these results, so that edits can be compared with them:", report.command(*accept_command(side)))


def can_be_blamed(comparison: Comparison) -> bool:
    assert comparison.reference
    return (
        any(drop.blocks for drop in comparison.drops)
        and not (comparison.broken and all(comparison.candidate.outcomes[id].case.held_out for id in comparison.broken))
        and comparison.reference.side.version.subject != comparison.candidate.side.version.subject
    )


def gap_advice(report: SuiteReport, gap: Gap) -> Advice:
    arguments = gap.command
    if gap.kind == "recording" and report.options.staged and not report.options.base:
        arguments = stage_command(report.judgement.baseline.side)
    elif gap.kind == "recording":
        arguments = (report.command_name, *report.options.recording_flags())
    problem = _problem(gap)
    if arguments[:1] == ("accept",) and (report.options.staged or report.command_name == "stage"):
        having = [one.candidate for one in report.comparisons if any(gap.problem == own.problem for own in one.gaps)]
        # `stage` judges the version that ships even if this command did not, and it has lost the same cases.
        also = [report.judgement.baseline] if gap.kind == "case_gone" else []
        return Advice(f"{problem} {gap.way_out}", _accept_and_stage(report, [*also, *having]))
    return Advice(f"{problem} {gap.way_out}".strip(), report.command(*arguments) if arguments else "")


def project_advice(gap: Gap, options: Options) -> Advice:
    """Advise on a gap of the project as a whole, whose command names no suite."""
    return Advice(f"{_problem(gap)} {gap.way_out}", options._replace(suite=()).command(*gap.command))


def _problem(gap: Gap) -> str:
    return closed(gap.problem[0].upper() + gap.problem[1:])


def way_past_block(report: SuiteReport) -> Advice:
    """Say how to get an intended loss past the hook and `stage`."""
    if report.findings.against:
        return approval_advice(report)
    blocked = [comparison for comparison in report.comparisons if comparison.blocked]
    first = dict.fromkeys(breach.way_out for comparison in blocked for breach in comparison.breaches if breach.way_out)
    words = f"{A_PERSONS_DECISION} If it is intended" + (f", {', '.join(first)}, and then:" if first else ":")
    return Advice(words, _accept_and_stage(report, [one.candidate for one in blocked], "--force"))


def approval_advice(report: SuiteReport) -> Advice:
    if not (report.findings.against and (needed := report.findings.against.needed)):
        return Advice()
    from prompt_regress.gate.approvals import REASON

    words = (name if score is None else f"{name}={float(score):.0%}" for name, score in needed.items())
    return Advice(TO_APPROVE, report.command("approve", *words, *REASON))


def _accept_and_stage(report: SuiteReport, results: list[Result], *flags: str) -> str:
    """Return the command that accepts these versions and stages them.

    It names them, since a bare `accept` skips what `versions` leaves out, and it stages, since the hook sees only what
    is staged.
    """
    side, names = report.judgement.baseline.side, dict.fromkeys(one.side.version.name for one in results)
    return f"{report.command(*accept_command(side, *names), *flags)} && {report.command(*stage_command(side))}"


def unprotected_gains(report: SuiteReport) -> list[str]:
    """Name the gains that `accept` would protect."""
    return [
        f"{capital(named(one.result.side))} passes {counted(len(one.unprotected), 'case')} not yet saved as passing, "
        f"where an edit could do harm unnoticed. To save: {report.command(*accept_command(one.result.side, label))}"
        for label, one in report.judgement.standings.items()
        if one.unprotected and one.vs_reference.verdict == "pass" and not one.is_draft
    ]
