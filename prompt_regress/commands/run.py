"""Run the prompt versions on the golden set, and say whether anything got worse.

Each version is compared with its own accepted results or, if it has none, with the baseline version.

examples:
  prompt-regress run
  prompt-regress run v1 v5 --target local
  prompt-regress run --offline -o report.xml
"""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from prompt_regress.commands import console, flags
from prompt_regress.commands.publish import publish
from prompt_regress.commands.unjudged import record_shard
from prompt_regress.commands.workspace import Workspace, open_workspace, wanted_cases
from prompt_regress.errors import UserError
from prompt_regress.gate.gaps import unanswered_in
from prompt_regress.gate.pruning import prune
from prompt_regress.gate.references import Run
from prompt_regress.phrases import counted


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ArgumentTypeError(f"expected a part and the number of parts, from 1/8 to 8/8, found {text!r}")
    return int(match[1]), int(match[2])


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("versions", nargs="*", metavar="VERSION", help="default: the config's versions, else all")
    parser.add_argument("--staged", action="store_true", help="judge what git is about to commit, offline")
    parser.add_argument("--prune", action="store_true", help="afterwards drop the recordings that nothing uses")
    parser.add_argument("--shard", type=_shard, metavar="K/N", help="only record the Kth of N parts of the requests")
    flags.add_calls(parser)
    flags.add_selection(parser)
    flags.add_rules(parser)
    flags.add_output(parser)


def execute(arguments: Namespace) -> int:
    modes = [
        f"--{mode.replace('_', '-')}" for mode in ("staged", "prune", "shard", "dry_run") if getattr(arguments, mode)
    ]
    if len(modes) > 1:
        raise UserError(f"{' and '.join(modes)} do not go together", "Use one of them.")
    if arguments.prune and (arguments.versions or wanted_cases(arguments)):
        raise UserError("--prune refuses a filtered run", "Run it on all versions and cases.")
    if arguments.staged:
        from prompt_regress.commands.staged import judge_commit

        return judge_commit(arguments)
    with open_workspace(arguments) as workspace:
        sides, baseline = workspace.sides(arguments.versions), workspace.side(workspace.project.baseline)
        if arguments.shard:
            return record_shard(
                workspace, sides if baseline.label in {side.label for side in sides} else [baseline, *sides]
            )
        run = workspace.gate.run(sides, baseline)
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
