from fractions import Fraction
from itertools import combinations, product
from math import comb
from statistics import NormalDist, pvariance

import pytest

from prompt_regress.gate.sampling.statistics import Evidence, chance_of_drop, chance_of_flips, interval


def deals(case):
    """The passes on the earlier side, for each way to deal the case's samples out to two sides."""
    pool = [1] * (case.before + case.after) + [0] * (2 * case.samples - case.before - case.after)
    return [sum(hand) for hand in combinations(pool, case.samples)]


@pytest.mark.parametrize(
    "counts",
    [[], [(6, 0, 6)], [(0, 3, 3)], [(4, 2, 4)], [(3, 1, 3), (1, 2, 2)], [(2, 2, 2), (0, 0, 1), (2, 0, 3), (1, 0, 1)]],
)
def test_the_chance_of_a_drop_is_the_share_of_deals_that_are_as_lopsided(counts):
    cases = [Evidence(*count) for count in counts]
    totals = [sum(deal) for deal in product(*map(deals, cases))]
    seen = sum(case.before for case in cases)
    assert chance_of_drop(cases) == pytest.approx(sum(total >= seen for total in totals) / len(totals))


@pytest.mark.parametrize("count", [(1, 0, 1), (3, 1, 4), (0, 2, 3), (3, 3, 3)])
def test_the_variance_is_that_of_the_drop_over_all_deals(count):
    case = Evidence(*count)
    drops = [Fraction(2 * before - case.before - case.after, case.samples) for before in deals(case)]
    assert case.variance == pytest.approx(pvariance(drops))


@pytest.mark.parametrize(("broken", "fixed"), [(0, 0), (1, 0), (9, 0), (3, 5), (160, 140)])
def test_flips_are_weighed_like_tosses_of_a_coin(broken, fixed):
    tosses = broken + fixed
    ways = sum(comb(tosses, heads) for heads in range(broken, tosses + 1))
    assert chance_of_flips(broken, fixed) == pytest.approx(ways / 2**tosses)


def test_more_than_300_cases_follow_the_normal_curve():
    cases = [Evidence(3, 0, 3)] * 155 + [Evidence(0, 3, 3)] * 146
    spread = 2 * (301 * pvariance(deals(cases[0]))) ** 0.5
    assert chance_of_drop(cases) == pytest.approx(NormalDist(0, spread).cdf(-27))


@pytest.mark.parametrize(
    ("passes", "samples", "bounds"),
    [(8, 10, (0.4902, 0.9433)), (50, 100, (0.4038, 0.5962)), (0, 10, (0, 0.2775)), (10, 10, (0.7225, 1))],
)
def test_the_interval_is_wilsons_at_95_percent(passes, samples, bounds):
    assert interval(passes, samples) == pytest.approx(bounds, abs=1e-4)


def test_rounding_never_moves_the_interval_off_zero_or_one():
    assert {(interval(0, n)[0], interval(n, n)[1]) for n in range(1, 200)} == {(0, 1)}
