"""The report on a project with suites: what its renderers work from, and its text and JSON."""

import shlex
from collections.abc import Sequence
from typing import Any, NamedTuple

from prompt_regress.engine.options import Options
from prompt_regress.formats.amounts import counted, listed
from prompt_regress.gate.comparison import EXIT_CODES, Gap, Verdict, severity
from prompt_regress.reports import figures, sentences, text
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
        return f"{self.reason} {sentences.closed(sentences.scope(self.report))}" if self.report else self.reason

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
        chosen = self.options.filter
        return f"{listed(names, 8)}{', on a sample' if chosen.sample else ', on the selected cases' if chosen else ''}."

    @property
    def verdict_line(self) -> str:
        approved = (one for line in self.lines if line.report for one in sentences.approved(line.report))
        return " ".join(
            [
                f"{figures.title(self.verdict)}: {self.deciding}",
                *(dict.fromkeys(approved) if self.verdict == "pass" else ()),
            ]
        )

    @property
    def warnings(self) -> list[str]:
        return [*(gap_advice(gap, self.options) for gap in self.gaps), *gone_since(self.gone)]

    @property
    def footnotes(self) -> list[str]:
        return [*self.notes, *([f"Not checked: {listed(self.left_out, 20)}."] if self.left_out else [])]

    def is_detailed(self, line: Line) -> bool:
        return line.is_wrong or self.options.all or len(self.lines) == 1

    def asides(self, line: Line) -> list[str]:
        """Return what must not get lost where the details are left out."""
        if not line.report:
            return []
        advice = [] if self.gaps else [str(sentences.next_step(line.report)), *sentences.unprotected_gains(line.report)]
        return [*sentences.commit_asides(line.report), *filter(None, advice)]


def gap_advice(gap: Gap, options: Options) -> str:
    return f"{gap.problem[0].upper()}{gap.problem[1:]}. {gap.way_out} {shlex.join([*options.program, *gap.command])}"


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
            summary += [" " * (name_width + 2) + screen.line(aside) for aside in overview.asides(line)]
            usage = [used for used in line.report.findings.usage if used.calls and not overview.table]
            spent += [f"{line.name}, {spending}" for spending in sentences.usage_lines(usage)]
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


def _passed_commit(overview: Overview, screen: Screen) -> str:
    reports = {line.name: line.report for line in overview.lines if line.report}
    passed = "; ".join(f"{name}, {sentences.scope(report)}" for name, report in reports.items())
    asides = [f"{name}: {aside}" for name, report in reports.items() for aside in sentences.commit_asides(report)]
    asides += overview.warnings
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
