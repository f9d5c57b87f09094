"""`run` and `diff` for programs. The command line gets its reports from here too."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypedDict, Unpack

from prompt_regress.engine.core import Engine, Findings, open_suite
from prompt_regress.engine.options import COUNTS, Listener, Options, program_for, read_shard
from prompt_regress.engine.versions import chosen_versions, judge_versions
from prompt_regress.errors import UserError, suggest
from prompt_regress.formats.amounts import counted
from prompt_regress.gate.judgement import Judgement, judge_diff
from prompt_regress.model import LiveSide, PastSide
from prompt_regress.project import settings
from prompt_regress.reports.report import Report, verdict_report
from prompt_regress.reports.suite import SuiteReport

__all__ = ["Report", "diff", "run"]


class Flags(TypedDict, total=False):
    """The flags of the commands, with `_` for `-`."""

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
    """Say whether the second side may replace the first, as `prompt-regress diff` does."""
    if not 1 <= len(sides) <= 2:
        raise UserError("diff takes one or two sides", 'For example: diff("v1", "v4", path=".")')
    return report_on_diff(_options(path, flags, Flags)._replace(sides=sides), _logging_listener())


def report_on_run(options: Options, listener: Listener) -> Report:
    if options.staged:
        from prompt_regress.engine.commit import judge_commit

        return _report(judge_commit(options, listener), options, "run")
    with Engine.open(open_suite(options, listener), options, listener) as engine:
        if options.shard:
            from prompt_regress.engine.shards import record_shard
            from prompt_regress.reports.notices import recorded_shard

            return recorded_shard(record_shard(engine, *options.shard))
        judgement = judge_versions(engine, chosen_versions(engine))
        if options.prune:
            _prune(engine, judgement)
        return _report(engine.findings(judgement), options, "run")


def report_on_diff(options: Options, listener: Listener) -> Report:
    from prompt_regress.engine.sides import open_on_sides, pair_at

    engine, addresses = open_on_sides(options, listener)
    with engine:
        old, new = pair_at(addresses, engine)
        judgement = judge_diff(engine.diff(old, new))
        found = None
        if isinstance(old, PastSide) and isinstance(new, LiveSide) and not options.filter:
            from prompt_regress.engine.since import since, suite_at

            then = suite_at(engine.runner.responders.past[old.revision])
            found = since(engine, old.revision, then, old, new) if then else None
        return _report(engine.findings(judgement, found), options, "diff")


def _prune(engine: Engine, judgement: Judgement) -> None:
    from prompt_regress.engine.pruning import prune

    if judgement.is_answered:
        engine.listener.inform(f"Pruned {counted(prune(engine), 'recorded reply', 'recorded replies')}.")
    else:
        engine.listener.warn("nothing was pruned, since some cases could not be checked")


def _report(findings: Findings | None, options: Options, command: str) -> Report:
    if findings and not options.dry_run:
        return verdict_report(SuiteReport(findings, options, command))
    from prompt_regress.reports import notices

    return notices.estimate(findings.usage) if findings else notices.untouched()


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
    **dict.fromkeys(("versions", "category", "tag", "case"), _names),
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
