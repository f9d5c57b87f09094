"""What makes a service or a command be asked again, and what does not."""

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
