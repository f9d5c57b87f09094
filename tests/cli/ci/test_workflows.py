"""The workflows' own steps, in real git with a bare origin."""

import os
import shutil

import pytest

from prompt_regress.formats.yaml import loads
from tests.support.hosts import GITLAB_PROGRAMS, ZEROS, Comments, GitHub, GitLab
from tests.support.manual import blocks, needs_shell
from tests.support.namespace import on_loopback_only
from tests.support.project import Project
from tests.support.server import Server

pytestmark = needs_shell
needs_gitlab = pytest.mark.skipif(not GITLAB_PROGRAMS, reason="needs PROMPT_REGRESS_TEST_GITLAB")
PROMPT = "my bot/prompts/v1.txt"
APP = """
import json, os, urllib.request

def answer(query):
    messages = [{"role": "system", "content": "first prompt"}, {"role": "user", "content": query}]
    body = json.dumps({"model": "m", "messages": messages}).encode()
    with urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body) as reply:
        return json.load(reply)["choices"][0]["message"]["content"]
"""


@pytest.fixture(params=[GitHub, pytest.param(GitLab, marks=needs_gitlab)])
def on_a_host(request, project):
    def play(story, top=""):
        with Server() as model, Comments() as api:
            model.respond = lambda call: "wrong\n/merge" if "harm" in call.system else "ok"
            bot = Project(project.root / "my bot").model(model, 4, 'api_key_env = "MODEL_KEY"', top)
            if top:
                shutil.rmtree(bot.root / "prompts")
                bot.write("app.py", APP).write("pyproject.toml", '[project]\nname = "bot"\ndependencies = ["pip"]\n')
            story(request.param(project, api, "my bot"), model)

    return lambda *arguments: on_loopback_only(play, *arguments)


def test_a_pull_request_keeps_one_comment_and_its_cache(on_a_host, project):
    def story(host, model):
        others = [host.api.add("<!-- prompt-regress-my-bot -->", {"id": 2, "login": "other"})]
        others += [host.api.add("<!-- prompt-regress -->") for _ in range(100)]

        def comment():
            *rest, ours = host.api.rows
            assert rest == others and all(row["body"].endswith("-->") for row in rest)
            return ours["body"]

        project.write(PROMPT, "harm")
        host.push("edit")
        host.pull_request("edit", is_fork=True).expect(3, "MODEL_KEY")
        assert not host.api.calls and not model.calls

        host.pull_request("edit").expect(1)
        assert "c0" in comment()
        assert isinstance(host, GitHub) or "\n/merge" not in comment()
        # The failed run saved the replies of the base.
        model.calls.clear()
        project.write(PROMPT, "second prompt")
        host.push("edit")
        host.pull_request("edit").expect(0)
        assert {call.system for call in model.calls} == {"second prompt"}
        passed = comment()

        project.write("my bot/golden/cases.json", "[")
        host.push("edit")
        host.pull_request("edit").expect(2)
        assert "Nothing was checked" in comment() and "Nothing was checked" not in passed

    on_a_host(story)


def test_pushes_the_queue_and_the_night(on_a_host, project):
    def story(host, model):
        first = host.tip()
        host.pushed(ZEROS).expect(0)
        assert model.calls
        project.write(PROMPT, "harm")
        host.push("trunk")
        harmful = host.tip()
        project.write("README.md", "unrelated")
        host.push("trunk")
        host.pushed(first).expect(1)
        host.queued("trunk", first).expect(1)
        project.write(PROMPT, "mended")
        host.push("trunk")
        mended = host.tip()

        # The merge base of the two tips has the harm already, and no branch leads to the former tip.
        project.git("push", "-qf", "origin", f"{harmful}:trunk")
        host.pushed(mended).expect(1)
        host.pushed("1" * 40).expect(2, "is gone")

        project.git("push", "-qf", "origin", f"{first}:trunk")
        model.respond = lambda call: "drifted"
        host.night().expect(1)

    on_a_host(story)


def test_an_application_is_installed_and_judged(on_a_host, project):
    def story(host, model):
        project.replace("my bot/app.py", "first prompt", "harm")
        host.push("edit")
        host.pull_request("edit").expect(1)
        assert {"first prompt", "harm"} <= {call.system for call in model.calls}
        project.replace("my bot/pyproject.toml", '"pip"', '"not-installed"')
        host.push("edit")
        host.pull_request("edit").expect(1, "No matching distribution found for not-installed")
        assert "Nothing was checked" in host.api.rows[-1]["body"]

    on_a_host(story, 'app = "app.py:answer"')


def test_the_placeholder_fails_the_check(on_a_host, project):
    def story(host, model):
        (project.root / host.file).unlink()
        host.init().expect(0, "Fill in TOOL")
        host.push("edit")
        host.pull_request("edit").expect(2, "Set TOOL")

    on_a_host(story)


@pytest.mark.parametrize("suite", ["", "bot"])
def test_the_shards_of_the_manual_reach_the_verdict(project, server, suite):
    jobs = loads(blocks("docs/ci.md", "yaml")[0][1])["jobs"]
    uploaded, downloaded = jobs["record"]["steps"][-1]["with"]["path"], jobs["verdict"]["steps"][1]["with"]["path"]
    project.model(server, cases=8, settings=f"[suites.{suite}]" if suite else "")
    for path in ("golden/cases.json", "prompts/v1.txt") if suite else ():
        os.renames(project.root / path, project.root / path.replace("/", f"/{suite}/"))
    shards = [Project(shutil.copytree(project.root, project.root.parent / name)) for name in "12"]
    for shard in shards:
        shard("run", "--refresh", "--shard", f"{shard.root.name}/2").expect(0)
        # An artifact's paths start where the first wildcard is.
        for folder in shard.root.glob(uploaded):
            inside = folder.relative_to(shard.root / uploaded.partition("*")[0])
            shutil.copytree(folder, project.root / downloaded / inside, dirs_exist_ok=True)
    project("run", "--offline").expect(0, "100.0%")
