"""`run`: compare each version with its own accepted results, the version that shipped before, or the baseline."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from prompt_regress.domain import Result, Side, Version, sides_differ
from prompt_regress.engine.engine import Engine, Purpose
from prompt_regress.gate.comparison import Gap
from prompt_regress.gate.losses import with_gains_of
from prompt_regress.gate.standing import Situation, standing_in
from prompt_regress.gate.verdict import Judgement, judge_run
from prompt_regress.project.prompts.requests import missing_variables


class Commit(NamedTuple):
    at_head: Mapping[str, Version]  # the versions that it edits, as they were
    wants_protection: bool  # as the hook does


_NO_COMMIT = Commit({}, wants_protection=False)


def chosen_versions(engine: Engine) -> list[str]:
    """Return the named versions; else the config's, with the baseline if it is not as accepted; else all."""
    suite, baseline = engine.suite, engine.baseline
    if engine.options.versions:
        names = list(dict.fromkeys(engine.options.versions))
        only_drafts = all(engine.side(name).version.draft for name in names)
        return [suite.baseline, *names] if only_drafts else names
    names = list(suite.config.versions or suite.versions)
    references = engine.references.of(baseline, ships=True)
    is_promoted = engine.references.on(baseline.target.name).ships not in (None, suite.baseline)
    has_changed = any(sides_differ(side, baseline) or reason == "former_target" for side, reason in references)
    if is_promoted or has_changed or all(suite.versions[name].draft for name in names):
        names.append(suite.baseline)
    return list(dict.fromkeys(names))


def versions_to_commit(engine: Engine, edited: list[Version]) -> list[str]:
    """Return the versions that a commit is judged on: edited ones even if `versions` omits them, but no drafts."""
    names = chosen_versions(engine)
    if not engine.options.versions:
        names += [version.name for version in edited if version.name not in names]
    return [name for name in names if not engine.suite.versions[name].draft]


def sides_to_run(engine: Engine, names: list[str]) -> list[Side]:
    return [engine.side(name) for name in dict.fromkeys([engine.suite.baseline, *names])]


def judge_versions(engine: Engine, names: list[str], commit: Commit = _NO_COMMIT) -> Judgement:
    run = engine.runner.run(sides_to_run(engine, names), engine.selection.cases)
    engine.references.note_today(run)
    results = {result.side.version.name: result for result in run}
    baseline = results[engine.suite.baseline]
    return judge_run(baseline, [standing_in(_situation(engine, results[name], baseline, commit)) for name in names])


def _situation(engine: Engine, result: Result, baseline: Result, commit: Commit) -> Situation:
    side, ships = result.side, result is baseline
    accepted = engine.references.on(side.target.name)
    own = engine.references.find(side.version.name, side)
    references = _references(engine, side, ships)
    in_merge = side.version.name in accepted.of_other_branch
    known = {id for reference in references for id in reference.outcomes} if in_merge else set()
    protector = own or next(iter(references), None) or engine.references.find(baseline.side.version.name, side)
    purpose: Purpose = "protect" if protector else "decide"
    vs_baseline = engine.compare(None if ships else baseline, result, "show" if references else purpose)
    return Situation(
        vs_baseline=vs_baseline.with_gaps(engine.blindness(baseline, result)),
        vs_references=[engine.compare(reference, result, "protect", known) for reference in references],
        baseline=baseline.side,
        is_accepted=own is not None and own.side.version.subject == side.version.subject,
        protector=protector,
        blind=_blind_to_new_prompt(engine, result, commit.at_head),
        shipping_is_unknown=bool(accepted.versions) and not accepted.ships,
        for_commit=commit.wants_protection,
    )


def _references(engine: Engine, side: Side, ships: bool) -> list[Result]:
    results = {one.reason: engine.references.result(one.side) for one in engine.references.of(side, ships)}
    if (ours := results.get("own")) and (theirs := results.get("other_branch")):
        results |= {"own": with_gains_of(theirs, ours), "other_branch": with_gains_of(ours, theirs)}
    # A filter that picks only new cases leaves nothing to compare, which is no gap.
    return [
        one for one in results.values() if not engine.selection.filter or one.outcomes or sides_differ(one.side, side)
    ]


def _blind_to_new_prompt(engine: Engine, result: Result, at_head: Mapping[str, Version]) -> list[Gap]:
    """Return a gap if the replies equal those of another known prompt, since the target missed the difference."""
    side = result.side
    can_be_blind = result.deterministic or side.target.body_variables is not None
    accepted = engine.references.on(side.target.name).versions.values()
    if not can_be_blind or any(one.version.subject == side.version.subject for one in accepted):
        return []
    for other in _known_results(engine, result, at_head):
        if found := engine.blindness(other, result):
            return found
    return []


def _known_results(engine: Engine, result: Result, at_head: Mapping[str, Version]) -> Iterator[Result]:
    side, name = result.side, result.side.version.name
    for other in dict.fromkeys([name, *engine.references.on(side.target.name).versions]):
        if accepted := engine.references.find(other, side):
            yield accepted
    # An earlier edit that passed without being accepted must not vouch for this one.
    if result.deterministic and name in at_head and at_head[name].subject != side.version.subject:
        last = side._replace(label=f"HEAD:{name}", version=at_head[name]._replace(name=name))
        if not missing_variables(last, engine.selection.cases):
            yield from engine.runner.run([last], engine.selection.cases)
