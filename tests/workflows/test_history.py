"""The gate over a series of real commits: harmless work lands with one command, and harm does not."""

import json
import random
import threading
from collections import Counter

import pytest

from tests.support.server import refusal
from tests.support.team import CONFIG, PROMPT, edit, flaky, land, obedient, team


def change_cases(project, change):
    cases = [change(case) for case in json.loads(project.read("golden/cases.json"))]
    return project.write("golden/cases.json", list(filter(None, cases)))


def standing(project):
    rows = (line.split() for line in project.read(".prompt-regress/standing.txt").splitlines()[1:])
    return {id: state for state, id in rows}


def recorded(project):
    return sum(len(file.read_text().splitlines()) - 1 for file in project.stored_files("recordings"))


def test_harmless_edits_on_a_flaky_model_land_after_stage_and_after_run(project, server):
    team(project, server, cases=18, respond=flaky({"q0": 0.5, "q1": 0.6, "q2": 0.4}))
    for number in range(6):
        edit(project, f"Harmless {number}.")("stage" if number % 2 else "run").expect(0)
        project.commit_all().expect(0, "PASS")
    assert Counter(standing(project).values()) == {"passes": 15, "flaky": 3}


def test_a_confirmed_gain_wants_protecting(project, server):
    team(project, server, respond=lambda call: "ok" if call.query != "q0" or "mend" in call.system else "wrong")
    edit(project, "mend")("run").expect(0)
    project.commit_all().expect(1, "1 case not yet saved as passing", "with: prompt-regress stage")
    land(project)


def test_losses_add_up_until_they_pass_again_or_are_written_off(project, server):
    team(project, server)
    assert "1 case lost within the thresholds (c0)" in land(edit(project, "break q0.")).text
    land(edit(project, "Harmless."))
    edit(project, "break q1.")("stage").expect(1, "on top of 1 case lost earlier (c0)", "accept v1 --force")
    project("accept").expect(1)
    project.commit_all().expect(1, "lost earlier")

    land(project.replace(PROMPT, "break q0.", ""))
    assert (standing(project)["c0"], standing(project)["c1"]) == ("passes", "lost")
    project("accept", "--force").expect(0, "no longer counts 1 earlier loss: c1")
    project.commit_all().expect(0, "1 case accepted as lost (c1)")
    land(edit(project, "break q2."))


def test_a_fall_in_a_category_that_is_not_critical_is_called_a_warning(project):
    project.puppet().config('critical = ["a"]').git("init", "-q")
    project.write("simulators/default.py", "simulate = lambda r: 'no' if r.query[0] in r.system else 'ok'")
    queries = [f"{letter}{n}" for letter, size in (("a", 200), ("b", 4)) for n in range(size)]
    project.write("golden/a.json", [{"id": q, "query": q, "category": q[0], "expected_intent": "ok"} for q in queries])
    land(project.install_hook())
    text = land(project.write("prompts/v1.txt", "b")).text
    assert "4 cases lost with only a warning" in text and "within the thresholds" not in text


def test_losses_add_up_on_a_simulator_and_overall(project):
    project.puppet().config("critical = []").git("init", "-q")
    project.write("simulators/default.py", "simulate = lambda r: 'no' if r.query in r.system else 'ok'")
    project.write(
        "golden/a.json", [{"query": f"q{n}", "category": f"k{n}", "expected_intent": "ok"} for n in range(10)]
    )
    project("stage").expect(0)
    edit(project, "q1")("stage").expect(0, "lost, and counted")
    edit(project, "q2")("stage").expect(1, "more cases were lost than the threshold allows, on top of 1")


@pytest.mark.parametrize(
    "change",
    [
        lambda case: case | {"query": case["query"] + "?"} if case["id"] != "c5" else case,
        lambda case: case | {"vars": {"new": "variable"}},
        lambda case: case | {"id": f"renamed {case['id']}"},
    ],
)
def test_changing_the_cases_does_not_hide_a_harmful_edit(project, server, change):
    change_cases(edit(team(project, server, cases=6), "break q0. break q1."), change)
    project("stage").expect(1, "fell from 6/6 to 4/6")
    project.commit_all().expect(1, "fell from 6/6 to 4/6")
    land(project.write(PROMPT, "harmless"))


