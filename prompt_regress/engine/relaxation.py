"""What became more lenient since a revision, and what the cases and rules of that time would say."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from prompt_regress.checks import checks_of
from prompt_regress.domain import CaseState, Filter, Side
from prompt_regress.engine.engine import Engine
from prompt_regress.engine.references import first_of
from prompt_regress.engine.runner import Runner
from prompt_regress.errors import UserError
from prompt_regress.files.listing import listing
from prompt_regress.files.tree import Tree
from prompt_regress.formats.amounts import abbreviated, listed
from prompt_regress.gate import relaxation
from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.relaxation import Gatekeeping, Relaxation, Relaxed
from prompt_regress.project.cases.selection import select
from prompt_regress.project.config.load import load_configs
from prompt_regress.project.load import Suite, is_project, load_suite
from prompt_regress.project.prompts.requests import fits
from prompt_regress.project.prompts.versions import CURRENT, versions_of
from prompt_regress.project.sources import roots_of, watched_by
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
    found = relaxed_since(revision, then, engine.suite, with_states=not engine.options.base)
    return found._replace(former=_as_it_was(engine, then, old, new)) if found.is_lenient else found


def relaxed_since(revision: str, then: Suite, now: Suite, with_states: bool) -> Relaxation:
    old, new = (Gatekeeping(one.cases, one.config.rules, _states(one) if with_states else {}) for one in (then, now))
    found = relaxation.relaxation_since(abbreviated(revision), old, new, checks_of)
    found.relaxed.extend(Relaxed.key(*one) for one in (*_relaxed_grading(then, now), *_hidden(then, now)))
    return found


def _states(suite: Suite) -> Mapping[str, CaseState]:
    everything = load_accepted(suite.store, suite.config.target.name)
    accepted = everything.versions.get(everything.ships or "")
    return {id: case.state for id, case in accepted.cases.items() if case.state} if accepted else {}


def _relaxed_grading(then: Suite, now: Suite) -> Iterator[tuple[str, str]]:
    old, new = then.config, now.config
    if new.similarity < old.similarity:
        yield "similarity", f"similarity fell from {old.similarity:g} to {new.similarity:g}"
    if old.judge and new.judge and (old.judge.identity, old.judge_band) != (new.judge.identity, new.judge_band):
        yield "judge", "the judge changed"
    if old.embeddings and new.embeddings and old.embeddings.identity != new.embeddings.identity:
        yield "embeddings", "the model for embeddings changed"
    if old.against and old.against != new.against:
        yield "against", f"against is {new.against or 'gone'}, and was {old.against}"


def _hidden(then: Suite, now: Suite) -> Iterator[tuple[str, str]]:
    """Yield the settings that now keep more from the gate's sight."""
    old, new = then.config.source, now.config.source
    if added := [one.pattern for one in new.volatile if one not in old.volatile]:
        yield "volatile", f"newly under volatile: {listed(added, 5)}"
    if added := [host for host in new.allow_hosts if host not in old.allow_hosts]:
        yield "allow_hosts", f"newly under allow_hosts: {listed(added, 5)}"
    if (new.override or now.config.target.override) and not (old.override or then.config.target.override) and old.app:
        yield "override", "override is on"
    if left_out := _left_out_of_sources(then, now):
        yield "sources", f"no longer among the sources: {listed(left_out, 5)}"
    if (old.prompt, old.app) != (new.prompt, new.app):
        with suppress(UserError):  # It has moved, which hides nothing.
            former = versions_of(now.tree, then.config._replace(source=old._replace(sources=None)), []).get(CURRENT)
            is_imported = former and former.is_computed and former.subject == now.versions[now.baseline].subject
            key = "app" if old.app or (new.app and not old.prompt) else "prompt"
            if not is_imported:
                yield key, f"{key} points elsewhere, though what it guarded is still there"


def _left_out_of_sources(then: Suite, now: Suite) -> list[str]:
    old, new = then.config, now.config
    if (old.source.sources, old.target.source_globs) == (new.source.sources, new.target.source_globs):
        return []
    was, stays = (watched_by(one.config, now.tree, one.versions.get(CURRENT)) for one in (then, now))
    return [path for path in listing(now.tree, ["", *roots_of(old.source.sources)]) if was(path) and not stays(path)]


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
