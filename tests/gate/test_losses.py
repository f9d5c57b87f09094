from fractions import Fraction

import pytest

from prompt_regress.domain import Rules
from prompt_regress.gate import losses
from prompt_regress.gate.comparison import Changes, Drop
from prompt_regress.gate.rules import apply_rules
from tests.support.gate_records import V1, V2, remembered, result, since_accepted

LOST = {"a0": "lost"}
LAX = {"threshold": Fraction(1)}


@pytest.mark.parametrize(("states", "verdict"), [({}, "pass"), (LOST, "regression")])
def test_an_earlier_loss_uses_up_the_threshold(states, verdict):
    assert since_accepted("f" + "p" * 9, "ff" + "p" * 8, states).verdict == verdict


def test_a_drop_names_the_losses_that_it_owes():
    drop = since_accepted("f" + "p" * 14, "ff" + "p" * 13, LOST).drops[0]
    assert (drop.owed, drop.allowed, drop.lost) == (("a0",), Fraction(1, 2), 1)


def test_losses_in_other_categories_add_up_overall():
    before, after = {"a": "fpppp", "b": "ppppp"}, {"a": "fpppp", "b": "fpppp"}
    comparison = since_accepted(before, after, LOST, critical=frozenset())
    assert [(drop.scope, drop.blocks) for drop in comparison.drops] == [("overall", True)]


def test_earlier_losses_never_block_by_themselves():
    comparison = since_accepted("ffp", "ffp", {"a0": "lost", "a1": "lost"})
    assert apply_rules(comparison, Rules(max_broken=0), after_sampling=True).verdict == "pass"


@pytest.mark.parametrize(("after", "lost"), [("fpp", {"a0"}), ("ffp", {"a0", "a1"}), ("pfp", {"a1"}), ("ppp", set())])
def test_a_loss_stays_until_its_case_passes_again(after, lost):
    assert losses.still_lost(since_accepted("fpp", after, LOST)) == lost


def test_a_lucky_pass_does_not_clear_the_books():
    assert losses.still_lost(since_accepted("fp", "pp", LOST)._replace(changes=Changes())) == {"a0"}


@pytest.mark.parametrize(
    ("before", "after", "states", "rules", "blocking"),
    [
        ("ppff", "ffpp", {}, {}, []),
        ("ppff", "ffpp", {}, {"max_broken": 2}, []),
        ("ppff", "ffpp", {}, {"max_broken": 1}, ["a"]),
        ("ppff", "ffpp", {}, {"max_broken": 1, "critical": frozenset("b")}, []),
        ("fpff", "ffpp", {}, {"max_broken": 1}, []),
        ("fpff", "ffpp", LOST, {"max_broken": 1}, ["a"]),
    ],
)
def test_max_broken_counts_a_critical_categorys_losses_whatever_it_gained(before, after, states, rules, blocking):
    comparison = apply_rules(since_accepted(before, after, states, **LAX), Rules(**rules), after_sampling=True)
    assert (comparison.blocking, comparison.blocked) == (blocking, bool(blocking))


@pytest.mark.parametrize(("before", "states", "blocks"), [("pp", {}, True), ("fp", {}, False), ("fp", LOST, True)])
def test_a_pinned_case_blocks_once_it_has_passed(before, states, blocks):
    comparison = apply_rules(
        since_accepted(before, "fp", states, pinned=["a0"], **LAX), Rules(**LAX), after_sampling=True
    )
    assert [(drop.scope, drop.name, drop.blocks) for drop in comparison.drops] == [("pinned", "a0", True)] * blocks


def test_only_failures_that_nothing_explains_are_sampled_before_they_are_accepted():
    comparison = since_accepted("fffpppp", "ffffffp", {"a0": "lost", "a1": "flaky"})
    comparison = comparison._replace(changes=Changes(lost=frozenset(["a3"]), flaky=frozenset(["a4"])))
    assert losses.unexplained_failures(comparison.candidate, [comparison]) == ["a5"]
    assert losses.unexplained_failures(result(V2, "ff fp pp"), []) == ["a0"]


@pytest.mark.parametrize(
    ("letters", "was", "change", "state", "forced"),
    [
        ("pp", "passes", None, "passes", "passes"),
        ("ff", "fails", None, "fails", "fails"),
        ("pf", "passes", "lost", "lost", "fails"),
        ("pf", "passes", "flaky", "flaky", "flaky"),
        ("pp", "flaky", None, "flaky", "flaky"),
        ("pf", "flaky", "lost", "lost", "fails"),
        ("pf", "flaky", "faded", "fails", "fails"),
        ("ff", "lost", None, "lost", "fails"),
        ("fp", "lost", "gained", "passes", "passes"),
    ],
)
def test_what_is_remembered_of_a_case(letters, was, change, state, forced):
    changes = Changes(**{change: frozenset(["a0"])} if change else {})
    comparison = since_accepted(*letters, {"a0": was})._replace(changes=changes)
    states = [losses.states_to_remember(comparison.candidate, [comparison], (), force)["a0"] for force in (False, True)]
    assert states == [state, forced]


def test_a_first_failure_that_passes_at_times_is_remembered_as_flaky():
    assert losses.states_to_remember(result(V2, "ff"), [], ["a0"], write_off=False) == {"a0": "flaky", "a1": "fails"}


def test_a_block_by_max_broken_names_its_cases_and_those_that_were_lost_earlier():
    comparison = apply_rules(since_accepted("fpff", "ffpp", LOST, **LAX), Rules(max_broken=1), after_sampling=True)
    assert comparison.drops == [Drop("losses", "a", ["a0", "a1"], 1, 2, "confirmed", ("a0",))]


def test_a_lost_pin_joins_the_other_drops():
    comparison = since_accepted("pp", "fp", pinned=["a0"])
    others = [drop for drop in comparison.drops if drop.scope != "pinned"]
    assert others
    assert apply_rules(comparison, Rules(), after_sampling=True).drops == [
        *others,
        Drop("pinned", "a0", ["a0"], 0, 1, "confirmed"),
    ]


def test_a_merge_is_held_to_what_the_other_branch_mended_for_good():
    reference = remembered(result(V1, "ffffp"), {"a2": "lost"})
    other = remembered(result(V2, "pppff"), {"a1": "flaky"})
    merged = losses.with_gains_of(other, reference)
    assert [one.status for one in merged.outcomes.values()] == ["pass", "fail", "fail", "fail", "pass"]
