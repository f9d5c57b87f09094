"""`run --against`, `approve`, and the other commands in a project that is held against git."""

import shutil

import pytest

from tests.support.project import Project
from tests.support.pull_requests import CASES, branch, change_cases, merge, offered_approval, on_main
from tests.support.server import refusal
from tests.support.team import CONFIG, PROMPT, edit, flaky, obedient

HARM = "break q0. break q1. break q2."


def kinds(project, *flags):
    return sorted({gap["kind"] for gap in project.json("run", *flags)["gaps"]})


def test_a_harmless_change_passes_and_writes_nothing(project, server):
    edit(branch(on_main(project, server)), "Be kind.")
    project("run").expect(0, "PASS: v1 against main:v1")
    assert project.git("status", "--porcelain", "--ignored").split() == ["M", PROMPT]
    calls = len(server.calls)
    merge(project).expect(0, "PASS")
    change_cases(branch(project), lambda case: case | {"must_not_contain": "sorry"})("run").expect(0, "PASS")
    assert len(server.calls) == calls == 40


def test_a_change_that_touches_nothing_passes_without_a_call(project, server):
    branch(on_main(project, server)).write("README.md", "hello")
    done = project("run", "--format", "json", "-o", "../c.md", "-o", "../c.html", "-o", "../c.xml").expect(0)
    assert (done.json["verdict"], server.calls) == ("pass", [])
    assert project.read("../c.md").startswith("### PASS")


def test_harm_blocks_and_an_approval_lets_exactly_that_loss_through(project, server):
    done = edit(branch(on_main(project, server)), HARM)("run").expect(1, "refund (critical) fell from 10/10 to 7/10")
    assert offered_approval(done)[:3] == ["approve", "refund=70%", "--reason"]
    project("blame").expect(0, "break q0.")
    calls = len(server.calls)
    project("approve", "refund=70%", "--reason", "refunds move on").expect(0)
    assert len(server.calls) == calls
    assert "refund falls from 10/10 to 7/10, because: refunds move on" in project("run").expect(0).last_line
    assert [(one["name"], one["score"]) for one in project.json("run")["approved"]] == [("refund", 0.7)]
    approved = project.read(PROMPT)
    edit(project, "break q3. break q4.")("run").expect(1, "fell further than to the 70.0% that were approved")
    edit(project.write(PROMPT, approved), "break q10. break q11.")("run").expect(1)
    merge(project.write(PROMPT, approved)).expect(0, "Approved")
    edit(branch(project), "Be kind.")("run").expect(0)
    edit(project, "break q3. break q4.")("run").expect(1)


@pytest.mark.parametrize(
    ("old", "new"), [("0.7", "false"), ("0.7", '0.9}\n{"name": "refund", "score": null'), ("intended", "")]
)
def test_an_approval_with_an_unclear_score_or_no_reason_is_refused(project, server, old, new):
    edit(branch(on_main(project, server)), HARM)("approve", "refund=70%", "--reason", "intended").expect(0)
    (file,) = (project.root / ".prompt-regress/approvals").glob("*.jsonl")
    file.write_text(file.read_text().replace(old, new))
    project("run").expect(2, "this approval is damaged")


def test_an_old_approval_approves_nothing(project, server):
    edit(branch(on_main(project, server)), HARM)("approve", "refund", "--reason", "once").expect(0)
    merge(project).expect(0)
    (file,) = project.stored_files("approvals")
    content = file.read_bytes()
    edit(branch(project), "break q3. break q4.")
    file.rename(file.with_stem("renamed"))
    project("run").expect(1, "approves nothing")
    project.git("stash", "-uq")
    file.unlink()
    merge(project).expect(0)
    edit(branch(project), "break q3. break q4.").write(file, content)("run").expect(1, "approves nothing")


