import json

import pytest

from tests.support.project import PRIORITY


@pytest.fixture
def accepted(example):
    example("accept", "--force").expect(0)
    return example


def verdicts(project, *arguments):
    return {version: about["vs_reference"] for version, about in project.json("run", *arguments)["versions"].items()}


def test_a_blocked_result_needs_force(example):
    example("accept").expect(1, "would lose 4 cases of negation", "--force", "accept v1 v5")
    assert example.stored_files("baselines") == []
    example("accept", "v4", "--force").expect(0, "loses 4 cases of negation: NQ_01")


def test_errors_and_filters_are_refused(project):
    project.scores(a="pp pe")("accept", "--force").expect(3, "Nothing was accepted")
    project("accept", "v1", "--case", "a1").expect(2, "filtered")
    assert project.stored_files("baselines") == []


def test_an_edit_in_place_is_compared_with_its_own_accepted_results(accepted):
    accepted.write("prompts/v5.yaml", accepted.read("prompts/v5.yaml") + PRIORITY)
    assert verdicts(accepted) == {"v1": "pass", "v2": "pass", "v3": "pass", "v4": "pass", "v5": "regression"}
    done = accepted("diff", "v5").expect(1, "+ " + PRIORITY.strip(), "NQ_02")
    assert done.last_line.startswith("REGRESSION: v5 got worse since its last accepted results.")


def test_a_new_version_is_compared_with_the_baseline(accepted):
    accepted.write("prompts/v6.yaml", accepted.read("prompts/v4.yaml"))
    assert accepted("run").expect(1).last_line.startswith("FALSE IMPROVEMENT: v6 against v1.")
    accepted("diff", "v6").expect(2, "no accepted results")


def test_a_promotion_is_compared_with_what_shipped(accepted):
    accepted.replace("pyproject.toml", 'baseline = "v1"', 'baseline = "v4"')
    assert accepted("run").expect(1).last_line.startswith("FALSE IMPROVEMENT: v4 against v1 as accepted.")
    accepted("accept", "v2").expect(0)
    accepted("run").expect(1)
    accepted.replace("pyproject.toml", 'baseline = "v4"', 'baseline = "v5"')("run").expect(0)
    accepted("accept").expect(0, "v5 is now the version in use, in place of v1")
    accepted.replace("pyproject.toml", 'baseline = "v5"', 'baseline = "v1"\nversions = ["v2"]')("run").expect(1)


def test_deleting_the_first_version_is_a_promotion(accepted):
    (accepted.root / "prompts/v1.yaml").unlink()
    accepted.replace("pyproject.toml", 'baseline = "v1"', "")("run").expect(1, "v2 against v1 as accepted")


def test_todays_checks_judge_both_sides(accepted):
    accepted.replace("golden/aggregation.yaml", "expected_intent: aggregation", "expected_intent: other")
    report = accepted.json("diff", "v1")
    assert (report["verdict"], report["baseline"]["categories"]["aggregation"]["passed"]) == ("pass", 0)


def test_a_new_or_changed_case_does_not_block(accepted):
    accepted.replace("golden/negation.yaml", "Which plans come without phone support?", "Phone?")
    report = accepted.json("diff", "v1")
    assert (report["verdict"], report["new"], report["broken"]) == ("pass", ["NQ_01"], [])
    accepted("run").expect(0, "NQ_01 (fail)")


def test_gains_are_offered_to_accept(accepted):
    accepted.write("prompts/v1.yaml", accepted.read("prompts/v5.yaml"))
    accepted("run").expect(0, "v1 passes 9 cases not yet saved as passing", "prompt-regress accept v1")


@pytest.mark.parametrize("new", ["- id: other\n    vars: {more: input}", "- id: NQ_01\n    skip: later"])
def test_an_accepted_case_cannot_vanish(accepted, new):
    accepted.replace("golden/negation.yaml", "- id: NQ_01", new)
    accepted("run").expect(3, "went missing or got skipped: NQ_01")
    accepted("run", "--category", "aggregation").expect(0)
    accepted("accept").expect(0, "NQ_01")
    accepted("run").expect(0)