def test_a_promotion_is_compared_on_cases_added_since(project, server):
    team(project, server, cases=3).write("prompts/v2.txt", "break q7.").write(
        CONFIG, 'baseline = "v2"\n' + project.read(CONFIG)
    )
    project("add", "q7", "--intent", "ok").expect(0)
    project("run", "v2").expect(1, "v2 against v1 as accepted")


def test_a_reference_that_cannot_answer_is_a_gap(project, server):
    team(project, server, cases=3)
    land(change_cases(project.write(PROMPT, "for {{old}}"), lambda case: case | {"vars": {"old": "x"}}))
    change_cases(project.write(PROMPT, "for {{new}}"), lambda case: case | {"vars": {"new": "x"}})
    project("stage").expect(3, "cannot answer 3 new or changed cases", "prompt-regress accept")
    project("accept").expect(0)
    project.commit_all().expect(0)


def other_table(project, server, model):
    table = f'[targets.next]\napi = "openai"\nbase_url = "{server.url}/v1"\nmodel = "{model}"\n'
    return project.config(f'target = "next"\n{table}')


@pytest.mark.parametrize("move", [other_table, lambda project, _, model: project.replace(CONFIG, '"m"', f'"{model}"')])
def test_another_model_is_an_edit(project, server, move):
    move(team(project, server), server, "worse")("stage").expect(1, "before, 0/")
    project.commit_all().expect(1)
    project.git("checkout", "-q", "HEAD", CONFIG)
    land(move(project, server, "as good"))
    move(project.config(project.git("show", f"HEAD~:{CONFIG}")), server, "worse")("accept", "--force").expect(0)
    project.commit_all().expect(0)
    project("diff", "HEAD~:").expect(1, "(as good) and by")
    project("diff", f"HEAD~:v1@{'next' if move is other_table else 'local'}").expect(0)


def test_a_new_param_does_not_wave_a_blocked_edit_through(project, server):
    edit(team(project, server), "break q0. break q1.")("stage").expect(1)
    project.write(CONFIG, project.read(CONFIG) + "params = { max_tokens = 99 }")("stage").expect(1, "before, 0/")


def test_a_drop_against_a_model_that_is_gone_is_a_gap(project, server):
    halved = flaky({f"q{n}": 0.5 for n in range(10)})
    team(project, server).replace(CONFIG, '"m"', '"newer"')
    server.respond = lambda call: refusal(404, "retired") if call.body["model"] == "m" else halved(call)
    assert [gap["kind"] for gap in project.json("run")["gaps"]] == ["undecided"]
    project("accept").expect(0, "cannot be sampled")
    project.commit_all().expect(0)


@pytest.mark.parametrize(
    ("loosen", "phrase"),
    [
        (lambda p: change_cases(p, lambda c: c if c["id"] > "c1" else None), "2 cases deleted or skipped (c0, c1)"),
        (
            lambda p: change_cases(p, lambda c: c if c["id"] > "c1" else c | {"expected_intent": "", "min_length": 1}),
            "2 cases with changed checks",
        ),
        (lambda p: p.write(CONFIG, "threshold = 0.5\n" + p.read(CONFIG)), "threshold rose from 10.0% to 50.0%"),
    ],
)
def test_a_loosened_gate_is_shown_to_the_committer_and_the_reviewer(project, server, loosen, phrase):
    team(project, server).git("checkout", "-qb", "feature")
    edit(project, "break q0. break q1.")("stage").expect(1)
    loosen(project)("accept").expect(0)
    assert len(land(project).expect(0, phrase, "WOULD HAVE BLOCKED").text.splitlines()) == 1
    for format in ("text", "markdown", "html", "junit"):
        project("diff", "main:", "--offline", "--format", format).expect(0, phrase, "WOULD HAVE BLOCKED")
    assert project.json("diff", "main:", "--offline")["since"]["former_verdict"] == "regression"


