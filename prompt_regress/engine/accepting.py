"""Make today's results the reference."""

from typing import NamedTuple

from prompt_regress.engine.core import Engine, Findings, open_project
from prompt_regress.engine.options import Listener, Options
from prompt_regress.engine.references import as_accepted
from prompt_regress.engine.versions import chosen_versions, judge_versions
from prompt_regress.errors import UserError
from prompt_regress.gate.comparison import Verdict
from prompt_regress.store.accepted import save_accepted, save_ships


class Acceptance(NamedTuple):
    findings: Findings
    refusal: Verdict | None  # why nothing was accepted
    replaced: str | None = None  # the version that shipped until now


def accept(options: Options, listener: Listener, force: bool) -> Acceptance:
    if options.filter:
        raise UserError("a filtered run cannot be accepted: it would drop the other cases", "Leave out the filters.")
    with Engine.open(open_project(options, listener), options, listener) as engine:
        judgement = judge_versions(engine, chosen_versions(engine))
        if refusal := judgement.refusal_to_accept(force):
            return Acceptance(engine.findings(judgement), refusal)
        store, target, baseline = engine.project.store, engine.baseline.target, engine.project.baseline
        former = engine.references.on(target).ships
        for standing in judgement.standings.values():
            save_accepted(store, target, as_accepted(standing.result))
        takes_over = former is None or baseline in judgement.standings
        if takes_over:
            save_ships(store, target, baseline)
        return Acceptance(engine.findings(judgement), None, former if takes_over and former != baseline else None)
