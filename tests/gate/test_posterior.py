import random

import pytest

from prompt_regress.gate.sampling.posterior import Belief

UNKNOWN = (0, 0)


def seen(old, new, samples, ancestor=UNKNOWN):
    return (old, samples), (new, samples), ancestor


def steady(count, samples):
    return [seen(samples, samples, samples)] * count


@pytest.mark.parametrize(("old", "new", "drop"), [(40, 0, 2), (40, 20, 1), (40, 40, 0), (0, 40, -2)])
def test_with_many_samples_the_drop_is_the_one_that_was_seen(old, new, drop):
    belief = Belief([seen(old, new, 40)] * 2 + steady(8, 40))
    least, largest = belief.interval()
    assert belief.drop == pytest.approx(drop, abs=0.2)
    assert least - 0.1 <= drop <= largest + 0.1 and largest - least < 1


def test_one_flip_proves_little_and_a_flip_that_repeats_proves_much():
    once, often = (Belief([seen(n, 0, n), *steady(5, n)]).beyond(0.3) for n in (1, 10))
    assert once < 0.5 and often > 0.99


def test_samples_that_agree_narrow_the_interval():
    few, more, many = (Belief(steady(10, n)).interval()[1] for n in (1, 5, 25))
    assert few > more > many > 0


def test_a_larger_drop_is_never_more_likely_and_a_sceptic_doubts_more():
    belief = Belief([seen(3, 2, 3), *steady(5, 3)])
    chances = [belief.beyond(drop) for drop in (-7, -1, -0.01, 0, 0.5, 2, 7)]
    assert chances == sorted(chances, reverse=True) and (chances[0], chances[-1]) == pytest.approx((1, 0), abs=1e-4)
    assert belief.beyond(0.5, as_a_sceptic=True) > belief.beyond(0.5)


def test_an_ancestor_tells_a_lucky_pass_from_a_sound_one():
    lucky, sound = (Belief([((1, 1), (0, 6), (passes, 20)), *steady(5, 6)]).drop for passes in (2, 20))
    assert lucky < 0.2 and sound > 0.7


def test_the_doubt_lies_with_the_case_that_flipped():
    flipped, other = seen(2, 0, 2), seen(2, 2, 2)
    belief = Belief([flipped, *[other] * 9])
    doubts = belief.doubts([flipped, other], 0.5)
    assert doubts[flipped] > doubts[other] and belief.drop_of(flipped) > belief.drop_of(other)


@pytest.mark.parametrize("kept", [1, 0.6])
def test_the_interval_holds_the_true_drop(kept):
    rng, held = random.Random(1), 0
    for _ in range(60):
        before = [rng.uniform(0.3, 0.9) if rng.random() < 0.3 else 1 for _ in range(12)]
        after = [chance * kept for chance in before[:4]] + before[4:]
        passes = [[sum(rng.random() < chance for _ in range(6)) for chance in side] for side in (before, after)]
        least, largest = Belief(seen(old, new, 6) for old, new in zip(*passes, strict=True)).interval()
        held += least <= sum(before) - sum(after) <= largest
    assert held >= 51


@pytest.mark.parametrize("cases", [[seen(0, 0, 0)], [seen(0, 0, 1)], [seen(90, 0, 90)] * 5000])
def test_extreme_counts_give_a_probability_and_a_possible_drop(cases):
    belief = Belief(cases)
    least, largest = belief.interval()
    assert 0 <= belief.beyond(0.5) <= 1 + 1e-9 and -len(cases) <= least <= largest <= len(cases)
