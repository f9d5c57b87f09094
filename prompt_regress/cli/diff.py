"""Say whether B may replace A, category by category. With more sides, compare each with A, and name the cheapest.

examples:
  prompt-regress diff                     the version in use against its last accepted results
  prompt-regress diff v1 v4               two versions
  prompt-regress diff v1                  v1 against its last accepted results
  prompt-regress diff HEAD~3:v1 v1        v1 three commits ago against v1 now
  prompt-regress diff v1@old v1@new       one prompt on two targets
  prompt-regress diff @now @small @tiny   the version in use on three targets
  prompt-regress diff main: -o diff.md    the version in use on main against the one here
"""

from argparse import ArgumentParser, Namespace

from prompt_regress.cli import console, flags
from prompt_regress.cli.publish import publish
from prompt_regress.engine.options import Options
from prompt_regress.workflows.diff import report_on_diff


def configure(parser: ArgumentParser) -> None:
    flags.add_sides(parser, several=True)
    flags.add_calls(parser)
    flags.add_base(parser)
    flags.add_selection(parser)
    flags.add_rules(parser)
    flags.add_output(parser)


def execute(options: Options, arguments: Namespace) -> int:
    return publish(report_on_diff(flags.with_sides(options, arguments), console.LISTENER), arguments)
