"""`--dry-run` and `--shard`, which give no verdict."""

import sys
from typing import Any

from prompt_regress.commands import console
from prompt_regress.commands.workspace import Workspace
from prompt_regress.errors import UserError
from prompt_regress.gate import gaps
from prompt_regress.gate.comparison import EXIT_CODES
from prompt_regress.model import Side
from prompt_regress.phrases import counted
from prompt_regress.reports import costs, json


def report_estimate(workspace: Workspace) -> int:
    lines = [costs.spending(used, "to make") for used in workspace.gate.runner.usage()] or [
        "A simulator costs nothing."
    ]
    ending = "Nothing was called, so there is no verdict. Tokens are estimates; confirming a drop takes more calls."
    _say(workspace, [*lines, ending], {"dry_run": True})
    return 0


def record_shard(workspace: Workspace, sides: list[Side]) -> int:
    (number, count), gate = workspace.arguments.shard, workspace.gate
    if sides[0].target.simulated:
        raise UserError("--shard records a model's replies, and a simulator needs none", "Pick a model with --target.")
    outcomes = gate.runner.record_share(sides, gate.selection.cases, number - 1, count)
    problems = gaps.errors(outcomes)
    for gap in problems:
        console.note(gap.problem, "warn")
    recorded = counted(sum(outcome.status != "error" for outcome in outcomes), "sample")
    ending = f"Shard {number}/{count} has recorded {recorded}. For a verdict, gather all shards' files and use `run`."
    lines = [*map(costs.spending, gate.runner.usage()), ending]
    _say(workspace, lines, {"shard": f"{number}/{count}", "gaps": json.gaps(problems)})
    return EXIT_CODES["unverified"] if problems else 0


def _say(workspace: Workspace, lines: list[str], about: dict[str, Any]) -> None:
    if workspace.arguments.output:
        console.warn("without a verdict, no report file is written")
    if workspace.arguments.format == "json":
        usage = costs.as_json(workspace.gate.runner.usage(), [])
        console.write(sys.stdout, json.dumps({**about, "usage": usage}), "utf-8")
    else:
        for line in lines:
            console.say(line)
