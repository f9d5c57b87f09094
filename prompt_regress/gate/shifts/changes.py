"""Find the replies that changed, and the shifts of their traits that noise does not explain."""

from collections.abc import Iterator, Mapping, Sequence
from math import floor, log10
from operator import ne
from typing import NamedTuple

from prompt_regress.domain import MEANS, SHARES, TRAITS, Result, Trait
from prompt_regress.formats.amounts import percent
from prompt_regress.gate.shifts.chance import chance_of_rise, mean, moves
from prompt_regress.gate.shifts.traits import Measured, Values, is_answered

# How often two samples of one prompt may list a shift. Each is divided among the tests that could use it.
# An exact test of a share uses about half of what it is given.
_DOUBT_OF_MEANS, _DOUBT_OF_SHARES, _DOUBT_IN_CATEGORIES = 0.006, 0.014, 0.004
_LIKE_LENGTH = ("tokens_out", "cost")  # their noise is that of the length, so the three count as one test
_FEWEST_MOVES = 8  # fewer cannot be told from chance
_LEAST_SECONDS = 0.05
_UNITS = {"length": " characters", "latency": " seconds"}


class Shift(NamedTuple):
    trait: Trait
    before: float  # the mean for a case, or the share of replies
    after: float
    category: str | None = None  # None: over all cases

    def __str__(self) -> str:
        where, verb = f" in {self.category}" if self.category else "", "rose" if self.after > self.before else "fell"
        if self.trait in SHARES:
            return f"{self.trait}{where} {verb} from {percent(self.before)} to {percent(self.after)} of the replies"
        by = f" by {self.size:.0%}," if self.before else ""
        before, after = rounded(self.before), rounded(self.after)
        return f"{self.trait}{where} {verb}{by} from {before} to {after}{_UNITS.get(self.trait, '')} a case"

    @property
    def size(self) -> float:
        """Return the change as `max_change` counts it: relative for a mean, and as it is for a share."""
        if self.trait in SHARES or self.before == self.after:
            return abs(self.after - self.before)
        return abs(self.after / self.before - 1) if self.before else float("inf")

    @property
    def matters(self) -> bool:
        if self.trait == "latency":
            return self.size >= 0.5 and abs(self.after - self.before) >= _LEAST_SECONDS
        return self.size >= (0.05 if self.trait in SHARES else 0.1)

    @property
    def is_large(self) -> bool:
        return self.size >= (0.1 if self.trait in SHARES else 0.25)


def rounded(value: float) -> str:
    """Keep three digits, with no exponent even for the cost of one call."""
    text = f"{value:,.{max(2 - floor(log10(value or 1)), 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


class Paired(NamedTuple):
    """One trait's values on both sides, case by case."""

    before: Values
    after: Values

    def at(self, positions: Sequence[int]) -> "Paired":
        return Paired([self.before[n] for n in positions], [self.after[n] for n in positions])

    def shift(self, trait: Trait, category: str | None = None) -> Shift:
        return Shift(trait, mean(self.before), mean(self.after), category)


class ReplyChanges(NamedTuple):
    ids: list[str]  # of the cases that both sides answered
    changed: list[str]  # those whose reply or tool calls differ
    shifts: list[Shift]
    values: Mapping[Trait, Paired]  # in the order of `ids`, for each trait that was measured on both sides
    categories: Mapping[str, list[int]]  # the positions of each one's cases in `ids`

    @property
    def is_total(self) -> bool:
        return len(self.changed) == len(self.ids) > 1

    def values_of(self, shift: Shift) -> Paired | None:
        """Return the first pass's values behind a shift. One that only fresh samples measured has none."""
        values = self.values.get(shift.trait)
        return values.at(self.categories[shift.category]) if values and shift.category else values


def reply_changes(reference: Result, candidate: Result) -> ReplyChanges:
    earlier = reference.outcomes
    ids = [
        id for id, one in candidate.outcomes.items() if id in earlier and is_answered(one) and is_answered(earlier[id])
    ]
    old, new = (Measured([one.outcomes[id] for id in ids], one.side.target) for one in (reference, candidate))
    categories: dict[str, list[int]] = {}
    for n, outcome in enumerate(new.outcomes):
        categories.setdefault(outcome.case.category, []).append(n)
    values: dict[Trait, Paired] = {}
    for trait in TRAITS:
        # Times from different commands say more about the server's day than about the prompt.
        is_comparable = trait != "latency" or all(reply.called for reply in (*old.replies, *new.replies))
        if is_comparable and (before := old.of(trait)) and (after := new.of(trait)):
            values[trait] = Paired(before, after)
    changed = [id for id, a, b in zip(ids, old.outcomes, new.outcomes, strict=True) if a.said != b.said]
    return ReplyChanges(ids, changed, _shifts(values, categories), values, categories)


def _shifts(values: Mapping[Trait, Paired], categories: Mapping[str, list[int]]) -> list[Shift]:
    moved = {trait: pairs for trait, pairs in values.items() if pairs.before != pairs.after}
    overall = [
        shift
        for traits, doubt in ((MEANS, _DOUBT_OF_MEANS), (SHARES, _DOUBT_OF_SHARES))
        for shift in _beyond_chance([(trait, None, moved[trait]) for trait in traits if trait in moved], doubt)
    ]
    left = [trait for trait in moved if all(one.trait != trait for one in overall)] if len(categories) > 1 else []
    large = {name: own for name, own in categories.items() if len(own) >= _FEWEST_MOVES}
    tests = [(trait, name, moved[trait].at(own)) for trait in left for name, own in large.items()]
    return overall + list(_beyond_chance(tests, _DOUBT_IN_CATEGORIES))


def _beyond_chance(tests: Sequence[tuple[Trait, str | None, Paired]], doubt: float) -> Iterator[Shift]:
    possible = [test for test in tests if sum(map(ne, *test[2])) >= _FEWEST_MOVES]
    count = len({("length" if trait in _LIKE_LENGTH else trait, category) for trait, category, _ in possible})
    for trait, category, pairs in possible:
        if (shift := pairs.shift(trait, category)).matters:
            weights = moves(*pairs) if shift.after > shift.before else moves(pairs.after, pairs.before)
            if 2 * chance_of_rise(weights) <= doubt / count:
                yield shift
