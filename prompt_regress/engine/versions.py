"""`run`: hold each version against its own accepted results, the version that shipped before, or the baseline."""

from collections.abc import Iterator, Mapping

from prompt_regress.engine.core import Engine
from prompt_regress.gate.comparison import Gap
from prompt_regress.gate.judgement import Judgement, judge_run
from prompt_regress.gate.standing import Situation, standing_in
from prompt_regress.model import Result, Side, Version
from prompt_regress.project.requests import missing_variables


def chosen_versions(engine: Engine) -> list[str]:
    """The named versions; else those of the config, with the baseline if it is not as accepted; else all."""
    project, baseline = engine.project, engine.baseline
    if engine.options.versions:
        return list(dict.fromkeys(engine.options.versions))
    names = list(project.config.versions or project.versions)
    own = engine.references.side(project.baseline, baseline)
    is_edited = own and own.version.prompt != baseline.version.prompt
    is_promoted = engine.references.on(baseline.target).ships not in (None, project.baseline)
    if is_edited or is_promoted:
        names.append(project.baseline)
    return list(dict.fromkeys(names))


def sides_to_run(engine: Engine, names: list[str]) -> list[Side]:
    return [engine.side(name) for name in dict.fromkeys([engine.project.baseline, *names])]


def judge_versions(engine: Engine, names: list[str], at_head: Mapping[str, Version] | None = None) -> Judgement:
    """For a commit, `at_head` holds the versions that it edits, as they were."""
    run = engine.runner.run(sides_to_run(engine, names), engine.selection.cases)
    engine.references.note_today(run)
    results = {result.side.version.name: result for result in run}
    baseline = results[engine.project.baseline]
    return judge_run(baseline, [standing_in(_situation(engine, results[name], baseline, at_head)) for name in names])


def _situation(engine: Engine, result: Result, baseline: Result, at_head: Mapping[str, Version] | None) -> Situation:
    side, ships = result.side, result is baseline
    accepted = engine.references.on(side.target)
    own = engine.references.find(side.version.name, side)
    former = _formerly_shipping(engine, side) if ships else None
    # A filter that picks only new cases leaves nothing to compare, which is no gap.
    references = [one for one in (former, own) if one and (one.outcomes or not engine.selection.filter)]
    return Situation(
        vs_baseline=engine.compare(None if ships else baseline, result).with_gaps(engine.blindness(baseline, result)),
        vs_references=[engine.compare(reference, result) for reference in references],
        baseline=baseline.side,
        is_accepted=own is not None and own.side.version.prompt == side.version.prompt,
        protector=own or former or engine.references.find(baseline.side.version.name, side),
        blind=_blind_to_new_prompt(engine, result, at_head or {}),
        shipping_is_unknown=bool(accepted.versions) and not accepted.ships,
        for_commit=at_head is not None,
    )


def _formerly_shipping(engine: Engine, side: Side) -> Result | None:
    name = engine.references.on(side.target).ships
    if name is None or name == side.version.name:
        return None
    accepted = engine.references.find(name, side)
    if accepted or name not in engine.project.versions:
        return accepted
    return engine.runner.run([engine.side(name)], engine.selection.cases)[0]


def _blind_to_new_prompt(engine: Engine, result: Result, at_head: Mapping[str, Version]) -> list[Gap]:
    """Replies that are those of another, known prompt show that the target missed the difference."""
    side = result.side
    can_be_blind = result.deterministic or side.target.body_variables is not None
    accepted = engine.references.on(side.target).versions.values()
    if not can_be_blind or any(one.version.prompt == side.version.prompt for one in accepted):
        return []
    for other in _known_results(engine, result, at_head):
        if found := engine.blindness(other, result):
            return found
    return []


def _known_results(engine: Engine, result: Result, at_head: Mapping[str, Version]) -> Iterator[Result]:
    side, name = result.side, result.side.version.name
    for other in dict.fromkeys([name, *engine.references.on(side.target).versions]):
        if accepted := engine.references.find(other, side):
            yield accepted
    # An earlier edit that passed without being accepted must not vouch for this one.
    if result.deterministic and name in at_head and at_head[name].prompt != side.version.prompt:
        last = side._replace(label=f"HEAD:{name}", version=at_head[name]._replace(name=name))
        if not missing_variables(last, engine.selection.cases):
            yield from engine.runner.run([last], engine.selection.cases)
