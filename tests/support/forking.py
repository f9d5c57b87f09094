"""Run the command in a fork of a Python that has loaded it already, since start-up is most of what a test takes.

Installed tools, the tests of the hook's script, and tests that set a PYTHON variable still start a Python of their own.
"""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from functools import cache
from pathlib import Path

HOOK_SECONDS = 240
STAND_IN = Path(__file__).with_name("forked_python")


@cache
def _start_parent(environment):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    parent = subprocess.Popen([sys.executable, "-P", __file__], env=dict(environment), **pipes)
    atexit.register(parent.communicate)
    return parent


def _parent(env):
    return _start_parent(tuple((name, value) for name, value in env.items() if name.startswith("PYTHON")))


def variables_for_stand_in(env):
    return {"FORKING_PARENT": f"/proc/{_parent(env).pid}"}


def run(arguments, cwd, env, stdin, timeout):
    """The exit code, stdout and stderr."""
    parent = _parent(env)
    with (
        tempfile.NamedTemporaryFile() as given,
        tempfile.NamedTemporaryFile() as out,
        tempfile.NamedTemporaryFile() as err,
    ):
        given.write(stdin)
        given.flush()
        streams = [given.name, out.name, err.name]
        print(json.dumps([arguments, str(cwd), env, streams, timeout]), file=parent.stdin, flush=True)
        return int(parent.stdout.readline()), out.read(), err.read()


def _request_of(stand_in):
    """The command that a hook gave to the stand-in with this process id, and all that it would have inherited."""
    process = Path(f"/proc/{stand_in}")
    words, variables = (os.fsdecode((process / name).read_bytes()).split("\0")[:-1] for name in ("cmdline", "environ"))
    env = dict(variable.split("=", 1) for variable in variables)
    return words[words.index("-C") :], process / "cwd", env, [process / f"fd/{n}" for n in range(3)], HOOK_SECONDS


def _serve():
    """Returns in each child."""
    for line in iter(sys.stdin.readline, ""):
        if not (child := os.fork()):
            request = json.loads(line)
            return _request_of(request) if isinstance(request, int) else request
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    sys.exit()


def _load():
    import prompt_regress

    for module in pkgutil.walk_packages(prompt_regress.__path__, "prompt_regress."):
        if not module.name.endswith(("__main__", "windows_processes")):
            importlib.import_module(module.name)
    for name in ("encodings.utf_8_sig", "encodings.idna", "statistics"):  # which commands import on first use
        importlib.import_module(name)
    gc.freeze()  # or a fork's collector would touch, and so copy, every page


def _run_command():
    """Ends as Python does, but does not free each object: in a fork, that takes longer than most commands."""
    leave = os._exit  # which the command replaces
    try:
        code = importlib.import_module("prompt_regress.cli").main()
    except BaseException:
        traceback.print_exc()
        code = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    leave(code)


if __name__ == "__main__":
    _load()
    arguments, cwd, env, streams, timeout = _serve()
    signal.alarm(timeout)
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR | os.O_APPEND), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    sys.argv[1:] = arguments
    _run_command()
