"""The report on all the suites of a command. A sole suite is reported without a summary."""

from collections.abc import Sequence

from prompt_regress.engine.findings import Findings
from prompt_regress.engine.options import Listener, Options
from prompt_regress.engine.work import Work
from prompt_regress.gate.verdict import with_gaps
from prompt_regress.reports.report import Report, verdict_report
from prompt_regress.reports.suite import SuiteReport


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

        return notices.estimates({task.name: one.usage for task, one in pairs if isinstance(one, Findings)})
    if not work.has_suites and isinstance(findings := found[0], Findings):
        if gone:
            from prompt_regress.reports.overview import gone_since

            listener.warn(" ".join(gone_since(gone)))
        if work.gaps:
            findings = findings._replace(judgement=with_gaps(findings.judgement, work.gaps))
        return verdict_report(SuiteReport(findings, options, command))
    from prompt_regress.reports.overview import Line, Overview, line_of, overview_report

    lines = [
        line_of(task.name, SuiteReport(one, task.options, command))
        if isinstance(one, Findings)
        else Line(task.name or "project", "not_compared", one)
        for task, one in pairs
    ]
    return overview_report(Overview(lines, options, work.gaps, work.left_out, gone))
