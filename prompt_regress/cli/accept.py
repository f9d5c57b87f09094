"""Make today's results the reference that later runs and the hook compare with, and say what that gives up.

examples:
  prompt-regress accept
  prompt-regress accept v2 --force
"""

from argparse import ArgumentParser, Namespace

from prompt_regress.cli import console, flags
from prompt_regress.engine.accepting import accept
from prompt_regress.engine.options import Options
from prompt_regress.gate.comparison import EXIT_CODES
from prompt_regress.reports import acceptance


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("versions", nargs="*", metavar="VERSION", help="default: the versions that `run` runs")
    parser.add_argument(
        "--force", action="store_true", help="accept a result that is blocked, and write off earlier losses"
    )
    flags.add_calls(parser)
    flags.add_selection(parser, hidden=True)
    flags.add_rules(parser)


def execute(options: Options, arguments: Namespace) -> int:
    done = accept(options, console.LISTENER, arguments.force)
    for line, tone in acceptance.lines(done, options):
        console.say(line, tone)
    return EXIT_CODES[done.refusal] if done.refusal else 0
