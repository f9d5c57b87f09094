import random

import pytest

from prompt_regress.domain import Rules
from tests.benchmarks import history, noise
from tests.support.scripted import scripted
from tests.support.server import in_turn


def test_a_drop_that_does_not_hold_up_is_shown_and_does_not_block(project, server):
    scripted(project, server, {("new", "q0"): "fp"})
    project.config(f"threshold = 0.16\n{project.read('prompt-regress.toml')}")
    project("diff", "v1", "v2", "--no-confirm").expect(1)
    assert len(server.calls) == 12
    project("diff", "v1", "v2", "--offline").expect(3, "could not be confirmed", "with: prompt-regress diff v1 v2\n")
    project("diff", "v1", "v2").expect(0, "DID NOT HOLD UP", "c0  q0", "flaky; asked again, it passed")
    report = project.json("diff", "v1", "v2", "--offline")
    assert [report[key] for key in ("verdict", "broken", "flaky", "blocking")] == ["pass", ["c0"], ["c0"], []]
    assert report["undecided"] == [] and -0.16 < report["intervals"]["cases"]["low"] < 0


def test_a_drop_that_is_not_ruled_out_passes_but_is_not_called_chance(project, server):
    done = scripted(project, server, {("new", "q0"): "fp"})("diff", "v1", "v2").expect(0, "NOT RULED OUT")
    assert "did not hold up" not in done.text.lower() and "Not ruled out: a drop of up to" in done.last_line
    report = project.json("diff", "v1", "v2", "--offline")
    assert report["undecided"] == list(report["intervals"]) == ["cases", "overall"]
    assert report["intervals"]["cases"]["low"] < -0.05 < 0 <= report["intervals"]["cases"]["high"]


def test_on_a_steady_model_the_interval_is_the_change_itself(project, server):
    report = scripted(project, server, {("new", "q0"): "f"}, cases=4).json("diff", "v1", "v2")
    assert (report["intervals"]["overall"], report["undecided"]) == ({"low": -0.25, "high": -0.25}, [])


def test_a_lucky_neighbour_does_not_hide_a_broken_case(project, server):
    scripted(project, server, {("new", "q0"): "f", ("old", "q1"): "fp"})
    project("diff", "v1", "v2", "--no-confirm").expect(0)
    project("diff", "v1", "v2").expect(1, "cases (critical) fell in fresh samples")


def test_an_outage_during_confirmation_is_no_verdict(project, server):
    scripted(project, server, {("new", "q0"): "fe"})("diff", "v1", "v2").expect(3, "NOT CONFIRMED YET", "HTTP 500")


def test_the_hook_reaches_the_same_verdicts_offline(project, server):
    scripted(project, server, {("flaky", "q0"): "fp", ("harmful", "q0"): "f"})("accept").expect(0)
    project.repository().install_hook()
    for prompt, code, phrase in (("flaky", 0, "PASS"), ("harmful", 1, "prompt-regress blame v1")):
        project.write("prompts/v1.txt", prompt)("run").expect(code)
        calls = len(server.calls)
        assert phrase in project.commit_all().expect(code).last_line
        assert len(server.calls) == calls


def test_under_refresh_a_flaky_case_is_no_drift(project, server):
    scripted(project, server, {("old", "q0"): "pffp"})("accept", "v1").expect(0)
    project("run", "v1", "--refresh").expect(0, "did not hold up")


def test_a_new_model_is_held_against_the_accepted_replies_even_with_an_edit(project, server):
    project.model(server, cases=3)("accept").expect(0)
    server.respond = lambda call: "wrong" if call.query == "q0" else "ok"
    project.replace("prompt-regress.toml", '"m"', '"worse"').write("prompts/v1.txt", "edited")("run").expect(1)


def test_repeats_show_a_model_that_drifted_into_flakiness(project, server):
    scripted(project, server, {("old", f"q{n}"): "p" * 5 + "pf" * 20 for n in range(6)})
    project("accept", "v1", "--repeat", "5").expect(0)
    project("run", "v1", "--refresh", "--repeat", "5").expect(1)


def test_repeats_are_recorded_one_by_one(project, server):
    server.respond = in_turn("ok", "other", "ok", "never asked")
    project.model(server, settings="concurrency = 1")
    for _ in range(2):
        case = project.case("--repeat", "3")
        assert (case["status"], case["passes"], case["samples"], case["reply"]) == ("fail", 2, 3, "other")
    assert len(server.calls) == 3
    project("run", "--repeat", "3").expect(0, "67% (21-94%)", "flaky: c0 (2/3)")


