from fractions import Fraction

import pytest

from prompt_regress.domain import Rules
from prompt_regress.gate.comparison import Changes
from prompt_regress.gate.sampling.single_cases import doubtful, passing_at_times
from tests.support.gate_records import V2, Confirmed, accepted, answered, kinds, result, since_accepted

LAX = Rules(critical=frozenset(), threshold=Fraction(1))
A0 = frozenset(["a0"])


def looked_at(before, after, state=None, old=None, new=None, reference=None, protects=True):
    """One case beside a steady one, where no threshold takes an interest."""
    comparison = since_accepted(f"{before}p", f"{after}p", state and {"a0": state}, reference, **LAX._asdict())
    return Confirmed(comparison, old and {"a0": old}, new and {"a0": new}, rules=LAX, decides=True, protects=protects)


@pytest.mark.parametrize(("sides_differ", "ids"), [(True, ["a0", "a1"]), (False, ["a0"])])
def test_a_failing_case_is_doubtful_if_it_has_passed_and_is_not_on_the_books(sides_differ, ids):
    comparison = since_accepted("pffpfp", "fffffp", {"a1": "flaky", "a2": "lost", "a3": "lost"})
    assert doubtful(comparison, sides_differ) == ids


@pytest.mark.parametrize(
    ("old", "new", "changes", "samples"),
    [
        ("p", "f", Changes(lost=A0), (6, 6)),
        ("ppppf", "f", Changes(lost=A0, flaky=A0), (10, 10)),
        ("pf", "f", Changes(lost=A0, flaky=A0), (16, 16)),
        ("pfff", "f", Changes(flaky=A0), (16, 16)),
        ("f", "f", Changes(faded=A0), (6, 6)),
        ("p", "p", Changes(flaky=A0), (0, 1)),
        ("p", "fffffp", Changes(flaky=A0), (0, 6)),
    ],
)
def test_a_tolerated_case_is_lost_only_if_it_never_passes_and_the_old_side_does(old, new, changes, samples):
    found = looked_at("p", "f", "flaky", old, new)
    assert (found.changes, (found.old_samples["a0"], found.samples["a0"])) == (changes, samples)


def test_a_flaky_case_that_was_unlucky_when_it_was_accepted_can_still_be_lost():
    assert looked_at("f", "f", "flaky", old="p").changes.lost == A0


@pytest.mark.parametrize(("state", "samples"), [("passes", 10), ("flaky", 16)])
def test_against_an_accepted_reply_a_flaky_case_must_fail_longer(state, samples):
    found = looked_at("p", "f", state, reference=accepted(V2))
    assert (found.changes.lost, found.samples, found.old_samples) == (A0, {"a0": samples}, {})


@pytest.mark.parametrize(
    ("state", "old", "new", "is_gain", "calls"),
    [
        ("fails", "f", "p", True, 8),
        ("fails", "f", "pppf", False, 8),
        ("fails", "p", "p", False, 2),
        ("flaky", "f", "p", False, 0),
        ("lost", "f", "pf", True, 4),
        ("lost", "f", "pfff", False, 4),
    ],
)
def test_luck_is_no_gain(state, old, new, is_gain, calls):
    found = looked_at("f", "p", state, old, new)
    assert (bool(found.changes.gained), len(found.draws)) == (is_gain, calls)


def test_gains_are_not_sampled_unless_they_are_to_be_protected():
    assert looked_at("f", "p", protects=False).draws == []


def test_a_case_that_cannot_be_sampled_is_a_gap_and_no_loss():
    found = looked_at("p", "f", new="fe")
    assert (found.verdict, kinds(found.comparison.gaps), found.changes.lost) == ("unverified", ["error"], set())


def test_a_new_failure_gets_two_more_chances():
    scripts = {"a0": "p", "a1": "fp", "a2": "ff"}
    sampling = passing_at_times(list(scripts), result(V2, "fff"), first_sample=3, reword=False)
    assert answered(sampling, lambda draw: scripts[draw.case.id][draw.sample - 3])[0] == {"a0", "a1"}
