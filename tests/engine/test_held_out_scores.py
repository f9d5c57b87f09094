"""Held-out cases count, and their text is hidden."""

import json

import pytest


@pytest.fixture
def held_out(project):
    cases = json.loads(project.scores(a="pf pf pp").read("golden/cases.json"))
    cases[0] |= {"tags": ["holdout"], "query": "SECRET", "name": "SECRET", "expected_patterns": "SECRET one"}
    cases[0]["vars"] = {"v1": "SECRET one", "v2": "SECRET two"}
    return project.write("golden/cases.json", cases)


@pytest.mark.parametrize("format", ["text", "json", "markdown", "junit", "html"])
def test_held_out_cases_count_but_their_text_is_hidden(held_out, format):
    for command in (["diff", "v1", "v2"], ["run"]):
        assert "SECRET" not in held_out(*command, "--all", "--format", format).expect(1, "a1").text
        held_out(*command, "--show-holdout", "--format", format).expect(1, "SECRET")


def test_held_out_cases_have_a_score_of_their_own(held_out):
    held_out("diff", "v1", "v2").expect(1, "Held out: v1 1/1 (100.0%), v2 0/1 (0.0%)")
    assert held_out.json("diff", "v1", "v2")["candidate"]["holdout"] == {"passed": 0, "errors": 0, "total": 1}


def test_blame_and_review_leave_held_out_cases_alone(held_out):
    held_out.replace("simulators/default.py", "    reply = request", "    print(request.query)\n    reply = request")
    assert "SECRET" not in held_out("blame", "v1", "v2").expect(0, "1 of 1", "that are not held out").text
    assert "SECRET" not in held_out("review", "v2", stdin="s\n").expect(0, "[1/1] a2").out
