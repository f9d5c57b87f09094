"""Make today's results the reference."""

from collections.abc import Iterable
from typing import NamedTuple

from prompt_regress.engine.core import Engine, Findings, open_suite
from prompt_regress.engine.merging import settle_merge
from prompt_regress.engine.options import Listener, Options
from prompt_regress.engine.references import inputs_of
from prompt_regress.engine.versions import chosen_versions, judge_versions
from prompt_regress.errors import UserError
from prompt_regress.files.listing import keep_in_git
from prompt_regress.gate import books
from prompt_regress.gate.comparison import Verdict
from prompt_regress.gate.single_cases import passing_at_times
from prompt_regress.gate.standing import Standing
from prompt_regress.model import SIMULATOR, CaseState
from prompt_regress.project.load import nearest_project
from prompt_regress.project.target_config import table_of
from prompt_regress.store import Store
from prompt_regress.store.accepted import Accepted, AcceptedCase, save_accepted, save_shipping_target, save_ships
from prompt_regress.store.standing import save_standing


class Acceptance(NamedTuple):
    findings: Findings
    refusal: Verdict | None  # why nothing was accepted
    states: dict[str, dict[str, CaseState]]  # of each accepted version's cases
    replaced: str | None = None  # the version that shipped until now


def accept(options: Options, listener: Listener, force: bool) -> Acceptance:
    with open_for_accepting(options, listener) as engine:
        for name in options.versions:
            if engine.side(name).version.draft:
                raise UserError(f"{name} is a draft, so it cannot be accepted", "Remove 'draft: true' from its file.")
        names = [name for name in chosen_versions(engine) if not engine.suite.versions[name].draft]
        judgement = judge_versions(engine, names)
        if refusal := judgement.refusal_to_accept(force):
            return Acceptance(engine.findings(judgement), refusal, {})
        former = engine.references.on(engine.baseline.target.name).ships
        states = store_results(engine, judgement.standings.values(), write_off=force)
        is_replaced = engine.suite.baseline in names and former != engine.suite.baseline
        return Acceptance(engine.findings(judgement), None, states, former if is_replaced else None)


def open_for_accepting(options: Options, listener: Listener) -> Engine:
    """With a merge's conflicts settled, and as many samples as the accepted results have."""
    if options.filter:
        raise UserError("a filtered run cannot be accepted: it would drop the other cases", "Leave out the filters.")
    settle_merge(Store(nearest_project(options.path)))
    engine = Engine.open(open_suite(options, listener), options, listener)
    if not options.repeat:
        accepted = engine.references.on(engine.baseline.target.name).versions.values()
        engine.runner.repeat = max((len(case.samples) for one in accepted for case in one.cases.values()), default=1)
    return engine


def store_results(engine: Engine, standings: Iterable[Standing], write_off: bool) -> dict[str, dict[str, CaseState]]:
    store, baseline = engine.suite.store, engine.baseline
    before = engine.references.on(baseline.target.name)
    states = {}
    for standing in standings:
        result, name = standing.result, standing.result.side.version.name
        states[name] = _states(engine, standing, write_off)
        inputs = inputs_of(result)
        cases = {
            id: AcceptedCase(
                inputs[id],
                outcome.case.category,
                [sample.transcript for sample in outcome.samples if sample.status != "error"],
                states[name][id],
            )
            for id, outcome in result.outcomes.items()
        }
        target = result.side.target
        if code := result.side.version.prompt.code:
            keep_in_git(store.tree, code.sources)
        table = None if target is SIMULATOR else table_of(target)
        merged = before.versions[name].merged if name in before.versions else ""
        save_accepted(
            store,
            target.name,
            Accepted(result.side.version, target.identity, table, cases, merged=merged, target_sources=target.sources),
        )
        if name == baseline.version.name and baseline.on_default_target:
            save_shipping_target(store, target.name)
            save_standing(store, cases)
    if before.ships is None or baseline.version.name in states:
        save_ships(store, baseline.target.name, baseline.version.name)
    return states


def _states(engine: Engine, standing: Standing, write_off: bool) -> dict[str, CaseState]:
    result, comparisons = standing.result, list(standing.vs_references)
    at_times: set[str] = set()
    if engine.rules.confirm and not result.deterministic:
        failing = books.unexplained_failures(result, comparisons)
        at_times = engine.runner.settle(passing_at_times(failing, result, engine.runner.repeat, engine.rules.reword))
    return books.states_to_remember(result, comparisons, at_times, write_off)
