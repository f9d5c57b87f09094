"""The report on all the suites of a command. Each format's renderer is chosen here."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, assert_never

from prompt_regress.engine.findings import Findings
from prompt_regress.engine.options import Listener, Options
from prompt_regress.engine.work import Work
from prompt_regress.gate.comparison import EXIT_CODES
from prompt_regress.gate.verdict import judge_anew
from prompt_regress.reports import text
from prompt_regress.reports.report import Format, Report
from prompt_regress.reports.suite import SuiteReport
from prompt_regress.reports.terminal import Screen

if TYPE_CHECKING:
    from prompt_regress.reports.overview import Overview


def report_on_work(
    work: Work,
    found: Sequence[Findings | str],
    options: Options,
    listener: Listener,
    command: str,
    gone: Sequence[tuple[str, str]] = (),
) -> Report:
    """`found` has the findings of each task, or why there are none. `gone` has the suites that a revision had."""
    pairs = list(zip(work.tasks, found, strict=True))
    if options.dry_run:
        from prompt_regress.reports import notices

        return notices.estimates({task.name: one for task, one in pairs if isinstance(one, Findings)})
    if not work.has_suites and isinstance(findings := found[0], Findings):
        if gone:
            from prompt_regress.reports.overview import gone_since

            listener.warn(" ".join(gone_since(gone)))
        if work.gaps:
            findings = findings._replace(
                judgement=judge_anew(findings.judgement, lambda one: one.with_gaps([*work.gaps]))
            )
        return verdict_report(SuiteReport(findings, options._replace(base=work.base), command))
    from prompt_regress.reports.overview import Line, Overview, line_of

    lines = [
        line_of(task.name, SuiteReport(one, task.options, command))
        if isinstance(one, Findings)
        else Line(task.name or "project", "not_compared", one)
        for task, one in pairs
    ]
    return overview_report(Overview(lines, options, work.gaps, work.left_out, gone))


def overview_report(overview: "Overview") -> Report:
    verdict = overview.verdict
    return Report(verdict, EXIT_CODES[verdict], lambda format, screen: _render(overview, format, screen))


def _render(overview: "Overview", format: Format, screen: Screen) -> str:
    match format:
        case "text":
            from prompt_regress.reports.overview import as_text

            return as_text(overview, screen)
        case "json":
            from prompt_regress.reports.overview import as_json

            return as_json(overview)
        case "markdown":
            from prompt_regress.reports import markdown

            return markdown.render_overview(overview)
        case "junit":
            from prompt_regress.reports import junit

            return junit.render_overview(overview)
        case "html":
            from prompt_regress.reports.html import suites

            return suites.render(overview)
    assert_never(format)


def verdict_report(suite: SuiteReport) -> Report:
    verdict = suite.judgement.verdict
    return Report(verdict, EXIT_CODES[verdict], lambda format, screen: _render_suite(suite, format, screen))


def _render_suite(suite: SuiteReport, format: Format, screen: Screen) -> str:
    """Load only the renderer that is asked for."""
    match format:
        case "text":
            return text.render_for_commit(suite, screen) if suite.options.staged else text.render(suite, screen)
        case "json":
            from prompt_regress.reports import json

            return json.render(suite)
        case "markdown":
            from prompt_regress.reports import markdown

            return markdown.render(suite)
        case "junit":
            from prompt_regress.reports import junit

            return junit.render(suite)
        case "html":
            from prompt_regress.reports import html

            return html.render(suite)
    assert_never(format)
