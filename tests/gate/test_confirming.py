from collections import Counter
from fractions import Fraction
from itertools import accumulate

import pytest

from prompt_regress.domain import Rules
from prompt_regress.gate.sampling.confirmation import confirm
from prompt_regress.gate.sampling.effort import extra_samples
from prompt_regress.gate.sampling.examination import Inquiry
from tests.support.gate_records import V1, V2, Confirmed, accepted, compared, kinds, side, since_accepted, target

REFRESH = {"old": accepted(V2)}
QUARTER = Fraction(1, 4)


@pytest.mark.parametrize(("before", "after"), [(None, "pf"), ("pf", "pp")])
def test_without_a_drop_nothing_is_sampled(before, after):
    comparison = compared(before, after)
    found = Confirmed(comparison)
    assert (found.verdict, found.draws) == (comparison.verdict, [])


@pytest.mark.parametrize("sides", [{}, REFRESH])
@pytest.mark.parametrize(
    ("before", "after"),
    [("pp", "fp"), ("pf", "fp"), ("pppf", "ffpp"), ("pppf", "fffp"), ("pf", "fe"), ("pppf", "ffpe"), ("pp", "fe")],
)
def test_on_a_model_that_always_answers_the_same_the_verdict_is_the_plain_rules(before, after, sides):
    comparison = compared(before, after, threshold=QUARTER, **sides)
    found = Confirmed(comparison)
    assert found.verdict == comparison.verdict
    assert [finding == "confirmed" for finding in found.findings] == [comparison.blocked] * 2


def test_a_case_that_broke_for_good_is_confirmed_by_six_samples_of_each_side():
    found = Confirmed(compared("pp", "fp"))
    assert Counter((draw.side.label, draw.case.id, draw.sample) for draw in found.draws) == {
        (label, "a0", 10**6 + number): 1 for label in ("v1", "v2") for number in range(1, 7)
    }
    assert (found.verdict, found.comparison.flaky) == ("regression", [])
    assert found.comparison.rechecks == {"a0": (6, 0, 6, False)}


def test_further_samples_are_numbered_after_the_repeats_of_the_first_pass():
    draws = next(confirm(compared("f", "p"), Inquiry(first_sample=5, decides=True)))
    assert [draw.sample for draw in draws] == [5, 5]


def test_on_a_steady_model_an_edit_that_flips_nothing_costs_no_call():
    found = Confirmed(since_accepted("ppf", "ppf"), decides=True, protects=True, keeps_evidence=True)
    assert (found.verdict, found.draws, found.comparison.undecided) == ("pass", [], [])
    assert found.comparison.intervals["overall"][:2] == (0, 0)


@pytest.mark.parametrize(("old", "verdict"), [("p", "regression"), ("f", "pass")])
def test_even_a_drop_beyond_doubt_blocks_only_after_a_fresh_look_at_both_sides(old, verdict):
    found = Confirmed(compared("p" * 20, "f" * 20), old={f"a{n}": old for n in range(20)})
    assert (found.verdict, len(found.rounds[0])) == (verdict, 40)
    assert found.comparison.has_drifted == (verdict == "pass")


@pytest.mark.parametrize("both", ["p", "f"])
def test_a_flip_that_does_not_come_again_blocks_nothing_and_is_shown_as_flaky(both):
    found = Confirmed(compared("pppp", "fppp", threshold=Fraction(1, 5)), {"a0": both}, {"a0": both})
    recheck = found.comparison.rechecks["a0"]
    assert (found.verdict, found.comparison.flaky, recheck.before) == ("pass", ["a0"], recheck.after)


@pytest.mark.parametrize(("threshold", "mark"), [(Fraction(2, 5), "did_not_hold"), (Fraction(1, 50), "not_ruled_out")])
def test_a_drop_is_called_chance_only_if_its_interval_rules_it_out(threshold, mark):
    found = Confirmed(compared("pp", "fp", threshold=threshold), new={"a0": "p"}, rules=Rules(threshold=threshold))
    interval, is_open = found.comparison.intervals["a"], mark == "not_ruled_out"
    assert (found.verdict, found.comparison.categories[0].mark) == ("pass", mark)
    assert (interval.low < -threshold, "a" in found.comparison.undecided) == (is_open, is_open)
    assert found.comparison.dismissed == ([] if is_open else ["a0"])