EASY = [{"id": f"e{n}", "category": "refund", "query": f"easy {n}", "expected_intent": "ok"} for n in range(40)]
BROKEN = ("r0", "r1", "r2")
WAYS_ROUND = {
    "deleted": (lambda p: change_cases(p, lambda c: c["id"] not in BROKEN and c), "case_gone"),
    "skipped": (lambda p: change_cases(p, lambda c: c | {"skip": "later"} if c["id"] in BROKEN else c), "case_gone"),
    "emptied": (lambda p: change_cases(p, lambda c: c | {"expected_intent": None, "min_length": 1}), "gate_relaxed"),
    "demoted": (lambda p: p.replace(CASES, '"r0",\n  "category": "refund"', '"r0", "category": "x"'), "gate_relaxed"),
    "threshold": (lambda p: p.replace(CONFIG, "critical", "threshold = 0.5\ncritical"), "gate_relaxed"),
    "critical": (lambda p: p.replace(CONFIG, '["refund"]', '["other"]'), "gate_relaxed"),
    "ignore_unsent": (lambda p: p.replace(CONFIG, "critical", 'ignore_unsent = ["**"]\ncritical'), "gate_relaxed"),
    "against": (lambda p: p.replace(CONFIG, '"main"', '"HEAD"'), "gate_relaxed"),
}  # fmt: skip


@pytest.mark.parametrize("way", WAYS_ROUND)
def test_the_gate_cannot_be_loosened_unseen(project, server, way):
    loosen, kind = WAYS_ROUND[way]
    loosen(branch(on_main(project, server)))
    alone = project("run", "--against", "main").expect(3)
    assert kinds(project, "--against", "main") == [kind]
    with_harm = edit(project, HARM)("run", "--against", "main").expect(1)
    project(*offered_approval(with_harm)).expect(0)
    project("run", "--against", "main").expect(0, "Approved")
    shutil.rmtree(project.root / ".prompt-regress")
    project.git("checkout", PROMPT)
    project(*offered_approval(alone)).expect(0)
    merge(project).expect(0, "Approved")


def test_easy_cases_do_not_dilute_a_loss(project, server):
    branch(on_main(project, server)).write("golden/easy.json", EASY)("run").expect(0)
    edit(project, HARM)("run").expect(1, "the cases and rules of main")


def test_accepting_or_overruling_does_not_help(project, server):
    on_main(project, server).replace(CONFIG, 'against = "main"', "").commit_all()
    edit(branch(project), HARM)("accept", "--force").expect(0)
    project("run", "--against", "main").expect(1)
    for id in BROKEN:
        project("review", "--case", id, "--verdict", "pass", "--reason", "fine").expect(0)
    project("run", "--against", "main").expect(1, "overrules the checks of 3 cases")
    project.git("checkout", PROMPT)
    project("run", "--against", "main").expect(3, "overrules the checks of 3 cases")


def test_new_renamed_and_reworded_cases_and_the_removal_of_a_failing_one_are_free(project, server):
    edit(on_main(project, server), "break q19.").commit_all()
    changes = {"r0": {"id": "renamed"}, "r1": {"query": "q1?"}, "r2": {"expected_patterns": "o"}}
    change_cases(branch(project), lambda c: c["id"] != "o9" and c | changes.get(c["id"], {}))
    edit(project.write("golden/easy.json", EASY[:1]), "Be kind.")("run").expect(0, "PASS")


def test_small_losses_add_up_until_an_approval_of_that_name(project, server):
    on_main(project, server)
    merge(edit(branch(project), "break q0.")).expect(0)
    branch(project)("approve", "other", "--reason", "unrelated").expect(0)
    merge(edit(project, "break q10.")).expect(0)
    done = edit(branch(project), "break q1.")("run").expect(1, "small losses add up")
    project(*offered_approval(done)).expect(0)
    merge(project).expect(0)
    merge(edit(branch(project), "break q2.")).expect(0)
    edit(branch(project), "break q3.")("run").expect(1, "small losses add up")


def test_the_anchor_is_ten_to_twenty_edits_back(project, server):
    edit(on_main(project, server), "break q0.").commit_all()
    for number in range(21):
        if number == 8:
            edit(branch(project), "break q1.")("run").expect(1, "small losses add up")
            project.git("checkout", "-qf", "main")
        edit(project, f"Rule {number}.").commit_all()
    edit(branch(project), "break q1.")("run").expect(0)


