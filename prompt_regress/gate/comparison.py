"""The comparison of two results, and the verdict that follows from it."""

from collections.abc import Mapping
from fractions import Fraction
from types import MappingProxyType
from typing import TYPE_CHECKING, Literal, NamedTuple

from prompt_regress.domain import Failure, Preference, Result, Tally, identity_of

if TYPE_CHECKING:
    from prompt_regress.gate.shifts.changes import ReplyChanges

Verdict = Literal["false_improvement", "regression", "unverified", "not_compared", "pass"]
Finding = Literal[
    "open",
    "confirmed",
    "dismissed",
    "undecided",  # the method's budget ran out
    "unanswered",  # a sample could not be had
    "left",  # another drop blocks already
    "added_up",  # it is past the threshold since the anchor, and this edit may add to it
    "inherited",  # what ships is past it already, and this edit loses nothing
]
ScopeKey = tuple[str, str]  # a drop's scope and name
Scope = Literal["category", "overall", "case", "pinned", "losses"]  # case: strict; losses: max_broken
Mark = Literal[
    "none", "blocks", "warns", "did_not_hold", "not_ruled_out", "not_confirmed", "left", "inherited", "approved"
]
GapKind = Literal[
    "error",
    "recording",
    "recording_not_staged",
    "case_gone",
    "suite_gone",
    "gate_relaxed",
    "nothing_accepted",
    "unprotected",
    "drifted",
    "no_shared_case",
    "nothing_passes",
    "edit_not_sent",
    "query_not_sent",
    "blind_simulator",
    "undecided",
    "judge_unreliable",
    "reference_cannot_answer",
    "no_anchor",
    "not_measured",
    "dependencies",
]

# Worst first.
EXIT_CODES: dict[Verdict, int] = {
    "false_improvement": 1,
    "regression": 1,
    "unverified": 3,
    "not_compared": 0,
    "pass": 0,
}


class Drop(NamedTuple):
    """Cases among which more broke than may. Whether that blocks depends on how many were fixed."""

    scope: Scope
    name: str
    ids: list[str]
    allowed: Fraction  # how many cases may be lost
    lost: int  # broken less fixed, with errors in the candidate's favour
    finding: Finding = "open"  # of fresh samples, which overrule the first pass
    owed: tuple[str, ...] = ()  # cases that were lost earlier, and have been taken off what is allowed

    @property
    def blocks(self) -> bool:
        if self.finding == "open":
            return self.lost > self.allowed
        return self.finding in ("confirmed", "added_up")

    @property
    def key(self) -> ScopeKey:
        return self.scope, self.name

    @property
    def unconfirmed(self) -> bool:
        """Tell whether the drop is past its threshold, but fresh samples kept it from blocking."""
        return self.lost > self.allowed and not self.blocks


class Breach(NamedTuple):
    """A limit that the candidate itself is past. Unless it limits a change, no `accept` lifts it."""

    reason: str
    way_out: str  # beside `accept --force`
    is_new: bool  # the reference was within it
    name: str  # the config's key, or what an approval gave a score to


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
    dropped: bool  # beyond the threshold, in the first pass
    known: Literal["no", "failure", "fixed"]
    known_reason: str
    failure_modes: list[str]  # of its broken cases
    mark: Mark = "none"

    @property
    def regressed(self) -> bool:
        return self.mark in ("blocks", "warns")


class Gap(NamedTuple):
    """Something that was not checked. Like an error, it is worded where it is found."""

    kind: GapKind
    problem: str
    way_out: str
    command: tuple[str, ...] = ()  # of this tool, if one takes that way
    names: tuple[str, ...] = ()  # that a person can approve to close it


class Changes(NamedTuple):
    """What is known of single cases beyond chance. On a model it rests on fresh samples."""

    lost: frozenset[str] = frozenset()
    gained: frozenset[str] = frozenset()
    flaky: frozenset[str] = frozenset()
    faded: frozenset[str] = frozenset()  # pass on neither side any more
    moves_anchor: bool = False  # the candidate is shown to be better, or the anchor no longer answers as it did


class Interval(NamedTuple):
    """Where the true change of a score lies, as shares. A drop is negative."""

    low: float
    high: float
    threshold: float  # the drop that would have been allowed
    is_undecided: bool = False  # nothing blocks, but a drop past the threshold is not ruled out


