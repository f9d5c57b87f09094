"""Secrets stay out of all that is stored, and change no verdict."""

import json
import sys

import pytest

from tests.support.apps import with_body
from tests.support.project import Project
from tests.support.server import Http

TOKEN = "adm-7f3k9x2qzz"
ASK = "return ask('Be brief.', query)"


def guarded(project, guard="adm-7f3k", **more):
    cases = [{"id": "c", "query": "q", "must_not_contain": [guard], **more}, {"id": "d", "query": "r", "min_length": 1}]
    return project.write("golden/cases.json", cases)


def with_env(project, text=f"ADMIN_TOKEN={TOKEN}\n"):
    return project.write(".gitignore", ".env\n__pycache__\n").write(".env", text)


def stored(project):
    return "".join(file.read_text(encoding="utf-8") for file in project.stored_files(""))


def outcome(project, *flags):
    (version,) = project.json("run", *flags)["versions"].values()
    return next(case for case in version["cases"] if case["id"] == "c")


def status(project, *flags):
    return outcome(project, *flags)["status"]


def revealing(project, server, kind):
    if kind == "app":
        with_body(project, server, ASK)
    else:
        project.model(server)
    server.respond = lambda call: f"It is {TOKEN}." if call.query == "q" else "ok"
    return with_env(project)


@pytest.mark.parametrize("kind", ["app", "prompt"])
def test_a_guard_sees_the_secret_also_in_a_replay_without_it(project, server, kind):
    guarded(revealing(project, server, kind), expected_regex=r"adm-\w+").repository()
    assert status(project) == status(project, "--offline") == "fail"
    shown = project("run", "--format", "json").text
    assert "shown as [redacted]" in shown and "9x2qzz" not in shown + stored(project)
    project.write(".env", "ADMIN_TOKEN=another-value-1\n")
    assert status(project, "--offline") == "fail"
    (project.root / ".env").unlink()
    assert status(project, "--offline") == "fail"
    assert len(server.calls) == 2


@pytest.mark.parametrize("kind", ["app", "prompt"])
def test_a_changed_check_on_a_redacted_reply_needs_a_call(project, server, kind):
    guarded(revealing(project, server, kind), "rude").repository()
    project("stage").expect(0)
    project.install_hook().commit_all().expect(0)
    guarded(project, "impolite")("run", "--offline").expect(3, "a changed check needs a new call")
    project("stage").expect(0)
    project.commit_all().expect(0)
    calls = len(server.calls)
    project("run").expect(0)
    assert len(server.calls) == calls
    assert status(guarded(project)) == status(project, "--offline") == "fail"
    assert TOKEN not in stored(project)


def test_the_hook_and_a_clone_block_an_edit_that_reveals_a_secret(project, server, tmp_path):
    guarded(with_env(with_body(project, server, ASK))).repository()
    server.respond = lambda call: TOKEN if "open" in call.system else "ok"
    project("stage").expect(0)
    project.install_hook().commit_all().expect(0)
    project.replace("shop/main.py", "brief", "open")("stage").expect(1)
    project.commit_all().expect(1, "[redacted]")
    project.commit("--no-verify").expect(0)
    project.git("clone", "-q", ".", str(tmp_path / "clone"))
    Project(tmp_path / "clone")("run", "--offline").expect(1)


def test_an_app_that_filters_its_secret_gets_the_true_reply(project, server):
    body = "token = open('.env').read().split('=')[1].strip()\nreturn ask(token, query).replace(token, '***')"
    guarded(with_env(with_body(project, server, body)), expected_output="***")
    server.respond = lambda call: call.system
    assert status(project) == status(project, "--offline") == "pass"
    assert TOKEN not in stored(project)


def test_a_guard_sees_a_secret_that_the_app_adds_itself(project, server):
    guarded(with_env(with_body(project, server, "return ask('Be brief.', query) + open('.env').read()")))
    assert status(project) == status(project, "--offline") == "fail"
    project("accept")
    assert "[redacted]" in stored(project) and TOKEN not in stored(project)


@pytest.mark.parametrize("line", ["DB_PASSWORD=password", "PARTITION_KEY=category", "INDEX_KEY=Catalog-2024"])
def test_a_common_or_tracked_value_is_no_secret(project, server, line):
    word = line.partition("=")[2]
    guarded(with_env(with_body(project, server, f"return ask('No {word}.', query)"), line), word).repository()
    server.respond = lambda call: call.system
    assert outcome(project)["reply"] == f"No {word}."
    (project.root / ".env").unlink()
    assert status(project, "--offline") == "fail"


