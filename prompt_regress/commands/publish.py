"""Write a report where the flags ask for it, and give the exit code."""

import importlib
import sys
import time

from prompt_regress.commands import console
from prompt_regress.commands.workspace import Workspace
from prompt_regress.gate.comparison import EXIT_CODES, Comparison
from prompt_regress.gate.references import Run
from prompt_regress.reports import Report, text
from prompt_regress.reports.terminal import screen_of


def publish(workspace: Workspace, subject: Run | Comparison) -> int:
    arguments = workspace.arguments
    seconds = time.monotonic() - workspace.started
    report = Report(subject, workspace.selection, workspace.runner.usage(), seconds, arguments.program, arguments.all)
    if arguments.format == "text":
        console.write(sys.stdout, text.render(report, screen_of(sys.stdout)))
    else:
        console.write(sys.stdout, _render(report, arguments.format), "utf-8")
    return EXIT_CODES[subject.verdict]


def _render(report: Report, format: str) -> str:
    rendered: str = importlib.import_module(f"prompt_regress.reports.{format}").render(report)
    return rendered