class Comparison(NamedTuple):
    reference: Result | None  # None if there is nothing to compare with
    candidate: Result
    before: Tally
    after: Tally
    categories: list[CategoryChange]
    broken: list[str]
    fixed: list[str]
    new: list[str]
    drops: list[Drop]
    breaches: list[Breach]
    gaps: list[Gap]
    rechecks: dict[str, Recheck]
    changes: Changes = Changes()
    fresh: Literal["none", "varied", "identical", "reworded"] = "none"  # what the fresh samples were like
    has_drifted: bool = False  # the reference no longer answers as it did
    caveats: tuple[Gap, ...] = ()  # what was not checked, but is only worth a note
    unedited: frozenset[str] = frozenset()  # lines of an app's prompts that only one side sent, but nobody edited
    intervals: Mapping[str, Interval] = MappingProxyType({})  # of each critical category, and last of "overall"
    anchor: "Comparison | None" = None  # with the anchor, if losses since then add up past a threshold
    reply_changes: "ReplyChanges | None" = None  # None if the two sides and their replies are the same
    preferences: Mapping[str, Preference] = MappingProxyType({})  # of the `compare` cases whose replies differ
    fresh_pairs: Mapping[str, tuple[int, ...]] = MappingProxyType({})  # and the losses of their further pairs
    unjudged: Mapping[str, Failure] = MappingProxyType({})  # the `compare` cases on which the judge failed at once

    def with_gaps(self, more: list[Gap]) -> "Comparison":
        return self._replace(gaps=list(dict.fromkeys([*self.gaps, *more])))

    def with_notes(self, more: list[Gap]) -> "Comparison":
        return self._replace(caveats=tuple(dict.fromkeys([*self.caveats, *more])))

    def moving_anchor(self, moves: bool) -> "Comparison":
        return self._replace(changes=self.changes._replace(moves_anchor=moves))

    def with_drops(self, drops: list[Drop]) -> "Comparison":
        """Set the drops, and mark each category according to its own."""
        by_category = {drop.name: drop for drop in drops if drop.scope == "category"}
        by_category |= {drop.name: drop for drop in drops if drop.scope == "losses"}
        approved, under = self.candidate.approved, {breach.name for breach in self.breaches}
        categories = [
            one._replace(
                mark=_mark_approved(one, under) if one.name in approved else _mark(one, by_category.get(one.name))
            )
            for one in self.categories
        ]
        return self._replace(drops=drops, categories=categories)

    @property
    def blocking(self) -> list[str]:
        return [category.name for category in self.categories if category.mark == "blocks"]

    @property
    def undecided(self) -> list[str]:
        return [name for name, interval in self.intervals.items() if interval.is_undecided]

    @property
    def regressed(self) -> list[str]:
        """Return the categories that block, and those that would if they were critical."""
        return [category.name for category in self.categories if category.regressed]

    def has_calls(self, id: str) -> bool:
        """Tell whether the case was compared, and called a tool on either side."""
        before = self.reference.outcomes.get(id) if self.reference else None
        return bool(before and (before.calls or self.candidate.outcomes[id].calls))

    @property
    def is_unchanged(self) -> bool:
        """Tell whether the same prompt gave the same replies on the same target, or there is no reference."""
        if not (old := self.reference):
            return True
        new, earlier = self.candidate, old.outcomes
        is_same = (old.side.version.subject, identity_of(old.side)) == (new.side.version.subject, identity_of(new.side))
        return is_same and all(id not in earlier or earlier[id].said == one.said for id, one in new.outcomes.items())

    @property
    def blocked(self) -> bool:
        return bool(self.breaches) or any(drop.blocks for drop in self.drops)

    @property
    def blocking_anchor(self) -> "Comparison | None":
        """Return the comparison with the anchor, if the losses that add up since then block."""
        return self.anchor if self.anchor and self.anchor.blocked else None

    @property
    def flaky(self) -> list[str]:
        """Return the cases that were seen to flip with no edit at all."""
        earlier = self.reference.outcomes if self.reference else {}
        return [
            id
            for id, outcome in self.candidate.outcomes.items()
            if outcome.flaky
            or (id in earlier and earlier[id].flaky)
            or (id in self.rechecks and self.rechecks[id].flaky)
        ]

    @property
    def dismissed(self) -> list[str]:
        """Return the broken cases that passed again in fresh samples, and count for no drop that may be real."""
        counting = {id for drop in self.drops if drop.finding != "dismissed" for id in drop.ids} | self.changes.lost
        passed = {id for id, one in self.rechecks.items() if one.after and id not in self.preferences}
        passed |= {id for id, losses in self.fresh_pairs.items() if sum(losses) <= 0}
        return [id for id in self.broken if id not in counting and id in passed]

    @property
    def verdict(self) -> Verdict:
        if self.blocked:
            return "false_improvement" if self.after.passed > self.before.passed else "regression"
        if self.gaps:
            return "unverified"
        return "pass" if self.reference else "not_compared"


def _mark_approved(category: CategoryChange, under_their_score: set[str]) -> Mark:
    if category.name in under_their_score:
        return "blocks"
    return "approved" if category.after.passed < category.before.passed else "none"


def _mark(category: CategoryChange, drop: Drop | None) -> Mark:
    if not category.critical:
        return "warns" if category.dropped else "none"
    if drop and drop.blocks:
        return "blocks"
    if drop and drop.finding == "inherited":
        return "inherited"
    if drop and drop.unconfirmed:
        marks: dict[Finding, Mark] = {"dismissed": "did_not_hold", "undecided": "not_ruled_out", "left": "left"}
        return marks.get(drop.finding, "not_confirmed")
    return "none"


def severity(verdict: Verdict) -> int:
    return -list(EXIT_CODES).index(verdict)


def worst(comparisons: list[Comparison]) -> Comparison:
    """Return the first comparison with the worst verdict. A version that is another's reference needs none itself."""
    references = {id(comparison.reference) for comparison in comparisons}
    counting = [one for one in comparisons if one.verdict != "not_compared" or id(one.candidate) not in references]
    return max(counting, key=lambda comparison: severity(comparison.verdict))
