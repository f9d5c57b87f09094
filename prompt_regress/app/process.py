"""A process of the application, and the three ways in which one answers: by line, by its output, or on a port."""

import json
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, Protocol, TypeVar

from prompt_regress.domain import MAX_REPLY_BYTES
from prompt_regress.formats.values import parsed_json
from prompt_regress.net.client import TOO_LARGE
from prompt_regress.targets.processes import end_with_children, start

T = TypeVar("T")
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


class _Process:
    def __init__(self, words: list[str], folder: Path, environment: dict[str, str]) -> None:
        pipe = subprocess.PIPE
        try:
            self.child = start(words, cwd=folder, env=environment, stdin=pipe, stdout=pipe, stderr=pipe)
        except (OSError, ValueError) as error:
            raise AppFailed(f"cannot start {words[0]}: {getattr(error, 'strerror', error)}") from None
        self.answers: SimpleQueue[Any] = SimpleQueue()
        self.printed: deque[str] = deque(maxlen=_PRINTED_LINES)
        self.is_closed = False
        self.readers = [
            _in_background(self._read_output, self.child.stdout),
            _in_background(self._read_printed, self.child.stderr),
        ]

    def receive(self, timeout: float, watch: Watch) -> Any:
        """Wait for the next answer. The time that the app waits for its model does not count against the timeout."""
        started = time.monotonic()
        while time.monotonic() - max(started, watch.idle_since()) < timeout:
            try:
                answer = self.answers.get(timeout=min(_POLL_SECONDS, timeout))
            except Empty:
                _give_up_if_hopeless(watch)
                if self._may_still_answer():
                    continue
                answer = _ENDED if self.answers.empty() else self.answers.get()  # a child of its own holds the pipe
            if answer is _TOO_LARGE:
                raise AppFailed(TOO_LARGE)
            if answer is _ENDED:
                raise AppFailed(self.last_words(f"the app exited with {self._exit_code()} before it answered"))
            return answer
        raise AppFailed(self.last_words(f"the app did not answer within the timeout of {timeout:g} s"))

    @property
    def is_alive(self) -> bool:
        return self.child.poll() is None

    def close(self) -> None:
        if not self.is_closed:  # later, its number may be another process's
            self.is_closed = True
            end_with_children(self.child)
        self.child.wait()
        self._close_input()

    def last_words(self, what: str) -> str:
        return f"{what}; it printed: {' | '.join(self.printed.copy())}" if self.printed else what

    def _may_still_answer(self) -> bool:
        return self.is_alive

    def _exit_code(self) -> int:
        with suppress(subprocess.TimeoutExpired):
            self.child.wait(1)
        self.close()
        for reader in self.readers:
            reader.join(1)
        return self.child.returncode

    def _write(self, data: bytes) -> None:
        assert self.child.stdin
        with suppress(OSError, ValueError):  # it has exited, which `receive` reports
            self.child.stdin.write(data)
            self.child.stdin.flush()

    def _close_input(self) -> None:
        assert self.child.stdin
        with suppress(OSError):
            self.child.stdin.close()

    def _read_output(self, stream: IO[bytes]) -> None:
        self._read_printed(stream)

    def _read_printed(self, stream: IO[bytes]) -> None:
        with stream:
            while line := stream.readline(_LONGEST_PRINTED_LINE):
                self._note(line)

    def _note(self, line: bytes) -> None:
        if text := line[:_LONGEST_PRINTED_LINE].decode(errors="replace").strip():
            self.printed.append(text)


class LineProcess(_Process):
    """A process that reads a line of JSON for each case, and writes one that starts with `mark`."""

    def __init__(self, words: list[str], folder: Path, environment: dict[str, str], mark: bytes) -> None:
        self.mark = mark
        super().__init__(words, folder, environment)

    def send(self, case: object) -> None:
        if not self.answers.empty() and self.is_alive:
            raise AppFailed("the app wrote more than one line of JSON for a case; let it log to stderr")
        line = json.dumps(case).encode() + b"\n"
        if len(line) < _LONGEST_PRINTED_LINE:  # it fits the pipe, so it cannot block
            self._write(line)
        else:
            _in_background(self._write, line)

    def send_empty_line(self) -> None:
        self._write(b"\n")

    def _read_output(self, stream: IO[bytes]) -> None:
        with stream:
            while line := stream.readline(MAX_REPLY_BYTES + 1):
                if len(line) > MAX_REPLY_BYTES:
                    self.answers.put(_TOO_LARGE)
                    return
                value = parsed_json(line.removeprefix(self.mark)) if line.startswith(self.mark) else None
                if isinstance(value, str | dict | list):
                    self.answers.put(value)
                else:
                    self._note(line)
        self.answers.put(_ENDED)


class CommandProcess(_Process):
    """A process that answers one case, with all that it prints on stdout."""

    def __init__(self, words: list[str], folder: Path, environment: dict[str, str]) -> None:
        self.output = bytearray()
        super().__init__(words, folder, environment)

    def run(self, given: str, timeout: float, watch: Watch) -> str:
        _in_background(self._give_and_wait, given.encode(errors="replace"))
        self.receive(timeout, watch)
        if code := self._exit_code():
            for line in [] if self.printed else bytes(self.output).splitlines()[-_PRINTED_LINES:]:
                self._note(line)
            raise AppFailed(self.last_words(f"the app exited with {code}"))
        if len(self.output) > MAX_REPLY_BYTES:
            raise AppFailed(TOO_LARGE)
        return self.output.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").strip()

    def _may_still_answer(self) -> bool:
        return True  # its exit is its answer

    def _give_and_wait(self, given: bytes) -> None:
        self._write(given)
        self._close_input()
        self.answers.put(self.child.wait())

    def _read_output(self, stream: IO[bytes]) -> None:
        with stream:
            while len(self.output) <= MAX_REPLY_BYTES and (piece := stream.readline(MAX_REPLY_BYTES + 1)):
                self.output += piece
            if len(self.output) > MAX_REPLY_BYTES:
                self.answers.put(_TOO_LARGE)


class ServerProcess(_Process):
    """A process that answers on a port, so all that it prints is a log."""

    def wait_until(self, is_listening: Callable[[], bool], timeout: float, watch: Watch) -> None:
        started = time.monotonic()
        while not is_listening():
            _give_up_if_hopeless(watch)
            if not self.is_alive:
                raise AppFailed(self.last_words(f"the app exited with {self._exit_code()} before it opened its port"))
            if time.monotonic() - max(started, watch.idle_since()) > timeout:
                raise AppFailed(self.last_words(f"the app did not open its port within the timeout of {timeout:g} s"))
            time.sleep(_POLL_SECONDS / 2)

    def wait_for(self, request: Callable[[], T], timeout: float, watch: Watch) -> T:
        self.printed.clear()
        _in_background(lambda: self.answers.put(request()))
        answer: T = self.receive(timeout, watch)
        return answer


def _give_up_if_hopeless(watch: Watch) -> None:
    if watch.is_hopeless():
        raise AppFailed("a call could not be answered") from None


def _in_background(function: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread
