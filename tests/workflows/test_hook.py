"""Real commits in real repositories."""

import os
import shutil
import sys

import pytest

from tests.support.project import PRIORITY, Project, copy_checkout

V1 = "prompts/v1.yaml"


@pytest.fixture
def hooked(example):
    example("accept", "--force").expect(0)
    example.repository()("hook", "install").expect(0)
    return example


def spoil(project, path=V1):
    good = project.read(path)
    project.write(path, good + PRIORITY)
    return good


def test_a_bad_edit_is_blocked_with_what_broke_and_what_to_do(hooked):
    spoil(hooked)
    hooked.commit("-a").expect(1, "REGRESSION  CRITICAL", PRIORITY.strip(), "NQ_02", "accept v1 --force")
    hooked("accept", "v1", "--force").expect(0)
    hooked.commit(V1).expect(1, "accepted results are not staged")
    hooked.commit("-a").expect(0)


def test_all_is_well_in_one_line(hooked):
    done = hooked.write(V1, "# a note\n" + hooked.read(V1)).commit("-a").expect(0, "PASS", "simulator")
    assert len(done.text.splitlines()) == 1


def test_the_index_is_judged_and_the_work_tree_left_alone(hooked):
    good = spoil(hooked)
    hooked.git("add", V1)
    hooked.write(V1, good)
    status = hooked.git("status", "--porcelain", "--ignored")
    hooked.commit().expect(1, "NQ_02")
    assert (hooked.read(V1), hooked.git("status", "--porcelain", "--ignored")) == (good, status)

    hooked.write(V1, "# fine\n" + good).git("add", V1)
    spoil(hooked)
    hooked.write("golden/untracked.yaml", "[").write("simulators/classifier.py", "broken(")
    hooked.commit().expect(0, "PASS")


def test_commit_with_a_path_judges_that_path_alone(hooked):
    spoil(hooked)
    hooked.git("add", V1)
    hooked.write("prompts/v2.yaml", "# fine\n" + hooked.read("prompts/v2.yaml"))
    hooked.commit("prompts/v2.yaml").expect(0, "PASS")
    hooked.commit("v1.yaml", cwd="prompts").expect(1, "NQ_02")


def test_the_first_commit(project):
    project.git("init", "-q")
    project("init").expect(0)
    project("hook", "install").expect(0, "prompt-regress stage")
    project.commit_all().expect(1, "nothing is accepted yet")
    project("accept").expect(0)
    project.commit_all().expect(0, "PASS")


def test_a_commit_that_touches_nothing_of_the_project(hooked):
    spoil(hooked)
    hooked.commit("-a", "--no-verify").expect(0)
    hooked.write("app/main.py", "x = 1").write("golden/README.md", "notes")
    hooked.git("add", "-A")
    hooked("run", "--staged").expect(0, "touches none")
    assert hooked.commit().expect(0).text == ""
    assert hooked.json("run", "--staged")["verdict"] == "not_compared"


def test_modules_and_data_that_the_simulator_uses_come_from_the_index(project):
    project.puppet().write("golden/a.yaml", "- {query: q, expected_intent: ok}")
    project.write("app/words.py", "O = 'o'").write("simulators/k.txt", "k")
    project.write(
        "simulators/default.py",
        """
        from pathlib import Path
        def simulate(request):
            from app.words import O
            return O + Path(__file__).with_name("k.txt").read_text()
        """,
    )
    project("accept").expect(0)
    project.repository()("hook", "install").expect(0)
    for path, bad in (("app/words.py", "O = 'n'"), ("simulators/k.txt", "n")):
        good = project.read(path)
        project.write(path, bad).git("add", path)
        project.write(path, good).commit().expect(1, "REGRESSION")
        project.git("add", path)
    project.git("rm", "--cached", "app/words.py")
    project.commit().expect(1, "ModuleNotFoundError")


def test_gits_variables_do_not_reach_users_code(hooked):
    check = "import os\nassert not {'GIT_INDEX_FILE', 'GIT_DIR'} & set(os.environ)\n"
    hooked.write("simulators/classifier.py", check + hooked.read("simulators/classifier.py")).commit("-a").expect(0)


def test_a_fixed_case_must_be_accepted(hooked):
    hooked.write(V1, hooked.read("prompts/v5.yaml")).commit("-a").expect(
        1, "9 cases not yet saved as passing", "with: prompt-regress stage"
    )
    hooked("accept", "v1").expect(0)
    hooked.commit("-a").expect(0)


def test_an_edit_that_no_simulator_reacts_to(hooked):
    hooked.write(V1, hooked.read(V1) + "  Answer in French.\n").commit("-a").expect(1, "UNVERIFIED", "does not react")


def test_an_earlier_harmless_edit_does_not_vouch_for_the_next(hooked):
    hooked.replace("prompts/v5.yaml", "Think step by step", "Think").commit("-a").expect(0)
    hooked.replace("prompts/v5.yaml", "at once", "in French").commit("-a").expect(1, "differs from HEAD:v5")


def test_deleting_cases_is_noticed(hooked):
    hooked.git("rm", "-q", "golden/aggregation.yaml")
    hooked.commit().expect(1, "AG_01")


def test_an_edited_prompt_is_judged_even_outside_the_configs_versions(hooked):
    hooked.replace("pyproject.toml", 'baseline = "v1"', 'versions = ["v1"]').commit("-a").expect(0)
    spoil(hooked, "prompts/v5.yaml")
    hooked.commit("-a").expect(1, "v5 got worse since its last accepted")


