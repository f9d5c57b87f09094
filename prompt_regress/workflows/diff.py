"""`diff`: say whether each further side may replace the first."""

from prompt_regress.domain import LiveSide, PastSide
from prompt_regress.engine.addresses import (
    NothingToCompare,
    NotThereYet,
    addresses_of,
    open_on_sides,
    pair_at,
    past_trees,
    with_sides_only,
)
from prompt_regress.engine.findings import Findings
from prompt_regress.engine.forecast import in_total
from prompt_regress.engine.options import Listener, Options
from prompt_regress.engine.relaxation import relaxation_since, suite_at, suites_gone
from prompt_regress.engine.unsent import with_unsent_edits
from prompt_regress.engine.work import Task, Work, open_work
from prompt_regress.gate.verdict import judge_diff
from prompt_regress.reports.report import Report
from prompt_regress.reports.suite import SuiteReport
from prompt_regress.reports.work import report_on_work


def report_on_diff(options: Options, listener: Listener) -> Report:
    work = with_sides_only(open_work(options, listener))
    if work.base and not options.sides:
        from prompt_regress.workflows.against import report_on_change

        return report_on_change(work, work.base, options, listener, "diff")
    if len(options.sides) > 2:
        return _report_on_candidates(work, options, listener)
    found: list[Findings | str] = []
    for task in work.tasks:
        with task.named_in_errors():
            try:
                found += _diff(task, listener)
            except NothingToCompare as error:
                if not (work.has_suites or isinstance(error, NotThereYet)):
                    raise
                found.append(f"{error.message}, so it was not run.")
    compared = [(task, one) for task, one in zip(work.tasks, found, strict=True) if isinstance(one, Findings)]
    accounted = iter(with_unsent_edits(compared, options))
    found = [next(accounted) if isinstance(one, Findings) else one for one in found]
    first = work.tasks[0]
    gone = suites_gone(past_trees(addresses_of(first), first.suite), work.names)
    return report_on_work(work, found, options, listener, "diff", gone)


def _diff(task: Task, listener: Listener) -> list[Findings]:
    """Return the findings for each side that is compared with the first."""
    engine, (first, *others) = open_on_sides(task, listener)
    found = []
    with engine:
        for addresses in [[first, other] for other in others] or [[first]]:
            old, new = pair_at(addresses, engine)
            judgement, then = judge_diff(engine.diff(old, new)), None
            if first.revision and isinstance(old, PastSide) and isinstance(new, LiveSide) and not task.options.filter:
                then = suite_at(engine.runner.responders.past[old.revision], task.suite.name)
            found.append(
                engine.findings(judgement, then and relaxation_since(engine, first.revision or "", then, old, new))
            )
    return found


def _report_on_candidates(work: Work, options: Options, listener: Listener) -> Report:
    from prompt_regress.reports import notices
    from prompt_regress.reports.candidates import candidates_report

    compared = []
    for task in work.tasks:
        with task.named_in_errors():
            compared += [(task, one) for one in _diff(task, listener)]
    reports: dict[str, list[SuiteReport]] = {}
    for (task, _), one in zip(compared, with_unsent_edits(compared, options), strict=True):
        reports.setdefault(task.name, []).append(SuiteReport(one, task.options, "diff"))
    if options.dry_run:
        further = {name: in_total(one.findings.further for one in some) for name, some in reports.items()}
        return notices.estimates({name: reports[name][-1].findings._replace(further=further[name]) for name in reports})
    return candidates_report(reports, options, work.gaps)
