"""Write a report where the flags ask for it."""

import sys
from argparse import Namespace

from prompt_regress.cli import console
from prompt_regress.files.writing import write_atomically
from prompt_regress.reports import Format, Report


def publish(report: Report, arguments: Namespace) -> int:
    """Gives the exit code."""
    format: Format = arguments.format
    if report._is_notice and format not in ("text", "json"):  # a line of prose is no such document
        console.write(sys.stderr, report.render())
    else:
        console.write(sys.stdout, report.render(format, console.screen()), None if format == "text" else "utf-8")
    if report._is_notice and arguments.output:
        console.warn("nothing was checked, so no report file is written")
    else:
        for path, format in arguments.output or ():
            write_atomically(path, [report.render(format).encode("utf-8", "backslashreplace")])
    return report.exit_code
