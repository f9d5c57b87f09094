"""Accepted results that have lost their suite: the gap that they are, and `carry`, which closes it."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from prompt_regress.engine.options import Listener, Options
from prompt_regress.engine.work import open_work
from prompt_regress.errors import UserError, suggest
from prompt_regress.files.tree import Tree
from prompt_regress.gate.comparison import Gap
from prompt_regress.gate.verdict import Judgement, judge_diff, judge_run
from prompt_regress.project.config.layout import Layout
from prompt_regress.project.load import Suite
from prompt_regress.store import Store, stored_suites
from prompt_regress.store.moving import Results, has_results, joined, leave_only, only, receive, results_in

TOP = "."  # the project without suites, on the command line


class Carried(NamedTuple):
    taken: dict[str, list[str]]  # the ids of the cases that each suite got
    left: list[str]  # those that no suite has
    given_up: list[str]


def lost_results(tree: Tree, names: Collection[str | None], suites: list[Suite]) -> list[Gap]:
    lost = [name for name in (None, *stored_suites(tree)) if name not in names and has_results(_store(tree, name))]
    return [_gap(name, _store(tree, name), suites) for name in lost]


def with_gaps(judgement: Judgement, gaps: Sequence[Gap]) -> Judgement:
    if judgement.question == "diff":
        return judge_diff(judgement.deciding.with_gaps(list(gaps)))
    standings = [s._replace(vs_reference=s.vs_reference.with_gaps(list(gaps))) for s in judgement.standings.values()]
    return judge_run(judgement.baseline, standings)


def carry(options: Options, listener: Listener, source: str, targets: Sequence[str], drop: bool) -> Carried:
    """Results that have lost their suite move. Those of a suite that still exists are copied."""
    suites = {task.name or TOP: task.suite for task in open_work(options, listener).tasks}
    tree = next(iter(suites.values())).tree
    stores = {name or TOP: store for name in (None, *stored_suites(tree)) if has_results(store := _store(tree, name))}
    if source not in stores:
        hint = suggest(source, stores) if stores else "Nothing is accepted in this project."
        raise UserError(f"{source!r} has no accepted results", hint)
    if drop and source in suites:
        raise UserError(f"--drop is for results that have lost their suite, and {source!r} exists", "Leave it out.")
    results, shares = results_in(stores[source]), {}
    for name in targets:
        if name not in suites or name == source:
            raise UserError(f"there is no other suite {name!r}", suggest(name, suites.keys() - {source}))
        shares[name] = _share(results, suites[name])
        if not shares[name]:
            raise UserError(f"{name!r} has none of these cases", f"Move them to {suites[name].config.layout.golden}/.")
    for name, whole in {name: joined(share, suites[name].store) for name, share in shares.items()}.items():
        receive(suites[name].store, whole, stores[source])
    taken = {name: _ids(share) for name, share in shares.items()}
    if source in suites:
        return Carried(taken, [], [])
    gone = {id for ids in taken.values() for id in ids}
    rest = only(results, lambda id, _: id not in gone)
    leave_only(stores[source], {} if drop else rest)
    return Carried(taken, [], _ids(rest)) if drop else Carried(taken, _ids(rest), [])


def _gap(name: str | None, store: Store, suites: list[Suite]) -> Gap:
    whose = f"of {name}" if name else "from before [suites]"
    problem, source, heirs = f"the accepted results {whose} belong to no suite", name or TOP, []
    with suppress(UserError):  # damaged ones are lost all the same
        results = results_in(store)
        heirs = [suite.name or TOP for suite in suites if not has_results(suite.store) and _share(results, suite)]
    if heirs:
        return Gap("suite_gone", problem, "Carry them over with:", ("carry", source, *heirs))
    way_out = f"Give them to a suite with `carry {source} SUITE`, or give them up with:"
    return Gap("suite_gone", problem, way_out, ("carry", source, "--drop"))


def _share(results: Results, suite: Suite) -> Results:
    ids, inputs = {case.id for case in suite.cases}, {case.input_digest for case in suite.cases}
    return only(results, lambda id, case: id in ids or case.input_digest in inputs)


def _ids(results: Results) -> list[str]:
    return list(dict.fromkeys(id for one in results.values() for id in one.cases))


def _store(tree: Tree, name: str | None) -> Store:
    return Store(tree, Layout(name).stored)
