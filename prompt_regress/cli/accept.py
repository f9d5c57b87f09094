"""Save today's results, so that later runs and the hook compare edits with them, and say which cases that loses.

examples:
  prompt-regress accept
  prompt-regress accept v2 --force
"""

from argparse import ArgumentParser, Namespace

from prompt_regress.cli import console, flags
from prompt_regress.engine.options import Options
from prompt_regress.gate.comparison import EXIT_CODES, severity
from prompt_regress.reports import acceptance
from prompt_regress.workflows.accept import accept, open_for_accepting


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("versions", nargs="*", metavar="VERSION", help="default: the versions that `run` runs")
    parser.add_argument(
        "--force", action="store_true", help="accept a blocked result and earlier losses; this is a person's decision"
    )
    flags.add_calls(parser)
    flags.add_selection(parser, hidden=True)
    flags.add_rules(parser)


def execute(options: Options, arguments: Namespace) -> int:
    work = open_for_accepting(options, console.LISTENER)
    if work.gaps:
        console.say_all(acceptance.held_up(work, options))
        return EXIT_CODES["unverified"]
    done = accept(work, options, console.LISTENER, arguments.force)
    console.say_all(acceptance.lines(done))
    return EXIT_CODES[max((one.refusal or "pass" for one in done), key=severity)]
