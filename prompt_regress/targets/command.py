"""A program that reads the request as JSON on stdin and prints the reply. No shell is involved."""

import json
import os
import subprocess
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from prompt_regress.domain import MAX_REPLY_BYTES, Reply, Request, Target
from prompt_regress.net.client import TOO_LARGE, CallFailed
from prompt_regress.net.environment import Environment
from prompt_regress.targets.processes import end_holders, end_with_children, start

_LAST_BYTES = 20_000  # of stderr
_GRACE_SECONDS = 0.5
_SECONDS_TO_DIE = 0.1


class Command:
    def __init__(self, target: Target, root: Path) -> None:
        environment = Environment(target.name)
        environment.keep_all_secrets()  # the program inherits them, and may print them when it fails
        self.secrets = environment.secrets
        self.target = target
        self.root = root
        self.words = [environment.expand(word) for word in target.settings["command"]]
        self.running: set[subprocess.Popen[bytes]] = set()

    def send(self, request: Request) -> Reply:
        about = {"system": request.system, "query": request.query, "messages": request.chat, "vars": request.vars}
        if request.tools:
            about["tools"] = request.tools
        if request.attachments:
            about["attachments"] = request.attachments
        with TemporaryFile() as stdin:  # a file, so that a program that reads nothing cannot block us
            stdin.write(json.dumps({**about, "params": self.target.params | request.params}).encode())
            stdin.seek(0)
            output = self._run(stdin)
        try:
            return Reply(output.decode("utf-8-sig").replace("\r\n", "\n").removesuffix("\n")).with_written_calls()
        except UnicodeDecodeError:
            raise CallFailed("the command's output is not UTF-8", "give up") from None

    def close(self) -> None:
        for process in self.running.copy():
            end_with_children(process)

    def _run(self, stdin: IO[bytes]) -> bytes:
        started, process = time.monotonic(), self._start(stdin)
        assert process.stdout and process.stderr
        self.running.add(process)
        end = partial(end_with_children, process)
        output, errors = _Reader(process.stdout, MAX_REPLY_BYTES + 1, end), _Reader(process.stderr, _LAST_BYTES)
        timer = threading.Timer(self.target.timeout, end)
        timer.daemon = True
        timer.start()
        code = process.wait()
        timer.cancel()
        is_late = time.monotonic() - started >= self.target.timeout
        # The program's exit ends the reply. A child that holds the pipes may still be passing it on, as `tee` does.
        _open_after(_GRACE_SECONDS, output, errors)
        end()
        self.running.discard(process)
        if held := _open_after(_SECONDS_TO_DIE, output, errors):
            end_holders(held, time.monotonic() - started)
        if len(output.kept) > MAX_REPLY_BYTES:
            raise CallFailed(TOO_LARGE, "give up")
        if is_late:
            raise CallFailed(f"the command did not finish within the timeout of {self.target.timeout:g} s", "retry")
        if code:
            last_line = errors.kept.decode(errors="replace").strip().rpartition("\n")[2]
            raise CallFailed(f"the command exited with {code}: {last_line}".removesuffix(": "), "retry")
        return bytes(output.kept)

    def _start(self, stdin: IO[bytes]) -> "subprocess.Popen[bytes]":
        environment = os.environ | {"PYTHONIOENCODING": "utf-8"}  # on Windows, Python would print in a code page
        pipe = subprocess.PIPE
        try:
            return start(self.words, cwd=self.root, env=environment, bufsize=0, stdin=stdin, stdout=pipe, stderr=pipe)
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", error)
            raise CallFailed(f"cannot start {self.words[0]}: {reason}. Check the target's command", "stop") from None


class _Reader(threading.Thread):
    """A thread that drains a pipe, and keeps its last `size` bytes."""

    def __init__(self, pipe: IO[bytes], size: int, when_full: Callable[[], None] | None = None) -> None:
        super().__init__(daemon=True)
        self.pipe = pipe
        self.inode = os.fstat(pipe.fileno()).st_ino
        self.size = size
        self.when_full = when_full
        self.kept = bytearray()
        self.start()

    def run(self) -> None:
        with self.pipe:
            while chunk := self.pipe.read(65536):
                self.kept += chunk
                del self.kept[: -self.size]
                if self.when_full and len(self.kept) == self.size:
                    self.when_full()
                    return


def _open_after(seconds: float, *readers: _Reader) -> list[int]:
    """Wait at most `seconds` for the pipes to close, and return the inodes of those that did not."""
    deadline = time.monotonic() + seconds
    for reader in readers:
        reader.join(deadline - time.monotonic())
    return [reader.inode for reader in readers if reader.is_alive()]
