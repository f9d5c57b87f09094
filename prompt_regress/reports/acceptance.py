"""What `accept` did or refused, as lines with their tones."""

from collections.abc import Iterator
from itertools import chain

from prompt_regress.engine.findings import Acceptance
from prompt_regress.engine.options import Options
from prompt_regress.engine.unsent import never_sent
from prompt_regress.engine.work import Work
from prompt_regress.formats.amounts import counted, listed
from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.gaps import A_PERSONS_DECISION, accept_command
from prompt_regress.gate.losses import tolerated_losses
from prompt_regress.reports import costs, figures, naming, next_steps, remarks, sentences
from prompt_regress.reports.suite import SuiteReport
from prompt_regress.store import FOLDER

Lines = Iterator[tuple[str, str]]


def lines(done: list[Acceptance]) -> Lines:
    refusals = {one.refusal for one in done} - {None}
    for one in done:
        report = SuiteReport(one.findings, one.task.options, "accept")
        if one.refusal:
            yield from _of_suite(one, _unanswered(report) if one.refusal == "unverified" else _blocked(report))
        elif not refusals:
            yield from _of_suite(one, accepted(report, one))
    if refusals == {"unverified"}:
        yield "Nothing was accepted, since not every case could be checked.", "warn"
    elif refusals:
        yield f"Nothing was accepted. {A_PERSONS_DECISION} If it is intended, add --force.", "bad"
    else:
        yield f"Commit the {FOLDER} folder with your change.", ""


def held_up(work: Work, options: Options) -> Lines:
    """Say that gaps of the project as a whole kept everything from being accepted."""
    yield from ((str(next_steps.project_advice(gap, options)), "warn") for gap in work.gaps)
    yield "Nothing was accepted, since the earlier results would then count for nothing.", "warn"


def _of_suite(done: Acceptance, lines: Lines) -> Lines:
    name = done.task.name
    return ((f"{name}: {line}" if name and not line.startswith(" ") else line, tone) for line, tone in lines)


def _unanswered(report: SuiteReport) -> Lines:
    for gap in report.judgement.gaps:
        yield str(next_steps.gap_advice(report, gap)), "warn"
    yield from ((line, "") for line in _way_past_errors(report))


def _way_past_errors(report: SuiteReport) -> list[str]:
    """Name `skip` where some cases are errors and others are not, so that the fault may lie in those cases."""
    results = [one.candidate for one in report.comparisons if any(gap.kind == "error" for gap in one.gaps)]
    if any({one.status == "error" for one in result.outcomes.values()} == {True, False} for result in results):
        return ["If a case can never be answered, add `skip: REASON` to it."]
    return []


def _blocked(report: SuiteReport) -> Lines:
    for comparison in report.comparisons:
        if comparison.blocked:
            yield f"{figures.title(comparison.verdict)}: {naming.outcome_of(comparison)}.", "bad"
            yield f"  {sentences.reason(comparison)}", ""
            yield from _losses(comparison, "would lose", comparison.broken)
    if others := [comparison.candidate.side.label for comparison in report.comparisons if not comparison.blocked]:
        yield (
            f"To accept only the others: {report.command(*accept_command(report.judgement.baseline.side, *others))}",
            "",
        )


def accepted(report: SuiteReport, done: Acceptance) -> Lines:
    for name, states in done.states.items():
        comparison = report.judgement.standings[name].vs_reference
        result = comparison.candidate
        passing, answerer = figures.counts(result.overall), naming.answerer_of(result.side)
        yield f"Accepted {naming.named(result.side)}: {passing} pass, answered by {answerer}.", "good"
        yield from _losses(comparison, "loses", [id for id in comparison.broken if states[id] == "fails"])
        if earlier := [id for id in sorted(tolerated_losses(comparison.reference)) if states.get(id) == "fails"]:
            yield (
                f"  no longer counts {counted(len(earlier), 'earlier loss', 'earlier losses')}: {listed(earlier, 20)}",
                "warn",
            )
        if lost := [id for id, state in states.items() if state == "lost"]:
            yield f"  lost, and counted against the thresholds until they pass again: {listed(lost, 20)}", "warn"
        if flaky := [id for id in comparison.broken if states[id] == "flaky"]:
            yield f"  failed this time, and still expected to pass: {listed(flaky, 20)}", ""
        for gap in comparison.gaps:
            yield f"  note: {gap.problem}", "warn"
        yield from ((f"  {note}", "warn") for note in remarks.notes(comparison))
    if done.replaced:
        yield f"{report.judgement.baseline.side.label} is now the version in use, in place of {done.replaced}.", ""


def staged(done: list[Acceptance], options: Options) -> Lines:
    for one in done:
        report = SuiteReport(one.findings, one.task.options, "stage")
        said = (
            *sentences.about_the_anchor(report),
            sentences.not_ruled_out(report.comparisons),
            *remarks.shifted(report),
        )
        doubts = ((line, "warn") for line in said if line)
        spent = ((line, "faint") for line in costs.usage_lines(one.findings.usage))
        yield from _of_suite(one, chain([(sentences.summary(report), "")], accepted(report, one), doubts, spent))
    if any(not one.findings.judgement.deciding.reference for one in done):
        found = never_sent([(one.task, one.findings.judgement) for one in done], options)
        if unsent := {passage: None for some in found for passage in some}:
            yield f"{remarks.never_sent([one.pointer for one in unsent])} An edit there will not pass.", "warn"
    if set_aside := sum(one.set_aside for one in done):
        yield (
            f"Moved {counted(set_aside, 'reply', 'replies')} that nothing needs to the cache in git's directory.",
            "faint",
        )
    yield f"Staged {FOLDER}. Stage your own files too, and commit.", "good"


def way_past(report: SuiteReport) -> str:
    """Say what to do after `stage` was refused."""
    if not report.deciding.blocked:
        return " ".join(
            ["Nothing was accepted. Mend what could not be checked, and stage again.", *_way_past_errors(report)]
        )
    return f"Nothing was accepted. Mend the edit and stage again. {next_steps.way_past_block(report)}"


def _losses(comparison: Comparison, verb: str, ids: list[str]) -> Lines:
    for category, outcomes in figures.broken_by_category(comparison._replace(broken=ids)):
        ids = [outcome.case.id for outcome in outcomes]
        yield f"  {verb} {counted(len(ids), 'case')} of {category.name}: {listed(ids, 20)}", "warn"
