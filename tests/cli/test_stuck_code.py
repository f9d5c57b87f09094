"""Users' code that ends the process, or never ends."""

import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses signals and forks")

IMPATIENT = "import prompt_regress.cli.console as c; c.STALL_SECONDS = 0.2; import prompt_regress.__main__"
SENTENCE = "We are sorry that your parcel came late and we will look into it today!"


def with_code(project, simulator="return 'ok'", check="return True", top="", fields="custom: 'mine.py:check'"):
    project.puppet().write("golden/a.yaml", f"- {{id: late, query: q, {fields}}}")
    project.write("mine.py", f"import os, time\ndef check(reply):\n    {check}\n")
    return project.write("simulators/default.py", f"import os, time\n{top}\ndef simulate(request):\n    {simulator}\n")


@pytest.mark.parametrize(
    ("code", "culprit"),
    [
        ({"simulator": "os._exit(0)"}, "simulators/default.py on the case late"),
        ({"check": "os._exit(0)"}, "the check custom on the case late"),
        ({"top": "from os import _exit; _exit(0)"}, "the import of simulators/default.py"),
        ({"simulator": "import threading; threading.Timer(0, os._exit, [0]).start(); time.sleep(99)"}, "case late"),
    ],
)
def test_os_exit_verifies_nothing(project, code, culprit):
    with_code(project, **code)("run").expect(3, f"{culprit} called os._exit(0), so nothing was verified")


def test_os_exit_after_the_verdict_keeps_it(project):
    with_code(project)("accept").expect(0)
    with_code(
        project, check="import atexit; atexit.register(os._exit, 0); return reply == 'ok'", simulator="return 'no'"
    )
    project("run").expect(1)


def test_a_system_exit_that_gets_past_the_check_is_no_pass(project):
    with_code(project, check="assert False, type('Leaves', (), {'__str__': lambda _: exit(0)})()")
    project("run", PROMPT_REGRESS_TRACEBACK="").expect(3)


def test_forks_and_alarms_stay_the_users_own(project):
    simulator = """
    if not (child := os.fork()):
        os._exit(7)
    import signal
    assert (signal.getsignal(signal.SIGALRM), signal.alarm(0)) == (signal.SIG_DFL, 0)
    return str(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))"""
    assert with_code(project, simulator).case(PYTHONHASHSEED="0")["reply"] == "7"


def test_no_way_out_of_the_process_lets_a_commit_land(project):
    with_code(project).repository()
    project("accept").expect(0)
    project("hook", "install").expect(0)
    project.commit_all().expect(0)
    project.write("prompts/v1.txt", "edited")
    for way_out in ("os._exit(0)", "import ctypes; ctypes.CDLL(None).exit(0)", "os.execlp('true', 'true')"):
        with_code(project, way_out).commit_all().expect(1, "so nothing was verified")
        project("run", "--staged").expect(3)  # as the pre-commit framework calls it
    with_code(project, "os.kill(os.getpid(), 9)").commit_all().expect(1)
    project("run", "--staged").expect(137)


@pytest.mark.parametrize(
    ("code", "culprit"),
    [
        ({"simulator": "time.sleep(99)"}, "simulators/default.py on the case late"),
        ({"top": "time.sleep(99)"}, "the import of simulators/default.py"),
        ({"check": "while True: pass"}, "the check custom on the case late"),
        (
            {"simulator": f"return {SENTENCE!r}", "fields": r"expected_regex: '^(\w+\s?)+$'"},
            "the check expected_regex on the case late",
        ),
    ],
)
def test_a_hang_is_named_after_a_while_and_on_ctrl_c(project, code, culprit):
    assert_named(with_code(project, **code), culprit)


def test_a_hang_is_named_in_the_hook_too(project):
    with_code(project, "time.sleep(99 * ('edited' in request.system)); return 'ok'")("accept").expect(0)
    project.repository().write("prompts/v1.txt", "edited").git("add", "-A")
    assert_named(project, "simulators/default.py on the case late", "--staged")


def assert_named(project, culprit, *flags):
    words = [sys.executable, "-c", IMPATIENT, "run", *flags]
    with subprocess.Popen(words, cwd=project.root, env=project.env, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any(f"warning: {culprit} has run for over 0.2 s" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert (process.wait(20), process.stderr.read()) == (130, f"interrupted in {culprit}\n")
        finally:
            process.terminate()


def test_many_quick_cases_are_no_hang(project):
    with_code(project, "time.sleep(0.005); return 'ok'")
    project.write("golden/b.json", [{"query": f"q{n}", "expected_patterns": "ok"} for n in range(160)])
    assert "has run" not in project.call(sys.executable, "-c", IMPATIENT.replace("0.2", "0.6"), "run").expect(0).err


def test_the_library_leaves_its_caller_alone(project):
    program = """
import os, signal, sys, prompt_regress
def state():
    timers = [signal.getitimer(t) for t in (signal.ITIMER_REAL, signal.ITIMER_VIRTUAL, signal.ITIMER_PROF)]
    return [signal.getsignal(n) for n in signal.valid_signals()], timers, os._exit, len(sys._current_frames())
sys.state, sys.before = state, state()
assert prompt_regress.run().exit_code == 0 and sys.during == sys.before == state()
"""
    with_code(project, check="import sys; sys.during = sys.state(); return True")
    project.call(sys.executable, "-c", program).expect(0)
