"""Images, PDFs and video on a case."""

import json
import sys

import pytest

from tests.support.apps import app
from tests.support.attachments import BLUE, PDF_TEXT, RED, RED_TEXT, attaching
from tests.support.server import Http

RED_URL, PDF_URL = f"data:image/png;base64,{RED_TEXT}", f"data:application/pdf;base64,{PDF_TEXT}"
PARTS = {
    "openai": [
        {"type": "image_url", "image_url": {"url": RED_URL}},
        {"type": "file", "file": {"filename": "bill.pdf", "file_data": PDF_URL}},
        {"type": "text", "text": "q"},
    ],
    "openai-responses": [
        {"type": "input_image", "image_url": RED_URL, "detail": "auto"},
        {"type": "input_file", "filename": "bill.pdf", "file_data": PDF_URL},
        {"type": "input_text", "text": "q"},
    ],
    "anthropic": [
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": RED_TEXT}},
        {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": PDF_TEXT}},
        {"type": "text", "text": "q"},
    ],
}


def in_any_api(text):
    output = [{"type": "message", "content": [{"type": "output_text", "text": text}]}]
    return Http(
        200,
        {"choices": [{"message": {"content": text}}], "content": [{"type": "text", "text": text}], "output": output},
    )


@pytest.mark.parametrize("api", PARTS)
def test_each_api_and_its_judge_get_the_files_which_are_never_stored(project, server, api):
    server.respond = lambda call: in_any_api('{"reason": "ok", "pass": true}')
    project.model(server, top='judge = "local"').replace("prompt-regress.toml", '"openai"', f'"{api}"')
    assert (
        "was not read"
        not in attaching(project, "media/a.jpg", "golden/bill.pdf", judge="Fine")("accept").expect(0).text
    )
    asked, judged = (call.body.get("messages", call.body.get("input"))[-1]["content"] for call in server.calls)
    assert (asked, judged[:2]) == (PARTS[api], PARTS[api][:2])
    assert project.case("--offline")["attachments"] == ["media/a.jpg", "golden/bill.pdf"]
    assert not any(RED_TEXT[:40] in file.read_text() for file in project.stored_files(""))
    project.write("media/a.jpg", BLUE)("run", "--offline").expect(3, "the input is new or changed")


def test_a_turn_has_its_own_and_earlier_ones_stay(project, server):
    turns = [{"query": "q", "attachments": "media/a.mp4"}, {"query": "r", "attachments": ["media/a.jpg"]}]
    attaching(project.model(server), query=None, turns=turns)("run").expect(0)
    asked = [message["content"] for message in server.calls[-1].body["messages"] if message["role"] == "user"]
    assert [[part["type"] for part in parts] for parts in asked] == [["video_url", "text"], ["image_url", "text"]]
    project.replace("prompt-regress.toml", '"openai"', '"anthropic"')("run").expect(2, "cannot take media/a.mp4")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("gone.png", None, "there is no file gone.png"),
        ("big.png", RED + bytes(20_000_000), "larger than 20 MB"),
        ("lfs.png", b"version https://git-lfs", "is not a PNG"),
        ("a.docx", b"PK", "cannot be attached"),
        ("../out.png", RED, "outside the project"),
    ],
    ids=["missing", "large", "no image", "another kind", "outside"],
)
def test_a_bad_file_is_an_error_before_any_call(project, server, name, content, message):
    if content:
        project.write(name, content)
    attaching(project.model(server), name)("run").expect(2, "golden/cases.json:2", message)
    assert not server.calls


def test_it_stays_a_variable_where_an_older_project_uses_it_as_one(project, server):
    attaching(project.model(server), "a.docx").write("prompts/v1.txt", "{{attachments}}")("run").expect(0)
    assert server.calls[0].system == '["a.docx"]'
    attaching(project.model(server), attachments=2)("run").expect(0, "attachments is ignored")


IS_RED = f"'ok' if open(paths[0], 'rb').read() == {RED!r} else 'no'"


def test_a_simulator_reads_what_is_staged(project):
    attaching(project, "media/a.jpg").write("prompts/v1.txt", "p")
    project.write(
        "simulators/default.py", f"def simulate(request):\n    paths = request.attachments\n    return {IS_RED}"
    )
    project("accept").expect(0)
    project.repository().write("media/a.jpg", BLUE).git("add", "media")
    assert project.write("media/a.jpg", RED).case("--staged")["reply"] == "no"


def test_a_command_gets_their_paths(project):
    command = [sys.executable, "-c", f"import json, sys; paths = json.load(sys.stdin)['attachments']; print({IS_RED})"]
    project.config(f'target = "t"\n[targets.t]\napi = "command"\ncommand = {json.dumps(command)}')
    assert attaching(project, "media/a.jpg").write("prompts/v1.txt", "p").case()["status"] == "pass"


def test_an_application_gets_their_paths(project, server):
    source = """
    import base64
    from shop.llm import ask

    def answer(query, attachments):
        data = base64.b64encode(open(attachments[0], "rb").read()).decode()
        return ask("Look at " + attachments[0], [{"type": "image_url", "image_url": {"url": data}}])
    """
    attaching(app(project, server, source), "media/a.jpg")
    server.respond = lambda call: "ok" if RED_TEXT in json.dumps(call.body) else "no"
    project("accept").expect(0, "1/1 pass")
    assert not any(RED_TEXT[:40] in file.read_text() for file in project.stored_files(""))
    project.git("init", "-q")
    project.git("add", "-A")
    project("run", "--staged").expect(0, "PASS")
    attaching(app(project, server), "media/a.jpg")("run").expect(3, "no parameter of that name")


def test_a_prompts_function_keeps_them(project, server):
    project.model(server, top='prompt = "p.py:build"').write("p.py", "def build(query):\n    return query")
    attaching(project, "media/a.jpg")("run").expect(0)
    assert server.calls[0].query == [PARTS["openai"][0], PARTS["openai"][2]]
