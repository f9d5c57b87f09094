"""Each guide is followed as it is typed, on a scripted model."""

import json
import os
import re
import shutil
import subprocess

import pytest

from tests.support.manual import blocks, follow_guide, needs_shell
from tests.support.project import REPOSITORY

pytestmark = needs_shell


def router(call):
    is_confused = "letter b" in call.system or call.body["model"] != "smollm2-360m"
    if re.search("weather|snow|hot", call.query) and not is_confused:
        return '{"intent": "weather"}'
    return '{"intent": "flight"}' if re.search("fl(ight|y)", call.query) else '{"intent": "balance"}'


def assistant_and_judge(call):
    if call.body["model"] == "your-model":
        policy = re.search("policy: (.*)", call.system)[1]
        return "Gladly. " * ("friendly" in call.system) + ("It depends." if "Never state" in call.system else policy)
    pair = json.loads(call.query)
    helpful = [place for place in ("first", "second") if "It depends." not in pair[place]]
    return json.dumps({"reason": "One has the facts.", "better": helpful[0] if len(helpful) == 1 else "same"})


def test_a_prompt(project, server):
    server.respond = router
    follow_guide("prompt", project, server.url)
    assert 'Reply with JSON only."""' in project.git("show", "HEAD:bank/router.py")
    assert all(call.body["temperature"] == 0 and "response_format" in call.body for call in server.calls)
    assert {"Will it snow this weekend?", "Is my salary in my account yet?"} <= {call.query for call in server.calls}


def test_an_application(project, server):
    path = os.pathsep.join(filter(None, [os.environ.get("PROMPT_REGRESS_TEST_GITLAB"), project.env["PATH"]]))
    node = shutil.which("node", path=path)
    if not node or subprocess.run([node, "-e", "process.exit(+!process.features.typescript)"], check=False).returncode:
        pytest.skip("needs a Node that runs TypeScript, on PATH or in PROMPT_REGRESS_TEST_GITLAB")
    project.env["PATH"], server.respond = path, assistant_and_judge
    follow_guide("application", project, server.url)
    source = project.git("show", "HEAD:src/answer.ts")
    assert "Be friendly." in source and "Never state" not in source
    assert blocks("docs/guides/application.md", "toml")[0][1] in project.read("prompt-regress.toml")
    assert "One has the facts." in project.read("../report.html")
    again = project("stage", MODEL="your-model", OPENAI_BASE_URL=f"{server.url}/v1").expect(0)
    assert "model under test" not in again.text  # The judge is another model.


def test_pull_requests(project, server):
    server.respond = router
    follow_guide("pull-requests", project, server.url)
    assert "approve weather=0%" in project.read("../comment.md")
    project("run", "--offline").expect(0, "Weather moves to another service")
    assert re.fullmatch(r"\.prompt-regress/approvals/\S+\n", project.git("ls-files", ".prompt-regress"))


@pytest.mark.parametrize("page", sorted((REPOSITORY / "docs/guides").iterdir()), ids=lambda page: page.name)
def test_a_guide_is_short(page):
    assert len(page.read_text(encoding="utf-8").split()) < 750