def test_a_lucky_neighbour_does_not_hide_a_broken_case():
    comparison = compared("pf", "fp")
    assert (comparison.verdict, Confirmed(comparison, new={"a1": "f"}).verdict) == ("pass", "regression")


def test_a_real_drop_blocks_and_a_flip_by_chance_beside_it_does_not():
    comparison = compared({"a": "p", "b": "p", "c": "pp"}, {"a": "f", "b": "f", "c": "pp"})
    assert Confirmed(comparison, new={"b0": "p"}).comparison.blocking == ["a"]


def test_a_drop_right_at_the_threshold_ends_within_the_budget_and_is_undecided():
    rules = Rules(threshold=Fraction(1, 2))
    found = Confirmed(compared("p", "f", **rules._asdict()), new={"a0": "fp"}, rules=rules, decides=True)
    assert (found.verdict, found.comparison.undecided) == ("pass", ["a", "overall"])
    assert 30 <= len(found.draws) <= extra_samples(1, 1, False, False)[1]


def test_cases_that_only_got_flakier_widen_the_search_to_those_that_passed_by_luck():
    found = Confirmed(compared("pppppp", "ffpppp"), new={f"a{n}": "fp" for n in range(6)})
    assert (found.verdict, len(found.samples)) == ("regression", 6)


@pytest.mark.parametrize("sides", [{}, REFRESH])
def test_a_sample_that_cannot_be_had_leaves_the_drop_unverified(sides):
    found = Confirmed(compared("pp", "fp", **sides), new={"a0": "fe"})
    assert (found.verdict, found.findings, found.samples) == ("unverified", ["unanswered"] * 2, {"a0": 2})
    assert [gap.problem for gap in found.comparison.gaps] == ["a drop could not be confirmed: timed out"]
    assert found.comparison.rechecks["a0"].samples == 1


def test_an_outage_in_one_category_does_not_hide_a_drop_in_another():
    found = Confirmed(compared({"a": "p", "b": "p"}, {"a": "f", "b": "f"}), old={"a0": "e"})
    assert (found.verdict, found.findings) == ("regression", ["unanswered", "confirmed", "unanswered"])


@pytest.mark.parametrize(
    ("old", "is_sampled"),
    [
        (V1, True),
        (accepted(V1), True),
        (side("v2", on=target("other", params={"top_p": 1})), True),
        (accepted(V2), False),
        (accepted(V1, stored_on=target(revision="earlier")), False),
    ],
)
def test_the_old_side_is_sampled_unless_it_is_the_new_one_or_its_model_is_gone(old, is_sampled):
    assert any(draw.side is old for draw in Confirmed(compared("p", "f", old=old)).draws) == is_sampled


def test_against_an_accepted_reply_a_case_has_changed_if_ten_samples_all_differ():
    found = Confirmed(compared("pp", "fp", **REFRESH))
    assert list(accumulate(map(len, found.rounds))) == [1, 2, 4, 7, 10]
    assert (found.verdict, found.comparison.rechecks) == ("regression", {"a0": (None, 0, 10, False)})


@pytest.mark.parametrize(
    ("before", "after", "new", "verdict"),
    [
        ("pp", "fp", {"a0": "p"}, "pass"),
        ("pp", "fp", {"a0": "fffffffffp"}, "pass"),
        ("pp", "ff", {"a0": "fp"}, "regression"),
        ("pf", "fp", {"a1": "pf"}, "regression"),
        ("pppp", "ffpp", {"a0": "p"}, "pass"),
    ],
)
def test_a_case_that_once_answers_as_accepted_has_not_changed(before, after, new, verdict):
    assert Confirmed(compared(before, after, threshold=QUARTER, **REFRESH), new=new).verdict == verdict


@pytest.mark.parametrize(("broken", "fixed", "samples"), [(9, 0, 1), (8, 0, 10), (9, 1, 10)])
def test_one_sample_is_enough_if_the_flips_are_as_one_sided_as_nine_to_none(broken, fixed, samples):
    found = Confirmed(compared("p" * broken + "f" * fixed, "f" * broken + "p" * fixed, **REFRESH))
    assert (found.verdict, set(found.samples.values())) == ("regression", {samples})


