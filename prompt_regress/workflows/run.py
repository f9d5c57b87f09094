"""`run`: say whether anything got worse."""

from prompt_regress.engine.engine import Engine
from prompt_regress.engine.findings import Findings
from prompt_regress.engine.judging import chosen_versions, judge_versions
from prompt_regress.engine.options import Listener, Options
from prompt_regress.engine.unsent import with_unsent_edits
from prompt_regress.engine.work import Task, Work, open_work
from prompt_regress.files.tree import Tree
from prompt_regress.reports.report import Report
from prompt_regress.reports.work import report_on_work


def report_on_run(options: Options, listener: Listener, tree: Tree | None = None) -> Report:
    if options.staged:
        from prompt_regress.reports.notices import untouched
        from prompt_regress.workflows.hook import judge_commit

        if not (commit := judge_commit(options, listener)):
            return untouched()
        if isinstance(commit, Work):
            from prompt_regress.workflows.against import report_on_commit

            assert commit.base
            return report_on_commit(commit, commit.base, options, listener)
        return report_on_work(commit.work, commit.findings, options, listener, "run", commit.gone)
    work = open_work(options, listener, tree)
    if options.shard:
        from prompt_regress.workflows.shard import record_shards

        return record_shards(work, listener, *options.shard)
    if work.base:
        from prompt_regress.workflows.against import report_on_change

        return report_on_change(work, work.base, options, listener)
    found = with_unsent_edits([(task, _run(task, listener)) for task in work.tasks], options)
    return report_on_work(work, found, options, listener, "run")


def _run(task: Task, listener: Listener) -> Findings:
    with task.named_in_errors(), Engine.open(task.suite, task.options, listener) as engine:
        judgement = judge_versions(engine, chosen_versions(engine))
        if task.options.prune:
            from prompt_regress.workflows.prune import prune

            prune(engine, judgement)
        return engine.findings(judgement)
