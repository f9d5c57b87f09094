"""Write a report where the flags ask for it, and give the exit code."""

import importlib
import sys
import time
from argparse import Namespace
from collections.abc import Callable

from prompt_regress.commands import console
from prompt_regress.commands.unjudged import report_estimate
from prompt_regress.commands.workspace import Workspace
from prompt_regress.files import stored
from prompt_regress.gate.comparison import EXIT_CODES, Comparison
from prompt_regress.gate.references import Run
from prompt_regress.reports import Report, text
from prompt_regress.reports.terminal import Screen, screen_of

_NOT_FOR_RECORDING = ("--offline", "--staged", "--all")
_NOT_FOR_RECORDING_WITH_VALUE = ("--format", "-o", "--output", "-C")


def build_report(workspace: Workspace, subject: Run | Comparison) -> Report:
    arguments, gate = workspace.arguments, workspace.gate
    seconds = time.monotonic() - workspace.started
    return Report(
        subject,
        gate.selection,
        gate.runner.usage(),
        seconds,
        arguments.program,
        _online(arguments.words),
        _judging(arguments),
        arguments.all,
        arguments.show_holdout,
    )


def publish(
    workspace: Workspace, subject: Run | Comparison, as_text: Callable[[Report, Screen], str] = text.render
) -> int:
    if workspace.arguments.dry_run:
        return report_estimate(workspace)
    arguments, report = workspace.arguments, build_report(workspace, subject)
    if arguments.format == "text":
        console.write(sys.stdout, as_text(report, screen_of(sys.stdout)))
    else:
        console.write(sys.stdout, _render(report, arguments.format), "utf-8")
    for path, format in arguments.output or ():
        stored.write_atomically(path, [_render(report, format).encode("utf-8", "backslashreplace")])
    return EXIT_CODES[subject.verdict]


def _render(report: Report, format: str) -> str:
    rendered: str = importlib.import_module(f"prompt_regress.reports.{format}").render(report)
    return rendered


def _judging(arguments: Namespace) -> tuple[str, ...]:
    return (
        *(() if arguments.threshold is None else ("--threshold", f"{float(arguments.threshold):g}")),
        *(() if arguments.repeat == 1 else ("--repeat", str(arguments.repeat))),
        *(("--strict",) if arguments.strict else ()),
    )


def _online(words: tuple[str, ...]) -> tuple[str, ...]:
    """The command as it was given, less what keeps it from calling and what only shapes its output."""
    return tuple(
        word
        for previous, word in zip(("", *words), words, strict=False)
        if previous not in _NOT_FOR_RECORDING_WITH_VALUE
        and word.partition("=")[0] not in (*_NOT_FOR_RECORDING, *_NOT_FOR_RECORDING_WITH_VALUE)
    )
