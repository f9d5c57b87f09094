from fractions import Fraction

import pytest

from tests.support.gate_records import V1, V2, compared, gap, kinds, result, standing

SHIPS = compared(None, "pp")
BEHIND = compared("pp", "pf")


def test_a_version_without_accepted_results_answers_to_the_baseline():
    found = standing(BEHIND)
    assert (found.vs_reference, found.vs_baseline, found.result) == (BEHIND, BEHIND, BEHIND.candidate)
    assert found.is_accepted is False


def test_an_accepted_version_answers_to_its_own_results_and_keeps_its_mark():
    found = standing(BEHIND, compared("pf", "pf"), is_accepted=True)
    assert (found.vs_reference.verdict, found.vs_baseline.verdict, found.is_accepted) == ("pass", "regression", True)


def test_the_worst_of_several_references_counts():
    assert standing(compared(None, "pf"), compared("pf", "pf"), BEHIND).vs_reference == BEHIND


@pytest.mark.parametrize(
    ("vs_baseline", "is_accepted", "verdict", "gaps"),
    [
        (BEHIND, True, "pass", []),
        (BEHIND, False, "regression", ["nothing_passes"]),
        (SHIPS, True, "regression", ["nothing_passes"]),
    ],
)
def test_only_history_is_excused_for_being_bad(vs_baseline, is_accepted, verdict, gaps):
    own = compared("ff", "ff", min_score=Fraction(1, 2))
    counting = standing(vs_baseline, own, is_accepted=is_accepted).vs_reference
    assert (counting.verdict, kinds(counting.gaps)) == (verdict, gaps)


@pytest.mark.parametrize(("now", "verdict"), [("ff", "regression"), ("ef", "unverified")])
def test_history_still_answers_for_getting_worse_and_for_errors(now, verdict):
    assert standing(BEHIND, compared("pf", now), is_accepted=True).vs_reference.verdict == verdict


def test_a_blind_target_leaves_a_version_unverified():
    assert standing(SHIPS, blind=[gap("blind_simulator")]).vs_reference.verdict == "unverified"


@pytest.mark.parametrize(
    ("vs_baseline", "unknown", "gaps"), [(SHIPS, True, ["nothing_accepted"]), (SHIPS, False, []), (BEHIND, True, [])]
)
def test_not_knowing_what_shipped_is_a_gap_of_the_baseline_alone(vs_baseline, unknown, gaps):
    assert kinds(standing(vs_baseline, shipping_is_unknown=unknown).vs_reference.gaps) == gaps


@pytest.mark.parametrize(
    ("before", "protected", "for_commit", "unprotected", "gaps"),
    [
        ("pff", "ppf", True, [], []),
        ("pff", "pff", True, ["a1"], ["unprotected"]),
        ("pff", "pff", False, ["a1"], []),
        ("ppp", "pff", True, [], []),
        ("pff", None, True, ["a0", "a1"], ["nothing_accepted"]),
        ("pff", None, False, ["a0", "a1"], []),
    ],
)
def test_a_commit_that_is_not_blocked_needs_its_passes_protected(before, protected, for_commit, unprotected, gaps):
    protector = protected and result(V2, protected)
    found = standing(compared(before, "ppf"), protector=protector, for_commit=for_commit)
    assert (found.unprotected, kinds(found.vs_reference.gaps)) == (unprotected, gaps)


def test_unprotected_cases_do_not_hide_a_blind_target():
    found = standing(compared("pf", "pp"), blind=[gap("blind_simulator")], protector=result(V1, "pf"), for_commit=True)
    assert kinds(found.vs_reference.gaps) == ["blind_simulator", "unprotected"]
