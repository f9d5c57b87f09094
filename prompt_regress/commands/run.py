"""Run the prompt versions on the golden set, and say whether anything got worse.

Each version is compared with its own accepted results or, if it has none, with the baseline version.

examples:
  prompt-regress run
  prompt-regress run v1 v5 --target local
  prompt-regress run --offline -o report.xml
"""

from argparse import ArgumentParser, Namespace

from prompt_regress.commands import console, flags
from prompt_regress.commands.publish import publish
from prompt_regress.commands.workspace import Workspace, open_workspace, wanted_cases
from prompt_regress.errors import UserError
from prompt_regress.gate.gaps import unanswered_in
from prompt_regress.gate.pruning import prune
from prompt_regress.gate.references import Run
from prompt_regress.phrases import counted


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("versions", nargs="*", metavar="VERSION", help="default: the config's versions, else all")
    parser.add_argument("--staged", action="store_true", help="judge what git is about to commit, offline")
    parser.add_argument("--prune", action="store_true", help="afterwards drop the recordings that nothing uses")
    flags.add_calls(parser)
    flags.add_selection(parser)
    flags.add_rules(parser)
    flags.add_output(parser)


def execute(arguments: Namespace) -> int:
    if arguments.prune and (arguments.versions or arguments.staged or wanted_cases(arguments)):
        raise UserError("--prune refuses a filtered or staged run", "Run it on all versions and cases.")
    if arguments.staged:
        from prompt_regress.commands.staged import judge_commit

        return judge_commit(arguments)
    with open_workspace(arguments) as workspace:
        run = workspace.gate.run(workspace.sides(arguments.versions), workspace.side(workspace.project.baseline))
        if arguments.prune:
            _prune(workspace, run)
        return publish(workspace, run)


def _prune(workspace: Workspace, run: Run) -> None:
    if any(unanswered_in(standing.vs_reference) for standing in run.versions.values()):
        console.warn("nothing was pruned, since some cases could not be checked")
    else:
        console.note(
            f"Pruned {counted(prune(workspace.gate, run.baseline.side), 'recorded reply', 'recorded replies')}."
        )
