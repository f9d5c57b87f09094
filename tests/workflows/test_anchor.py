"""Losses that add up over commits, and what else the gate remembers, with real git and the hook."""

import threading
from collections import Counter

import pytest

from tests.support import apps
from tests.support.server import refusal
from tests.support.team import CONFIG, PROMPT, edit, flaky, land, obedient, team

LAX = "threshold = 0.25"


def weakened(turns="pf"):
    """A model on which "weaken q0." makes that query pass and fail in turn. q4 fails once, so it is known to vary."""
    asked, lock = Counter(), threading.Lock()

    def respond(call):
        with lock:
            number = asked[call.system, call.query]
            asked[call.system, call.query] += 1
        is_weak = f"weaken {call.query}." in call.system and turns[number % len(turns)] == "f"
        return "wrong" if is_weak or (call.system, call.query, number) == ("first prompt", "q4", 0) else obedient(call)

    return respond


def small_team(project, server, top=LAX, respond=None):
    return team(project, server, cases=5, top=top, respond=respond or weakened())


def commit(project, subject):
    project("stage").expect(0)
    project.git("add", "-A")
    return project.call("git", "commit", "-qm", subject).expect(0)


def slid(project, server):
    """What ships has lost a little, and the threshold is then lowered below that."""
    land(edit(small_team(project, server, "threshold = 0.6"), "weaken q0. weaken q1. weaken q2."))
    land(project.replace(CONFIG, "0.6", "0.1"))


def anchor_of(project):
    return [path.read_text() for path in project.stored_files("anchors")]


def test_harm_in_small_steps_is_blocked_and_traced_to_its_commits_until_it_is_taken_on_purpose(project, server):
    small_team(project, server, "threshold = 0.22")
    for n in range(2):
        commit(edit(project, f"weaken q{n}."), f"step {n}")
    edit(project, "weaken q2. weaken q3.")("run").expect(
        1, "small losses add up", "since the anchor", "step 0", "step 1"
    )
    calls = len(server.calls)
    project.commit_all().expect(1, "small losses add up")
    assert len(server.calls) == calls
    project("blame").expect(0, "the anchor", "weaken q")
    project("accept").expect(1)
    assert anchor_of(project)
    project("accept", "--force").expect(0)
    assert not anchor_of(project)
    project.commit_all().expect(0)
    assert "anchor" not in edit(project, "Be kind.")("run").expect(0).text


def test_past_the_threshold_only_an_edit_that_loses_more_is_stopped(project, server):
    slid(project, server)
    calls = len(server.calls)
    project.write("README.md", "Hello\n").commit_all().expect(0)
    land(project.replace("golden/cases.json", '"id": "c3",', '"id": "c3", "tags": ["new"],'))
    assert len(server.calls) == calls
    edit(project, "weaken q3.")("run").expect(1)
    project.git("checkout", PROMPT)
    project.replace(PROMPT, "weaken q2.", "Be kind.")("stage").expect(0, "Warning: this edit loses nothing")
    assert "accepted as lost" not in project.commit_all().expect(0).text


def test_past_the_threshold_an_apps_code_may_change_if_its_requests_do_not(project, server):
    apps.app(project, server, cases=4, top="threshold = 0.4").git("init", "-qb", "main")
    land(project.write(".gitignore", "__pycache__\n").install_hook())
    land(project.replace(apps.SOURCE, "Be kind.", "Forget q1. Be kind."))
    land(project.replace(CONFIG, "0.4", "0.1"))
    calls = len(server.calls)
    land(project.replace(apps.SOURCE, "return ask(RULES, query)", "reply = ask(RULES, query)\n    return reply"))
    assert len(server.calls) == calls


def test_a_gain_moves_the_anchor(project, server):
    def respond(call):
        return "wrong" if call.query in ("q0", "q1") and "Mend." not in call.system else usual(call)

    usual = weakened()
    land(edit(small_team(project, server, respond=respond), "Be kind."))
    assert "Be kind." not in anchor_of(project)[0]
    land(edit(project, "Mend."))
    land(edit(project, "Be brief."))
    (anchor,) = anchor_of(project)
    assert "Mend." in anchor and "Be brief." not in anchor


def test_an_anchor_on_a_retired_model_stops_no_harmless_edit_and_hides_no_harm(project, server):
    usual = weakened()
    land(small_team(project, server, respond=usual).replace(CONFIG, '"m"', '"next"'))
    assert anchor_of(project)
    server.respond = lambda call: refusal(404) if call.body["model"] == "m" else usual(call)
    land(edit(project, "Be kind."))
    edit(project, "break q2. break q3.")("run").expect(1)
    project.commit_all().expect(1)


