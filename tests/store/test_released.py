"""A project stored by the release 84856fa replays offline, in every later release, with the same JSON.

That release wrote stored/released/project/.prompt-regress, against a seeded, flaky server on loopback, in these steps:

1. `accept v1 --repeat 2`, when v1 still lacked its last line and golden/added.yaml did not exist.
2. v1 got that line, which is harmless, and was not accepted again. v2 and golden/added.yaml were added.
3. `run`, and a `review` that passes v1's reply to `reviewed`.
4. `run`, `diff v1`, `diff v1 v2` and `run --repeat 2`, which recorded the fresh samples that they needed, and no more.

The drop of v1 in `orders` is dismissed: `unlucky` is flaky with any prompt. The drop of v2 in `refunds` is confirmed:
it always fails `harmed`. Two passes are luck: the edited v1 seems to fix `lucky`, and v2 seems to spare `spared`.

Each file in stored/released/expected has the exit code and the JSON that the same release then gave with the server
gone. Nothing in stored/released is ever rewritten: if a test here fails, users' stored projects break too.
"""

import json
import shutil

import pytest

from tests.support.project import REPOSITORY
from tests.support.stored_reports import differences

RELEASED = REPOSITORY / "tests/stored/released"
EDIT = "  Be brief.\n"
COMMANDS = {
    "run": ["run"],
    "run_repeat": ["run", "--repeat", "2"],
    "diff_accepted": ["diff", "v1"],
    "diff_versions": ["diff", "v1", "v2"],
}
STAGED = {
    "staged_edit": ["prompts/v1.yaml"],
    "staged_new_case": ["prompts/v1.yaml", "golden/added.yaml"],
    "staged_all": ["."],
}

# That release's hook asked to protect `lucky`, which was wrong: luck is no gain.
NOT_SAVED = "v1 passes 1 case not yet saved as passing (added), where an edit could do harm unnoticed"
ONLY_ADDED = [{"kind": "unprotected", "message": NOT_SAVED}]
CORRECTED = {
    "staged_edit": {"code": 0, "verdict": "pass", "gaps": []},
    "staged_new_case": {"gaps": ONLY_ADDED},
    "staged_all": {"gaps": ONLY_ADDED},
}


@pytest.fixture
def released(project):
    shutil.copytree(RELEASED / "project", project.root, dirs_exist_ok=True)
    return project


def _with(report, corrections):
    report |= {key: value for key, value in corrections.items() if key in report}
    if "verdict" in corrections:
        del report["reason"]
        report["versions"]["v1"]["vs_reference"] = corrections["verdict"]
    return report


def replay(project, name, *arguments):
    done = project(*arguments, "--format", "json")
    expected = json.loads((RELEASED / f"expected/{name}.json").read_text(encoding="utf-8"))
    corrections = CORRECTED.get(name, {})
    changed = list(differences(_with(expected["report"], corrections), done.json))
    assert not changed, "\n".join(changed)
    return done.expect(corrections.get("code", expected["code"])).json


@pytest.mark.parametrize("name", COMMANDS)
def test_a_released_project_replays(released, name):
    replay(released, name, *COMMANDS[name], "--offline")


def stage_as_accepted(project):
    """The later changes are in the work tree only."""
    edited = project.read("prompts/v1.yaml")
    project.replace("prompts/v1.yaml", EDIT, "").git("init", "-qb", "main")
    project.git("add", ".", ":!prompts/v2.yaml", ":!golden/added.yaml")
    return project.write("prompts/v1.yaml", edited.encode())


def test_the_first_commit_of_a_released_project_passes(released):
    replay(stage_as_accepted(released), "staged_accepted", "run", "--staged")


@pytest.mark.parametrize("name", STAGED)
def test_a_later_commit_is_judged_as_it_was(released, name):
    stage_as_accepted(released).commit().expect(0)
    released.git("add", *STAGED[name])
    replay(released, name, "run", "--staged")


def test_a_released_project_is_migrated_when_it_is_next_written(released):
    accepted = released.root / ".prompt-regress/baselines/model/v1.jsonl"
    released.replace("prompts/v1.yaml", EDIT, "")
    (released.root / "golden/added.yaml").unlink()
    before = released.json("diff", "v1", "--offline")
    released("accept", "v1", "--offline").expect(0)
    assert json.loads(accepted.read_text(encoding="utf-8").partition("\n")[0])["format"] == 3
    assert list(differences(before, released.json("diff", "v1", "--offline"))) == []


def test_the_local_model_example_is_still_a_false_improvement(project):
    shutil.copytree(REPOSITORY / "docs/examples/local-model", project.root, dirs_exist_ok=True)
    report = replay(project, "local_model", "diff", "v1", "v2", "--offline")
    assert (report["verdict"], report["blocking"]) == ("false_improvement", ["balance"])
