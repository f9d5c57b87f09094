from fractions import Fraction

import pytest

from prompt_regress.domain import Rules
from prompt_regress.gate.compare import compare
from prompt_regress.gate.verdict import judge_alone, judge_diff, judge_first_results, judge_run
from tests.support.gate_records import V1, V2, V3, accepted, compared, gap, result, side, standing


def labels(judgement):
    return [column.side.label for column in judgement.columns]


def test_a_diff_shows_both_sides_and_has_the_verdict_of_their_comparison():
    comparison = compared("pp", "pf")
    judgement = judge_diff(comparison)
    assert (judgement.question, judgement.verdict, labels(judgement)) == ("diff", "regression", ["v1", "v2"])
    assert (judgement.baseline, judgement.comparisons) == (comparison.reference, [comparison])
    assert (judgement.standings["v2"].is_accepted, judgement.standings["v2"].unprotected) == (False, [])


def test_a_run_shows_the_baseline_once_and_its_worst_version_decides():
    v1, v2, v3 = result(V1, "pp"), result(V2, "pf"), result(V3, "pp")
    standings = [standing(compare(old, new, Rules())) for old, new in ((None, v1), (v1, v2), (v1, v3))]
    judgement = judge_run(v1, standings)
    assert (judgement.question, judgement.verdict, judgement.deciding.candidate) == ("run", "regression", v2)
    assert labels(judgement) == list(judgement.standings) == ["v1", "v2", "v3"]
    assert labels(judge_run(v1, standings[1:])) == ["v1", "v2", "v3"]


def test_a_first_run_has_one_column_and_is_not_compared():
    comparison = compared(None, "pf", new=V1)
    judgement = judge_run(comparison.candidate, [standing(comparison)])
    assert (judgement.verdict, labels(judgement)) == ("not_compared", ["v1"])
    assert [row.name for row in judgement.rows] == ["a"]


def test_rows_are_the_candidates_categories_with_the_critical_ones_first():
    cases = dict.fromkeys(["b10", "z", "b2"], "p")
    rows = judge_diff(compared(cases | {"gone": "p"}, cases | {"new": "p"}, critical=frozenset("z"))).rows
    assert [(row.name, row.critical) for row in rows] == [("z", True), ("b2", False), ("b10", False), ("new", False)]


def test_a_row_tells_a_drop_against_the_baseline_from_one_against_the_reference():
    v1, v2 = result(V1, {"a": "p", "b": "f", "c": "p"}), result(V2, {"a": "f", "b": "f", "c": "p"})
    own = result(accepted(V2), {"a": "f", "b": "p", "c": "p"})
    judgement = judge_run(v1, [standing(compare(v1, v2, Rules()), compare(own, v2, Rules()))])
    assert [(row.below_baseline, row.below_reference, row.regressed) for row in judgement.rows] == [
        ({"v2"}, set(), {"v2"}),
        (set(), {"v2"}, {"v2"}),
        (set(), set(), set()),
    ]


def test_a_row_is_a_known_failure_only_if_no_column_passes_any_of_it():
    v1 = result(V1, {"a": "f", "b": "f", "c": "f"})
    others = result(V2, {"a": "f", "b": "f", "c": "f"}), result(V3, {"a": "f", "b": "p", "c": "f"})
    judgement = judge_run(v1, [standing(compare(v1, other, Rules(critical=frozenset("c")))) for other in others])
    assert {row.name: row.known_failure for row in judgement.rows} == {"a": True, "b": False, "c": False}


def test_a_gap_that_several_versions_share_is_listed_once():
    shared, own = gap(problem="shared"), gap(problem="own")
    standings = [
        standing(compared("p", "p"), blind=[shared]),
        standing(compared("p", "p", new=V3), blind=[shared, own]),
    ]
    assert judge_run(result(V1, "p"), standings).gaps == [shared, own]


@pytest.mark.parametrize(
    ("before", "after", "plain", "forced"),
    [
        ("pp", "pp", None, None),
        ("ff", "ff", None, None),
        ("pp", "pf", "regression", None),
        ("pp", "pe", "unverified", "unverified"),
        ("pp", "fe", "unverified", "unverified"),
    ],
)
def test_force_accepts_a_blocked_result_but_never_one_with_errors(before, after, plain, forced):
    judgement = judge_diff(compared(before, after))
    assert (judgement.refusal_to_accept(force=False), judgement.refusal_to_accept(force=True)) == (plain, forced)


DRAFT = side("draft")._replace(version=side("draft").version._replace(draft=True))


@pytest.mark.parametrize("letters", ["pf", "pe"])
def test_a_draft_is_shown_with_its_verdict_but_never_decides_a_run(letters):
    own, draft = compared("pp", "pp", old=accepted(V1), new=V1), compared("pp", letters, new=DRAFT)
    judgement = judge_run(own.candidate, [standing(compared(None, "pp", new=V1), own), standing(draft)])
    assert (judgement.verdict, judgement.gaps, judgement.refusal_to_accept(force=False)) == ("pass", [], None)
    assert judgement.standings["draft"].vs_reference.verdict == draft.verdict != "pass"


def test_a_diff_that_names_a_draft_gives_its_verdict():
    assert judge_diff(compared("pp", "pf", new=DRAFT)).verdict == "regression"


@pytest.mark.parametrize(("letters", "verdict"), [("pf", "not_compared"), ("ff", "unverified")])
def test_first_results_have_the_gaps_that_they_would_have_as_a_reference(letters, verdict):
    comparison = compared(None, letters, new=V1)
    assert judge_first_results(judge_run(comparison.candidate, [standing(comparison)]), Rules()).verdict == verdict


@pytest.mark.parametrize(("cases", "verdict"), [("pp", "not_compared"), ("pf", "regression"), ("pe", "unverified")])
def test_a_result_alone_is_held_to_the_floor_and_to_its_errors(cases, verdict):
    alone = result(V1, cases)
    judgement = judge_alone(alone, Rules(min_score=Fraction(1)))
    assert (judgement.verdict, judgement.baseline, labels(judgement)) == (verdict, alone, ["v1"])
    assert (judgement.standings["v1"].is_accepted, judgement.standings["v1"].unprotected) == (False, [])


def test_not_even_force_accepts_a_prompt_that_does_not_send_the_query():
    judgement = judge_diff(compared("p", "p").with_gaps([gap("query_not_sent")]))
    assert judgement.refusal_to_accept(force=True) == "unverified"
