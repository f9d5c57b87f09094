"""What `lint` says about the drop that a category can show."""

from collections import Counter

import pytest

from prompt_regress.analysis.lint import detectable_drop
from prompt_regress.domain import Rules
from tests.support.scripted import scripted


def test_lint_says_how_large_a_drop_each_critical_category_can_show(project, server):
    scripted(project, server, {("old", "q0"): "fp", ("old", "q1"): "f"}, cases=10)
    project("lint").expect(0, "if they get flakier", "a fifth of the cases", "no weak spot")
    unknown = {"cases": 10, "flaky": None, "outright": 0.2, "flakier": 0.248}
    assert project.json("lint")["detectable_drops"] == {"cases": unknown}
    project("accept", "v1").expect(0)
    assert project.json("lint")["detectable_drops"] == {"cases": unknown | {"flaky": 1, "flakier": 0.226}}


def test_lint_has_no_noise_to_speak_of_on_a_simulator(example):
    assert example.json("lint")["detectable_drops"] == {}


@pytest.mark.parametrize(
    ("states", "rules", "looks_again", "shares"),
    [
        ({"passes": 10}, {}, True, (0.2, 0.2)),
        ({"passes": 10}, {}, False, (0.2, 0.3)),
        ({"flaky": 10}, {}, True, (0.273, 0.365)),
        ({"passes": 9, "lost": 1}, {}, True, (0.1, 0.1)),
        ({"passes": 1, "fails": 9}, {}, True, (None, None)),
        ({"passes": 250}, {}, True, (0.104, 0.12)),
        ({"passes": 250}, {"max_broken": 2}, True, (0.012, 0.12)),
        ({"passes": 250}, {"strict": True}, True, (0.004, 0.12)),
    ],
)
def test_the_drop_that_can_be_shown_follows_the_states_and_the_rules(states, rules, looks_again, shares):
    drop = detectable_drop("a", list(Counter(states).elements()), Rules(**rules), looks_again)
    assert (drop.outright, drop.flakier) == shares
