"""Run the prompt versions on the golden set, and say whether anything got worse.

Each version is compared with its own accepted results or, if it has none, with the baseline,
which is the version in use.

examples:
  prompt-regress run
  prompt-regress run v1 v5 --target local
  prompt-regress run --against main -o comment.md
  prompt-regress run --watch --max-calls 200
  prompt-regress run --offline -o report.xml
"""

from argparse import ArgumentParser, Namespace

from prompt_regress.cli import console, flags
from prompt_regress.cli.publish import publish
from prompt_regress.engine.options import Options, read_shard
from prompt_regress.errors import UserError
from prompt_regress.reports.report import UNTOUCHED


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("versions", nargs="*", metavar="VERSION", help="default: the config's versions, else all")
    parser.add_argument("--staged", action="store_true", help="judge what git is about to commit, offline")
    parser.add_argument("--quiet", action="store_true", help="with --staged: say nothing if no suite is touched")
    parser.add_argument("--watch", action="store_true", help="run again on every save; calls only with a budget flag")
    parser.add_argument("--prune", action="store_true", help="afterwards drop the recordings that nothing uses")
    parser.add_argument(
        "--shard",
        type=flags.read_with(read_shard),
        metavar="K/N",
        help="only record the Kth of N parts of the requests",
    )
    flags.add_calls(parser)
    flags.add_base(parser)
    flags.add_selection(parser)
    flags.add_rules(parser)
    flags.add_output(parser)


def execute(options: Options, arguments: Namespace) -> int:
    if arguments.quiet and not options.staged:
        raise UserError("--quiet is for the hook", "Add --staged, or leave it out.")
    if arguments.watch:
        from prompt_regress.cli.watch import watch

        watch(options, arguments)
    if options.staged and arguments.format == "text" and not arguments.output:
        from prompt_regress.workflows.vouching import said_by_stage

        if said := said_by_stage(options):
            for warning in said.warnings:
                console.warn(warning)
            console.say(said.line, said.style)
            return 0
    from prompt_regress.workflows.run import report_on_run  # which takes longer to load than a receipt to check

    report = report_on_run(options, console.LISTENER)
    is_untouched = report._is_notice and report.data.get("reason") == UNTOUCHED
    if arguments.quiet and is_untouched and arguments.format == "text" and not arguments.output:
        return report.exit_code
    return publish(report, arguments)