@pytest.mark.parametrize(
    ("answers", "config", "status"),
    [
        ("ppppf", "", "pass"),
        ("pppff", "", "fail"),
        ("pppff", "pass_rate = 0.6", "pass"),
        ("pppfe", "", "error"),
        ("ppffe", "", "fail"),
    ],
)
def test_a_case_passes_at_a_share_of_its_samples(project, server, answers, config, status):
    scripted(project, server, {("old", "q0"): answers}, cases=1)
    project.config(f"{config}\n{project.read('prompt-regress.toml')}")
    assert project.case("--repeat", "5")["status"] == status


@pytest.mark.parametrize("drift", [False, True])
def test_on_a_steady_model_the_verdict_is_the_plain_rules(drift):
    rng = random.Random(1)
    for _ in range(60):
        cases = noise.make_cases({name: rng.randint(1, 30) for name in "abc"})
        before = {case.id: rng.random() < 0.7 for case in cases}
        flips = rng.random() * 0.7
        after = {id: passed != (rng.random() < flips) for id, passed in before.items()}
        plain, confirmed, _ = noise.trial(rng, cases, before, after, Rules(strict=rng.random() < 0.2), drift)
        marked = [category.name for category in confirmed.categories if category.mark in ("blocks", "left")]
        assert (confirmed.verdict, marked) == (plain.verdict, plain.blocking)


def test_a_plain_drop_in_a_large_suite_costs_less_than_half_a_pass_more():
    cases = noise.make_cases({"six": 1000})
    _, confirmed, calls = noise.trial(random.Random(1), cases, {c.id: 0.95 for c in cases}, {c.id: 0.7 for c in cases})
    assert confirmed.blocked and calls <= 2500


def test_the_rates_hold():
    _, blocked, calls = noise.measure({}, 100)
    assert blocked <= 0.01 and calls <= 115
    assert noise.measure(noise.ONE_BREAKS, 40)[1] >= 0.99
    _, blocked, calls = noise.measure(noise.ALL_HALVE, 40)
    assert blocked >= 0.95 and calls <= 190


def test_over_a_history_harmless_commits_land_and_harm_does_not():
    trials = history.play("flaky", 40, 0, commits=25)
    harmless = [trial.verdict == "pass" for trial in trials if not trial.size]
    harmful = [trial.verdict == "pass" for trial in trials if trial.size >= 2 and trial.kind != "halved in steps"]
    assert len(harmless) > 10 and all(harmless)
    assert len(harmful) > 2 and not any(harmful)


@pytest.mark.parametrize("world", ["flaky", "cold"])
def test_the_benchmark_gives_the_same_verdicts_and_calls_with_git_and_without(world):
    trials = history.play(world, 40, 1, history.InGit, commits=2)
    assert trials == history.play(world, 40, 1, history.InMemory, commits=2)


def test_samples_of_a_bad_day_do_not_outlive_a_refresh(project, server):
    project.model(server, cases=3)("accept").expect(0)
    server.respond = lambda call: "wrong" if call.query == "q0" else "ok"
    project("run", "--refresh").expect(1)
    server.respond = lambda call: "wrong" if (call.system, call.query) == ("harmful", "q0") else "ok"
    project("run", "--refresh").expect(0)
    project.write("prompts/v1.txt", "harmful")("run").expect(1, "6/6 before, 0/6 now")
    project("run", "--prune", "--offline").expect(1, "6/6 before, 0/6 now")


def test_drift_beside_an_edit_is_no_pass(project, server):
    project.model(server, cases=3)("accept").expect(0)
    server.respond = lambda call: "wrong" if call.query == "q0" else "ok"
    project.write("prompts/v1.txt", "harmless")("run").expect(3, "accepted prompt now fails c0 as well")


def test_a_drop_that_is_not_ruled_out_is_named_among_several_candidates_too(project, server):
    scripted(project, server, {("new", "q0"): "fp"}).write("prompts/v3.txt", project.read("prompts/v2.txt"))
    project("diff", "v1", "v2", "v3").expect(0, "Not ruled out: a drop of up to")


def test_a_block_whose_reply_is_overruled_needs_samples_to_be_lifted(project, server):
    scripted(project, server, {("edited", "q0"): "f"})("accept", "v1").expect(0)
    project.write("prompts/v1.txt", "edited")("run", "v1").expect(1)
    project("review", "--case", "c0", "--verdict", "pass", "--reason", "fine").expect(0)
    project("run", "v1", "--offline").expect(3, "recordings are missing", "Record what is missing")
    project("run", "v1").expect(0)
    project("run", "v1", "--offline").expect(0)
    project("review", "--case", "c0", "--verdict", "none").expect(0)
    project("run", "v1", "--offline").expect(1)
