"""What `accept` did or refused, as lines with their tones."""

from collections.abc import Iterator

from prompt_regress.engine.accepting import Acceptance
from prompt_regress.engine.options import Options
from prompt_regress.formats.amounts import counted, listed
from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.gaps import accept_command
from prompt_regress.reports import figures, sentences
from prompt_regress.reports.suite import SuiteReport
from prompt_regress.store import FOLDER

Lines = Iterator[tuple[str, str]]


def lines(done: Acceptance, options: Options) -> Lines:
    report = SuiteReport(done.findings, options, "accept")
    if done.refusal == "unverified":
        return _unanswered(report)
    return _blocked(report) if done.refusal else _accepted(report, done.replaced)


def _unanswered(report: SuiteReport) -> Lines:
    for gap in report.judgement.gaps:
        yield str(sentences.gap_advice(report, gap)), "warn"
    yield "Nothing was accepted, since not every case could be checked.", "warn"


def _blocked(report: SuiteReport) -> Lines:
    for comparison in report.comparisons:
        if comparison.blocked:
            yield f"{figures.title(comparison.verdict)}: {sentences.pairing(comparison)}.", "bad"
            yield f"  {sentences.reason(comparison)}", ""
            yield from _losses(comparison, "would give up")
    if others := [comparison.candidate.side.label for comparison in report.comparisons if not comparison.blocked]:
        yield (
            f"To accept only the others: {report.command(*accept_command(report.judgement.baseline.side, *others))}",
            "",
        )
    yield "Nothing was accepted. If the loss is intended, add --force.", "bad"


def _accepted(report: SuiteReport, replaced: str | None) -> Lines:
    for comparison in report.comparisons:
        result = comparison.candidate
        passing, answerer = figures.counts(result.overall), sentences.answerer(result.side.target)
        yield f"Accepted {result.side.label}: {passing} pass, answered by {answerer}.", "good"
        yield from _losses(comparison, "gives up")
        for gap in comparison.gaps:
            yield f"  note: {gap.problem}", "warn"
    if replaced:
        yield f"{report.judgement.baseline.side.label} now ships in place of {replaced}.", ""
    yield f"Commit the {FOLDER} folder with your change.", ""


def _losses(comparison: Comparison, verb: str) -> Lines:
    for category, outcomes in figures.broken_by_category(comparison):
        ids = [outcome.case.id for outcome in outcomes]
        yield f"  {verb} {counted(len(ids), 'case')} of {category.name}: {listed(ids, 20)}", "warn"
