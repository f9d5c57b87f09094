from fractions import Fraction

import pytest

from prompt_regress.gate.compare import combine
from prompt_regress.gate.comparison import EXIT_CODES, worst
from tests.support.gate_records import compared, gap, kinds, outcome

HALF = Fraction(1, 2)
ONLY_A = frozenset("a")


@pytest.mark.parametrize(
    ("before", "after", "verdict", "exit_code"),
    [
        ("pp", "pp", "pass", 0),
        ("pf", "fp", "pass", 0),
        ("p" * 10, "f" + "p" * 9, "pass", 0),
        ("p" * 9, "f" + "p" * 8, "regression", 1),
        ("p" * 10 + "f" * 10, "fff" + "p" * 8 + "f" * 9, "pass", 0),
        ({"a": "p", "b": "f"}, {"a": "f", "b": "p"}, "regression", 1),
        ({"a": "p", "b": "ff"}, {"a": "f", "b": "pp"}, "false_improvement", 1),
        (None, "pf", "not_compared", 0),
        (None, "pe", "unverified", 3),
        ("pp", "ee", "unverified", 3),
        ("pe", "pp", "unverified", 3),
        ("pp", "fe", "regression", 1),
        ("pf", "fe", "unverified", 3),
    ],
)
def test_a_certain_drop_beyond_the_threshold_blocks_and_an_error_is_a_gap(before, after, verdict, exit_code):
    found = compared(before, after).verdict
    assert (found, EXIT_CODES[found]) == (verdict, exit_code)


def test_only_shared_cases_are_scored_and_the_others_are_listed_as_new():
    comparison = compared({"a": "ppfe", "gone": "p"}, {"a": "fppfp"})
    assert (comparison.broken, comparison.fixed, comparison.new) == (["a0"], ["a2"], ["a4"])
    (category,) = comparison.categories
    for scored in (comparison, category):
        assert [(one.passed, one.errors, one.total) for one in (scored.before, scored.after)] == [(2, 1, 4), (2, 0, 4)]
    assert compared(None, "pp").new == []


def test_a_case_that_moved_counts_in_its_new_category():
    assert compared([outcome("x", "p", "old")], [outcome("x", "f", "new")]).blocking == ["new"]


def test_critical_categories_come_first_and_numbers_sort_by_value():
    cases = dict.fromkeys(["b10", "z", "b2", "y"], "p")
    categories = compared(cases, cases, critical=frozenset("yz")).categories
    assert [(one.name, one.critical) for one in categories] == [("y", True), ("z", True), ("b2", False), ("b10", False)]


def test_a_critical_category_blocks_and_any_other_warns():
    comparison = compared(
        dict.fromkeys("abcd", "p"), {"a": "f", "b": "p", "c": "f", "d": "p"}, critical=frozenset("ab")
    )
    assert [one.mark for one in comparison.categories] == ["blocks", "none", "warns", "none"]
    assert (comparison.blocking, comparison.regressed) == (["a"], ["a", "c"])


@pytest.mark.parametrize(
    ("after", "mark", "verdict"), [("fppp", "none", "pass"), ("ffpp", "warns", "pass"), ("fffp", "warns", "regression")]
)
def test_other_categories_block_only_through_the_overall_score(after, mark, verdict):
    rules = {"critical": ONLY_A, "threshold": HALF, "thresholds": {"b": Fraction(1, 4)}}
    comparison = compared({"a": "p", "b": "pppp"}, {"a": "p", "b": after}, **rules)
    assert (comparison.categories[1].mark, comparison.verdict) == (mark, verdict)


def test_a_categorys_own_threshold_overrides_the_general_one():
    comparison = compared({"a": "pp", "b": "pp"}, {"a": "pf", "b": "pf"}, thresholds={"a": HALF})
    assert [one.threshold for one in comparison.categories] == [HALF, Fraction(1, 10)]
    assert comparison.blocking == ["b"]


def test_more_broken_cases_than_allowed_make_a_drop_even_if_others_were_fixed():
    drops = compared({"a": "pf", "b": "pp"}, {"a": "fp", "b": "pp"}).drops
    assert [(one.scope, one.name, one.ids, one.allowed, one.lost, one.blocks) for one in drops] == [
        ("category", "a", ["a0", "a1"], Fraction(1, 5), 0, False),
        ("overall", "overall", ["a0", "a1", "b0", "b1"], Fraction(2, 5), 0, False),
    ]
    assert compared("pp", "pf", threshold=HALF).drops == []


def test_strict_mode_adds_a_drop_for_each_broken_case():
    comparison = compared("ppf", "fpp", strict=True)
    assert [drop.scope for drop in comparison.drops] == ["category", "overall", "case"]
    drop = comparison.drops[-1]
    assert (drop.name, drop.ids, drop.allowed, drop.lost, comparison.verdict) == ("a0", ["a0"], 0, 1, "regression")


@pytest.mark.parametrize(("after", "missed"), [("ppff", None), ("peff", None), ("pfff", HALF), ("efff", HALF)])
def test_min_score_blocks_only_a_score_that_is_certainly_under_it(after, missed):
    comparison = compared(None, after, min_score=HALF)
    assert comparison.blocked == (missed is not None)
    assert [one.reason for one in comparison.breaches] == ["the score is under min_score (50.0%)"] * bool(missed)


