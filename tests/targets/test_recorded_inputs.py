"""What makes a service or a command be asked again, and what does not."""

import json
import sys

import pytest

from tests.support.server import Http


@pytest.mark.parametrize("switch", ["must_pass", "no_model"])
def test_a_switch_on_a_case_needs_no_new_reply(project, server, switch):
    server.respond = lambda call: Http(200, {"a": "ok"})
    table = f'api = "http"\nurl = "{server.url}"\nbody = {{q = "{{{{query}}}}"}}\nreply_path = "a"'
    project.config(f'target = "t"\n[targets.t]\n{table}').write("prompts/v1.txt", "p")
    case = {"id": "a", "query": "q", "expected_intent": "ok"}
    project.write("golden/a.json", [case])("accept").expect(0)
    project.write("golden/a.json", [case | {switch: True}])("run", "--offline").expect(0)
    assert len(server.calls) == 1


@pytest.mark.parametrize("words", [["a.py"], ["-m", "a"]])
def test_a_module_that_a_command_imports_is_one_of_its_sources(project, words):
    command = json.dumps([sys.executable, "-B", *words])
    project.config(f'target = "t"\n[targets.t]\napi = "command"\nretries = 0\ncommand = {command}')
    project.write("a.py", "import importlib, helper\nprint(helper.REPLY)").write("helper.py", "from lib.b import REPLY")
    project.write("lib/b.py", "REPLY = 'ok'").write("prompts/v1.txt", "p")
    project.write("golden/a.json", [{"query": "q", "expected_intent": "ok"}])("accept").expect(0)
    project.repository().install_hook().write("other.py", "")("run", "--offline").expect(0)
    project.write("lib/b.py", "REPLY = 'wrong'")("run", "--offline").expect(3)
    assert project.case()["reply"] == "wrong"
    project.git("checkout", ".")
    project.git("rm", "-q", "helper.py")
    project.commit().expect(1)
