"""The tool on a Windows Python, under wine. PROMPT_REGRESS_TEST_WINDOWS names that Python's folder; see .ci/run."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.apps import URLLIB_CLIENT
from tests.support.project import REPOSITORY, Project
from tests.support.prose import prose
from tests.support.team import PROMPT, obedient

HOME = os.environ.get("PROMPT_REGRESS_TEST_WINDOWS", "")
pytestmark = pytest.mark.skipif(not HOME, reason="set PROMPT_REGRESS_TEST_WINDOWS to the folder of a Windows Python")

# It holds the pipes, and a file that Windows lets nobody delete meanwhile.
LINGER = """
import os, subprocess, sys, time
child = "import time; held = open('held', 'w'); time.sleep(300)"
subprocess.Popen([sys.executable, "-S", "-c", child], stdout=sys.stdout, stderr=sys.stderr)
while not os.path.exists("held"):
    time.sleep(0.01)
"""
RELEASED = """
import os, sys, time
deadline = time.monotonic() + 10
for file in sys.argv[1:]:
    assert os.path.exists(file)
    while os.path.exists(file):
        try:
            os.remove(file)
        except PermissionError:
            assert time.monotonic() < deadline, "the child still runs"
            time.sleep(0.01)
"""


def on_drive(path):
    return "Z:" + str(path).replace("/", "\\")


class WindowsProject(Project):
    def __init__(self, root):
        super().__init__(root)
        del self.env["PYTHONIOENCODING"]
        self.env |= {
            "WINEPREFIX": f"{HOME}/wine",
            "WINEDLLOVERRIDES": "mscoree,mshtml=",
            "WINEDEBUG": "-all",
            "WINEPATH": on_drive(HOME),
            "PYTHONPATH": on_drive(REPOSITORY),
            "LC_ALL": "C.UTF-8",
        }
        # Wine's services start with the first program, and would hold its pipes open. They end by themselves.
        silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(["wine", "cmd", "/c", "exit"], env=self.env, check=True, timeout=240, **silent)

    def python(self, *arguments, **options):
        return self.call("wine", Path(HOME, "python.exe"), *arguments, **options)

    def __call__(self, *arguments, **options):
        return self.python("-m", "prompt_regress", *arguments, **options)

    def crlf(self, path, text):
        return self.write(path, text.replace("\n", "\r\n").encode())

    def all_crlf(self):
        for file in self.root.rglob("*.*"):
            if file.is_file() and file.suffix != ".pyc":
                self.crlf(file, self.read(file))
        return self

    def command(self, words, settings=""):
        self.config(f'target = "t"\n[targets.t]\napi = "command"\ncommand = {json.dumps(words)}\n{settings}')
        return self.write("prompts/v1.txt", "p").write("golden/a.json", [{"query": "q", "expected_output": "ok"}])


@pytest.fixture
def project(tmp_path):
    return WindowsProject(tmp_path / "my café 项目")


def test_a_new_project(project):
    project("init").expect(0)
    project("add", "退款 café", "--category", "退款", "--must-not-contain", "sorry").expect(0)
    project("accept").expect(0)
    assert not any(b"\r" in file.read_bytes() for file in project.stored_files("baselines"))
    project.all_crlf()("run").expect(0, "退款")
    project("lint").expect(0)
    assert any("退款 café" in file.read_text("utf-8") for file in (project.root / "golden").iterdir())


def test_a_regression_is_reported_blamed_and_overruled(project, server):
    server.respond = lambda call: obedient(call).replace("wrong", "错了")
    project.model(server, cases=3).write(PROMPT, "Sois poli, 请.\nBe brief.\n").all_crlf()("accept").expect(0)
    project.crlf(PROMPT, "Sois poli, 请.\nbreak q1. 退款\nBe brief.\nMerci à toi.\n")
    files = {kind: f"my reports\\报告.{kind}" for kind in ("html", "md", "xml", "json")}
    project("diff", *(word for file in files.values() for word in ("-o", file))).expect(1, "错了")
    html, markdown, junit, data = (project.read(file.replace("\\", "/")) for file in files.values())
    assert "错了" in markdown and ("错了" in html or json.dumps("错了")[1:-1] in html)
    assert "错了" in ElementTree.fromstring(junit).find(".//testcase[@name='c1']/failure").text
    assert json.loads(data)["broken"] == ["c1"]
    project("show", "c1").expect(0, "break q1. 退款", "错了")

    broken = (project.root / PROMPT).read_bytes()
    project("blame", "--fix").expect(0, "break q1. 退款")
    assert (project.root / PROMPT).read_bytes() == "Sois poli, 请.\r\nBe brief.\r\nMerci à toi.\r\n".encode()
    project.write(PROMPT, broken)("review", stdin="p\r\nça va\r\n").expect(0, "Stored 1 review.")
    project("run").expect(0, "ça va")
    assert not any("\r" in call.system for call in server.calls)


def test_from_a_scan_and_a_log_to_coverage(project, server):
    server.respond = lambda call: "oui" if "café" in call.system else "non"
    rules = "You are the assistant of a shop, and answer its customers.\nAlways offer a café.\nNever be rude."
    project.crlf("my shop/店.py", f'SYSTEM_PROMPT = """{rules}"""\n')
    project("init", "--scan", "--use", "--target", "openai:m", "--base-url", server.url).expect(0, "my shop/店.py")
    log = "".join(json.dumps({"q": query, "a": "oui"}, ensure_ascii=False) + "\n" for query in ("退款", "thé"))
    project.all_crlf().crlf("my logs/日志.jsonl", log)
    project("import", "my logs\\日志.jsonl", "--map", "query=q", "--map", "reply=a", "--expect", "output").expect(0)
    project("review", stdin="y\r\ny\r\n").expect(0, "退款")
    project("coverage", "-o", "coverage.md").expect(0, "1 of 3")
    assert "Never be rude." in project.read("coverage.md")
    assert {"退款", "thé"} <= {call.query for call in server.calls} and server.calls[0].system == rules


def test_compare_max_change_and_approve(project, server):
    prose(project, server, top="max_change = { length = 0.01 }").all_crlf()("accept").expect(0)
    project.crlf(PROMPT, "first prompt\nSnub all. Très sec.\n")
    project("run").expect(1, "worse than before: One is curt.", "max_change allows")
    project("approve", "help=0%", "--reason", "décidé 退款").expect(0, "Commit .prompt-regress/approvals/")
    (approval,) = (project.root / ".prompt-regress/approvals").glob("*.jsonl")
    assert "décidé 退款" in approval.read_text("utf-8") and b"\r" not in approval.read_bytes()


@pytest.mark.parametrize(
    ("folder", "spelled"), [("my 店\\l'été & co", '"my 店\\l\'été & co"'), ("a $b", "'a $b'"), ("a b\\", "'a b\\'")]
)
def test_an_offered_command_has_double_quotes_where_every_shell_reads_them_alike(project, folder, spelled):
    project("init", folder).expect(0, f"Next: prompt-regress -C {spelled} run")


def test_an_offered_command_runs_in_cmd(project):
    offered = project("init", "my shop & co").last_line.removeprefix("Next: prompt-regress")
    project.crlf("paste.cmd", f"@python -m prompt_regress {offered}\n")
    project.call("wine", "cmd", "/c", "paste.cmd").expect(0, "overall")


def test_os_exit_verifies_nothing(project):
    project.scores(a="pp").write("simulators/default.py", "import os\nsimulate = lambda _: os._exit(0)")
    project("run").expect(3, "on the case a1 called os._exit(0)")


def test_a_python_command(project):
    """Several faults in one run, since each start takes a second."""
    programs = {
        "letters": "print('café 退款')",
        "flood": "import sys; sys.stderr.write('x\\n' * 500_000); sys.exit('the café is shut')",
        "child": LINGER.replace("held", "held1") + "print('ok')",
        "timeout": LINGER.replace("held", "held2") + "time.sleep(300)",
    }
    words = ["python", "-c", "import json, sys; exec(json.load(sys.stdin)['query'])"]
    entries = [{"id": name, "query": program, "min_length": 1} for name, program in programs.items()]
    cases = project.command(words, "timeout = 4\nretries = 0").write("golden/a.json", entries).cases()
    assert (cases["letters"]["reply"], cases["child"]["reply"]) == ("café 退款", "ok")
    assert "exited with 1: the café is shut" in str(cases["flood"])
    assert "did not finish within the timeout" in str(cases["timeout"])
    project.python("-c", RELEASED, "held1", "held2").expect(0)


def test_batch_files_by_their_bare_names(project):
    project.command(["tools/near"], '[targets.far]\napi = "command"\ncommand = ["far"]')
    for file in ("tools/near", "bin/far"):
        project.write(f"{file}.cmd", b"@echo ok\r\n").write(file, "#!/bin/sh\n")  # as npm installs them
    done = project("diff", "v1@t", "v1@far", cwd="golden", WINEPATH=on_drive(project.root / "bin"))
    done.expect(0, "100.0%")


def test_children_end_when_the_tool_is_killed(project):
    project.command(["python", "a.py"]).write("a.py", LINGER + "os.kill(os.getppid(), 9); time.sleep(300)")
    project("run").expect(9)
    project.python("-c", RELEASED, "held").expect(0)


def test_a_model_is_recorded_and_replayed(project, server):
    server.respond = lambda call: "ok" if "first" in call.system else "wrong"
    project.model(server, cases=3)("accept").expect(0)
    assert Project(project.root)("run", "--offline").code == 0  # on Linux
    project.write("prompts/v1.txt", b"second prompt\r\n")("run").expect(1)


def test_an_application(project, server):
    server.respond = lambda call: "ok"
    project.config(
        f'target = "t"\napp = "shop/app.py:answer"\n[targets.t]\napi = "openai"\nbase_url = "{server.url}/v1"'
    )
    project.write("shop/app.py", URLLIB_CLIENT + "def answer(query):\n    return ask('Be brief.', query)\n")
    project.write("golden/a.json", [{"query": f"退款 {n}", "expected_output": "ok"} for n in range(2)])
    project.all_crlf()("accept").expect(0)
    assert {call.query for call in server.calls} == {"退款 0", "退款 1"}
    project.replace("shop/app.py", "query)\n", "query) + ' no'\n")("run", "--offline").expect(1)


def test_an_application_on_another_drive_than_the_tool():
    """From there, wine shows a /proc that seems to allow a fork."""
    with tempfile.TemporaryDirectory(dir=f"{HOME}/wine/drive_c") as folder:
        project = WindowsProject(Path(folder)).write("app.py", "answer = lambda query: 'ok'")
        project.config(
            'target = "t"\napp = "app.py:answer"\n[targets.t]\napi = "openai"\nbase_url = "http://127.0.0.1:9"'
        )
        project.write("golden/a.json", [{"query": "q", "no_model": True, "expected_output": "ok"}])
        project("run", "--offline").expect(0)


def test_a_command_in_a_workspace_and_a_server(project):
    server = (
        "import socket, sys\nlistener = socket.create_server(('127.0.0.1', int(sys.argv[1])))\nwhile True:\n"
        "    with listener.accept()[0] as peer, peer.makefile('rb') as request:\n"
        "        if any(line == b'\\r\\n' for line in request) and request.read(3):\n"
        "            peer.sendall(b'HTTP/1.0 200 OK\\r\\n\\r\\n+a b')\n"
    )
    project.write("server.py", server).write("work/a.txt", "")
    project.write("agent.py", "import sys\nopen('a.txt', 'w').write(sys.argv[1] + '\\n')")
    case = {"query": "a b", "workspace": "work", "no_model": True, "expected_patterns": "+a b"}
    project.write("golden/a.json", [case])
    for app in ('["python", "agent.py", "{{query}}"]', '["python", "server.py", "{{port}}"]\ninput = "x"'):
        project.config(f'target = "t"\napp = {app}\n[targets.t]\napi = "openai"\nbase_url = "http://127.0.0.1:9/v1"')
        project("run", "--offline").expect(0)
