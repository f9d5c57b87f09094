"""`run --against`: hold a change against the branch that it is to be merged into."""

import posixpath

from prompt_regress.domain import Code, PythonFunction
from prompt_regress.engine.base import Base
from prompt_regress.engine.change import gone_suites, judge_change
from prompt_regress.engine.engine import Engine
from prompt_regress.engine.findings import Findings
from prompt_regress.engine.options import Listener, Options
from prompt_regress.engine.unsent import with_unsent_edits
from prompt_regress.engine.work import Task, Work
from prompt_regress.errors import UserError
from prompt_regress.files.git import Repository, upwards
from prompt_regress.gate.gaps import unanswered_in
from prompt_regress.project.load import is_project
from prompt_regress.reports import notices
from prompt_regress.reports.report import Report
from prompt_regress.reports.untouched import nothing_touched
from prompt_regress.reports.work import report_on_work
from prompt_regress.workflows.touched import touched_suites, without_clutter


def report_on_change(work: Work, base: Base, options: Options, listener: Listener, command: str = "run") -> Report:
    """`run` leaves out the suites that the change does not touch, unless --refresh asks whether they have drifted."""
    if options.prune:
        raise UserError("with `against`, nothing is recorded in the project to prune", "Leave out --prune.")
    _refuse_removal(base, options)
    if command == "run" and not (options.refresh or options.versions):
        touched = _touched(work, base, options)
        if not (tasks := [task for task in work.tasks if task.name in touched]):
            return nothing_touched(work, base, options)
        work = work._replace(tasks=tasks)
    return _report(work, base, _judged(work, base, options, listener, command), options, listener, command)


def report_on_commit(work: Work, base: Base, options: Options, listener: Listener) -> Report:
    """Refuse what the cache shows to be blocked. What it cannot tell is left to CI."""
    try:
        base.tree  # noqa: B018
    except UserError as error:
        return notices.left_to_ci([error.message], options)
    found = _judged(work, base, options, listener, "run")
    comparisons = [comparison for one in found for comparison in one.judgement.comparisons]
    missing = [gap for comparison in comparisons for gap in unanswered_in(comparison) if gap.kind == "recording"]
    if missing and not any(comparison.blocked for comparison in comparisons):
        certain = (gap for one in comparisons for gap in one.gaps if gap.kind in ("gate_relaxed", "case_gone"))
        return notices.left_to_ci(["replies are missing from the cache", *(gap.problem for gap in certain)], options)
    return _report(work, base, found, options, listener, "run")


def _judged(work: Work, base: Base, options: Options, listener: Listener, command: str) -> list[Findings]:
    for path in base.approvals.used_before:
        listener.warn(f"{path} approves nothing: it was used before, or renamed. Run `approve` again")

    def judged(task: Task) -> Findings:
        with task.named_in_errors(), Engine.open(task.suite, task.options, listener) as engine:
            names = dict.fromkeys([task.suite.baseline, *task.options.versions])
            return judge_change(engine, list(names), as_diff=command == "diff")

    return with_unsent_edits([(task, judged(task)) for task in work.tasks], options)


def _report(
    work: Work, base: Base, found: list[Findings], options: Options, listener: Listener, command: str
) -> Report:
    gone, gaps = gone_suites(work, base)
    return report_on_work(
        work._replace(gaps=gaps), found, options, listener, command, [(base.label, one) for one in gone]
    )


def _touched(work: Work, base: Base, options: Options) -> set[str]:
    with base.repository.preview() as snapshot:
        tree = snapshot.at(base.repository.prefix)
        changed = set(snapshot.repository.changes(base.tree.snapshot.id, snapshot.id))
        touched = set(touched_suites(tree, changed, options)) if changed else set()
    # No `stage` has seen what an app reads beside the project, so only `sources` can rule those files out.
    # It cannot for a Python function, whose sources include all that it reads.
    if any(not path.startswith(posixpath.join(tree.prefix, "")) for path in without_clutter(changed)):
        for suite, _ in work.tasks:
            code = suite.versions[suite.baseline].subject
            is_unnamed = suite.config.source.sources is None
            if isinstance(code, Code) and (is_unnamed or isinstance(code.entry, PythonFunction)):
                touched.add(suite.name)
    return touched


def _refuse_removal(base: Base, options: Options) -> None:
    """Refuse a change that removes a project's config, where another project further up would pass in its place."""
    for prefix in upwards(Repository(options.path).prefix):
        if prefix in (base.repository.prefix, base.tree.prefix):
            return
        if is_project(base.tree.snapshot.at(prefix)):
            hint = "Restore its config. If that is intended, remove its check from CI too."
            raise UserError(f"this change removes the project in {prefix}, so nothing can be checked", hint)
