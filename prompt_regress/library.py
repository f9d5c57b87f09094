"""`run` and `diff` for programs. The command line gets its reports from here too."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypedDict, Unpack

from prompt_regress.domain import LiveSide, PastSide
from prompt_regress.engine.engine import Engine, Findings
from prompt_regress.engine.judging import chosen_versions, judge_versions
from prompt_regress.engine.options import COUNTS, Listener, Options, program_for, read_shard
from prompt_regress.engine.work import Task, Work, open_work
from prompt_regress.errors import UserError, suggest
from prompt_regress.files.tree import Tree
from prompt_regress.formats.amounts import counted
from prompt_regress.gate.verdict import Judgement, judge_diff
from prompt_regress.project.config import settings
from prompt_regress.reports.report import Report, verdict_report
from prompt_regress.reports.suite import SuiteReport

__all__ = ["Report", "diff", "run"]


class Flags(TypedDict, total=False):
    """The flags of the commands, with `_` for `-`."""

    suite: str | Sequence[str] | None
    target: str | None
    category: str | Sequence[str] | None
    tag: str | Sequence[str] | None
    case: str | Sequence[str] | None
    sample: int | None
    seed: int
    threshold: float | str | None
    strict: bool
    no_confirm: bool
    repeat: int
    offline: bool
    refresh: bool
    dry_run: bool
    max_calls: int | None
    all: bool
    show_holdout: bool


class RunFlags(Flags, total=False):
    versions: str | Sequence[str] | None
    staged: bool
    prune: bool
    shard: str | None


def run(path: str | os.PathLike[str] = ".", **flags: Unpack[RunFlags]) -> Report:
    """Say whether anything got worse in the project at `path`, as `prompt-regress run` does."""
    return report_on_run(_options(path, flags, RunFlags), _logging_listener())


def diff(*sides: str, path: str | os.PathLike[str] = ".", **flags: Unpack[Flags]) -> Report:
    """Say whether each further side may replace the first, as `prompt-regress diff` does."""
    return report_on_diff(_options(path, flags, Flags)._replace(sides=sides), _logging_listener())


def report_on_run(options: Options, listener: Listener, tree: Tree | None = None) -> Report:
    if options.staged:
        from prompt_regress.reports.notices import untouched
        from prompt_regress.workflows.hook import judge_commit

        if not (commit := judge_commit(options, listener)):
            return untouched()
        return _report(commit.work, commit.findings, options, listener, "run", commit.gone)
    work = open_work(options, listener, tree)
    if options.shard:
        return _record_shards(work, listener, *options.shard)
    return _report(work, [_run(task, listener) for task in work.tasks], options, listener, "run")


def report_on_diff(options: Options, listener: Listener) -> Report:
    from prompt_regress.engine.addresses import NothingToCompare, NotThereYet, addresses_of, past_trees, with_sides_only
    from prompt_regress.engine.relaxation import suites_gone

    work = with_sides_only(open_work(options, listener))
    if len(options.sides) > 2:
        return _report_on_candidates(work, options, listener)
    found: list[Findings | str] = []
    for task in work.tasks:
        with task.named_in_errors():
            try:
                found += _diff(task, listener)
            except NothingToCompare as error:
                if not (work.names or isinstance(error, NotThereYet)):
                    raise
                found.append(f"{error.message}, so it was not run.")
    first = work.tasks[0]
    gone = suites_gone(past_trees(addresses_of(first), first.suite), work.names)
    return _report(work, found, options, listener, "diff", gone)


def _run(task: Task, listener: Listener) -> Findings:
    with task.named_in_errors(), Engine.open(task.suite, task.options, listener) as engine:
        judgement = judge_versions(engine, chosen_versions(engine))
        if task.options.prune:
            _prune(engine, judgement)
        return engine.findings(judgement)


def _diff(task: Task, listener: Listener) -> list[Findings]:
    """Of each side that is held against the first."""
    from prompt_regress.engine.addresses import open_on_sides, pair_at
    from prompt_regress.engine.relaxation import relaxation_since, suite_at

    engine, (first, *others) = open_on_sides(task, listener)
    found = []
    with engine:
        for addresses in [[first, other] for other in others] or [[first]]:
            old, new = pair_at(addresses, engine)
            judgement, then = judge_diff(engine.diff(old, new)), None
            if isinstance(old, PastSide) and isinstance(new, LiveSide) and not task.options.filter:
                then = suite_at(engine.runner.responders.past[old.revision], task.suite.name)
            found.append(
                engine.findings(judgement, then and relaxation_since(engine, first.revision or "", then, old, new))
            )
    return found


def _report_on_candidates(work: Work, options: Options, listener: Listener) -> Report:
    from prompt_regress.reports import notices
    from prompt_regress.reports.candidates import candidates_report

    reports = {}
    for task in work.tasks:
        with task.named_in_errors():
            reports[task.name] = [SuiteReport(one, task.options, "diff") for one in _diff(task, listener)]
    if options.dry_run:
        return notices.estimates({name: some[-1].findings.usage for name, some in reports.items()})
    return candidates_report(reports, options, work.gaps)


def _record_shards(work: Work, listener: Listener, number: int, of: int) -> Report:
    from prompt_regress.reports import notices
    from prompt_regress.workflows.shard import record_shard

    reports = {}
    on_models = [task for task in work.tasks if not task.suite.target(task.options.target).can.is_simulated]
    for task in on_models or work.tasks:
        with task.named_in_errors(), Engine.open(task.suite, task.options, listener) as engine:
            reports[task.name] = notices.recorded_shard(record_shard(engine, number, of))
    return notices.of_suites(reports) if work.names else reports[""]


def _prune(engine: Engine, judgement: Judgement) -> None:
    from prompt_regress.workflows.prune import prune, reason_not_to_prune

    where = f" in {engine.suite.name}" if engine.suite.name else ""
    if reason := reason_not_to_prune(engine.suite, judgement):
        engine.listener.warn(f"nothing was pruned{where}, since {reason}")
    else:
        engine.listener.inform(f"Pruned {counted(prune(engine), 'recorded reply', 'recorded replies')}{where}.")


def _report(
    work: Work,
    found: Sequence[Findings | str],
    options: Options,
    listener: Listener,
    command: str,
    gone: Sequence[tuple[str, str | None]] = (),
) -> Report:
    """`found` has the findings of each task, or why there are none."""
    pairs = list(zip(work.tasks, found, strict=True))
    if options.dry_run:
        from prompt_regress.reports import notices

        return notices.estimates({task.name: one.usage for task, one in pairs if isinstance(one, Findings)})
    if not work.names and isinstance(findings := found[0], Findings):
        if gone:
            from prompt_regress.reports.overview import gone_since

            listener.warn(" ".join(gone_since(gone)))
        if work.gaps:
            from prompt_regress.workflows.carry import with_gaps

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


def _options(path: str | os.PathLike[str], flags: Mapping[str, Any], allowed: type) -> Options:
    values = {}
    for name, value in flags.items():
        if name not in allowed.__annotations__:
            raise UserError(f"unknown argument {name!r}", suggest(name, allowed.__annotations__))
        try:
            if value is not None:
                values[name] = _READERS[name](value)
        except UserError as error:
            raise UserError(f"{name}: {error.message}", error.hint) from None
    return Options(Path(path), program_for(os.fspath(path)), **values)


def _names(value: Any) -> list[str]:
    return settings.texts(list(value) if isinstance(value, tuple | set) else value)


_READERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("suite", "versions", "category", "tag", "case"), _names),
    **{name: settings.number(*bounds, whole=True) for name, bounds in COUNTS.items()},
    **{name: settings.flag for name, default in Options._field_defaults.items() if default is False},
    "target": settings.text,
    "threshold": settings.share,
    "shard": read_shard,
}


def _logging_listener() -> Listener:
    import logging

    logger = logging.getLogger("prompt_regress")
    return Listener(cache(logger.warning), logger.info, lambda *_: None)