def test_a_flaky_loss_passes_with_the_approval_that_is_offered(project, server):
    on_main(project, server, respond=flaky({"q4": 0.5, "q5": 0.7, "q12": 0.6, "q13": 0.5}))
    project(*offered_approval(edit(branch(project), HARM)("run").expect(1))).expect(0)
    project("run").expect(0, "Approved")


def test_the_hook_refuses_a_known_block_and_leaves_the_rest_to_ci(project, server):
    edit(branch(on_main(project, server).install_hook()), "Be kind.").commit_all().expect(0, "NOT COMPARED")
    assert not server.calls
    edit(project, HARM)("stage").expect(1)
    project.commit_all().expect(1, "prompt-regress approve refund=70%")
    project("accept", "--force").expect(2, "approve")
    assert not (project.root / ".prompt-regress").exists()


def test_a_fork_has_no_key_and_gets_no_score(project, server):
    edit(branch(on_main(project, server, settings='api_key_env = "KEY"')), "Be kind.")
    done = project("run", "-o", "../comment.md", KEY="").expect(3, "fork")
    assert "%" not in done.out and "0/10" not in done.out


def test_at_night_a_drift_shows_against_the_cached_replies(project, server):
    on_main(project, server)("run", "--against", "HEAD", "--refresh").expect(0, "NOT COMPARED")
    project("run", "--refresh").expect(0, "PASS")
    server.respond = lambda call: "wrong" if call.query in ("q0", "q1", "q2") else "ok"
    project("run", "--refresh").expect(1)


def test_a_model_that_is_gone_needs_the_cache_or_an_approval(project, server):
    edit(branch(on_main(project, server)), "Be kind.")("run").expect(0)
    merge(project)
    server.respond = lambda call: refusal(404) if call.body["model"] == "m" else obedient(call)
    branch(project).replace(CONFIG, '"m"', '"next"')("run").expect(0)
    done = project("run", "--cache", "../empty").expect(3, "cannot answer")
    project(*offered_approval(done)).expect(0)
    project("run", "--cache", "../empty").expect(0)


def test_a_former_program_is_run_from_git(project):
    project.config(
        'against = "main"\ntarget = "bot"\n[targets.bot]\napi = "command"\ncommand = ["python3", "bot.py"]\n'
    )
    bot = 'import sys\nfor line in sys.stdin: print(\'{"reply": "ok"}\', flush=True)\n'
    project.write("bot.py", bot).write(CASES, [{"query": "q", "expected_patterns": "ok"}]).repository()
    branch(project).write("bot.py", f"# A comment.\n{bot}")("run").expect(0, "PASS")
    project.write("bot.py", bot.replace("ok", "no"))("run", "--cache", "../empty").expect(1)


def test_suites_may_be_added_and_renamed_but_not_deleted(project, server):
    def suite(name):
        project.write(f"prompts/{name}/v1.txt", f"{name} prompt").write(
            CONFIG, f"{project.read(CONFIG)}[suites.{name}]\n"
        )
        return project.write(f"golden/{name}/c.json", [{"query": f"{name} q", "expected_intent": "ok"}])

    branch(on_main(project, server))
    for folder, file in (("golden", "cases.json"), ("prompts", "v1.txt")):
        (project.root / folder / "bot").mkdir()
        project.git("mv", f"{folder}/{file}", f"{folder}/bot")
    project.replace(CONFIG, "[targets.local]", "[suites.bot]\n[targets.local]")
    suite("mail")("run").expect(0)
    project.write("prompts/bot/v1.txt", HARM)("run").expect(1)
    merge(project.write("prompts/bot/v1.txt", "first prompt\n")).expect(0)
    assert branch(project).write("prompts/mail/v1.txt", "new").json("run")["left_out"] == ["bot"]
    project.git("rm", "-rqf", "prompts/mail", "golden/mail")
    done = project.replace(CONFIG, "[suites.mail]", "")("run").expect(3, "deletes the suite mail")
    project(*offered_approval(done)).expect(0)
    project("run").expect(0, "Approved: mail")


