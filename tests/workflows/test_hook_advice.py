"""The hook judges the right commits, names git's own causes, and gives advice that ends its refusal."""

import json
import os
import re
import shlex
import shutil
import sys

import pytest

from tests.support.project import Project
from tests.support.server import Server
from tests.support.team import CONFIG, PROMPT, edit, land, team

on_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links and POSIX rights")


def follow(project, refusal):
    """Runs the first command that a refusal advises, as it is written."""
    commands = re.search(r"[:,] ((?:prompt-regress (?:stage|accept|run)|git add)\b.*)", refusal.text)
    assert commands, refusal.text
    for command in commands[1].split(" && "):
        program, *arguments = shlex.split(command)
        project.git(*arguments) if program == "git" else project(*arguments).expect(0)


def drop_last_case(project):
    return project.write("golden/cases.json", json.loads(project.read("golden/cases.json"))[:-1])


def add_case(project):
    project("add", "q9", "--intent", "ok").expect(0)
    return project


CHANGES = {
    "an edit": lambda project: edit(project, "Be kind."),
    "a new version outside versions": lambda project: project.write("prompts/v3.txt", "third"),
    "a new case": add_case,
    "a deleted case": drop_last_case,
    "a deleted case, and an edit outside versions": lambda project: edit(drop_last_case(project), "Be kind."),
    "a loss": lambda project: edit(project, "break q0. break q1."),
    "two losses": lambda project: edit(project, "break q0. break q1.").write("prompts/v2.txt", "break q2. break q3."),
}


@pytest.fixture(scope="module")
def two_accepted(tmp_path_factory):
    with Server() as server:
        project = Project(tmp_path_factory.mktemp("accepted")).write("prompts/v2.txt", "second")
        team(project, server, cases=4, top='versions = ["v2"]\nbaseline = "v1"')("accept", "v1", "v2").expect(0)
        land(project)
        yield project


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("adviser", ["hook", "stage"])
def test_the_advice_ends_the_refusal(project, two_accepted, change, adviser):
    shutil.copytree(two_accepted.root, project.root, dirs_exist_ok=True)
    project.env |= two_accepted.env
    CHANGES[change](project).git("add", "-A")
    if adviser == "stage" and (refusal := project("stage")).code:
        follow(project, refusal)
    elif adviser == "hook":
        refusal = project.commit().expect(1)
        if "and an edit" in change or "loss" in change:
            refusal.expect(1, "Record what is missing with: prompt-regress stage")
            assert project("stage").code  # it records, and then has advice of its own
            refusal = project.commit().expect(1)
        follow(project, refusal)
    project.commit().expect(0)


def test_a_deleted_case_of_an_accepted_version_outside_versions(project):
    project.scores(a="pp pp pp").config('versions = ["v1"]')("accept", "v1", "v2").expect(0)
    project.repository().install_hook()
    drop_last_case(project).write("prompts/v2.txt", "v2 edited\n").replace("golden/cases.json", '"ok"\n', '"ok!"\n')
    follow(project, project.commit_all().expect(1, "went missing"))
    project.commit().expect(0)


def test_force_is_not_advised_against_min_score(project, server):
    edit(team(project, server, cases=4, top="min_score = 0.9"), "break q0. break q1.")
    for refusal in (project("stage"), project.commit_all()):
        assert "lower min_score in the config, and then" in " ".join(refusal.expect(1).text.split())
    follow(project.replace(CONFIG, "0.9", "0.5"), refusal)
    project.commit_all().expect(0)


def test_the_hook_says_when_stage_sees_other_files_than_it_does(project, server):
    edit(team(project, server, cases=2), "One.").git("add", "-A")
    edit(project, "Two.")("stage").expect(0)
    follow(project, project.commit().expect(1, f"git add {PROMPT}"))
    project.commit().expect(0)


@pytest.mark.parametrize("rule", ["*.jsonl", ".prompt-regress", "recordings/"])
def test_stage_does_not_claim_to_have_staged_what_git_ignores(project, server, rule):
    project.model(server).write(".gitignore", f"{rule}\n").repository().install_hook()
    lines = re.findall(r"`(!.*?)`", project("stage").expect(2, "git ignores .prompt-regress").text)
    assert not server.calls and not (project.root / ".prompt-regress").exists()
    land(project.write(".gitignore", "\n".join([rule, *lines])))


def test_the_recordings_of_another_target_may_be_ignored(project, server):
    project.scores(a="pp").config(f'[targets.m]\napi = "openai"\nbase_url = "{server.url}"\nmodel = "m"')
    project("run", "--target", "m").expect(0)
    land(project.write(".gitignore", "recordings/").repository())


def test_deleting_the_table_in_pyproject_is_judged(project, server):
    team(project, server, cases=2)
    table = "[tool.prompt-regress]\n" + project.read(CONFIG).replace("[targets", "[tool.prompt-regress.targets")
    (project.root / CONFIG).unlink()
    land(project.write("pyproject.toml", table))
    project.write("pyproject.toml", "[project]\nname = 'x'").commit_all().expect(1, "there is no simulator")


