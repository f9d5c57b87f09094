from fractions import Fraction

import pytest

from prompt_regress.gate.comparison import Breach
from prompt_regress.gate.sampling.floor import with_sampled_floor
from tests.support.gate_records import answered, since_accepted

FLOOR = Fraction(3, 4)


def held(after, scripts, states=None):
    """The verdict and the number of samples. Cases with no script pass."""

    def letter_of(draw):
        letters = scripts.get(draw.case.id, "p")
        return letters[(draw.sample - 1) % len(letters)]

    comparison = since_accepted(after, after, states, min_score=FLOOR)
    comparison, rounds = answered(with_sampled_floor(comparison, FLOOR, reword=False), letter_of)
    return comparison.verdict, sum(map(len, rounds))


def test_a_steady_score_at_min_score_costs_no_call():
    assert held("fppp", {"a0": "f"}) == ("pass", 0)


def test_a_steady_score_under_min_score_blocks_after_one_more_pass():
    assert held("ffpp", {"a0": "f", "a1": "f"}) == ("regression", 4)


@pytest.mark.parametrize(("script", "verdict"), [("ppf", "pass"), ("fffp", "regression"), ("e", "unverified")])
def test_a_first_pass_under_min_score_is_overruled_only_by_samples(script, verdict):
    assert held("ffpp", {"a0": script, "a1": script})[0] == verdict


def test_a_lucky_first_pass_does_not_lift_a_score_over_min_score():
    assert held("fppp", {"a0": "f", "a1": "fp"}, {"a1": "flaky"})[0] == "regression"


def test_an_outage_puts_only_its_own_floor_in_doubt():
    other = Breach("the replies got longer", "", False, "max_change")
    comparison = since_accepted("ffpp", "ffpp", min_score=FLOOR)
    comparison = comparison._replace(breaches=[other, *comparison.breaches])
    comparison, _ = answered(with_sampled_floor(comparison, FLOOR, reword=False), lambda draw: "e")
    assert (comparison.verdict, comparison.breaches) == ("regression", [other])