def test_a_blocked_edit_cannot_be_rolled_until_it_is_green(project, server):
    edit(team(project, server, cases=6), "break q0.")("run").expect(1)
    first = set()

    def lucky_at_first(call):
        is_first = (call.system, call.query) not in first
        first.add((call.system, call.query))
        return "ok" if is_first else obedient(call)

    server.respond = lucky_at_first
    project("run", "--refresh").expect(1, "fell in fresh samples")
    project.commit_all().expect(1)


def test_a_pinned_case_blocks_whatever_the_thresholds_say(project, server):
    team(project, server, cases=30)("add", "q99", "--intent", "ok", "--must-pass").expect(0)
    assert "warning" not in land(project).text
    edit(project, "break q99.")("stage").expect(
        1, json.loads(project.read("golden/cases.json"))[-1]["id"] + " must pass"
    )


def test_must_pass_stays_a_variable_where_a_prompt_uses_it(project):
    project.scores(a="pf " + "pp " * 9)
    change_cases(project, lambda case: case | {"must_pass": True})("diff", "v1", "v2").expect(1, "a1 must pass")
    project.write("prompts/v2.txt", "v2 {{must_pass}}")("diff", "v1", "v2").expect(0)
    project.replace("golden/cases.json", "must_pass", "must_pas").write("prompts/v2.txt", "v2")
    project("diff", "v1", "v2").expect(0, "if must_pass is meant")


def test_max_broken_is_not_made_up_for_by_gains(project):
    project.scores(a="pf pf pf fp fp fp")("diff", "v1", "v2").expect(0)
    project.config("max_broken = 2")("diff", "v1", "v2").expect(1, "has lost 3 cases, and max_broken is 2")
    project.config("max_broken = 3")("diff", "v1", "v2").expect(0)


def test_a_draft_is_shown_but_never_decides_or_ships(project):
    project.scores(a="pf pp")
    (project.root / "prompts/v2.txt").unlink()
    project.write("prompts/v2.yaml", "system: v2\ndraft: true")("accept").expect(0)
    project("run").expect(0, "REGRESSION against v1 on a; a draft")
    assert "<failure" not in project("run", "v2", "--format", "junit").expect(0).out
    project("accept", "v2").expect(2, "is a draft")
    project.config('baseline = "v2"')("run").expect(2, "cannot be the baseline")


def test_one_unlucky_sample_at_accept_does_not_end_a_cases_protection(project, server):
    def unlucky_at_first(call):
        is_first = call.query == "q0" and sum(other.query == "q0" for other in server.calls) == 1
        return "wrong" if is_first else obedient(call)

    assert standing(team(project, server, cases=6, respond=unlucky_at_first))["c0"] == "flaky"
    edit(project, "break q0.")("stage").expect(1, "fell in fresh samples")


def test_neutral_variants_tell_a_fragile_case_from_harm(project, server):
    def borderline(call):
        is_tipped = call.query == "q0" and random.Random(call.system).random() < 0.5
        return "wrong" if is_tipped and call.system != "first prompt" else obedient(call)

    team(project, server, cases=6, respond=borderline)
    tipping = next(text for n in range(99) if random.Random(text := f"Please {n}").random() < 0.5)
    project.write(PROMPT, tipping)("run").expect(1, "set reword = true")
    project.write(CONFIG, "reword = true\n" + project.read(CONFIG))("run").expect(0, "Fragile")
    assert project.json("diff", "v1")["fragile"] == ["c0"]
    assert all(call.system.endswith((tipping, "first prompt")) for call in server.calls)
    land(project)
    edit(project, " break q1.")("stage").expect(1)


def test_accept_keeps_the_number_of_samples(project, server):
    project.model(server, cases=2)("accept", "--repeat", "3").expect(0)
    edit(project, "Harmless.")("accept").expect(0)
    assert len(server.calls) == 12


def test_the_folder_stays_small_and_going_back_is_free(project, server):
    team(project, server)
    sizes = []
    for number in range(4):
        land(project.write(PROMPT, f"edit {number}"))
        sizes.append(recorded(project))
    assert sizes == [20, 30, 30, 30]  # ten replies each of what ships, of the commit before it, and of the anchor
    changed = project.git("show", "--numstat", "--format=", "HEAD", "--", ".prompt-regress/baselines", "*/standing.txt")
    assert changed.split() == ["1", "1", ".prompt-regress/baselines/local/v1.jsonl"]
    assert "linguist-generated: set" in project.git("check-attr", "-a", changed.split()[-1])

    calls = len(server.calls)
    project.write(PROMPT, "edit 0")("run", "--offline").expect(3)
    land(project)
    assert len(server.calls) == calls


