"""Results go to stdout; progress, warnings and errors go to stderr."""

import _signal  # type: ignore[import-not-found]
import _thread  # these two are loaded already; `signal` and `threading` would slow every start
import io
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import TextIO

from prompt_regress.engine.options import Listener
from prompt_regress.errors import UserError, each_error
from prompt_regress.files.user_code import underway
from prompt_regress.reports.terminal import Screen, screen_of

STALL_SECONDS = 5.0


def use_utf8_in_pipes() -> None:
    """Switch pipes to UTF-8 on Windows, whose code pages lack most of the world's letters."""
    if sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING"):
        for stream in (sys.stdin, sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
                stream.reconfigure(encoding="utf-8", errors=stream.errors)


def write(stream: TextIO, text: str, encoding: str | None = None) -> None:
    """Write to a stream. A reader that has gone away, such as `head`, must not change the exit code."""
    try:
        stream.flush()
        stream.buffer.write(text.encode(encoding or stream.encoding, "backslashreplace"))
        stream.buffer.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or the flush at exit would fail again
        if not isinstance(error, BrokenPipeError) and sys.platform != "win32" and stream is sys.stdout:
            raise UserError(f"cannot write the output: {error.strerror}", "Check where it goes.") from None


def screen() -> Screen:
    return screen_of(sys.stdout)


def say(text: str, style: str = "") -> None:
    write(sys.stdout, screen().line(text, style) + "\n")


def say_all(lines: Iterable[tuple[str, str]]) -> None:
    for text, style in lines:
        say(text, style)


def ask(question: str) -> str:
    """Read the answer to a question, or raise `EOFError` when there is no more input."""
    write(sys.stdout, f"{screen().safe(question)} ")
    if not (line := sys.stdin.buffer.readline()):
        raise EOFError
    return line.decode(sys.stdin.encoding, "replace").strip()


def say_labelled(label: str, text: str, style: str = "") -> None:
    for number, line in enumerate(text.split("\n")):
        say(f"  {'' if number else label:<10} {line}", style)


def note(text: str, style: str = "") -> None:
    clear_progress()
    write(sys.stderr, screen_of(sys.stderr).line(text, style) + "\n")


def note_at_once(text: str) -> None:
    """Write to stderr past its buffer, which the code that we break in on may be holding."""
    with suppress(OSError):
        os.write(2, f"{Screen().safe(text)}\n".encode())


@cache
def warn(text: str) -> None:
    """Print a warning, but each one only once."""
    note(f"warning: {text}", "warn")


def show_error(error: UserError) -> None:
    for single in each_error(error):
        note(f"error: {single}", "bad")
        if single.hint:
            note(f"  {single.hint}")


def show_crash(error: BaseException) -> None:
    import traceback

    if os.environ.get("PROMPT_REGRESS_TRACEBACK"):
        write(sys.stderr, "".join(traceback.format_exception(error)))
    note(f"error: prompt-regress crashed: {traceback.format_exception_only(error)[0].strip()}", "bad")
    note("  Nothing was verified. To see where it happened, set PROMPT_REGRESS_TRACEBACK=1 and run it again.")


class _ProgressLine:
    """One line that rewrites itself, on a terminal only."""

    def __init__(self) -> None:
        self.shown = ""

    def __call__(self, target: str, done: int, total: int) -> None:
        self.say(f"{done:,}/{total:,} replies from {target}" if done < total else "")

    def say(self, text: str) -> None:
        if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            screen = screen_of(sys.stderr)
            self._show(screen.safe(text)[: (screen.width or 80) - 1])

    def clear(self) -> None:
        self._show("")

    def _show(self, line: str) -> None:
        if line != self.shown:
            write(sys.stderr, f"\r{' ' * len(self.shown)}\r{line}")
            self.shown = line


class _StallWatch:
    """A watchdog that names, once, what has been running for too long."""

    def __init__(self) -> None:
        self.seen: object = None
        self.due: float | None = None

    def look(self, *_: object) -> None:
        if (now := underway.now) is not self.seen:
            self.seen, self.due = now, time.monotonic() + STALL_SECONDS if now else None
        elif self.due and time.monotonic() >= self.due:
            self.due = None
            note_at_once(f"warning: {underway.describe()} has run for over {STALL_SECONDS:g} s; Ctrl-C stops the run")

    def keep_looking(self, interval: float) -> None:
        while True:
            time.sleep(interval)
            self.look()


@contextmanager
def naming_stalls() -> Iterator[None]:
    """Warn of users' code that stalls.

    A thread sees code that waits. A regular expression lets no thread run, but it does let a signal in. The timer of
    that signal counts CPU time, which leaves SIGALRM to users' code.
    """
    watch, interval = _StallWatch(), STALL_SECONDS / 10
    _thread.start_new_thread(watch.keep_looking, (interval,))
    if sys.platform != "win32":
        _signal.signal(_signal.SIGVTALRM, watch.look)
        _signal.setitimer(_signal.ITIMER_VIRTUAL, interval, interval)
    try:
        yield
    finally:
        if sys.platform != "win32":
            _signal.setitimer(_signal.ITIMER_VIRTUAL, 0)


_progress = _ProgressLine()
show_progress, clear_progress = _progress.say, _progress.clear
LISTENER = Listener(warn, note, _progress)
