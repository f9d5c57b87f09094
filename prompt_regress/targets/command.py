"""A program that reads the request as JSON on stdin and prints the reply. No shell is involved."""

import json
import os
import subprocess
import threading
import time
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from prompt_regress.model import MAX_REPLY_BYTES, Reply, Request, Target
from prompt_regress.targets.api import TOO_LARGE, CallFailed
from prompt_regress.targets.environment import Environment
from prompt_regress.targets.processes import end_with_children, start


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
        # Files, so that only one pipe needs attention and nothing can deadlock.
        with TemporaryFile() as stdin, TemporaryFile() as stderr:
            stdin.write(json.dumps({**about, "params": self.target.params | request.params}).encode())
            stdin.seek(0)
            output, code = self._run(stdin, stderr)
            if code:
                stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - 20_000))
                last_line = stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise CallFailed(f"the command exited with {code}: {last_line}".removesuffix(": "), "retry")
        try:
            return Reply(output.decode().replace("\r\n", "\n").removesuffix("\n")).with_written_calls()
        except UnicodeDecodeError:
            raise CallFailed("the command's output is not UTF-8", "give up") from None

    def close(self) -> None:
        for process in self.running.copy():
            end_with_children(process)

    def _run(self, stdin: IO[bytes], stderr: IO[bytes]) -> tuple[bytes, int]:
        try:
            process = start(self.words, cwd=self.root, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr)
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", error)
            raise CallFailed(f"cannot start {self.words[0]}: {reason}. Check the target's command", "stop") from None
        deadline = time.monotonic() + self.target.timeout
        timer = threading.Timer(self.target.timeout, end_with_children, [process])
        timer.daemon = True
        self.running.add(process)
        timer.start()
        with process:
            assert process.stdout
            output = process.stdout.read(MAX_REPLY_BYTES + 1)
            if len(output) > MAX_REPLY_BYTES:
                end_with_children(process)
        timer.cancel()
        self.running.discard(process)
        if len(output) > MAX_REPLY_BYTES:
            raise CallFailed(TOO_LARGE, "give up")
        if time.monotonic() >= deadline:
            raise CallFailed(f"the command did not finish within the timeout of {self.target.timeout:g} s", "retry")
        return output, process.returncode