def test_tidying_keeps_other_targets_and_a_run_in_progress(project, server):
    team(project, server, cases=2)
    project.write(CONFIG, project.read(CONFIG) + f'[targets.b]\napi = "openai"\nbase_url = "{server.url}"\nmodel = "b"')
    project("run", "--target", "b").expect(0)
    release = threading.Event()
    server.respond = lambda call: ((call.body["model"], call.query) != ("slow", "q1") or release.wait()) and "ok"
    project.env["OPENAI_BASE_URL"] = server.url
    with project.start("run", "--target", "openai:slow") as slow:
        server.wait_for_calls(6)
        try:
            land(project)
        finally:
            release.set()
        assert (slow.communicate()[1], slow.returncode) == ("", 0)
    for target in ("b", "openai:slow"):
        project("run", "--offline", "--target", target).expect(0)


def test_stage_warns_of_a_file_that_is_partly_staged(project, server):
    edit(team(project, server), "One.").git("add", PROMPT)
    edit(project, "Two.")("stage").expect(0, f"only a part of {PROMPT} is staged")


def branches(project, server):
    """Each mends one case. Together they spoil what the other branch mended, unless "safely" is said."""

    def respond(call):
        spoilt = "mend q0" in call.system and "mend q1" in call.system and "safely" not in call.system
        is_mended = call.query not in ("q0", "q1") or f"mend {call.query}" in call.system
        return "ok" if is_mended and not (spoilt and call.query == "q1") else "wrong"

    team(project, server, cases=6, respond=respond)
    land(project.write(PROMPT, "a\n-\n-\n-\nb\n")).expect(0)
    for branch, old, new in (("theirs", "b", "mend q1"), ("ours", "a", "mend q0")):
        project.git("checkout", "-qb", branch, "main")
        land(project.replace(PROMPT, old, new))
    return project


@pytest.mark.parametrize("settle_by_hand", [False, True])
def test_a_merge_keeps_what_either_branch_protected(project, server, settle_by_hand):
    branches(project, server).call("git", "merge", "theirs").expect(1, "CONFLICT")
    project("run").expect(2, "prompt-regress stage")
    if settle_by_hand:
        project.git("checkout", "HEAD", "--", ".prompt-regress/baselines")
    project("stage").expect(1, "as accepted on the other branch")
    project.commit_all().expect(1, "other branch")
    land(edit(project, "safely"))
    assert set(standing(project).values()) == {"passes"}
    assert [file.name for file in project.stored_files("baselines")] == ["ships.json", "v1.jsonl"]


def test_a_merge_judges_what_ships_even_if_versions_leaves_it_out(project, server):
    branches(project, server).call("git", "merge", "theirs").expect(1, "CONFLICT")
    project.git("checkout", "HEAD", "--", PROMPT, "golden")
    project.write("prompts/v2.txt", "another").write(CONFIG, 'versions = ["v2"]\n' + project.read(CONFIG))
    project("accept").expect(1, "REGRESSION: v1 got worse since its last accepted")


def test_a_loss_that_is_forced_through_a_merge_stays_settled(project, server):
    branches(project, server).call("git", "rebase", "theirs").expect(1, "CONFLICT")
    project("accept", "--force").expect(0)
    project("stage").expect(0)
    project.git("rebase", "--continue", GIT_EDITOR="true")
    project("run", "--offline").expect(0)


def test_a_case_that_one_branch_deleted_is_not_missed_after_the_merge(project, server):
    team(project, server).git("checkout", "-qb", "theirs")
    change_cases(edit(project, "Theirs."), lambda case: case if case["id"] != "c9" else None)("accept").expect(0)
    land(project)
    project.git("checkout", "-q", "main")
    land(project.write(CONFIG, project.read(CONFIG) + "params = { seed = 1 }"))
    project.call("git", "merge", "theirs").expect(1, "CONFLICT")
    land(project)