def test_accepted_passes_that_the_accepted_prompt_fails_six_times_are_drift():
    found = Confirmed(compared("pppp", "fppp", old=accepted(V1), threshold=Fraction(1, 5)), old={"a0": "f"})
    (gap,) = found.comparison.gaps
    assert (found.verdict, gap.kind, set(found.findings)) == ("unverified", "drifted", {"dismissed"})
    assert "now fails a0 as well" in gap.problem


def test_drift_is_reported_for_every_category():
    before, after = {"a": "p", "b": "p", "c": "pp"}, {"a": "f", "b": "f", "c": "pp"}
    comparison = compared(before, after, old=accepted(V1), threshold=Fraction(1, 2))
    (gap,) = Confirmed(comparison, old={"a0": "f", "b0": "f"}).comparison.gaps
    assert "now fails a0, b0 as well" in gap.problem


@pytest.mark.parametrize(
    ("before", "after", "old", "new", "gaps"),
    [
        ("pppp", "ffpp", {"a0": "f", "a1": "f"}, {}, ["drifted"]),
        ("pppp", "ffpp", {"a0": "f", "a1": "fffffp"}, {}, []),
        ("pppp", "ffpp", {"a0": "f", "a1": "f"}, {"a1": "p"}, []),
        ("pppp", "ffpp", {"a0": "f", "a1": "fffffe"}, {}, ["error"]),
        ("pppf", "ffpp", {"a0": "f", "a1": "f"}, {}, []),
    ],
)
def test_drift_takes_more_lost_cases_than_the_threshold_bears(before, after, old, new, gaps):
    found = Confirmed(compared(before, after, old=accepted(V1), threshold=QUARTER), old, new)
    assert (found.comparison.blocked, kinds(found.comparison.gaps)) == (False, gaps)


def test_once_a_drop_is_confirmed_a_doubtful_one_is_left():
    rules = Rules(threshold=Fraction(1, 2))
    comparison = compared({"a": "p", "b": "p", "c": "pppp"}, {"a": "f", "b": "f", "c": "pppp"}, **rules._asdict())
    found = Confirmed(comparison, new={"b0": "pf"}, rules=rules)
    assert [category.mark for category in found.comparison.categories] == ["blocks", "left", "none"]


def test_with_reword_fresh_samples_are_variants_but_those_of_a_pinned_case_are_not():
    comparison = since_accepted("pp", "ff", pinned=["a0"])
    before = comparison.reference.outcomes
    before["a0"] = before["a0"]._replace(case=comparison.candidate.outcomes["a0"].case)
    found = Confirmed(comparison, rules=Rules(reword=True))
    assert {(draw.case.id, draw.reworded) for draw in found.draws} == {("a0", False), ("a1", True)}
    assert found.comparison.fresh == "reworded"


@pytest.mark.parametrize(
    ("after", "new", "fresh"), [("p", {}, "none"), ("f", {}, "identical"), ("f", {"a0": "p"}, "varied")]
)
def test_a_comparison_tells_what_its_fresh_samples_were_like(after, new, fresh):
    assert Confirmed(compared("p", after), new=new).comparison.fresh == fresh


def test_a_former_model_that_is_gone_is_replaced_by_its_accepted_replies():
    former = accepted(side("v2", on=target(params={"top_p": 1})))
    found = Confirmed(compared("pp", "fp", old=former), old={"a0": "e"})
    assert (found.verdict, found.comparison.rechecks) == ("regression", {"a0": (None, 0, 10, False)})


def test_a_case_that_stays_broken_is_not_dismissed():
    assert Confirmed(compared("pp", "fp")).comparison.dismissed == []


def test_a_case_that_is_known_to_be_flaky_is_no_sign_of_drift():
    found = Confirmed(since_accepted("pppp", "fppp", {"a0": "flaky"}), old={"a0": "f"})
    assert (found.verdict, found.comparison.gaps) == ("pass", [])


def test_with_reword_drift_is_judged_by_the_exact_prompts():
    found = Confirmed(since_accepted("pppp", "fppp"), old={"a0": "f"}, rules=Rules(reword=True))
    assert kinds(found.comparison.gaps) == ["drifted"]
    assert [draw.side.label for draw in found.draws if not draw.reworded] == ["v1 as accepted"] * 6
