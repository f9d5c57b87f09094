"""Exact tests on counts of passes."""

from collections.abc import Iterable
from fractions import Fraction
from functools import cache
from math import comb, erfc, sqrt
from typing import NamedTuple

CONVINCING = 0.002  # a p-value; small, since every round of samples looks again
_EXACT_UP_TO = 300  # cases; beyond that the normal curve is as good, and exact sums get slow


class Evidence(NamedTuple):
    """How often one case passed on each side, out of the same number of samples."""

    before: int
    after: int
    samples: int

    @property
    def drop(self) -> Fraction:
        return Fraction(self.before - self.after, self.samples)

    @property
    def variance(self) -> float:
        """Return the variance that `drop` would have if the two sides were alike."""
        passes, draws = self.before + self.after, 2 * self.samples
        return 4 * passes * (draws - passes) / (draws**2 * (draws - 1))


def chance_of_drop(cases: Iterable[Evidence]) -> float:
    """If no case had changed, how often would the passes fall this much to the earlier side?

    Fisher's exact test, one-sided, with each case as a stratum of its own.
    """
    varied = [case for case in cases if case.variance]
    if len(varied) > _EXACT_UP_TO:
        spread = sqrt(sum(case.variance * case.samples**2 for case in varied))
        return erfc(sum(case.before - case.after for case in varied) / spread / sqrt(2)) / 2
    chances = [1.0]  # of each total of passes on the earlier side
    for case in varied:
        splits = _splits(case.before + case.after, case.samples)
        sums = [0.0] * (len(chances) + case.samples)
        for total, chance in enumerate(chances):
            for passes, split_chance in splits:
                sums[total + passes] += chance * split_chance
        chances = sums
    return sum(chances[sum(case.before for case in varied) :])


@cache
def _splits(passes: int, samples: int) -> list[tuple[int, float]]:
    possible = range(max(0, passes - samples), min(passes, samples) + 1)
    return [(n, comb(samples, n) * comb(samples, passes - n) / comb(2 * samples, passes)) for n in possible]


def chance_of_flips(broken: int, fixed: int) -> float:
    """If a flip were as likely in either direction, how often would this many go the wrong way?"""
    return chance_of_drop([Evidence(1, 0, 1)] * broken + [Evidence(0, 1, 1)] * fixed)


def interval(passes: int, samples: int) -> tuple[float, float]:
    """Wilson's 95% interval."""
    z = 1.96
    middle = (passes + z * z / 2) / (samples + z * z)
    half = z * sqrt(passes * (samples - passes) / samples + z * z / 4) / (samples + z * z)
    return (middle - half if passes else 0.0), (middle + half if passes < samples else 1.0)