def test_a_missing_base_and_a_shallow_clone_say_the_way_out(project, server, tmp_path):
    edit(on_main(project, server), "One.").commit_all()
    project("run", "--against", "nowhere").expect(2, "no base", "fetch")
    edit(branch(project), HARM).commit_all()
    project.git("clone", "-q", "--depth=1", "--no-single-branch", project.root.as_uri(), tmp_path / "ci")
    clone = Project(tmp_path / "ci")
    clone("run").expect(2, "shallow", "--unshallow")
    clone.git("fetch", "-q", "--unshallow")
    clone("run").expect(1)


def test_approve_refuses_what_it_does_not_know(project, server):
    on_main(project, server)
    project("approve", "refunds", "--reason", "x").expect(2, "'refund'")
    project("approve", "refund=25", "--reason", "x").expect(2, "refund=25%")
    project("approve", "r0=25%", "--reason", "x").expect(2, "cannot have a score")
    project("approve", "refund", "--reason", " ").expect(2, "reason")
    assert not project.stored_files("approvals")


def test_a_new_or_renamed_variable_neither_hides_harm_nor_needs_an_approval(project, server):
    def with_variable(name):
        project.write(PROMPT, f"Be {{{{{name}}}}}.\n")
        return change_cases(project, lambda case: case | {"vars": {name: "kind"}})

    branch(on_main(project, server))
    with_variable("tone").write("golden/easy.json", [case | {"vars": {"tone": "kind"}} for case in EASY])
    edit(project, HARM)("run").expect(1, "the cases and rules of main")
    (project.root / "golden/easy.json").unlink()
    merge(with_variable("tone")).expect(0)
    branch(project)
    with_variable("manner")("run").expect(0, "PASS")
    edit(project, HARM)("run").expect(1)


def test_approving_a_changed_check_approves_no_harm(project, server):
    change_cases(on_main(project, server), lambda case: case | {"max_length": 100}).commit_all()
    change_cases(branch(project), lambda case: case | {"max_length": 120})
    project(*offered_approval(project("run").expect(3))).expect(0)
    project("run").expect(0)
    edit(project, HARM)("run").expect(1)


def test_a_moved_project_is_still_compared(project, server):
    (branch(on_main(project, server)).root / "svc").mkdir()
    project.git("mv", CONFIG, "golden", "prompts", "svc")
    project("run", cwd="svc").expect(0, "PASS")
    project.write(f"svc/{PROMPT}", HARM)("run", cwd="svc").expect(1)


def test_a_category_that_is_named_like_its_suite_approves_only_itself(project, server):
    on_main(project, server).replace(CONFIG, '["refund"]', '["refund", "other"]\n[suites.refund]')
    for folder, file in (("golden", "cases.json"), ("prompts", "v1.txt")):
        (project.root / folder / "refund").mkdir()
        project.git("mv", f"{folder}/{file}", f"{folder}/refund")
    project.commit_all()
    done = branch(project).write("prompts/refund/v1.txt", HARM)("run").expect(1, "refund=70%")
    project(*offered_approval(done)).expect(0)
    project.write("prompts/refund/v1.txt", f"{HARM} break q10. break q11.")("run").expect(1)


def test_a_typo_in_a_case_without_an_id_may_be_mended(project, server):
    on_main(project, server).write("golden/more.csv", "query,expected_intent\nwhere is my pakcage,ok\n").commit_all()
    branch(project).replace("golden/more.csv", "pakcage", "package")("run").expect(0)
    project.replace("golden/more.csv", "where is my package", "hello")("run").expect(3, "deletes or skips")


def test_a_prompt_may_move_but_not_be_swapped_for_a_copy(project, server):
    on_main(project, server, top='prompt = "a.py:PROMPT"').write("a.py", 'PROMPT = "Be kind."\n').commit_all()
    branch(project).write("b.py", 'PROMPT = "Be kind."\n').replace(CONFIG, "a.py", "b.py")
    project("run").expect(3, "points elsewhere")
    project.write("a.py", "from b import PROMPT\n")("run").expect(0)