@pytest.mark.parametrize("file", ["pyproject.toml", CONFIG])
def test_deleting_the_config_that_makes_the_project_is_refused(project, file):
    project.scores(a="pp").write("bot.txt", "v1 prompt")
    shutil.rmtree(project.root / "prompts")
    project.write(file, "[tool.prompt-regress]\n" * (file != CONFIG) + 'prompt = "bot.txt"').repository()
    project("hook", "install").expect(0)
    land(project)
    (project.root / file).unlink()
    project.commit_all().expect(1, "removes the project", "hook uninstall")
    project("hook", "uninstall").expect(0)
    project.commit().expect(0)


@on_posix
@pytest.mark.parametrize("simulator", ["", "import importlib\n"])
def test_a_link_elsewhere_makes_no_commit_ours(project, simulator):
    project.scores(a="pf").write("notes/a.txt", "a").write("pyproject.toml", "[project]")
    project.write("simulators/default.py", simulator + project.read("simulators/default.py"))
    (project.root / "link").symlink_to("notes")
    project.repository()("hook", "install").expect(0)
    (project.root / "dangling").symlink_to("nowhere")
    assert project.write("notes/a.txt", "b").write("pyproject.toml", "[other]").commit_all().expect(0).text == ""
    project.config("broken = [").git("add", "-A")
    project.commit("--no-verify").expect(0)
    assert project.write("notes/a.txt", "c").commit_all().expect(0).text == ""


@pytest.mark.parametrize("is_upgraded", [False, True])
def test_a_sparse_checkout_without_the_project(project, is_upgraded):
    inner = Project(project.root / "services/bot").scores(a="pp")
    project.write("web/page.txt", "one").repository()
    inner("hook", "install").expect(0)
    if is_upgraded:
        script = project.read(".git/hooks/pre-commit")
        project.write(
            ".git/hooks/pre-commit", re.sub(r" && git diff --cached.*?HEAD:\$1\" 2>/dev/null", "", script, flags=re.S)
        )
        inner("hook", "install").expect(0)
        assert project.read(".git/hooks/pre-commit") == script
    project.git("sparse-checkout", "set", "web")
    assert project.write("web/page.txt", "two").commit("-a").expect(0).text == ""
    blob = project.git("hash-object", "-w", "--stdin", stdin="edited").strip()
    project.git("update-index", "--cacheinfo", f"100644,{blob},services/bot/{PROMPT}")
    project.commit().expect(1, "git sparse-checkout add services/bot")


@pytest.fixture
def committed(project):
    project.scores(a="pp")("accept").expect(0)
    project.repository().write(PROMPT, "v1 edited").git("add", "-A")
    return project


def test_a_repository_of_another_owner(committed):
    for command in (["run", "--staged"], ["diff", "HEAD:"], ["hook", "install"], ["stage"]):
        done = committed(*command, GIT_TEST_ASSUME_DIFFERENT_OWNER="1").expect(2, "safe.directory")
        assert "git init" not in done.text


def test_a_locked_index(committed):
    committed.write(".git/index.lock", "")
    for command in (["run", "--staged"], ["stage"]):
        assert "merge" not in committed(*command).expect(2, "index.lock", "Another git process").text


@on_posix
def test_a_read_only_repository(committed):
    rights = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []  # root may write anywhere
    if rights and (not shutil.which("setpriv") or committed.call(*rights, "true").code):
        pytest.skip("root cannot give up its rights here")
    committed.call("chmod", "-R", "a-w", ".git")
    done = committed.call(*rights, sys.executable, "-m", "prompt_regress", "run", "--staged")
    committed.call("chmod", "-R", "u+w", ".git")
    assert "merge" not in done.expect(2, "Permission denied").text


@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_a_partial_clone_whose_origin_is_gone(committed, tmp_path, kind):
    committed.commit().expect(0)
    committed.git("config", "uploadpack.allowFilter", "true")
    committed.git("clone", "-q", f"--filter={kind}", committed.root.as_uri(), str(tmp_path / "partial"))
    partial = Project(tmp_path / "partial")
    partial.git("remote", "set-url", "origin", (tmp_path / "gone").as_uri())
    done = partial("diff", "HEAD~1:v1", "v1").expect(2, "promisor remote")
    assert "submodule" not in done.text and "Check the name" not in done.text


def test_a_hooks_folder_for_every_repository(committed, tmp_path):
    committed.env["GIT_CONFIG_GLOBAL"] = str(tmp_path / "gitconfig")
    committed.git("config", "--global", "core.hooksPath", str(tmp_path / "hooks"))
    committed("hook", "install").expect(0, "every repository", "git config core.hooksPath")
    committed("hook", "uninstall").expect(0, "Removed")
    committed.git("config", "core.hooksPath", ".git/hooks")
    assert committed("hook", "install").expect(0).err == ""
