"""What a `command` target starts ends with it."""

import json
import signal
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc, and uses setsid")

LINGER = "sh -c 'echo $$ >> pids; exec sleep 300'"


def shell(project, script, settings="", cases=1):
    command = json.dumps(["sh", "-c", script])
    project.config(f'target = "t"\n[targets.t]\napi = "command"\ncommand = {command}\nretries = 0\n{settings}')
    entries = [{"query": f"q{n}", "expected_output": "ok"} for n in range(cases)]
    return project.write("prompts/v1.txt", "p").write("golden/a.json", entries).write("pids", "")


def soon(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


def assert_all_end(project, count=1):
    pids = project.read("pids").split()
    assert len(pids) == count
    soon(lambda: not any(map(is_running, pids)))


@pytest.mark.parametrize("child", ["sleep 300", "setsid sleep 300", "sleep 300 >/dev/null 2>&1"])
def test_the_answer_counts_and_the_children_end(project, child):
    cases = shell(project, f"{child} & echo $! >> pids; echo ok", cases=8).cases()
    assert [case["status"] for case in cases.values()] == ["pass"] * 8
    assert_all_end(project, 8)


def test_the_timeout_holds_against_a_child_that_left_the_group(project):
    shell(project, "setsid sleep 300 & echo $! >> pids; sleep 300", "timeout = 0.5")
    project("run").expect(3, "did not finish within the timeout of 0.5 s")
    assert_all_end(project)


def test_a_child_may_pass_the_reply_on(project):
    assert shell(project, "(sleep 0.05; echo ok) &").case()["status"] == "pass"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, 9])
def test_children_end_with_the_tool(project, number):
    with shell(project, f"cat >/dev/null; sleep 0.1; {LINGER} & wait").start("run") as process:
        soon(lambda: project.read("pids"))
        process.send_signal(number)
        assert process.wait(20) in (-number, 128 + number)
    assert_all_end(project)


def test_a_flood_on_stderr_is_neither_stored_nor_kept(project):
    peak = "grep VmHWM /proc/$PPID/status | tr -dc 0-9"
    shell(project, f"test -p /dev/stderr && head -c 300000000 /dev/zero >&2 && {peak}")
    assert int(project.case()["reply"]) < 150_000  # kB
    shell(project, "yes | head -c 1000000 >&2; echo the cause >&2; exit 4")("run").expect(3, "with 4: the cause")
    shell(project, "yes >&2", "timeout = 0.2")("run").expect(3, "timeout")


def test_a_byte_order_mark_is_no_part_of_the_reply(project):
    assert shell(project, r"printf '\357\273\277ok\r\n'").case()["reply"] == "ok"
