from fractions import Fraction

import pytest

from prompt_regress.domain import Rules
from prompt_regress.gate.comparison import Changes
from prompt_regress.gate.sampling.single_cases import passing_at_times
from tests.support.gate_records import V2, Confirmed, accepted, answered, kinds, result, since_accepted

LAX = Rules(critical=frozenset(), threshold=Fraction(1))
COUNTING = Rules(threshold=Fraction(1), max_broken=1)
A0 = frozenset(["a0"])


def looked_at(before, after, state=None, old=None, new=None, reference=None, protects=True):
    """One case beside a steady one, where no threshold takes an interest."""
    comparison = since_accepted(f"{before}p", f"{after}p", state and {"a0": state}, reference, **LAX._asdict())
    return Confirmed(comparison, old and {"a0": old}, new and {"a0": new}, rules=LAX, decides=True, protects=protects)


def test_a_loss_that_is_on_the_books_is_not_found_again():
    assert looked_at("f", "f", "lost", old="p").changes.lost == set()


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("p", "f", Changes(lost=A0)),
        ("ppppf", "f", Changes(lost=A0)),
        ("p", "fffffp", Changes(lost=A0)),
        ("pfff", "f", Changes(flaky=A0)),
        ("f", "f", Changes(flaky=A0)),
        ("p", "p", Changes(flaky=A0)),
        ("p", "ffp", Changes(flaky=A0)),
    ],
)
def test_a_tolerated_case_is_lost_only_if_it_hardly_passes_and_the_old_side_does(old, new, changes):
    assert looked_at("p", "f", "flaky", old, new).changes == changes


@pytest.mark.parametrize(("new", "lost"), [("ffp", A0), ("fppp", set())])
def test_under_max_broken_a_case_is_lost_with_half_of_its_samples(new, lost):
    comparison = since_accepted("pp", "fp", {"a0": "flaky"}, **COUNTING._asdict())
    assert Confirmed(comparison, new={"a0": new}, rules=COUNTING, decides=True).changes.lost == lost


@pytest.mark.parametrize(("rules", "pinned"), [(COUNTING, []), (LAX, ["a0"])], ids=["max_broken", "must_pass"])
def test_a_flaky_case_that_counts_and_was_unlucky_when_it_was_accepted_can_still_be_lost(rules, pinned):
    comparison = since_accepted("fp", "fp", {"a0": "flaky"}, pinned=pinned, **rules._asdict())
    assert Confirmed(comparison, old={"a0": "p"}, rules=rules, decides=True).changes.lost == A0


@pytest.mark.parametrize(("state", "samples"), [("passes", 10), ("flaky", 16)])
def test_against_an_accepted_reply_a_flaky_case_must_fail_longer(state, samples):
    found = looked_at("p", "f", state, reference=accepted(V2))
    assert (found.changes.lost, found.samples, found.old_samples) == (A0, {"a0": samples}, {})


@pytest.mark.parametrize(
    ("state", "old", "new", "is_gain"),
    [
        ("fails", "f", "p", True),
        ("fails", "f", "pppf", False),
        ("fails", "p", "p", False),
        ("flaky", "f", "p", False),
        ("lost", "f", "pf", True),
        ("lost", "f", "pfff", False),
    ],
)
def test_luck_is_no_gain(state, old, new, is_gain):
    found = looked_at("f", "p", state, old, new)
    assert bool(found.changes.gained) == is_gain and len(found.draws) <= 12


def test_on_a_model_that_varies_gains_are_not_sampled_unless_they_are_to_be_protected():
    comparison = since_accepted("fp", "pp", {"a1": "flaky"}, **LAX._asdict())
    assert Confirmed(comparison, rules=LAX, decides=True).draws == []
    assert Confirmed(comparison, rules=LAX, decides=True, protects=True).changes.gained == A0


def test_a_case_that_cannot_be_sampled_is_a_gap_and_no_loss():
    found = looked_at("p", "f", new="fe")
    assert (found.verdict, kinds(found.comparison.gaps), found.changes.lost) == ("unverified", ["error"], set())


def test_a_new_failure_gets_two_more_chances():
    scripts = {"a0": "p", "a1": "fp", "a2": "ff"}
    sampling = passing_at_times(list(scripts), result(V2, "fff"), first_sample=3, reword=False)
    assert answered(sampling, lambda draw: scripts[draw.case.id][draw.sample - 3])[0] == {"a0", "a1"}