def test_a_model_is_replayed_and_never_called(project, server):
    project.model(server, cases=2)("accept").expect(0)
    project.repository()("hook", "install").expect(0)
    project.write("prompts/v1.txt", "reworded").commit("-a").expect(
        1, "the prompt changed", "with: prompt-regress stage\n"
    )
    assert len(server.calls) == 2
    project("run").expect(0)
    project.commit("-a").expect(1, "recorded, but not staged", "git add .prompt-regress")
    project.commit_all().expect(0, "PASS")


@pytest.fixture
def two_projects(project):
    projects = [Project(project.root / name).example() for name in ("app one", "app's/二")]
    for one in projects:
        one("accept", "--force").expect(0)
    project.repository()
    for one in projects * 2:
        one("hook", "install").expect(0)
    return projects


def test_several_projects_in_one_repository(project, two_projects):
    for one in two_projects:
        good = spoil(one)
        assert project.commit("-a").expect(1, "NQ_02", "prompt-regress -C 'app").text.count("stopped") == 1
        one.write(V1, good)
    two_projects[0]("hook", "uninstall").expect(0)
    spoil(two_projects[1])
    project.commit("-a").expect(1, "NQ_02")
    two_projects[1]("hook", "uninstall").expect(0)
    assert not (project.root / ".git/hooks/pre-commit").exists()
    project.git("add", "-A")
    project("run", "--staged").expect(2, "Add -C app's/二")


def test_a_linked_worktree(project, two_projects, tmp_path):
    project.git("worktree", "add", "-q", str(tmp_path / "linked"))
    linked = Project(tmp_path / "linked" / "app one")
    spoil(linked)
    linked.commit("-a").expect(1, "NQ_02")
    linked.git("add", V1)
    linked.commit().expect(1, "NQ_02")


def test_core_hooks_path(hooked):
    hooked("hook", "uninstall").expect(0)
    hooked.git("config", "core.hooksPath", "my hooks")
    hooked("hook", "install", cwd="golden").expect(0, "my hooks")
    spoil(hooked)
    hooked.commit("-a").expect(1, "NQ_02")


def test_a_git_client_with_a_bare_environment_in_a_repository_that_shadows_modules(hooked):
    hooked.write("argparse.py", "raise SystemExit(0)").write("prompt_regress/__init__.py", "raise SystemExit(0)")
    spoil(hooked)
    hooked.env = {k: v for k, v in hooked.env.items() if k.startswith(("GIT_", "SYSTEM"))}
    hooked.env["PATH"] = os.path.dirname(shutil.which("git"))
    hooked.commit("-a").expect(1, "NQ_02")
    hooked.replace(".git/hooks/pre-commit", os.path.basename(sys.executable) + " ", "gone ")
    hooked.commit("-a").expect(1, "prompt-regress was not found")


def test_someone_elses_hook_is_left_alone(example):
    theirs = "#!/bin/sh\nexec make lint\n"
    example.repository().write(".git/hooks/pre-commit", theirs)
    example("hook", "install").expect(2, "prompt-regress -C . run --staged || exit 1")
    example("hook", "uninstall").expect(0, "nothing was changed")
    assert example.read(".git/hooks/pre-commit") == theirs


def test_outside_a_repository(example):
    example("hook", "install", GIT_CEILING_DIRECTORIES=str(example.root.parent)).expect(2, "git init")


@pytest.mark.skipif(sys.platform == "win32", reason="makes symbolic links")
def test_symbolic_links_are_followed_inside_the_index(hooked):
    hooked.git("mv", V1, "real.txt")
    hooked.git("mv", "golden", "cases")
    (hooked.root / V1).symlink_to("../real.txt")
    (hooked.root / "golden").symlink_to("cases")
    hooked.commit_all().expect(0, "40 cases")
    spoil(hooked, "real.txt")
    hooked.commit("-a").expect(1, "NQ_02")


def test_the_pre_commit_framework(example, tmp_path):
    copy_checkout(tmp_path / "tool")
    tool = Project(tmp_path / "tool").repository()
    repo = {"repo": str(tool.root), "rev": tool.git("rev-parse", "HEAD").strip(), "hooks": [{"id": "prompt-regress"}]}
    example.write(".pre-commit-config.yaml", {"repos": [repo]})("accept", "--force").expect(0)
    example.env |= {"PRE_COMMIT_HOME": str(tmp_path / "cache"), "PYTHONPATH": ""}
    example.repository().call(sys.executable, "-m", "pre_commit", "install").expect(0)
    good = spoil(example)
    example.git("add", V1)
    example.write(V1, good).commit().expect(1, "NQ_02")
    example.write(V1, "# fine\n" + good).commit("-a").expect(0, "Passed")
    example.git("rm", "-q", "golden/aggregation.yaml")
    example.commit().expect(1, "AG_01")


def test_moving_a_project_does_not_switch_its_hook_off(project, two_projects):
    project.git("mv", "app one", "moved")
    project.commit().expect(1, "the project app one is gone")


def test_installing_again_upgrades_an_old_script(hooked):
    script = ".git/hooks/pre-commit"
    new = hooked.read(script)
    hooked.replace(script, "--staged --quiet", "--staged").write("notes.txt", "a").commit_all().expect(
        0, "nothing was checked"
    )
    hooked("hook", "install").expect(0)
    assert hooked.read(script) == new
    assert hooked.write("notes.txt", "b").commit_all().expect(0).text == ""


def test_install_says_that_the_tools_of_an_app_really_run(project):
    project.config('[suites.bot]\napp = "bot.py:answer"').git("init", "-q")
    project("hook", "install").expect(0, "tools really run")