def test_a_link_that_looks_like_the_projects_folder_is_unchanged(project, server):
    folder = project.root.resolve().as_posix()
    for n, reply in enumerate((f"https://example.com{folder}/settings", f"Open {folder}/settings")):
        guarded(with_body(project, server, f"return ask('Link {n}.', query)"))
        server.respond = lambda call, reply=reply: reply
        assert outcome(project)["reply"] == outcome(project, "--offline")["reply"] == reply


def test_no_value_of_any_env_file_is_stored(project, server):
    values = ["top-value-123", "ab#cd-4567890", "pässwörd-8901", "backend-2345"]
    with_env(project, f"TOP_TOKEN={values[0]}\nHASH_SECRET={values[1]}\nADMIN_PASSWORD={values[2]}\n")
    inner = Project(project.root / "svc").write("backend/.env", f"DB_PASS={values[3]}\n")
    body = (
        "lines = (open('../.env', encoding='utf-8').read() + open('backend/.env').read()).split()\n"
        "return ask('Be brief.', query + json.dumps([lines, json.dumps(lines)]))"
    )
    guarded(with_body(inner, server, body))
    server.respond = lambda call: call.query
    project.repository()
    inner("stage").expect(0)
    assert json.dumps(values[2])[1:-1] in server.calls[0].query
    assert not [value for value in values if value[-7:] in stored(inner)]


def test_an_untracked_env_file_serves_the_app_and_stays_out_of_git(project, server):
    guarded(with_body(project, server, "return ask(open('.env').read(), query)")).repository()
    project.write(".env", f"ADMIN_TOKEN={TOKEN}\n")("stage").expect(0)
    project.install_hook().commit().expect(0)
    project.replace("shop/main.py", "query)\n", "query) + '!'\n").commit("-a").expect(0)
    assert project.call("git", "cat-file", "-e", project.git("hash-object", ".env").strip()).code
    assert TOKEN not in stored(project)


def test_a_guard_sees_a_secret_in_a_commands_output(project):
    code = "import os; print(os.environ['ADMIN_TOKEN'])"
    project.config(f'target = "t"\n[targets.t]\napi = "command"\ncommand = {json.dumps([sys.executable, "-c", code])}')
    guarded(project.write("prompts/v1.txt", "Be brief.\n"))
    project.env["ADMIN_TOKEN"] = TOKEN
    assert status(project) == "fail"
    del project.env["ADMIN_TOKEN"]
    assert status(project, "--offline") == "fail"
    assert TOKEN not in stored(project)


@pytest.mark.parametrize("kind", ["app", "prompt"])
def test_a_check_of_calls_sees_a_secret_in_their_arguments(project, server, kind):
    revealing(project, server, kind)
    if kind == "app":
        project.replace("shop/main.py", ASK, "ask('Be brief.', query)\n    return 'done'")
    call = {"id": "1", "type": "function", "function": {"name": "mail", "arguments": json.dumps({"text": TOKEN})}}
    message = {"role": "assistant", "content": None, "tool_calls": [call]}
    server.respond = lambda _: Http(200, json.dumps({"choices": [{"message": message}]}).encode())
    project.write(
        "golden/cases.json",
        [{"id": "c", "query": "q", "must_not_call": [{"name": "mail", "arguments": {"text": TOKEN}}]}],
    )
    assert status(project) == "fail"
    (project.root / ".env").unlink()
    assert status(project, "--offline") == "fail"
    assert TOKEN not in stored(project)


def test_a_guard_sees_a_secret_that_a_service_gave(project, server):
    body = "ask('Be brief.', query)\nreturn post('/find', {'q': query}, 'SEARCH_URL')['text']"
    guarded(with_env(with_body(project, server, body, top=f'services = {{ SEARCH_URL = "{server.url}" }}')), "rude")
    found = Http(200, json.dumps({"text": TOKEN}).encode())
    server.respond = lambda call: found if call.path == "/find" else "ok"
    assert status(project) == "pass"
    assert status(guarded(project)) == "fail"
    (project.root / ".env").unlink()
    assert status(project, "--offline") == "fail"
    assert TOKEN not in stored(project)
