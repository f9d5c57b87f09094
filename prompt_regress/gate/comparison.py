"""The comparison of two results, and the verdict that follows from it."""

from collections.abc import KeysView
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Literal, NamedTuple

from prompt_regress.model import Result, Tally

Verdict = Literal["false_improvement", "regression", "unverified", "not_compared", "pass"]
Finding = Literal["", "confirmed", "dismissed", "undecided"]
Scope = Literal["category", "overall", "case"]

# Worst first.
EXIT_CODES: dict[Verdict, int] = {
    "false_improvement": 1,
    "regression": 1,
    "unverified": 3,
    "not_compared": 0,
    "pass": 0,
}


@dataclass(frozen=True)
class Drop:
    """Cases among which more broke than may. Whether that blocks depends on how many were fixed."""

    scope: Scope
    name: str
    ids: list[str]
    allowed: Fraction  # how many cases may be lost
    lost: int  # broken less fixed, with errors in the candidate's favour
    finding: Finding = ""  # of fresh samples, which overrule the first pass

    @property
    def blocks(self) -> bool:
        return self.finding == "confirmed" if self.finding else self.lost > self.allowed

    @property
    def unconfirmed(self) -> bool:
        """Whether the plain rule would have blocked, and this does not."""
        return self.lost > self.allowed and not self.blocks


class Recheck(NamedTuple):
    """How often a case passed in fresh samples."""

    before: int | None  # None if the samples were held against the accepted reply
    after: int
    samples: int
    flaky: bool  # it both passed and failed on one side


class CategoryChange(NamedTuple):
    """A category over the cases that both sides have."""

    name: str
    before: Tally
    after: Tally
    critical: bool
    threshold: Fraction
    dropped: bool  # beyond the threshold
    known: Literal["", "failure", "fixed"]
    known_reason: str
    failure_modes: list[str]  # of its broken cases


class Gap(NamedTuple):
    """Something that was not checked."""

    kind: str
    problem: str
    way_out: str
    command: tuple[str, ...] = ()  # of this tool, if one takes that way


@dataclass(frozen=True)
class Comparison:
    reference: Result | None  # None if there is nothing to compare with
    candidate: Result
    before: Tally
    after: Tally
    categories: list[CategoryChange]
    broken: list[str]
    fixed: list[str]
    new: list[str]
    drops: list[Drop]
    missed_floor: Fraction | None
    gaps: list[Gap]
    rechecks: dict[str, Recheck] = field(default_factory=dict)

    def with_gaps(self, more: list[Gap]) -> "Comparison":
        return replace(self, gaps=list(dict.fromkeys([*self.gaps, *more])))

    @cached_property
    def category_drops(self) -> dict[str, Drop]:
        return {drop.name: drop for drop in self.drops if drop.scope == "category"}

    @cached_property
    def blocking(self) -> KeysView[str]:
        """In order, and quick to search."""
        return {name: None for name, drop in self.category_drops.items() if drop.blocks}.keys()

    @property
    def blocked(self) -> bool:
        return self.missed_floor is not None or any(drop.blocks for drop in self.drops)

    @cached_property
    def regressed(self) -> KeysView[str]:
        """The categories that block, and those that would if they were critical."""
        return dict.fromkeys(
            [*self.blocking, *(c.name for c in self.categories if c.dropped and not c.critical)]
        ).keys()

    @cached_property
    def flaky(self) -> list[str]:
        """Cases that were seen to flip with no edit at all."""
        earlier = self.reference.outcomes if self.reference else {}
        return [
            id
            for id, outcome in self.candidate.outcomes.items()
            if outcome.flaky
            or (id in earlier and earlier[id].flaky)
            or (id in self.rechecks and self.rechecks[id].flaky)
        ]

    @property
    def verdict(self) -> Verdict:
        if self.blocked:
            return "false_improvement" if self.after.passed > self.before.passed else "regression"
        if self.gaps:
            return "unverified"
        return "pass" if self.reference else "not_compared"


def worst(comparisons: list[Comparison]) -> Comparison:
    """The first of those with the worst verdict. A version that others were compared with needs no reference itself."""
    references = {id(comparison.reference) for comparison in comparisons}
    counting = [one for one in comparisons if one.verdict != "not_compared" or id(one.candidate) not in references]
    return min(counting, key=lambda comparison: list(EXIT_CODES).index(comparison.verdict))
