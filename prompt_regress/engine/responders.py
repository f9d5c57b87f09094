"""Put together the responder for each side and target, once for a command."""

from collections.abc import Mapping
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from prompt_regress.engine.options import Listener, Options
from prompt_regress.errors import UserError
from prompt_regress.files.code import UserCode
from prompt_regress.files.tree import DiskTree, Tree
from prompt_regress.model import SIMULATOR, PastSide, Side, Target, Usage
from prompt_regress.project.load import Suite
from prompt_regress.targets.api import Budget
from prompt_regress.targets.responder import Responder
from prompt_regress.targets.simulator import Simulator, simulator_file

if TYPE_CHECKING:
    from prompt_regress.store.cache import Cache
    from prompt_regress.targets.recorder import Recorder, Shelf


class Responders:
    def __init__(self, suite: Suite, past: Mapping[str, Tree], options: Options, listener: Listener) -> None:
        """`past` has the project's files at each git revision that a side names."""
        self.suite = suite
        self.store = suite.store
        self.past = past
        self.options = options
        self.listener = listener
        self.budget = Budget(options.max_calls)
        self.simulators: dict[tuple[Tree, str], Simulator] = {}
        self.recorders: dict[tuple[str, str], Recorder] = {}
        self.shelves: dict[str, Shelf] = {}
        self._by_object: dict[int, tuple[Target, Responder]] = {}
        self.load_code = cache(UserCode)  # versions that share a simulator share its state

    def of_side(self, side: Side) -> Responder:
        if side.target is not SIMULATOR:
            if id(side.target) not in self._by_object:  # an identity takes longer to work out than a replay
                self._by_object[id(side.target)] = (side.target, self.of_target(side.target))
            return self._by_object[id(side.target)][1]
        tree, name = self.past[side.revision] if isinstance(side, PastSide) else self.store.tree, side.version.name
        if (tree, name) not in self.simulators:
            self.simulators[tree, name] = Simulator(
                lambda: self.load_code(tree, simulator_file(tree, self.suite.config.layout.simulators, name))
            )
        return self.simulators[tree, name]

    def of_target(self, target: Target) -> "Recorder":
        key = (target.name, target.identity)
        if key not in self.recorders:
            from prompt_regress.targets.recorder import Recorder

            start = partial(self._start, target) if self.options.may_call or self.options.dry_run else None
            self.recorders[key] = Recorder(target, self.shelf(target.name), start, self.options.refresh)
        return self.recorders[key]

    def shelf(self, name: str) -> "Shelf":
        if name not in self.shelves:
            from prompt_regress.store.recordings import Recordings
            from prompt_regress.targets.recorder import Shelf

            def recordings(tree: Tree) -> Recordings:
                return Recordings(self.store._replace(tree=tree), name, self.listener.warn)

            tree = self.store.tree
            unstaged = cache(lambda: recordings(DiskTree(tree.root))) if self.options.staged else None
            self.shelves[name] = Shelf(
                recordings(tree), list(map(recordings, self.past.values())), unstaged, lambda: self.cache
            )
        return self.shelves[name]

    @cached_property
    def cache(self) -> "Cache | None":
        """A dry run writes nothing, so it leaves the cache alone. Offline, no recorder asks for it."""
        from prompt_regress.files.git import Repository
        from prompt_regress.store.cache import Cache

        try:
            return None if self.options.dry_run else Cache(Repository(self.store.tree.root).shared_folder())
        except UserError:  # there is no repository
            return None

    def replaying(self, past: Mapping[str, Tree]) -> "Responders":
        """Responders on the same recordings that never call, and count for themselves."""
        from prompt_regress.store.recordings import recorded_targets

        options = self.options._replace(offline=True, refresh=False)
        twin = Responders(self.suite, past, options, self.listener)
        twin.shelves = {name: self.shelf(name) for name in recorded_targets(self.store)}
        return twin

    def keys_asked(self) -> list[str]:
        return [key for recorder in self.recorders.values() for key in recorder.answered]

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

            responder = Estimator(target, self.shelf(target.name).own.replies.values())
        else:
            responder = self._connect(target)
        return Batching(responder) if target.api == "embeddings" else responder

    def _connect(self, target: Target) -> Responder:
        from prompt_regress.targets.remote import Remote
        from prompt_regress.targets.unreachable import Unreachable

        if target.retired:
            return Unreachable(target, f"the service behind {target.name} has changed since, as its revision says")
        try:
            return Remote(target, self.store.tree.root, self.budget, self.listener.progress)
        except UserError as error:
            if self._is_in_use_today(target):
                raise
            return Unreachable(target, error.message)  # nobody should need the key of a model that they have left

    def _is_in_use_today(self, target: Target) -> bool:
        config = self.suite.config
        named = self.options.target, *self.options.sides
        is_named = any(text and text.endswith(target.name) for text in named)
        return is_named or target in (config.target, config.judge, config.embeddings)
