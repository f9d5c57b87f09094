"""Start a program so that it can be ended with all that it has started, and so that it never outlives us."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

if sys.platform == "win32":
    from prompt_regress.targets.windows_processes import end_with_children as end_with_children
    from prompt_regress.targets.windows_processes import start as start
else:
    # Its input ends when we do, whatever ends us. So no signal needs a handler, which a library must not set.
    _SWEEPER = """
import os
groups = set()
for number in map(int, open(0)):
    groups.add(number) if number > 0 else groups.discard(-number)
for group in groups:
    try:
        os.killpg(group, 9)
    except OSError:
        pass
"""
    _sweeper_lock = threading.Lock()

    def start(words: list[str], **options: Any) -> "subprocess.Popen[bytes]":
        with _sweeper_lock:
            _sweeper()
        process = subprocess.Popen(words, start_new_session=True, **options)
        _tell_sweeper(process.pid)
        return process

    def end_with_children(process: "subprocess.Popen[bytes]") -> None:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
        _tell_sweeper(-process.pid)

    @cache
    def _sweeper() -> "subprocess.Popen[bytes]":
        streams: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen([sys.executable, "-I", "-S", "-c", _SWEEPER], start_new_session=True, **streams)

    def _tell_sweeper(number: int) -> None:
        """Register a process group to be killed when we exit. A negative number unregisters it."""
        pipe = _sweeper().stdin
        assert pipe
        with suppress(OSError):
            os.write(pipe.fileno(), b"%d\n" % number)


def end_holders(pipes: Collection[int], age: float) -> None:
    """End the children that left a program's group but still hold its pipes, which are given as inodes.

    Only Linux tells who they are. A process that is older than the program, `age` seconds, is no child of it.
    """
    if sys.platform == "linux":
        earliest = int((time.clock_gettime(time.CLOCK_BOOTTIME) - age) * os.sysconf("SC_CLK_TCK"))
        names = {f"pipe:[{inode}]" for inode in pipes}
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                facts = (folder / "stat").read_bytes().rpartition(b")")[2].split()
                pid, parent, started = int(folder.name), int(facts[1]), int(facts[19])
                # Each of our own children holds all of our pipes for a moment, while it starts.
                if started >= earliest and os.getpid() not in (pid, parent) and names & _open_files(folder):
                    os.kill(pid, signal.SIGKILL)


def _open_files(process: Path) -> set[str]:
    return {os.path.basename(os.path.realpath(link)) for link in (process / "fd").iterdir()}
