"""An application with several calls: its steps in reports, and what blame tries."""

import pytest

from tests.support.apps import SOURCE, SUPERVISOR, supervised


def culprits(project):
    found = project.json("blame")
    return found["changes"], found["categories"]["cases"]["lines"]


def test_a_step_that_no_longer_runs_is_not_deleted_lines(project, server):
    supervised(project, server).replace(SOURCE, "over.", "over.\nWork alone.")
    for format in ("text", "markdown"):
        said = project("run", "--format", format).expect(1, "+ Work alone.", "the runs part at step 1").text
        assert "this step no longer runs" in said
        assert "Cite a source" not in said
    assert culprits(project) == (1, ["Work alone."])
    project("blame", "--fix").expect(0)
    assert project.read(SOURCE) == SUPERVISOR.lstrip()


def test_a_step_that_the_code_skips_does_not_shift_the_others(project, server):
    supervised(project, server).replace(SOURCE, "ask(BOSS, query)", '"facts"').replace(SOURCE, "up facts", "up things")
    said = project("run").expect(1, "- Look up facts.", "+ Look up things.", "this step no longer runs").text
    assert "Hand questions over" not in said
    assert culprits(project) == (1, ["Look up things."])


def test_the_lines_of_a_sibling_prompt_are_not_tried(project, server):
    supervised(project, server).replace(SOURCE, "over.", "over.\nBe funny.")
    said = project("run").expect(1, "(Look up facts.): this step no longer runs", "(Look up jokes.): this step is new")
    assert "- Look up facts." not in said.text
    assert culprits(project) == (1, ["Be funny."])


@pytest.mark.parametrize(
    ("prompt", "guilty"),
    [("Look up things.\nCite a source.\nStay polite.", "Look up things."), ("Guess.", "Look up facts.")],
)
def test_an_edit_is_found_after_the_runs_have_parted(project, server, prompt, guilty):
    supervised(project, server)
    respond = server.respond
    server.respond = lambda call: "facts!" if "Shout" in call.system else respond(call)
    project.replace(SOURCE, "over.", "over.\nShout.").replace(SOURCE, "[route]", '[route.strip("!")]')
    project.replace(SOURCE, "Look up facts.\nCite a source.\nStay polite.", prompt)
    assert culprits(project)[1] == [guilty]