@pytest.mark.parametrize(
    ("before", "after", "rules", "known", "reason", "gaps"),
    [
        ("ff", "ff", {}, "failure", "", []),
        ("ff", "ff", {"critical": ONLY_A}, "no", "", ["nothing_passes"]),
        ("ff", "ff", {"critical": ONLY_A, "known_failures": {"a": "hard"}}, "failure", "hard", []),
        ("ff", "pf", {"known_failures": {"a": "hard"}}, "failure", "hard", []),
        ("ff", "pp", {"known_failures": {"a": "hard"}}, "fixed", "hard", []),
        ("ff", "pf", {"critical": ONLY_A}, "no", "", []),
        ("pf", "ff", {}, "no", "", []),
        ("ef", "ff", {}, "no", "", ["error"]),
        ("ff", "ef", {}, "no", "", ["error"]),
    ],
)
def test_a_category_that_never_passes_is_a_known_failure_unless_named_critical(
    before, after, rules, known, reason, gaps
):
    comparison = compared({"a": before, "b": "p"}, {"a": after, "b": "p"}, **rules)
    category = comparison.categories[0]
    assert (category.known, category.known_reason, kinds(comparison.gaps)) == (known, reason, gaps)


def test_failure_modes_are_those_of_broken_cases_and_the_commonest_is_first():
    cases = [("pf", "rare"), ("pf", "common"), ("pf", "common"), ("pf", ""), ("ff", "old"), ("pp", "fine")]
    before, after = (
        [outcome(str(n), letters[when], failure_mode=mode) for n, (letters, mode) in enumerate(cases)]
        for when in (0, 1)
    )
    assert compared(before, after).categories[0].failure_modes == ["common", "rare"]


@pytest.mark.parametrize(
    ("before", "after", "finding", "mark"),
    [
        ("pp", "fp", "open", "blocks"),
        ("pp", "fp", "confirmed", "blocks"),
        ("pp", "fp", "dismissed", "did_not_hold"),
        ("pp", "fp", "undecided", "not_ruled_out"),
        ("pp", "fp", "unanswered", "not_confirmed"),
        ("pp", "fp", "added_up", "blocks"),
        ("pppf", "ffpp", "open", "none"),
        ("pppf", "ffpp", "dismissed", "none"),
        ("pppf", "ffpp", "confirmed", "blocks"),
    ],
)
def test_the_finding_of_fresh_samples_overrules_the_first_pass(before, after, finding, mark):
    comparison = compared(before, after, threshold=Fraction(1, 4))
    comparison = comparison.with_drops([drop._replace(finding=finding) for drop in comparison.drops])
    assert (comparison.categories[0].mark, comparison.blocked) == (mark, mark == "blocks")
    assert comparison.drops[0].unconfirmed == (mark in ("did_not_hold", "not_ruled_out", "not_confirmed"))


def test_a_category_named_overall_is_not_marked_for_the_overall_drop():
    assert compared({"overall": "p", "b": "p"}, {"overall": "p", "b": "f"}).blocking == ["b"]


def test_a_case_is_flaky_if_its_repeats_differ_on_either_side():
    assert compared("pf pp pp", "pp pf pp pp fp").flaky == ["a0", "a1", "a4"]
    assert compared(None, "pf pp").flaky == ["a0"]


def test_further_gaps_are_added_once():
    one, other = gap(problem="one"), gap(problem="other")
    assert compared("p", "p").with_gaps([one]).with_gaps([other, one]).gaps == [one, other]


@pytest.mark.parametrize(
    ("letters", "status"),
    [("fpppp", "pass"), ("epppp", "pass"), ("pppff", "fail"), ("pppef", "error"), ("ppeff", "fail"), ("pf", "fail")],
)
def test_repeats_pass_at_the_pass_rate_and_are_an_error_only_if_errors_could_tip_them(letters, status):
    samples = [outcome("a0", letter) for letter in letters]
    combined = combine(samples, Fraction(4, 5))
    assert combined._replace(repeats=()) == outcome("a0", status[0])
    assert combined.repeats == tuple(samples)


def test_a_single_sample_has_no_repeats():
    assert combine([outcome("a0", "f")], Fraction(4, 5)) == outcome("a0", "f")


def test_the_first_of_the_worst_verdicts_wins():
    best_first = [
        compared("p", "p"),
        compared(None, "p"),
        compared("p", "e"),
        compared("p", "f"),
        compared({"a": "p", "b": "ff"}, {"a": "f", "b": "pp"}),
    ]
    for n, comparison in enumerate(best_first):
        assert worst([*best_first[: n + 1], comparison._replace()]) is comparison


@pytest.mark.parametrize(("rules", "verdict"), [({}, "pass"), ({"min_score": Fraction(1)}, "regression")])
def test_a_baseline_that_others_were_compared_with_counts_only_for_faults_of_its_own(rules, verdict):
    baseline = compared(None, "pf", **rules)
    other = compared("pf", "pf")._replace(reference=baseline.candidate)
    assert worst([baseline, other]).verdict == verdict
