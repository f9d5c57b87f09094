"""Start a program so that it can be ended with all that it has started."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any


def start(words: list[str], **options: Any) -> "subprocess.Popen[bytes]":
    if sys.platform == "win32":  # which does not find a .cmd by its bare name
        words = [shutil.which(words[0]) or words[0], *words[1:]]
    return subprocess.Popen(words, start_new_session=True, **options)


def end_with_children(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
