"""Find the lines of an edit that broke each category's cases. No prompt file is changed.

Exits with 0 if every cause was found or nothing regressed, and with 3 otherwise.

examples:
  prompt-regress blame v1 v4
  prompt-regress blame v1 --max-calls 300     v1 as accepted against v1 now
"""

import sys
from argparse import ArgumentParser, Namespace

from prompt_regress.analysis.blame import blame
from prompt_regress.cli import console, flags
from prompt_regress.engine.options import Options
from prompt_regress.engine.sides import open_on_sides, pair_at
from prompt_regress.gate.comparison import EXIT_CODES
from prompt_regress.gate.judgement import judge_diff
from prompt_regress.reports.blame import render_json, render_text
from prompt_regress.reports.suite import SuiteReport


def configure(parser: ArgumentParser) -> None:
    flags.add_sides(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text")
    flags.add_calls(parser)
    flags.add_selection(parser)
    flags.add_rules(parser)


def execute(options: Options, arguments: Namespace) -> int:
    options = flags.with_sides(options, arguments)
    engine, addresses = open_on_sides(options, console.LISTENER, with_holdout=False)
    with engine:
        comparison = engine.diff(*pair_at(addresses, engine))
        found = blame(comparison, engine)
        report = SuiteReport(engine.findings(judge_diff(comparison)), options, "blame")
    if arguments.format == "json":
        console.write(sys.stdout, render_json(report, found), "utf-8")
    else:
        console.write(sys.stdout, render_text(report, found, console.screen()))
    return 0 if found.complete else EXIT_CODES["unverified"]
