"""The report on a project with suites: what its renderers work from, and its text and JSON."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from prompt_regress.engine.options import Options
from prompt_regress.formats.amounts import counted, listed
from prompt_regress.gate.comparison import EXIT_CODES, Gap, Verdict, severity
from prompt_regress.reports import costs, figures, naming, next_steps, remarks, sentences, text
from prompt_regress.reports.suite import SuiteReport, heading
from prompt_regress.reports.terminal import Screen, join_blocks


class Line(NamedTuple):
    """A suite in the summary."""

    name: str
    verdict: Verdict
    reason: str
    report: SuiteReport | None = None  # None if there was nothing to compare it with, so that it was not run

    @property
    def about(self) -> str:
        return f"{self.reason} {naming.closed(naming.scope(self.report))}" if self.report else self.reason

    @property
    def is_wrong(self) -> bool:
        return bool(EXIT_CODES[self.verdict])


def line_of(name: str, report: SuiteReport) -> Line:
    return Line(name, report.judgement.verdict, sentences.summary(report), report)


class Overview(NamedTuple):
    lines: list[Line]
    options: Options
    gaps: Sequence[Gap] = ()  # of the project as a whole
    left_out: Sequence[str] = ()
    gone: Sequence[tuple[str, str]] = ()  # a revision, and a suite that it has and the project has not
    noun: str = "suite"  # what a line stands for
    table: Sequence[list[str]] = ()  # a table that compares the lines, with its header
    notes: Sequence[str] = ()

    @property
    def verdict(self) -> Verdict:
        verdicts = [line.verdict for line in self.lines]
        return max([*verdicts, "unverified"] if self.gaps else verdicts, key=severity)

    @property
    def deciding(self) -> str:
        """Say which suites gave the verdict."""
        names = [line.name for line in self.lines if line.verdict == self.verdict]
        if not names:
            return (
                "a suite is deleted." if self.gaps[0].kind == "case_gone" else "accepted results have lost their suite."
            )
        if self.verdict != "pass" and len(self.lines) == 1:
            return f"{names[0]}."
        if self.verdict != "pass":
            return f"{listed(names, 8)} ({len(names)} of {counted(len(self.lines), self.noun)})."
        return f"{listed(names, 8)}{naming.extent(self.options.filter)}."

    @property
    def approved(self) -> list[str]:
        """Name each approval that a pass rests on once, though several suites may have it."""
        reports = [line.report for line in self.lines if line.report] if self.verdict == "pass" else []
        return list(dict.fromkeys(one for report in reports for one in sentences.approved(report)))

    @property
    def verdict_line(self) -> str:
        return " ".join([f"{figures.title(self.verdict)}: {self.deciding}", *self.approved])

    @property
    def warnings(self) -> list[str]:
        return [*(str(next_steps.project_advice(gap, self.options)) for gap in self.gaps), *gone_since(self.gone)]

    @property
    def footnotes(self) -> list[str]:
        return [*self.notes, *([f"Not checked: {listed(self.left_out, 20)}."] if self.left_out else [])]

    def is_detailed(self, line: Line) -> bool:
        return line.is_wrong or self.options.all or len(self.lines) == 1

    def asides(self, line: Line) -> list[str]:
        """Return what must not get lost where the details are left out."""
        if not line.report:
            return []
        advice = (
            [] if self.gaps else [str(next_steps.next_step(line.report)), *next_steps.unprotected_gains(line.report)]
        )
        return [*remarks.commit_asides(line.report), *filter(None, advice)]


def gone_since(gone: Sequence[tuple[str, str]]) -> list[str]:
    return [
        f"Since {revision}: the suite {name} was deleted or renamed."
        if name
        else f"Since {revision}: the project was divided into suites; its former rules were not compared."
        for revision, name in gone
    ]


def as_text(overview: Overview, screen: Screen) -> str:
    if overview.options.staged and overview.verdict == "pass":
        return _passed_commit(overview, screen)
    render = text.render_for_commit if overview.options.staged else text.render
    details, summary, spent = [], [], []
    name_width = max(len(line.name) for line in overview.lines)
    title_width = max(len(figures.title(line.verdict)) for line in overview.lines)
    for line in overview.lines:
        row = f"{line.name:<{name_width}}  {figures.title(line.verdict):<{title_width}}  {line.about}"
        if len(overview.lines) > 1 or not line.report:  # or it would only repeat the details
            summary += screen.wrap(row, figures.TONES[line.verdict], hang=name_width + 2)
        if line.report and overview.is_detailed(line):
            details.append([heading(line.name, screen), render(line.report, screen).rstrip("\n")])
        elif line.report:
            asides = [*_doubts(line.report), *overview.asides(line)]
            summary += [" " * (name_width + 2) + screen.line(aside) for aside in asides]
            usage = [used for used in line.report.findings.usage if used.calls and not overview.table]
            spent += [f"{line.name}, {spending}" for spending in costs.usage_lines(usage)]
    return join_blocks(
        [
            *details,
            summary,
            screen.table(overview.table) if overview.table else [],
            screen.paragraphs([*spent, *overview.footnotes], "" if overview.table else "faint"),
            [screen.line(warning, "warn") for warning in overview.warnings],
            [screen.line(overview.verdict_line, figures.TONES[overview.verdict])],
        ]
    )


def _doubts(report: SuiteReport) -> list[str]:
    """Return what a suite's own verdict line would have left open."""
    return [doubt] if (doubt := sentences.not_ruled_out(report.comparisons)) else []


def _passed_commit(overview: Overview, screen: Screen) -> str:
    reports = {line.name: line.report for line in overview.lines if line.report}
    passed = "; ".join(f"{name}, {naming.scope(report)}" for name, report in reports.items())
    asides = [
        f"{name}: {aside}"
        for name, report in reports.items()
        for aside in (*_doubts(report), *remarks.commit_asides(report))
    ]
    asides = [*overview.approved, *asides, *overview.warnings]
    line = " ".join([f"prompt-regress: {figures.title('pass')}: {passed}.", *asides])
    return screen.line(line, "warn" if asides else "good") + "\n"


def as_json(overview: Overview) -> str:
    from prompt_regress.reports import json

    def content(line: Line) -> dict[str, Any]:
        return json.content(line.report) if line.report else {"verdict": line.verdict, "reason": line.reason}

    against = [line.report for line in overview.lines if line.report and line.report.findings.against]
    approved = {(one["file"], one["name"]): one for report in against for one in json.approved(report)}
    return json.dumps(
        {
            "verdict": overview.verdict,
            **({"approved": list(approved.values())} if against else {}),
            "gaps": json.gaps(list(overview.gaps)),
            "left_out": list(overview.left_out),
            "deleted_suites": [name for _, name in overview.gone if name],
            "suites": {line.name: {"format": json.FORMAT, **content(line)} for line in overview.lines},
        }
    )
