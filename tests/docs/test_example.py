import pytest

from tests.support.project import PRIORITY, REPOSITORY

SCORES = {
    "simple_intent": (10, [10, 4, 8, 9, 10]),
    "negation": (6, [6, 4, 3, 2, 6]),
    "aggregation": (6, [6, 6, 6, 6, 6]),
    "multi_hop": (6, [0, 6, 6, 6, 6]),
    "comparison": (8, [0, 0, 0, 0, 0]),
    "edge_ambiguous": (4, [1, 4, 4, 4, 4]),
}


def test_scores(example):
    versions = example.json("run")["versions"].values()
    for category, (total, passed) in SCORES.items():
        assert [version["categories"][category] for version in versions] == [
            {"passed": count, "errors": 0, "total": total} for count in passed
        ]


@pytest.mark.parametrize(
    ("version", "verdict", "blocking"),
    [
        ("v2", "false_improvement", ["negation", "simple_intent"]),
        ("v3", "false_improvement", ["negation", "simple_intent"]),
        ("v4", "false_improvement", ["negation"]),
        ("v5", "pass", []),
    ],
)
def test_verdicts(example, version, verdict, blocking):
    report = example.json("diff", "v1", version)
    assert (report["verdict"], report["blocking"], report["known_failures"]) == (verdict, blocking, ["comparison"])


def test_the_diff_tells_the_story_and_ends_with_the_verdict(example):
    done = example("diff", "v1", "v4").expect(1, "from 57.5% to 67.5%", "a simulator, not a model", "KNOWN FAILURE")
    done.expect(1, "REGRESSION  CRITICAL", "instruction_conflict", "What does the warranty not cover?")
    done.expect(1, 'intent: expected "negation_check", got "policy_lookup"')
    assert done.last_line.startswith("FALSE IMPROVEMENT: v4 against v1. DO NOT PROMOTE v4.")


def test_without_accepted_results_run_compares_with_the_baseline(example):
    assert example("run").expect(1).last_line.startswith("FALSE IMPROVEMENT: v2 against v1.")
    assert example("run", "v1", "v5").expect(0).last_line == "PASS: v5 against v1."


def test_the_checkout_passes_and_still_shows_its_history(project):
    done = project("-C", str(REPOSITORY), "run").expect(0)
    assert done.out.count("FALSE IMPROVEMENT") == done.out.count("no worse than when it was accepted") == 3
    assert done.last_line == "PASS: no regression in v1, v2, v3, v4, v5 since their last accepted results."


def test_the_simulator_follows_the_prompt_and_not_its_name(example):
    example.write("prompts/mine.yaml", example.read("prompts/v4.yaml"))
    assert example.json("diff", "v1", "mine")["verdict"] == "false_improvement"
    example.replace("prompts/v3.yaml", PRIORITY, "")
    assert example.json("diff", "v1", "v3")["candidate"]["categories"]["negation"]["passed"] == 6


def test_the_simulator_answers_queries_that_it_has_never_seen(example):
    example.write(
        "golden/new.yaml", "- {id: N, query: Is a gift card not open to a refund?, expected_intent: negation_check}"
    )
    assert example.cases()["N"]["status"] == "pass"
    assert example.cases(version="v3")["N"]["status"] == "fail"
