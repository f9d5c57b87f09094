"""The calls that `blame` makes after `run` has blocked an edit. A pass is one call for each case."""

import random

import pytest

CASES = 40
RULES = [f"Rule {n:02} applies." for n in range(32)]


def blamed(project, server, added, categories=1):
    """Return the lines that `blame` names, and its calls."""
    cases = [
        {"category": f"k{n % categories}" if n < 20 else "fine", "query": f"q{n}", "expected_intent": "ok"}
        for n in range(CASES)
    ]
    project.model(server, top="thresholds = {k0 = 0}").write("golden/cases.json", cases)
    project.write("prompts/v1.txt", "Answer.")("accept", "v1").expect(0)
    project.write("prompts/v1.txt", "\n".join(["Answer.", *added]))("run", "v1").expect(1)
    before = len(server.calls)
    report = project.json("blame", "v1")
    assert report["without"]["verdict"] == "pass"
    return {line for about in report["categories"].values() for line in about["lines"]}, len(server.calls) - before


def harms(call, line, numbers):
    return line in call.system and int(call.query[1:]) in numbers


@pytest.mark.parametrize(("broken", "categories"), [(2, 1), (2, 2), (20, 1), (20, 10)])
@pytest.mark.parametrize(("added", "passes"), [([RULES[13]], 0.25), (RULES, 2)])
def test_a_steady_model(project, server, added, passes, broken, categories):
    server.respond = lambda call: "wrong" if harms(call, RULES[13], range(broken)) else "ok"
    lines, calls = blamed(project, server, added, categories)
    assert lines == {RULES[13]}
    assert calls <= passes * CASES


def test_a_blank_line_is_no_second_suspect(project, server):
    server.respond = lambda call: "wrong" if harms(call, RULES[0], range(20)) else "ok"
    lines, calls = blamed(project, server, ["", RULES[0]])
    assert lines == {RULES[0]}
    assert calls <= CASES


def test_two_causes_in_one_category_on_a_steady_model(project, server):
    causes = {RULES[4]: range(5), RULES[25]: range(5, 10)}
    server.respond = lambda call: "wrong" if any(harms(call, *cause) for cause in causes.items()) else "ok"
    lines, calls = blamed(project, server, RULES)
    assert lines == set(causes)
    assert calls <= 3 * CASES


def test_one_suspect_on_a_flaky_model(project, server):
    rng = random.Random(0)
    server.respond = lambda call: "wrong" if harms(call, RULES[0], range(20)) and rng.random() < 0.7 else "ok"
    lines, calls = blamed(project, server, RULES[:1])
    assert lines == {RULES[0]}
    assert calls <= CASES
