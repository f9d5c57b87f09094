"""Let a commit through only on a verdict. Native code that calls exit(0), or an exec, would end us without one."""

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from prompt_regress.cli import console

assert sys.platform != "win32"


class _Interrupt:
    """A handler that counts Ctrl-C once, though the fork gets it from the terminal and from the first process."""

    deaf_until = 0.0

    def __call__(self, *_: object) -> None:
        if time.monotonic() >= self.deaf_until:
            self.deaf_until = time.monotonic() + 0.5
            raise KeyboardInterrupt


def go_on_supervised(without_verdict: int) -> Callable[[int], object]:
    """Fork, and return in the child a function that takes its exit code. The parent waits and exits with it."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        os.close(reading)
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, _Interrupt())
        pid = os.getpid()
        return lambda code: os.getpid() == pid and os.write(writing, bytes([code]))
    os.close(writing)

    def pass_on(number: int, _: object) -> None:
        with suppress(ProcessLookupError):
            os.kill(child, number)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, pass_on)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os.set_blocking(reading, False)  # a fork of the child may still hold the pipe
    with suppress(BlockingIOError):
        if verdict := os.read(reading, 1):
            os._exit(verdict[0])
    if code == 0:
        console.note("error: the project's code ended the process, so nothing was verified", "bad")
    os._exit(128 - code if code < 0 else code or without_verdict)
