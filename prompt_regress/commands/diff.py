"""Say whether B may replace A, category by category.

examples:
  prompt-regress diff v1 v4               two versions
  prompt-regress diff v1                  v1 as accepted against v1 now
  prompt-regress diff HEAD~3:v1 v1        v1 three commits ago against v1 now
  prompt-regress diff v1@old v1@new       one prompt on two targets
  prompt-regress diff main: -o diff.md    what ships on main against what ships here
"""

from argparse import ArgumentParser, Namespace

from prompt_regress.commands import flags
from prompt_regress.commands.publish import publish
from prompt_regress.commands.sides import add_sides, read_sides
from prompt_regress.commands.workspace import open_workspace


def configure(parser: ArgumentParser) -> None:
    add_sides(parser)
    flags.add_calls(parser)
    flags.add_selection(parser)
    flags.add_rules(parser)
    flags.add_output(parser)


def execute(arguments: Namespace) -> int:
    with open_workspace(arguments) as workspace:
        return publish(workspace, workspace.gate.diff(*read_sides(workspace)))
