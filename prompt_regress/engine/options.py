"""What a caller asks of the engine. The command line and the library both end up here."""

import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from prompt_regress.domain import Filter, Rules
from prompt_regress.errors import UserError
from prompt_regress.formats.amounts import abbreviated
from prompt_regress.formats.shell import command_line
from prompt_regress.net.client import Budget
from prompt_regress.store.replies import Mode

if TYPE_CHECKING:
    from prompt_regress.engine.base import Base

# The least and the most that each flag with a number takes.
COUNTS = {"sample": (1, 10**9), "seed": (0, 10**9), "repeat": (1, 100), "max_calls": (0, 10**9)}


class Options(NamedTuple):
    """A field for each flag, under the flag's name."""

    path: Path = Path()
    program: tuple[str, ...] = ("prompt-regress",)  # how to call this tool on this project
    suite: Sequence[str] = ()
    versions: Sequence[str] = ()
    sides: Sequence[str] = ()
    target: str | None = None
    category: Sequence[str] = ()
    tag: Sequence[str] = ()
    case: Sequence[str] = ()
    sample: int | None = None
    seed: int = 0
    threshold: Fraction | None = None
    strict: bool = False
    no_confirm: bool = False
    repeat: int | None = None  # None: one sample, but `accept` and `stage` keep the accepted number
    offline: bool = False
    refresh: bool = False
    dry_run: bool = False
    max_calls: int | None = None
    max_cost: float | None = None
    staged: bool = False
    prune: bool = False
    shard: tuple[int, int] | None = None
    all: bool = False
    show_holdout: bool = False
    against: str | None = None
    cache: Path | None = None
    base: "Base | None" = None  # of `against`, from the flag or the config
    only_to_cache: bool = False  # no reply is recorded in the project
    budget: Budget | None = None  # of the whole command

    @property
    def filter(self) -> Filter:
        return Filter(tuple(self.category), tuple(self.tag), tuple(self.case), self.sample, self.seed)

    @property
    def may_call(self) -> bool:
        return not (self.offline or self.staged)

    @property
    def mode(self) -> Mode:
        if self.dry_run:
            return Mode.ESTIMATE_ALL if self.refresh else Mode.ESTIMATE
        if not self.may_call:
            return Mode.REPLAY
        return Mode.REFRESH if self.refresh else Mode.RECORD

    def check(self) -> None:
        modes = {"--staged": self.staged, "--prune": self.prune, "--shard": self.shard, "--dry-run": self.dry_run}
        if len(chosen := [flag for flag, value in modes.items() if value]) > 1:
            raise UserError(f"{' and '.join(chosen)} do not go together", "Use one of them.")
        if self.prune and (self.versions or self.filter):
            raise UserError("--prune refuses a filtered run", "Run it on all versions and cases.")
        if self.refresh and not self.may_call:
            raise UserError("--refresh calls the model, which an offline run never does", "Drop one of the flags.")

    def command(self, *arguments: str) -> str:
        """Spell out another command on the same project and suites, for use in advice."""
        suites = [word for name in self.suite for word in ("--suite", name)]
        return command_line([*self.program, *arguments, *suites])

    @property
    def after_an_edit(self) -> str:
        """Name the command that checks an edit. With a base there is nothing to stage."""
        return "run" if self.base else "stage"

    def applied_to(self, rules: Rules) -> Rules:
        return rules._replace(
            threshold=rules.threshold if self.threshold is None else self.threshold,
            strict=rules.strict or self.strict,
            confirm=not (self.no_confirm or self.dry_run),
            min_score=None if self.filter else rules.min_score,
        )

    def judging_flags(self) -> list[str]:
        """Return the flags with which another command judges as this one does."""
        flags = []
        if self.threshold is not None:
            flags += ["--threshold", f"{float(self.threshold):g}"]
        if self.repeat and self.repeat > 1:
            flags += ["--repeat", str(self.repeat)]
        if self.strict:
            flags.append("--strict")
        if self.against:
            flags += _flag("--against", abbreviated(self.against))
        return flags

    def recording_flags(self) -> list[str]:
        """Return the flags with which the same command records the replies that this one needs."""
        flags = [*self.versions, *self.sides]
        repeatable = {"--category": self.category, "--tag": self.tag, "--case": self.case}
        flags += [word for flag, values in repeatable.items() for value in values for word in _flag(flag, value)]
        for flag, value in (
            ("--target", self.target),
            ("--sample", self.sample),
            ("--seed", self.seed),
            ("--cache", self.cache),
        ):
            if value:
                flags += _flag(flag, str(value))
        if self.no_confirm:
            flags.append("--no-confirm")
        return flags + self.judging_flags()


def program_for(folder: str) -> tuple[str, ...]:
    return ("prompt-regress",) if folder == "." else ("prompt-regress", "-C", folder)


def read_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", str(text))
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise UserError(f"expected a part and the number of parts, found {text!r}", "Write from 1/8 to 8/8.")
    return int(match[1]), int(match[2])


def _flag(flag: str, value: str) -> list[str]:
    return [f"{flag}={value}"] if value.startswith("-") else [flag, value]


class Listener(NamedTuple):
    """Callbacks for warnings, notes and progress, since the engine prints nothing."""

    warn: Callable[[str], None]  # may be told the same thing twice
    inform: Callable[[str], None]
    progress: Callable[[str, int, int], None]  # a target's name, replies so far, replies wanted
