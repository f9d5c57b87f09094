"""A model writes a schema's properties in their order, so that order is a part of the prompt."""

import json
import re

import pytest

from prompt_regress.domain import Request, Target, said
from prompt_regress.store.keys import RequestKeys, unordered_identity

GOOD, BAD = ("reasoning", "answer"), ("answer", "reasoning")


def schema(names):
    return {"type": "object", "properties": {name: {"type": "string"} for name in names}}


def write(project, names, place):
    response_format = {"type": "json_schema", "json_schema": {"name": "r", "schema": schema(names)}}
    prompt = {"system": "S"}
    if place == "params":
        prompt["params"] = {"seed": 1, "response_format": response_format}
    elif place == "tools":
        prompt["tools"] = [{"name": "f", "description": "F", "parameters": schema(names)}]
    else:
        config = project.read("prompt-regress.toml").partition("[targets.local.params")[0]
        tables = (f"[targets.local.params.response_format.schema.properties.{name}]\n" for name in names)
        project.config(config + "".join(tables))
    return project.write("prompts/v1.yaml", prompt)


def accepted(project, server, place):
    def respond(call):
        body = json.dumps(call.body)
        return "ok" if body.index('"reasoning"') < body.index('"answer"') else "wrong"

    server.respond = respond
    project.model(server, cases=2)
    (project.root / "prompts/v1.txt").unlink()
    write(project, GOOD, place)("accept", "--repeat", "2").expect(0)
    return project


def as_format_1(project, server):
    """With the keys, identity and headers that the first release wrote, which are blind to order."""
    (head, *rows) = map(json.loads, project.read(".prompt-regress/baselines/local/v1.jsonl").splitlines())
    table = head.pop("settings")
    target = Target("local", "openai", {"base_url": table["base_url"], "model": "m"}, table.get("params", {}))
    request = Request("S", (said("user", "q"),), "q", {}, head["prompt"]["params"])
    new, old = (RequestKeys(target, sees)(request, 0).split("-", 1)[1][:-2] for sees in (True, False))
    head |= {"format": 1, "target": unordered_identity(target)}
    lines = [head, *({key: value for key, value in row.items() if key != "state"} for row in rows)]
    project.write(".prompt-regress/baselines/local/v1.jsonl", "\n".join(map(json.dumps, lines)))
    for file in project.stored_files("recordings"):
        assert new in file.read_text() and new != old
        file.write_text(file.read_text().replace(new, old).replace('"format": 3', '"format": 1'))
    server.calls.clear()
    return project


@pytest.mark.parametrize("place", ["params", "tools", "target"])
def test_a_reorder_is_an_edit(project, server, place):
    accepted(project, server, place).repository().install_hook()
    write(project, BAD, place)("run", "--offline").expect(3, "changed")
    project("stage").expect(1)
    project.commit_all().expect(1, "REGRESSION")
    project("diff", "HEAD:").expect(1)
    if place != "target":
        assert re.search(r'\+ .*"answer".*"reasoning"', project("diff", "--offline").expect(1).out)
        project("blame").expect(0, "of prompts/v1.yaml")
    write(project, GOOD, place)("run", "--offline").expect(0)


def test_no_other_order_is_an_edit(project, server):
    accepted(project, server, "params").write(
        "prompts/v1.yaml",
        """
        params:
          response_format:
            json_schema:
              schema: {properties: {reasoning: {type: string}, answer: {type: string}}, type: object}
              name: r
            type: json_schema
          seed: 1
        system: S
        """,
    )
    assert "reasoning" not in project("diff", "--offline").expect(0).out


@pytest.mark.parametrize("place", ["params", "target"])
def test_format_1_replays_until_it_is_reordered(project, server, place):
    as_format_1(accepted(project, server, place), server)
    if place == "target":  # its accepted results do not tell
        project.repository()
    project("run", "--offline", "--repeat", "2").expect(0, "PASS")
    project("run", "--offline", "--prune").expect(0)
    write(project, BAD, place)("run", "--offline").expect(3)
    assert server.calls == []
    assert project.cases()["c0"]["status"] == "fail"
    write(project, GOOD, place)("run", "--offline", "--repeat", "2").expect(0, "PASS")


@pytest.mark.parametrize("witness", ["git", "an earlier run"])
def test_without_accepted_results_a_reorder_is_still_known(project, server, witness):
    as_format_1(accepted(project, server, "params"), server)
    for file in project.stored_files("baselines"):
        file.unlink()
    if witness == "git":
        project.repository()
    else:
        project("run", "--prune").expect(0)
        project("run", "--prune").expect(0)
    write(project, BAD, "params")("run", "--offline").expect(3)
    write(project, GOOD, "params")("run", "--offline", "--repeat", "2").expect(0)
    assert server.calls == []
