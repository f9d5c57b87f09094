from fractions import Fraction

import pytest

from prompt_regress.gate.sampling import suspects
from prompt_regress.gate.sampling.samples import Samples
from prompt_regress.gate.sampling.statistics import Evidence
from tests.support.gate_records import answered, compared


def suspect(before, after, allowed):
    """A comparison's overall drop, of which `allowed` cases may be lost."""
    comparison = compared(before, after, threshold=Fraction(0))
    drop = comparison.drops[-1]._replace(allowed=Fraction(allowed))
    return suspects.suspect_of(drop, comparison.reference, comparison.candidate)


def weighed(passes, count, allowed, steady=0):
    """`passes` has, for each broken case, how many of `count` fresh samples passed before and after."""
    before, after = "p" * (len(passes) + steady), "f" * len(passes) + "p" * steady
    one, comparison = suspect(before, after, allowed), compared(before, after)
    samples = Samples(comparison.reference, comparison.candidate, first=0)
    by_id = dict(zip(one.broken, passes, strict=True))
    wanted = dict.fromkeys(by_id, count)

    def letter_of(draw):
        return "p" if draw.sample < by_id[draw.case.id][draw.side is comparison.candidate.side] else "f"

    answered(samples.top_up(wanted, wanted), letter_of)
    finding = suspects.weigh_both_sides(one, samples, count)
    return f"{finding} and widened" if one.widened else finding


def test_a_case_with_an_error_is_neither_flipped_nor_steady():
    found = suspect("pfpfpe", "fppfep", 0)
    assert (found.broken, found.fixed, found.steady) == (["a0"], ["a1"], ["a2", "a3"])


def test_repeats_are_evidence_only_if_both_sides_have_as_many_and_none_is_an_error():
    assert suspect("ppp pp ppe ppp p pp", "ffp fff fff ffe f ff", 0).repeated == [Evidence(3, 1, 3), Evidence(2, 0, 2)]


@pytest.mark.parametrize(
    ("broken", "fixed", "allowed", "finding"),
    [
        (20, 0, 1, "confirmed"),
        (19, 0, 1, "open"),
        (25, 0, "14.9", "confirmed"),
        (25, 0, 15, "open"),
        (34, 2, "19.9", "confirmed"),
        (34, 2, 20, "open"),
        (30, 6, 1, "open"),
        (16, 20, 7, "dismissed"),
        (16, 20, "6.9", "open"),
        (2, 0, 2, "dismissed"),
    ],
)
def test_the_first_pass_settles_a_drop_far_past_or_far_short_of_the_threshold(broken, fixed, allowed, finding):
    one = suspect("p" * broken + "f" * fixed, "f" * broken + "p" * fixed, allowed)
    assert suspects.at_first_sight(one) == finding


@pytest.mark.parametrize(
    ("after", "allowed", "finding"),
    [
        ("ffffff pppppp", "0.9", "confirmed"),
        ("fffffp pppppp", "0.5", "open"),
        ("ffffff ffffff", 1, "confirmed"),
        ("ffffff ffffpp", 1, "open"),
        ("fffppp fffppp fffppp", "1.5", "open"),
        ("ffpppp " * 6, "1.9", "confirmed"),
        ("ffpppp " * 9, 3, "open"),
    ],
)
def test_repeats_of_the_first_pass_can_confirm_a_drop(after, allowed, finding):
    assert suspects.at_first_sight(suspect("pppppp " * len(after.split()), after, allowed)) == finding


@pytest.mark.parametrize(
    ("count", "is_clear"),
    [((6, 0, 6), True), ((0, 6, 6), True), ((5, 0, 5), False), ((12, 3, 12), True), ((30, 8, 30), False)],
)
def test_a_clear_change_is_both_large_and_convincing(count, is_clear):
    assert suspects.is_clear(Evidence(*count)) == is_clear


@pytest.mark.parametrize(
    ("passes", "count", "allowed", "finding"),
    [
        ([(6, 0), (3, 3)], 6, "0.9", "confirmed"),
        ([(6, 0), (3, 3)], 6, 1, "open"),
        ([(6, 0), (4, 3)], 6, 1, "open"),
        ([(6, 0), (3, 4)], 6, "5/6", "open"),
        ([(6, 0)], 6, 1, "dismissed"),
        ([(6, 0), (6, 0), (0, 6)], 6, 1, "dismissed"),
    ],
)
def test_clear_cases_confirm_a_drop_if_they_and_the_whole_are_beyond_the_threshold(passes, count, allowed, finding):
    assert weighed(passes, count, allowed) == finding


@pytest.mark.parametrize(
    ("passes", "count", "allowed", "finding"),
    [
        ([(16, 8)], 16, "0.34", "confirmed"),
        ([(16, 8)], 16, "0.35", "open"),
        ([(16, 9)], 16, "0.1", "open"),
        ([(30, 15)], 30, "0.49", "confirmed"),
        ([(30, 15)], 30, "0.5", "dismissed"),
        ([(30, 23)], 30, "0.1", "dismissed"),
        ([(16, 12), (16, 0)], 16, 1, "open"),
        ([(16, 8), (16, 0)], 16, 1, "confirmed"),
    ],
)
def test_a_convincing_drop_must_clear_the_threshold_by_an_error_until_the_last_round(passes, count, allowed, finding):
    assert weighed(passes, count, allowed) == finding


@pytest.mark.parametrize(
    ("count", "hopeless", "hopeful"),
    [(9, (6, 4), (9, 7)), (12, (11, 8), (12, 9)), (16, (16, 12), (15, 10)), (22, (22, 17), (22, 16))],
)
def test_a_drop_that_can_no_longer_become_convincing_is_dismissed(count, hopeless, hopeful):
    assert (weighed([hopeless], count, 0), weighed([hopeful], count, 0)) == ("dismissed", "open")


@pytest.mark.parametrize(
    ("passes", "count", "allowed", "finding"),
    [
        ([(2, 2)], 2, "0.9", "dismissed"),
        ([(2, 2)], 2, "0.8", "open"),
        ([(4, 4)], 4, "0.27", "dismissed"),
        ([(4, 4)], 4, "0.26", "open"),
        ([(4, 4), (4, 4)], 4, "0.375", "dismissed"),
        ([(3, 2)], 4, "0.87", "dismissed"),
        ([(3, 2)], 4, "0.85", "open"),
    ],
)
def test_a_drop_that_is_clearly_within_the_threshold_is_dismissed(passes, count, allowed, finding):
    assert weighed(passes, count, allowed) == finding


@pytest.mark.parametrize(
    ("passes", "count", "steady", "finding"),
    [
        ([(4, 1)], 4, 1, "open and widened"),
        ([(4, 1)], 4, 0, "open"),
        ([(4, 2), (4, 3)], 4, 1, "open"),
        ([(4, 0)], 4, 1, "open"),
        ([(2, 1)] * 4, 2, 1, "open"),
    ],
)
def test_the_search_widens_if_four_samples_suggest_that_cases_got_flakier(passes, count, steady, finding):
    assert weighed(passes, count, "0.5", steady) == finding


@pytest.mark.parametrize(("steady", "share"), [(1, 9), (6, 9), (7, 8), (12, 5), (60, 1)])
def test_the_steady_cases_of_a_widened_search_share_the_samples_of_six(steady, share):
    one = suspect("pf" + "p" * steady, "fp" + "p" * steady, 0)
    assert suspects.wanted_on_both_sides(one, 9) == {"a0": 9, "a1": 9}
    one.widened = True
    assert list(suspects.wanted_on_both_sides(one, 9).values()) == [9, 9] + [share] * steady
