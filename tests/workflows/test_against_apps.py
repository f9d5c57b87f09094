"""An application that is held against git."""

import pytest

from tests.support.apps import APP, SOURCE, app, careful
from tests.support.project import Project
from tests.support.pull_requests import branch, change_cases, merge, offered_approval
from tests.support.team import CONFIG

AGAINST = 'against = "main"'
HARM = "Mind q0.\n", "Hurry.\n"


def on_a_branch(project, server, source=APP, top="", **options):
    return branch(app(project, server, source, top=f"{AGAINST}\n{top}", **options).repository())


def gaps(project):
    return [gap["kind"] for gap in project("run", "--format", "json").expect(3).json["gaps"]]


def test_harm_is_blocked_and_blame_mends_it(project, server):
    on_a_branch(project, server).replace(SOURCE, "Be kind.", "Be polite.\nStay calm.\nForget q1.")("run").expect(1)
    assert project("blame", "--fix").expect(0, "Forget q1.").out.split()[-1] == "run"
    assert "Forget q1." not in project.read(SOURCE) and "Stay calm." in project.read(SOURCE)
    project("run").expect(0, "PASS")
    assert project.git("status", "--porcelain", "--ignored").split() == ["M", SOURCE]


def test_a_change_of_code_alone_makes_no_call_on_a_warm_cache(project, server):
    merge(on_a_branch(project, server).replace(SOURCE, "Be kind.", "Be polite.")).expect(0, "PASS")
    assert len(server.calls) == 6
    branch(project).replace(SOURCE, "query)\n", "query).strip()\n")("run").expect(0, "PASS")
    assert len(server.calls) == 6
    project.replace(SOURCE, ".strip()", "[:1]")("run").expect(1)


HIDING = {
    "sources": lambda p: p.replace(CONFIG, AGAINST, f'{AGAINST}\nsources = ["shop/llm.py"]'),
    "volatile": lambda p: p.replace(CONFIG, AGAINST, f'{AGAINST}\nvolatile = ["Mind.*"]'),
    "c0": lambda p: change_cases(p, lambda case: case | {"no_model": True} if case["id"] == "c0" else case),
}


@pytest.mark.parametrize("name", HIDING)
def test_hiding_more_from_the_gate_fails_the_check(project, server, name):
    HIDING[name](on_a_branch(project, server))
    assert gaps(project) == ["gate_relaxed"]
    assert offered_approval(project("run"))[:3] == ["approve", name, "--reason"]
    project.replace(SOURCE, *HARM)("run").expect(1)


def test_an_edit_that_is_never_sent_cannot_be_ignored_by_the_same_change(project, server):
    unused = 'SYSTEM_PROMPT = """You are a billing assistant.\nYou must never promise a refund."""\n'
    on_a_branch(project, server, APP + unused).replace(SOURCE, "never promise", "always promise")
    project("run").expect(3, "ignore_unsent")
    project.replace(CONFIG, AGAINST, f'{AGAINST}\nignore_unsent = ["{SOURCE}"]')
    assert gaps(project) == ["gate_relaxed"]
    project(*offered_approval(project("run"))).expect(0)
    project("run").expect(0, "Approved")


def test_a_changed_upstream_model_is_compared(project, server):
    behind = f'[targets.behind]\napi = "openai"\nbase_url = "{server.url}/v1"\nmodel = "good"\noverride = true'
    on_a_branch(project, server, top='upstream.openai = "behind"', settings=behind)
    server.respond = lambda call: "wrong" if call.body["model"] == "worse" else careful(call)
    project.replace(CONFIG, '"good"', '"next"')("run").expect(0, "PASS")
    assert {call.body["model"] for call in server.calls} == {"good", "next"}
    project.replace(CONFIG, '"next"', '"worse"')("run").expect(1, "3/3 to 0/3")


def reading_beside(project, server, top, **options):
    source = "from shop.llm import ask\ndef answer(query):\n    return ask(open('../shared/rules.txt').read(), query)\n"
    service = app(Project(project.root / "service"), server, source, top=f"{AGAINST}\n{top}", **options)
    branch(project.write("shared/rules.txt", "Mind q0.\nBe kind.\n").repository())
    return service


@pytest.mark.parametrize("top", ["", 'sources = ["shop/"]'])
def test_an_edit_to_a_file_beside_the_project_is_caught(project, server, top):
    service = reading_beside(project, server, top)
    project.replace("shared/rules.txt", "kind", "polite")
    service("run").expect(0, "PASS")
    project.replace("shared/rules.txt", *HARM)
    service("run").expect(1, "3/3 to 2/3")
    project.commit_all()
    service("run", "--cache", "../../empty").expect(1, "3/3 to 2/3")


def test_small_losses_add_up(project, server):
    on_a_branch(project, server, top="threshold = 0.25", cases=4)
    merge(project.replace(SOURCE, "Be kind.", "Be kind.\nForget q1.")).expect(0)
    merge(branch(project).write("shop/notes.py", "# Nothing yet.\n")).expect(0)
    branch(project).replace(SOURCE, "Be kind.", "Be kind.\nForget q2.")("run").expect(1, "small losses add up")


def test_small_losses_add_up_in_a_source_beside_the_project(project, server):
    service = reading_beside(project, server, 'threshold = 0.25\nsources = ["shop/", "../shared"]', cases=4)
    project.replace("shared/rules.txt", "Be kind.", "Be kind.\nForget q1.").commit_all()
    service("run").expect(0)
    project.replace("shared/rules.txt", "Be kind.", "Be kind.\nForget q2.")
    service("run", "--against", "HEAD").expect(1, "small losses add up")
