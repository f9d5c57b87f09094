"""Do all that the next commit needs: call for what is missing, accept the results, and stage them.

Nothing is accepted if something blocks or could not be checked.
After a merge, this settles the conflicts in .prompt-regress.
With `against` in the config nothing is stored, and this is the same as `run`.

examples:
  prompt-regress stage && git commit -a
  prompt-regress stage --max-calls 500
"""

import sys
from argparse import ArgumentParser, Namespace

from prompt_regress.cli import console, flags
from prompt_regress.engine.options import Options
from prompt_regress.engine.work import has_base
from prompt_regress.gate.comparison import EXIT_CODES
from prompt_regress.reports import acceptance
from prompt_regress.reports.suite import SuiteReport
from prompt_regress.reports.work import report_on_work
from prompt_regress.workflows.accept import open_for_accepting
from prompt_regress.workflows.run import report_on_run
from prompt_regress.workflows.stage import stage


def configure(parser: ArgumentParser) -> None:
    flags.add_calls(parser)
    flags.add_cache(parser)
    flags.add_selection(parser, hidden=True)
    parser.add_argument("--all", action="store_true", help="cut no list short")


def execute(options: Options, arguments: Namespace) -> int:
    if has_base(options):
        report = report_on_run(options, console.LISTENER)
        console.write(sys.stdout, report.render("text", console.screen()))
        return report.exit_code
    work = open_for_accepting(options, console.LISTENER)
    if work.gaps:
        console.say_all(acceptance.held_up(work, options))
        return EXIT_CODES["unverified"]
    done = stage(work, options, console.LISTENER)
    if not any(one.refusal for one in done):
        console.say_all(acceptance.staged(done, options))
        return 0
    report = report_on_work(work, [one.findings for one in done], options, console.LISTENER, "stage")
    console.write(sys.stdout, report.render("text", console.screen()))
    refused = (SuiteReport(one.findings, one.task.options, "stage") for one in done if one.refusal)
    for advice in dict.fromkeys(map(acceptance.way_past, refused)):
        console.note(advice)
    return report.exit_code
