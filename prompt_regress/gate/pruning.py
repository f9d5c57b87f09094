"""Drop the recordings that nothing in the project uses any more."""

from dataclasses import replace

from prompt_regress.gate.references import Gate
from prompt_regress.model import Draw, Side
from prompt_regress.project.prompts import fits


def prune(gate: Gate, side: Side) -> int:
    """In use are the requests of every prompt, current or accepted, for every case, skipped ones too."""
    runner, cases = gate.runner, gate.project.cases
    accepted = gate.accepted(side).versions.values()
    prompts = [*gate.project.prompts.values(), *(one.prompt for one in accepted)]
    sides = [replace(side, prompt=prompt) for prompt in prompts]
    with runner.marking():
        runner.draw([Draw(side, case) for side in sides for case in cases if fits(side, case)])
        for one in accepted:
            one.result(side, cases, runner)
    return runner.prune(side.target)