def test_losses_of_two_branches_add_up_in_their_merge(project, server):
    land(small_team(project, server, respond=obedient).write(PROMPT, "top\n1\n2\n3\n4\nbottom\n"))
    project.git("checkout", "-qb", "side")
    land(project.replace(PROMPT, "top", "break q0."))
    project.git("checkout", "-q", "main")
    land(project.replace(PROMPT, "bottom", "break q1."))
    assert project.call("git", "merge", "--no-edit", "side").code
    project("stage").expect(1)
    land(project.replace(PROMPT, "break q1.", "Be kind."))
    assert len(project.git("log", "-1", "--format=%p").split()) == 2


def test_drift_is_not_blamed_on_an_edit(project, server):
    land(edit(small_team(project, server, ""), "Be kind."))
    server.respond = flaky({f"q{n}": 0.15 for n in range(3)}, seed=3)
    assert edit(project, "Be brief.")("run", "--no-confirm").code == 1
    assert project("run").code in (0, 3)


def test_the_hook_says_written_off_only_after_force(project, server):
    assert "accepted as lost" not in land(edit(small_team(project, server), "break q0.")).text
    edit(project, "break q1. break q2.")("accept", "--force").expect(0)
    project.commit_all().expect(0, "accepted as lost")


def test_a_blocked_edit_does_not_land_with_a_full_stop_added(project, server):
    """The second try is lucky in its first samples."""
    edit(small_team(project, server, ""), "weaken q0. weaken q1. weaken q2.")("stage").expect(1)
    server.respond = weakened("pp" + "pf" * 50)
    assert project.replace(PROMPT, "q2.", "q2..")("stage").code in (1, 3)
    project.write(PROMPT, "first prompt\nBe kind.\n")("stage").expect(0)


@pytest.mark.parametrize(("turns", "code"), [("fppp", 0), ("fffp", 1)])
def test_min_score_is_held_against_more_than_one_sample(project, server, turns, code):
    server.respond = weakened(turns)
    edit(project.model(server, cases=4, top="min_score = 0.75"), "weaken q0. weaken q1.")
    project("run", "--no-confirm").expect(1, "min_score")
    project("run").expect(code)


def test_max_broken_counts_cases_that_still_pass_at_times_however_many_are_fixed(project, server):
    def respond(call):
        return "wrong" if call.query in ("q2", "q3") and "Mend." not in call.system else usual(call)

    usual = weakened("ffp")
    small_team(project, server, "max_broken = 1", respond)
    edit(project, "Mend. weaken q0. weaken q1.")("run").expect(1, "max_broken")
    project.commit_all().expect(1, "max_broken")


def test_harmless_commits_replay_offline_and_the_store_does_not_grow_with_them_or_with_blocks(project, server):
    small_team(project, server)
    files = []
    for n in range(3):
        project.write(PROMPT, f"break q0. break q1. break q2.\nharm {n}\n")("stage").expect(1)
        project.write(PROMPT, f"wording {n}\n")("stage").expect(0)
        project("diff", "HEAD:", "--offline").expect(0)
        project.commit_all().expect(0)
        files.append(len(project.stored_files("")))
    assert files[2] <= files[1], files


def test_a_drift_is_no_cover_for_an_edits_own_harm(project, server):
    team(project, server)
    server.respond = lambda call: "wrong" if call.query in ("q8", "q9") else obedient(call)
    edit(project, "Be kind.")("run").expect(3, "seems to have changed")
    done = edit(project, "break q0. break q1. break q2.")("stage").expect(1)
    assert "laky" not in done.text
    project("accept").expect(1)


@pytest.mark.parametrize("status", [429, 503])
def test_an_outage_of_the_anchors_model_is_a_gap_and_does_not_cost_the_anchor(project, server, status):
    usual = weakened()
    small_team(project, server, respond=usual).replace(CONFIG, 'model = "m"', 'model = "m"\nretries = 0')
    land(project)
    land(project.replace(CONFIG, '"m"', '"next"'))
    anchor = anchor_of(project)
    project.replace("golden/cases.json", "[", '[{"id": "new", "query": "q9", "expected_intent": "ok"},')
    busy = refusal(status, headers={"retry-after": "9999"})
    server.respond = lambda call: busy if call.body["model"] == "m" else usual(call)
    edit(project, "Be kind.")("stage").expect(3, f"HTTP {status}")
    assert anchor and anchor_of(project) == anchor


def test_no_confirm_does_not_get_past_the_anchor(project, server):
    land(edit(small_team(project, server, respond=obedient), "break q9."))
    land(project.replace("golden/cases.json", "[", '[{"id": "new", "query": "q9", "expected_intent": "ok"},'))
    edit(project, "break q0.")("stage").expect(1, "small losses add up")
    project("accept", "--no-confirm").expect(1)
