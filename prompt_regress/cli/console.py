"""Results go to stdout; progress, warnings and errors go to stderr."""

import os
import sys
from collections.abc import Iterable
from functools import cache
from typing import TextIO

from prompt_regress.engine.options import Listener
from prompt_regress.errors import UserError, each_error
from prompt_regress.reports.terminal import Screen, screen_of


def write(stream: TextIO, text: str, encoding: str | None = None) -> None:
    """A reader that has gone away, such as `head`, must not change the exit code."""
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


def note(text: str, style: str = "") -> None:
    clear_progress()
    write(sys.stderr, screen_of(sys.stderr).line(text, style) + "\n")


@cache
def warn(text: str) -> None:
    """Says each thing once."""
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
        if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            screen = screen_of(sys.stderr)
            line = screen.safe(f"{done:,}/{total:,} replies from {target}")[: (screen.width or 80) - 1]
            self._show(line if done < total else "")

    def clear(self) -> None:
        self._show("")

    def _show(self, line: str) -> None:
        if line != self.shown:
            write(sys.stderr, f"\r{' ' * len(self.shown)}\r{line}")
            self.shown = line


_progress = _ProgressLine()
clear_progress = _progress.clear
LISTENER = Listener(warn, note, _progress)
