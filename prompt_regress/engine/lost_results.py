"""Accepted results that have lost their suite, which is a gap until `carry` closes it."""

from collections.abc import Collection
from contextlib import suppress

from prompt_regress.domain import SOLE_SUITE
from prompt_regress.errors import UserError
from prompt_regress.files.tree import Tree
from prompt_regress.gate.comparison import Gap
from prompt_regress.project.config.layout import Layout
from prompt_regress.project.load import Suite
from prompt_regress.store import Store, stored_suites
from prompt_regress.store.moving import Results, has_results, only, results_in

TOP = "."  # how `carry` names the sole suite on the command line


def lost_results(tree: Tree, names: Collection[str], suites: list[Suite]) -> list[Gap]:
    lost = [
        name for name in (SOLE_SUITE, *stored_suites(tree)) if name not in names and has_results(store_of(tree, name))
    ]
    return [_gap(name, store_of(tree, name), suites) for name in lost]


def _gap(name: str, store: Store, suites: list[Suite]) -> Gap:
    whose = f"of {name}" if name else "from before [suites]"
    problem, source, heirs = f"the accepted results {whose} belong to no suite", name or TOP, []
    with suppress(UserError):  # damaged ones are lost all the same
        results = results_in(store)
        heirs = [suite.name or TOP for suite in suites if not has_results(suite.store) and share_of(results, suite)]
    if heirs:
        return Gap("suite_gone", problem, "Carry them over with:", ("carry", source, *heirs))
    way_out = f"Give them to a suite with `carry {source} SUITE`, or, if a person decides to drop them:"
    return Gap("suite_gone", problem, way_out, ("carry", source, "--drop"))


def share_of(results: Results, suite: Suite) -> Results:
    ids, inputs = {case.id for case in suite.cases}, {case.input_digest for case in suite.cases}
    return only(results, lambda id, case: id in ids or case.input_digest in inputs)


def store_of(tree: Tree, name: str) -> Store:
    return Store(tree, Layout(name).stored)
