"""Put together the responder for each side and target, once for a command."""

from collections.abc import Mapping
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from prompt_regress.domain import Code, PastSide, Side, Target, Usage
from prompt_regress.engine.options import Listener, Options
from prompt_regress.errors import UserError
from prompt_regress.files.tree import DiskTree, Tree
from prompt_regress.files.user_code import UserCode
from prompt_regress.net.client import Budget
from prompt_regress.project.load import Suite
from prompt_regress.targets.responder import Responder
from prompt_regress.targets.simulator import Simulator, simulator_file

if TYPE_CHECKING:
    from prompt_regress.engine.app_responders import CodeSides
    from prompt_regress.engine.former_order import FormerOrder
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
        self.budget = options.budget or Budget(options.max_calls)
        self.simulators: dict[tuple[Tree, str], Simulator] = {}
        self.recorders: dict[tuple[str, str], Recorder] = {}
        self._former_orders: dict[tuple[str, str], FormerOrder] = {}
        self.shelves: dict[str, Shelf] = {}
        self._by_side: dict[int, tuple[Side, Responder]] = {}
        self._code_sides: CodeSides | None = None
        self.load_code = cache(UserCode)  # versions that share a simulator share its state

    def of_side(self, side: Side) -> Responder:
        if id(side) not in self._by_side:  # an identity takes longer to work out than a replay
            if isinstance(side.version.subject, Code):
                responder = self.code_sides.responder(side)
            else:
                responder = self.simulator(side) if side.target.can.is_simulated else self.of_target(side.target)
            self._by_side[id(side)] = (side, responder)
        return self._by_side[id(side)][1]

    def simulator(self, side: Side) -> Responder:
        tree, name = self.past[side.revision] if isinstance(side, PastSide) else self.store.tree, side.version.name
        if (tree, name) not in self.simulators:
            folders = self.suite.config.layout.simulators
            self.simulators[tree, name] = Simulator(lambda: self.load_code(tree, simulator_file(tree, folders, name)))
        return self.simulators[tree, name]

    @property
    def code_sides(self) -> "CodeSides":
        if not self._code_sides:
            from prompt_regress.engine.app_responders import CodeSides

            self._code_sides = CodeSides(self)
        return self._code_sides

    def of_target(self, target: Target) -> "Recorder":
        key = (target.name, target.identity)
        if key not in self.recorders:
            from prompt_regress.targets.recorder import Recorder

            start = partial(self._start, target) if self.options.may_call or self.options.dry_run else None
            recorder = self.recorders[key] = Recorder(target, self.shelf(target.name), start, self.options.refresh)
            recorder.takes_over = self.options.may_call and not self.options.dry_run
            recorder.is_reordered = lambda *about: self.former_order(target).differs(*about)
            if self.trusts_format_1(target):
                recorder.replay_without_sources()
        return self.recorders[key]

    def former_order(self, target: Target) -> "FormerOrder":
        from prompt_regress.engine.former_order import FormerOrder

        return self._former_orders.setdefault((target.name, target.identity), FormerOrder(self.suite, target))

    def trusts_format_1(self, target: Target) -> bool:
        """Those recordings know no sources. They count until anything newer is recorded, or git shows a change."""
        if not target.sources or not self.shelf(target.name).own.is_all_format_1:
            return False
        from prompt_regress.engine.former_sources import is_known_to_have_changed

        if is_known_to_have_changed(self.suite, target):
            return False
        self.listener.warn(
            f"the recordings of {target.name} do not say which state of its sources gave them; --refresh makes sure"
        )
        return True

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
            if self.options.only_to_cache:
                self.shelves[name].own.divert = self.cache.add if self.cache else lambda _: None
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
        of_code = self._code_sides.recorders if self._code_sides else []
        return [key for recorder in (*self.recorders.values(), *of_code) for key in recorder.keys_used]

    def usage(self) -> list[Usage]:
        return [recorder.usage() for recorder in self.recorders.values() if recorder.answered]

    def close(self) -> None:
        if self._code_sides:
            self._code_sides.close()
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
            progress = self.listener.progress if target.api != "relay" else lambda *_: None  # the app shows its own
            return Remote(target, self.store.tree.root, self.budget, progress)
        except UserError as error:
            if self._is_in_use_today(target):
                raise
            return Unreachable(target, error.message)  # nobody should need the key of a model that they have left

    def _is_in_use_today(self, target: Target) -> bool:
        config = self.suite.config
        named = self.options.target, *self.options.sides
        is_named = any(text and text.endswith(target.name) for text in named)
        return is_named or target in (config.target, config.judge, config.embeddings)
