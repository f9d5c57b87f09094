"""`run` and `diff` for programs."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypedDict, Unpack

from prompt_regress.engine.options import COUNTS, Listener, Options, program_for, read_shard
from prompt_regress.errors import UserError, suggest
from prompt_regress.project.config import settings
from prompt_regress.reports.report import Report
from prompt_regress.workflows.run import report_on_run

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
    max_cost: float | None
    against: str | None
    cache: str | os.PathLike[str] | None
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
    from prompt_regress.workflows.diff import report_on_diff

    return report_on_diff(_options(path, flags, Flags)._replace(sides=sides), _logging_listener())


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
    return list(settings.texts(list(value) if isinstance(value, tuple | set) else value))


_READERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("suite", "versions", "category", "tag", "case"), _names),
    **{name: settings.number(*bounds, whole=True) for name, bounds in COUNTS.items()},
    **{name: settings.flag for name, default in Options._field_defaults.items() if default is False},
    "target": settings.text,
    "against": settings.text,
    "cache": lambda path: Path(path if isinstance(path, os.PathLike) else settings.text(path)),
    "max_cost": settings.cost,
    "threshold": settings.share,
    "shard": read_shard,
}


def _logging_listener() -> Listener:
    import logging

    logger = logging.getLogger("prompt_regress")
    return Listener(cache(logger.warning), logger.info, lambda *_: None)
