"""Run the prompt versions on the golden set, and say whether anything got worse.

examples:
  prompt-regress run
  prompt-regress run v1 v5 --target local
"""

from argparse import ArgumentParser, Namespace

from prompt_regress.commands import flags
from prompt_regress.commands.publish import publish
from prompt_regress.commands.workspace import open_workspace
from prompt_regress.gate.references import judge_run


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("versions", nargs="*", metavar="VERSION", help="default: the config's versions, else all")
    flags.add_target(parser)
    flags.add_selection(parser)
    flags.add_rules(parser)
    flags.add_output(parser)


def execute(arguments: Namespace) -> int:
    with open_workspace(arguments) as workspace:
        project = workspace.project
        versions = list(dict.fromkeys(arguments.versions or project.config.versions or project.prompts))
        needed = list(dict.fromkeys([project.baseline, *versions]))
        sides = [workspace.side(version) for version in needed]
        results = dict(zip(needed, workspace.runner.run(sides, workspace.selection.cases), strict=True))
        run = judge_run([results[version] for version in versions], results[project.baseline], workspace.rules)
        return publish(workspace, run)
