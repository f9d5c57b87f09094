"""`carry`: take accepted results over to other suites."""

from collections.abc import Sequence
from typing import NamedTuple

from prompt_regress.domain import SOLE_SUITE
from prompt_regress.engine.lost_results import TOP, share_of, store_of
from prompt_regress.engine.options import Listener, Options
from prompt_regress.engine.work import open_work
from prompt_regress.errors import UserError, suggest
from prompt_regress.store import stored_suites
from prompt_regress.store.moving import Results, has_results, joined, leave_only, only, receive, results_in


class Carried(NamedTuple):
    taken: dict[str, list[str]]  # the ids of the cases that each suite got
    left: list[str]  # those that no suite has
    given_up: list[str]


def carry(options: Options, listener: Listener, source: str, targets: Sequence[str], drop: bool) -> Carried:
    """Move results that have lost their suite, or copy those of a suite that still exists."""
    suites = {task.name or TOP: task.suite for task in open_work(options, listener).tasks}
    tree = next(iter(suites.values())).tree
    stores = {
        name or TOP: store for name in (SOLE_SUITE, *stored_suites(tree)) if has_results(store := store_of(tree, name))
    }
    if source not in stores:
        hint = suggest(source, stores) if stores else "Nothing is accepted in this project."
        raise UserError(f"{source!r} has no accepted results", hint)
    if drop and source in suites:
        raise UserError(f"--drop is for results that have lost their suite, and {source!r} exists", "Leave it out.")
    results, shares = results_in(stores[source]), {}
    for name in targets:
        if name not in suites or name == source:
            raise UserError(f"there is no other suite {name!r}", suggest(name, suites.keys() - {source}))
        shares[name] = share_of(results, suites[name])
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


def _ids(results: Results) -> list[str]:
    return list(dict.fromkeys(id for one in results.values() for id in one.cases))
