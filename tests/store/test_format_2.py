"""Projects stored by the release 3e77229 replay offline, in every later release, with the same exit codes and JSON.

That release wrote each stored/format_2/NAME/project, against a seeded server on loopback:

- `flaky` was accepted with `--repeat 3` and `reword`. Two cases are flaky, one is lost, and one has a review.
- `suites` has versions on a model, versions on a simulator, and a prompt in a Markdown file.
- `constant` and `function` keep their prompt in Python code.
- `app` makes plain and streamed calls in three dialects, calls a tool, embeds, sends one request twice, and tells the
  model the time. A judge and a similarity grade it.

The folders `harmless` and `harmful` hold the files of two edits. For each, that release ran `run`, `diff` and
`diff HEAD:`, which recorded the samples that they needed and confirmed the harmful edit's drop. `expected` has what it
then gave with the server gone. Nothing here is ever rewritten: if a test fails, users' stored projects break too.
"""

import json
import shutil

import pytest

from tests.support.project import REPOSITORY
from tests.support.stored_reports import differences

STORED = REPOSITORY / "tests/stored/format_2"
COMMANDS = {
    "run": ["run", "--offline"],
    "diff": ["diff", "--offline"],
    "diff_head": ["diff", "HEAD:", "--offline"],
    "staged": ["run", "--staged"],
}

each_project = pytest.mark.parametrize("name", ["flaky", "suites", "constant", "function", "app"])


def lay_out(project, name, folder):
    shutil.copytree(STORED / name / folder, project.root, dirs_exist_ok=True, copy_function=shutil.copyfile)
    return project


def replay(project, name, state, command):
    expected = json.loads((STORED / name / f"expected/{state}.json").read_text(encoding="utf-8"))[command]
    done = project(*COMMANDS[command], "--format", "json")
    changed = list(differences(expected["report"], done.json, command))
    assert not changed, "\n".join(changed)
    done.expect(expected["code"])


@each_project
def test_what_was_accepted_replays_without_git(project, name):
    replay(lay_out(project, name, "project"), name, "accepted", "run")


@each_project
@pytest.mark.parametrize("edit", ["harmless", "harmful"])
def test_a_recorded_edit_is_judged_as_it_was(project, name, edit):
    lay_out(project, name, "project").repository()
    lay_out(project, name, edit).git("add", "-A")
    for command in COMMANDS:
        replay(project, name, edit, command)


@pytest.mark.parametrize("target", ["gpt", "claude"])
def test_the_app_is_answered_from_the_recordings(project, target):
    lay_out(lay_out(project, "app", "project"), "app", "harmless")
    shutil.rmtree(project.root / ".prompt-regress/recordings" / target)
    project("run", "--offline").expect(3, "no recording of the app's request")