def test_no_shared_case(project):
    project.scores(a="pp")("accept").expect(0)
    project.replace("golden/cases.json", '"a 1"', '"another query"')("run").expect(3, "share no case")


@pytest.mark.parametrize(("source", "file"), [("v1", "v1"), ("v5", "v6")])
def test_a_prompt_with_the_replies_of_any_accepted_one_is_unverified(accepted, source, file):
    accepted.write(f"prompts/{file}.yaml", accepted.read(f"prompts/{source}.yaml") + "  Answer in French.\n")
    accepted("run").expect(
        3, f"differs from {source} as accepted", "Teach the simulator", "default target", f"accept {file}"
    )
    accepted("accept").expect(0)
    accepted("run").expect(0)


def test_comments_labels_and_line_ends_are_no_edit(accepted):
    edited = "# note\n" + accepted.read("prompts/v1.yaml").replace("Baseline", "First").rstrip()
    accepted.write("prompts/v1.yaml", edited.replace("\n", "\r\n").encode())
    for file in accepted.stored_files("baselines"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    accepted("run").expect(0)


def test_stored_files_are_stable_and_have_a_case_a_line(accepted):
    before = [file.read_bytes() for file in accepted.stored_files("baselines")]
    accepted("accept").expect(0)
    assert [file.read_bytes() for file in accepted.stored_files("baselines")] == before
    head, *rows = map(json.loads, before[1].splitlines())
    assert (head["format"], len(rows)) == (3, 40)
    assert [row["id"] for row in rows] == sorted(row["id"] for row in rows)


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [('"format": 3', '"format": 4', "format 4"), ('{"id": "AG_02"', '<<<<<<< HEAD\n{"id": "AG_02"', "v1.jsonl:3")],
)
def test_a_newer_or_damaged_file_is_refused(accepted, old, new, phrase):
    accepted.replace(".prompt-regress/baselines/simulator/v1.jsonl", old, new)("run").expect(2, phrase)


def test_each_target_has_its_own_accepted_results(project, server):
    project.scores(a="pp")("accept").expect(0)
    done = project("run", "v1", "--target", "openai:a/b", OPENAI_BASE_URL=server.url)
    done.expect(0, "NOT COMPARED", "accept --target openai:a/b")


def test_a_baseline_that_nothing_was_compared_with_is_no_pass(project):
    project.scores(a="pp")("accept", "v2").expect(0)
    assert project.json("run")["verdict"] == "not_compared"
    project.repository().write("prompts/v1.txt", "junk").git("add", ".")
    project("run", "--staged").expect(3, "no saved results of v1")


def test_an_edited_baseline_is_judged_even_outside_the_configs_versions(accepted):
    accepted.replace("pyproject.toml", 'baseline = "v1"', 'versions = ["v5"]')
    assert list(verdicts(accepted)) == ["v5"]
    accepted.write("prompts/v1.yaml", accepted.read("prompts/v1.yaml") + PRIORITY)("run").expect(1)


def test_a_note_on_a_case_does_not_end_its_protection(accepted):
    accepted.replace("golden/negation.yaml", "defaults:", "defaults:\n  notes: see the ticket")
    accepted.write("prompts/v1.yaml", accepted.read("prompts/v1.yaml") + PRIORITY)
    assert "negation" in accepted.json("diff", "v1")["blocking"]


def test_without_the_record_of_what_ships_nothing_passes(accepted):
    (accepted.root / ".prompt-regress/baselines/simulator/ships.json").unlink()
    accepted("run").expect(3, "which version is in use")


def test_history_answers_only_for_getting_worse(project):
    project.scores(a="pf pf", b="pp").config('critical = "a"\nmin_score = 0.6')("accept", "--force").expect(0)
    project("run").expect(0, "no worse than when it was accepted")


def test_a_filter_makes_no_gaps_of_its_own(accepted):
    accepted("diff", "v1", "v3", "--category", "aggregation").expect(0)
    accepted.replace("prompts/v3.yaml", PRIORITY, "")("run", "v3", "--category", "aggregation").expect(0)
    accepted("add", "What is not covered?", "--category", "Negation", "--pattern", "covered", "--id", "NQ_07").expect(0)
    accepted("run", "v1", "--case", "NQ_07").expect(0, "NOT COMPARED")
