"""One process of the application, which answers one case at a time."""

import json
import subprocess
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, Protocol

from prompt_regress.domain import MAX_REPLY_BYTES
from prompt_regress.net.client import TOO_LARGE
from prompt_regress.targets.processes import end_with_children, start

_POLL_SECONDS = 0.05
_PRINTED_LINES = 12
_LONGEST_PRINTED_LINE = 2000  # bytes
_ENDED, _TOO_LARGE = object(), object()


class AppFailed(Exception):
    """The process cannot go on."""


class Watch(Protocol):
    """What the relay sees of the app meanwhile."""

    def idle_since(self) -> float:
        """Return the `time.monotonic` at which the app last waited for its model."""

    def is_hopeless(self) -> bool:
        """Tell whether a call could not be answered, and the app has had its moment to give up."""


class Process:
    def __init__(self, words: list[str], folder: Path, environment: dict[str, str]) -> None:
        pipe = subprocess.PIPE
        try:
            self.child = start(words, cwd=folder, env=environment, stdin=pipe, stdout=pipe, stderr=pipe)
        except (OSError, ValueError) as error:
            raise AppFailed(f"cannot start {words[0]}: {getattr(error, 'strerror', error)}") from None
        self.answers: SimpleQueue[Any] = SimpleQueue()
        self.printed: deque[str] = deque(maxlen=_PRINTED_LINES)
        self.readers = [
            threading.Thread(target=self._read_answers, args=[self.child.stdout], daemon=True),
            threading.Thread(target=self._read_printed, args=[self.child.stderr], daemon=True),
        ]
        for reader in self.readers:
            reader.start()

    def send(self, case: dict[str, Any]) -> None:
        if not self.answers.empty() and self.child.poll() is None:
            raise AppFailed("the app wrote more than one line of JSON for a case; let it log to stderr")
        line = json.dumps(case).encode() + b"\n"
        if len(line) < _LONGEST_PRINTED_LINE:  # it fits the pipe, so it cannot block
            self._write(line)
        else:
            threading.Thread(target=self._write, args=[line], daemon=True).start()

    def send_empty_line(self) -> None:
        self._write(b"\n")

    def receive(self, timeout: float, watch: Watch) -> Any:
        """The time that the app waits for its model does not count against the timeout."""
        started = time.monotonic()
        while time.monotonic() - max(started, watch.idle_since()) < timeout:
            try:
                answer = self.answers.get(timeout=min(_POLL_SECONDS, timeout))
            except Empty:
                if watch.is_hopeless():
                    raise AppFailed("a call could not be answered") from None
                if self.child.poll() is None:
                    continue
                answer = _ENDED if self.answers.empty() else self.answers.get()  # a child of its own holds the pipe
            if answer is _TOO_LARGE:
                raise AppFailed(TOO_LARGE)
            if answer is _ENDED:
                raise AppFailed(self._last_words(f"the app exited with {self._exit_code()} before it answered"))
            return answer
        raise AppFailed(self._last_words(f"the app did not answer within the timeout of {timeout:g} s"))

    @property
    def is_alive(self) -> bool:
        return self.child.poll() is None

    def close(self) -> None:
        end_with_children(self.child)
        self.child.wait()
        with suppress(OSError):
            assert self.child.stdin
            self.child.stdin.close()

    def _exit_code(self) -> int:
        with suppress(subprocess.TimeoutExpired):
            self.child.wait(1)
        self.close()
        for reader in self.readers:
            reader.join(1)
        return self.child.returncode

    def _last_words(self, what: str) -> str:
        return f"{what}; it printed: {' | '.join(self.printed.copy())}" if self.printed else what

    def _write(self, line: bytes) -> None:
        assert self.child.stdin
        with suppress(OSError, ValueError):  # it has exited, which `receive` reports
            self.child.stdin.write(line)
            self.child.stdin.flush()

    def _read_answers(self, stream: IO[bytes]) -> None:
        with stream:
            while line := stream.readline(MAX_REPLY_BYTES + 1):
                if len(line) > MAX_REPLY_BYTES:
                    self.answers.put(_TOO_LARGE)
                    return
                try:
                    value = json.loads(line)
                except (ValueError, RecursionError):
                    value = None
                if isinstance(value, str | dict | list):
                    self.answers.put(value)
                else:
                    self._note(line[:_LONGEST_PRINTED_LINE])
        self.answers.put(_ENDED)

    def _read_printed(self, stream: IO[bytes]) -> None:
        with stream:
            while line := stream.readline(_LONGEST_PRINTED_LINE):
                self._note(line)

    def _note(self, line: bytes) -> None:
        if text := line.decode(errors="replace").strip():
            self.printed.append(text)
