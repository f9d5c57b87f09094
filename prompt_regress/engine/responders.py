"""Put together the responder for each side and target, once for a command."""

from collections.abc import Mapping
from functools import cache, partial
from typing import TYPE_CHECKING

from prompt_regress.engine.options import Listener, Options
from prompt_regress.files.code import UserCode
from prompt_regress.files.tree import DiskTree, Tree
from prompt_regress.model import SIMULATOR, PastSide, Side, Target, Usage
from prompt_regress.store import Store
from prompt_regress.targets.api import Budget
from prompt_regress.targets.responder import Responder
from prompt_regress.targets.simulator import Simulator, simulator_file

if TYPE_CHECKING:
    from prompt_regress.targets.recorder import Recorder, Shelf


class Responders:
    def __init__(self, store: Store, past: Mapping[str, Tree], options: Options, listener: Listener) -> None:
        """`past` has the project's files at each git revision that a side names."""
        self.store = store
        self.past = past
        self.options = options
        self.listener = listener
        self.budget = Budget(options.max_calls)
        self.simulators: dict[tuple[Tree, str], Simulator] = {}
        self.recorders: dict[tuple[str, str], Recorder] = {}
        self.shelves: dict[str, Shelf] = {}
        self.load_code = cache(UserCode)  # versions that share a simulator share its state

    def of_side(self, side: Side) -> Responder:
        if side.target is not SIMULATOR:
            return self.of_target(side.target)
        tree, name = self.past[side.revision] if isinstance(side, PastSide) else self.store.tree, side.version.name
        if (tree, name) not in self.simulators:
            self.simulators[tree, name] = Simulator(lambda: self.load_code(tree, simulator_file(tree, name)))
        return self.simulators[tree, name]

    def of_target(self, target: Target) -> "Recorder":
        key = (target.name, target.api)
        if key not in self.recorders:
            from prompt_regress.targets.recorder import Recorder

            start = partial(self._start, target) if self.options.may_call or self.options.dry_run else None
            self.recorders[key] = Recorder(target, self.shelf(target), start, self.options.refresh)
        return self.recorders[key]

    def shelf(self, target: Target) -> "Shelf":
        if target.name not in self.shelves:
            from prompt_regress.store.recordings import Recordings
            from prompt_regress.targets.recorder import Shelf

            def recordings(tree: Tree) -> Recordings:
                return Recordings(self.store._replace(tree=tree), target.name, self.listener.warn)

            tree = self.store.tree
            unstaged = cache(lambda: recordings(DiskTree(tree.root))) if self.options.staged else None
            self.shelves[target.name] = Shelf(recordings(tree), list(map(recordings, self.past.values())), unstaged)
        return self.shelves[target.name]

    def replaying(self) -> "Responders":
        """Responders on the same recordings that never call, and count for themselves."""
        options = self.options._replace(offline=True, refresh=False)
        twin = Responders(self.store, self.past, options, self.listener)
        twin.shelves = self.shelves
        return twin

    def usage(self) -> list[Usage]:
        return [recorder.usage() for recorder in self.recorders.values() if recorder.answered]

    def close(self) -> None:
        for recorder in self.recorders.values():
            recorder.close()

    def _start(self, target: Target) -> Responder:
        """Only now is the network code loaded, and the key read."""
        from prompt_regress.targets.batching import Batching

        responder: Responder
        if self.options.dry_run:
            from prompt_regress.targets.estimates import Estimator

            responder = Estimator(target, self.shelf(target).own.replies.values())
        else:
            from prompt_regress.targets.remote import Remote

            responder = Remote(target, self.store.tree.root, self.budget, self.listener.progress)
        return Batching(responder) if target.api == "embeddings" else responder
