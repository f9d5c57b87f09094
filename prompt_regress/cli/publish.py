"""Write a report where the flags ask for it."""

import json
import sys
from argparse import Namespace

from prompt_regress.cli import console
from prompt_regress.domain import SOLE_SUITE
from prompt_regress.files.writing import write_atomically
from prompt_regress.reports import Format, Report
from prompt_regress.reports.suite import heading


def publish(report: Report, arguments: Namespace) -> int:
    """Write the report to stdout and to the files asked for, and return the exit code."""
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


def publish_parts(parts: dict[str, str], format: str, shared: dict[str, str]) -> None:
    """Print the text or JSON of all suites as one. A project without suites has one part, with no name."""
    if SOLE_SUITE in parts:
        output = parts[SOLE_SUITE]
    elif format == "json":
        from prompt_regress.reports.json import dumps

        output = dumps({**shared, "suites": {name: json.loads(part) for name, part in parts.items()}})
    else:
        output = "\n".join(f"{heading(name, console.screen())}\n{part}" for name, part in parts.items())
    console.write(sys.stdout, output, "utf-8" if format == "json" else None)
