from fractions import Fraction

import pytest

from prompt_regress.domain import Rules
from prompt_regress.gate.relaxation import Gatekeeping, relaxation_since
from tests.support.gate_records import outcome

HALF = Fraction(1, 2)
USUAL = Rules()


def case(id="x", **fields):
    """Its failure mode stands for its checks."""
    return outcome(id, "p").case._replace(**{"input_digest": "input"} | fields)


def between(old, new, rules=(USUAL, USUAL), states=({}, {})):
    then, now = map(Gatekeeping, (old, new), rules, states)
    return relaxation_since("main", then, now, lambda one: one.failure_mode)


@pytest.mark.parametrize(
    ("now", "deleted", "changed"),
    [
        ([case()], [], []),
        ([case(), case("new", input_digest="other")], [], []),
        ([case("renamed")], [], []),
        ([], ["x"], []),
        ([case(skip=True)], ["x"], []),
        ([case("new", input_digest="other")], ["x"], []),
        ([case(failure_mode="looser")], [], ["x"]),
        ([case("renamed", failure_mode="looser")], [], ["x"]),
        ([case(category="b")], [], ["x"]),
    ],
)
def test_cases_that_went_or_were_changed_are_named(now, deleted, changed):
    found = between([case()], now)
    assert (found.deleted, found.changed_checks, found.is_lenient) == (deleted, changed, bool(deleted or changed))


def test_a_case_may_leave_a_category_that_is_not_critical():
    assert not between([case()], [case(category="b")], [Rules(critical=frozenset("b"))] * 2).is_lenient


def test_a_pin_that_is_gone_is_a_relaxed_rule():
    assert between([case(must_pass=True)], [case()]).relaxed == [(("x",), "must_pass is gone from x")]


@pytest.mark.parametrize(
    ("was", "state", "written_off", "tolerated"),
    [
        ("passes", "fails", ["x"], []),
        ("lost", "fails", ["x"], []),
        ("fails", "fails", [], []),
        (None, "fails", [], []),
        ("passes", "lost", [], ["x"]),
        ("lost", "lost", [], []),
        ("passes", "flaky", [], []),
    ],
)
def test_losses_are_named_when_they_go_on_the_books_and_when_they_are_written_off(was, state, written_off, tolerated):
    found = between([case()], [case()], states=({"x": was}, {"x": state}))
    assert (found.written_off, found.tolerated) == (written_off, tolerated)


@pytest.mark.parametrize(
    ("strict", "lax", "phrase"),
    [
        ({}, {"threshold": HALF}, "threshold rose from 10.0% to 50.0%"),
        ({}, {"thresholds": {"a": HALF}}, "the threshold of a rose"),
        ({}, {"critical": frozenset()}, "no longer critical: a"),
        ({}, {"known_failures": {"a": "why"}}, "known_failures: a"),
        ({"min_score": HALF}, {}, "min_score fell from 50.0% to 0.0%"),
        ({}, {"pass_rate": HALF}, "pass_rate fell"),
        ({"max_broken": 0}, {}, "max_broken is off"),
        ({"max_broken": 1}, {"max_broken": 2}, "max_broken rose from 1 to 2"),
        ({"strict": True}, {}, "strict is off"),
        ({}, {"reword": True}, "reword is on"),
        ({}, {"loose_labels": True}, "loose_labels is on"),
    ],
)
def test_a_relaxed_rule_is_named_and_a_tightened_one_is_not(strict, lax, phrase):
    (relaxed,) = between([case()], [case()], (Rules(**strict), Rules(**lax))).relaxed
    assert phrase in relaxed.how
    assert between([case()], [case()], (Rules(**lax), Rules(**strict))).relaxed == []
    for same in (Rules(**strict), Rules(**lax)):
        assert between([case()], [case()], (same, same)).relaxed == []


def test_a_deleted_case_does_not_hide_one_that_left_a_critical_category():
    found = between([case("gone"), case()], [case(category="b")], [Rules(critical=frozenset("a"))] * 2)
    assert (found.revision, found.deleted, found.changed_checks) == ("main", ["gone"], ["x"])
