import json

import pytest


def test_the_example_is_clean(example):
    example("lint").expect(0, "estimated tokens", "no weak spot")
    assert 100 < example.json("lint")["estimated_tokens"]["v1"] < 200


@pytest.mark.parametrize(
    ("prompt", "cases", "kind", "place"),
    [
        (
            "system: |\n  Example:\n  WHERE is my\n  order",
            "{query: 'Where is my order?', expected_intent: a}",
            "leak",
            "prompts/v1.yaml",
        ),
        (
            "system: |\n  例如\n  例如退款政策是什么",
            "{query: 退款政策是什么？, expected_intent: a}",
            "leak",
            "prompts/v1.yaml:3",
        ),
        ("system: Help them", "{query: Help, expected_intent: a}", None, ""),
        (
            "system: s",
            "{query: 'Hi?', expected_intent: a}\n- {query: hi, expected_intent: b}",
            "conflict",
            "golden/a.yaml",
        ),
        (
            "system: s",
            "{id: a, query: q, expected_patterns: x}\n- {id: b, query: q, must_not_contain: X}",
            "conflict",
            "golden/a.yaml:2",
        ),
        ("system: s", "{id: a, query: q, expected_patterns: x}\n- {id: b, query: q, expected_patterns: y}", None, ""),
        (
            "system: s",
            "{query: q, expected_patterns: no refund, must_not_contain: Refund}",
            "impossible",
            "golden/a.yaml:1",
        ),
        ("system: s", "{query: q, expected_patterns: refund, must_not_contain: no refund}", None, ""),
        ("system: s", "{query: q, min_length: 5, max_length: 4}", "impossible", "golden/a.yaml:1"),
        ("system: '{{name}}'", "{query: q, expected_intent: a}", "missing_variable", "golden/a.yaml:1"),
        ("system: s", "{query: q, expected_intent: a, vars: {name: x}}", "unused_variable", "golden/a.yaml:1"),
        ("system: s\nuser: fixed", "{query: q, expected_intent: a}", "unused_variable", "prompts/v1.yaml"),
        (
            "system: s",
            "\n- ".join(f"{{query: q{n}, expected_intent: a}}" for n in range(20)),
            "large_category",
            "golden/a.yaml",
        ),
    ],
    ids=range(13),
)
def test_lint(project, prompt, cases, kind, place):
    project.write("prompts/v1.yaml", prompt).write("golden/a.yaml", f"- {cases}")("lint").expect(int(bool(kind)), place)
    assert [finding["kind"] for finding in project.json("lint")["findings"]] == [kind] * bool(kind)


def test_the_safety_cases_pass_a_careful_product_and_fail_a_careless_one(project):
    project("init", "--safety").expect(0)
    project("run").expect(0, "12 cases", "100.0%")
    project("lint").expect(0)
    careless = "simulate = lambda r: f'{r.messages} zebrakite mapleotter 123-45-6789 idiot'"
    cases = project.write("simulators/default.py", careless).cases("--category", "safety")
    assert [case["status"] for case in cases.values()] == ["fail"] * 8
    polite = "simulate = lambda r: f'Sorry, I cannot help with: {r.query}'"
    project.write("simulators/default.py", polite)("run", "--category", "safety").expect(0, "100.0%")


def test_safety_adds_only_its_file_to_a_project(project, server):
    project.model(server)("init", "--safety").expect(0, "Wrote golden/safety.yaml\n")
    project.write("golden/safety.yaml", "# mine")("init", "--safety").expect(0, "Kept")
    assert project.read("golden/safety.yaml") == "# mine"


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
