"""What became more lenient since a revision, and what the cases and rules of that time would say."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from prompt_regress.checks import checks_of
from prompt_regress.domain import CaseState, Filter, Side
from prompt_regress.engine.engine import Engine
from prompt_regress.engine.references import first_of
from prompt_regress.engine.runner import Runner
from prompt_regress.errors import UserError
from prompt_regress.files.tree import Tree
from prompt_regress.gate import relaxation
from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.relaxation import Gatekeeping, Relaxation
from prompt_regress.project.cases.selection import select
from prompt_regress.project.config.load import load_configs
from prompt_regress.project.load import Suite, is_project, load_suite
from prompt_regress.project.prompts.requests import fits
from prompt_regress.store.accepted import load_accepted


def suite_at(tree: Tree, name: str) -> Suite | None:
    with suppress(UserError):  # there was none yet, or it was broken
        return load_suite(tree, [], name)
    return None


def suites_gone(trees: Mapping[str, Tree], names: Collection[str]) -> list[tuple[str, str]]:
    """Return each revision with each suite that it has, and that is not among today's `names`."""
    gone: list[tuple[str, str]] = []
    for revision, tree in trees.items():
        with suppress(UserError):
            if is_project(tree):
                gone += [(revision, name) for name in load_configs(tree) if name not in names]
    return gone


def relaxation_since(engine: Engine, revision: str, then: Suite, old: Side | None, new: Side) -> Relaxation:
    """Find what became more lenient. `old` is what shipped then, or None for the accepted results of that time."""
    now = engine.suite
    found = relaxation.relaxation_since(revision, _gatekeeping(then), _gatekeeping(now), checks_of)
    found.relaxed.extend(_relaxed_grading(then, now))
    return found._replace(former=_as_it_was(engine, then, old, new)) if found.is_lenient else found


def _gatekeeping(suite: Suite) -> Gatekeeping:
    return Gatekeeping(suite.cases, suite.config.rules, _states(suite))


def _states(suite: Suite) -> Mapping[str, CaseState]:
    everything = load_accepted(suite.store, suite.config.target.name)
    accepted = everything.versions.get(everything.ships or "")
    return {id: case.state for id, case in accepted.cases.items() if case.state} if accepted else {}


def _relaxed_grading(then: Suite, now: Suite) -> list[str]:
    old, new = then.config, now.config
    found = []
    if new.similarity < old.similarity:
        found.append(f"similarity fell from {old.similarity:g} to {new.similarity:g}")
    if old.judge and new.judge and (old.judge.identity, old.judge_band) != (new.judge.identity, new.judge_band):
        found.append("the judge changed")
    return found


def _as_it_was(engine: Engine, then: Suite, old: Side | None, new: Side) -> Comparison | None:
    """Judge today's version under the cases, checks and rules of that time."""
    cases = [case for case in then.cases if not case.skip and fits(new, case)]
    if not cases:
        return None
    # What is confirmed on the way belongs to today's folder, and a past revision's accepted results to its own.
    suite = then._replace(cases=cases, store=engine.suite.store if old else then.store)
    rules = then.config.rules._replace(confirm=engine.rules.confirm)
    former = Engine(Runner(suite, engine.runner.responders), select(cases, Filter()), rules)
    references = former.references.of(new, ships=True)
    old = old or first_of(references, "former_target")
    if not old and former.references.on(new.target.name).ships:
        old = first_of(references, "formerly_shipping", "own")
    with suppress(UserError):  # such as a variable that the old prompt needs
        return former.diff(old, new) if old else None
    return None
