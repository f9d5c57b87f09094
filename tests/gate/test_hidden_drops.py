from fractions import Fraction

import pytest

from prompt_regress.domain import Rules
from prompt_regress.gate.comparison import Drop
from tests.support.gate_records import V2, Confirmed, accepted, kinds, since_accepted, target

RULES = Rules(critical=frozenset("a"))
KNOWN_FLAKY = {"b0": "flaky"}
ALL_WAVER = {f"a{n}": "pfppp" for n in range(10)}


def examined(after, old=None, new=None, states=KNOWN_FLAKY, reference=None, **inquiry):
    """The critical category a passed throughout, beside 30 other cases."""
    others = {"b": "p" * 30}
    before, after = {"a": "p" * len(after)} | others, {"a": after} | others
    comparison = since_accepted(before, after, states, reference, **RULES._asdict())
    return Confirmed(comparison, old, new, rules=RULES, decides=True, **inquiry)


def test_until_a_case_is_known_to_be_flaky_an_edit_that_flips_nothing_costs_no_call():
    assert examined("p" * 6, states={}).draws == []


@pytest.mark.parametrize(("size", "looks"), [(3, 2), (9, 2), (10, 1), (19, 1), (20, 0)])
def test_on_a_flaky_model_small_critical_categories_get_second_looks(size, looks):
    found = examined("p" * size)
    assert sorted(draw.case.id for draw in found.draws) == sorted([f"a{n}" for n in range(size)] * looks)
    assert (found.verdict, found.old_samples) == ("pass", {})


def test_a_drop_that_the_first_pass_misses_is_found_by_a_second_look():
    found = examined("p" * 6, new=ALL_WAVER)
    assert (found.verdict, found.comparison.blocking, found.comparison.broken) == ("regression", ["a"], [])
    assert sorted(found.comparison.rechecks) == [f"a{n}" for n in range(6)]


def test_a_drop_that_the_first_pass_shows_within_the_threshold_is_found_too():
    assert examined("f" + "p" * 9, new=ALL_WAVER, states={}).verdict == "regression"


def test_a_case_stays_in_the_census_though_its_first_samples_all_pass():
    late = {f"a{n}": "ppppf" for n in range(1, 6)}
    assert examined("p" * 6, new={"a0": "pfppp"} | late).verdict == "regression"


@pytest.mark.parametrize(
    ("state", "steady_for", "has_census"),
    [("passes", 0, False), ("passes", 8, False), ("passes", 9, True), ("flaky", 15, False), ("flaky", 16, True)],
)
def test_a_failure_starts_a_census_if_the_old_side_is_steady_for_long_enough(state, steady_for, has_census):
    old, new = {"a0": "p" * steady_for + "f"}, {"a0": "p" * 40 + "f"}
    found = examined("p" * 6, old, new, KNOWN_FLAKY | {"a0": state})
    assert (found.verdict, "a1" in found.old_samples, found.changes.flaky) == ("pass", has_census, {"a0"})


def test_a_census_lets_a_drop_within_the_threshold_pass():
    found = examined("p" * 10, new={"a0": "fp"})
    assert (found.verdict, "a1" in found.old_samples) == ("pass", True)


@pytest.mark.parametrize(("broken", "verdict"), [(1, "pass"), (3, "regression")])
def test_in_a_large_category_it_takes_several_wavering_cases(broken, verdict):
    new = {f"a{n}": "fp" for n in range(16)}
    assert examined("f" * broken + "p" * (40 - broken), new=new).verdict == verdict


@pytest.mark.parametrize(("new", "verdict"), [(ALL_WAVER, "regression"), ({}, "pass")])
def test_a_drop_that_was_confirmed_before_is_looked_into_after_a_lucky_first_pass(new, verdict):
    assert examined("p" * 6, new=new, states={}).verdict == "pass"
    assert examined("p" * 6, new=new, states={}, confirmed_before=frozenset([("category", "a")])).verdict == verdict


@pytest.mark.parametrize("scripts", [{"new": {"a0": "e"}}, {"new": ALL_WAVER, "old": {"a0": "ppe"}}])
def test_an_outage_is_no_pass(scripts):
    assert examined("p" * 6, **scripts).verdict == "unverified"


@pytest.mark.parametrize(("new", "gaps"), [(ALL_WAVER, ["undecided"]), ({"a0": "p"}, [])])
def test_where_the_former_model_cannot_be_sampled_a_seeming_drop_is_a_gap(new, gaps):
    found = examined("fppppp", new=new, reference=accepted(V2, stored_on=target(revision="earlier")))
    assert (kinds(found.comparison.gaps), found.old_samples) == (gaps, {})


@pytest.mark.parametrize(
    ("scope", "pinned", "strict", "blocks"),
    [("pinned", ["a0"], False, True), ("case", [], True, True), ("case", [], False, False)],
)
def test_a_single_case_that_blocked_before_is_looked_into_while_its_rule_holds(scope, pinned, strict, blocks):
    rules = Rules(threshold=Fraction(1), strict=strict)
    comparison = since_accepted("pp", "pp", pinned=pinned, **rules._asdict())
    earlier = frozenset([(scope, "a0"), (scope, "deleted")])
    found = Confirmed(comparison, new={"a0": "f", "a1": "f"}, rules=rules, decides=True, confirmed_before=earlier)
    assert found.comparison.drops == [Drop(scope, "a0", ["a0"], 0, 0, "confirmed")] * blocks
    assert list(found.samples) == ["a0"] * blocks
