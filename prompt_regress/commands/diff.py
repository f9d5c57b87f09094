"""Say whether version B may replace version A, category by category.

examples:
  prompt-regress diff v1 v4
"""

from argparse import ArgumentParser, Namespace

from prompt_regress.commands import flags
from prompt_regress.commands.publish import publish
from prompt_regress.commands.workspace import open_workspace
from prompt_regress.gate.compare import compare


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("a", metavar="A")
    parser.add_argument("b", metavar="B")
    flags.add_target(parser)
    flags.add_selection(parser)
    flags.add_rules(parser)
    flags.add_output(parser)


def execute(arguments: Namespace) -> int:
    with open_workspace(arguments) as workspace:
        sides = [workspace.side(arguments.a), workspace.side(arguments.b)]
        reference, candidate = workspace.runner.run(sides, workspace.selection.cases)
        return publish(workspace, compare(reference, candidate, workspace.rules))
