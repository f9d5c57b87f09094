"""Find the lines of an edit that broke each regressed category. No prompt file is changed.

Exits with 0 if every cause was found or nothing regressed, and with 3 otherwise.

examples:
  prompt-regress blame v1 v4
  prompt-regress blame v1 --max-calls 300     v1 as accepted against v1 now
"""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace

from prompt_regress.commands import console, flags
from prompt_regress.commands.publish import build_report
from prompt_regress.commands.sides import add_sides, read_sides
from prompt_regress.commands.workspace import open_workspace
from prompt_regress.gate.blame import blame
from prompt_regress.gate.comparison import EXIT_CODES
from prompt_regress.gate.references import Gate
from prompt_regress.project.selection import Filter, select
from prompt_regress.reports.blame import render_json, render_text
from prompt_regress.reports.terminal import screen_of


def configure(parser: ArgumentParser) -> None:
    add_sides(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text")
    flags.add_calls(parser)
    flags.add_selection(parser)
    flags.add_rules(parser)


def execute(arguments: Namespace) -> int:
    with open_workspace(arguments, with_holdout=False) as workspace:
        gate, project = workspace.gate, workspace.project
        comparison = gate.diff(*read_sides(workspace))
        rules = replace(gate.rules, min_score=project.config.rules.min_score)
        found = blame(comparison, Gate(gate.runner, select(project.cases, Filter(), with_holdout=False), rules))
        report = build_report(workspace, comparison)
        if arguments.format == "json":
            console.write(sys.stdout, render_json(report, found), "utf-8")
        else:
            console.write(sys.stdout, render_text(report, found, screen_of(sys.stdout)))
        return 0 if found.complete else EXIT_CODES["unverified"]
