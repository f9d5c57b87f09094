"""Do all that the next commit needs: call for what is missing, accept the version that ships, and stage the result.

Nothing is accepted past a block or a gap. After a merge, this settles the conflicts in .prompt-regress.

examples:
  prompt-regress stage && git commit -a
  prompt-regress stage --max-calls 500
"""

import sys
from argparse import ArgumentParser, Namespace

from prompt_regress.cli import console, flags
from prompt_regress.engine.options import Options
from prompt_regress.engine.staging import stage
from prompt_regress.reports import acceptance
from prompt_regress.reports.report import verdict_report
from prompt_regress.reports.suite import SuiteReport


def configure(parser: ArgumentParser) -> None:
    flags.add_calls(parser)
    flags.add_selection(parser, hidden=True)
    parser.add_argument("--all", action="store_true", help="cut no list short")


def execute(options: Options, arguments: Namespace) -> int:
    done, set_aside = stage(options, console.LISTENER)
    suite = SuiteReport(done.findings, options, "stage")
    if done.refusal:
        report = verdict_report(suite)
        console.write(sys.stdout, report.render("text", console.screen()))
        console.note(acceptance.way_past(suite))
        return report.exit_code
    for line, tone in acceptance.staged(suite, done, set_aside):
        console.say(line, tone)
    return 0
