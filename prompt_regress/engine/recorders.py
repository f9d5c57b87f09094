"""Put together the recorder of each target, and the stores that it looks in, once for a command."""

import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from prompt_regress.domain import Reply, Target, Usage
from prompt_regress.engine.options import Listener, Options
from prompt_regress.errors import UserError
from prompt_regress.files.tree import DiskTree, Tree
from prompt_regress.net.client import Api, Budget
from prompt_regress.project.load import Suite
from prompt_regress.store.cache import Cache
from prompt_regress.store.format_1 import Format1, History
from prompt_regress.store.recordings import Recordings, Unstaged, recorded_targets
from prompt_regress.store.replies import ReplyStore
from prompt_regress.targets.recorder import RecordedModel, Recorder
from prompt_regress.targets.responder import Source

if TYPE_CHECKING:
    from prompt_regress.app.recorded_calls import RecordedRelay
    from prompt_regress.app.secrets import Secrets
    from prompt_regress.engine.kept_results import KeptResults
    from prompt_regress.targets.embeddings import RecordedEmbeddings

Kind = Literal["reply", "embeddings", "response"]  # of answer, as `Guesses` names them
_FOR_A_FORK = (
    "Set it, or leave the check to CI. A pull request from a fork gets no secrets there: "
    "a maintainer who has read it can push its commits to a branch of this repository"
)
R = TypeVar("R", bound=Recorder[Any, Any])


class Recorders:
    def __init__(self, suite: Suite, past: Mapping[str, Tree], options: Options, listener: Listener) -> None:
        self.suite = suite
        self.past = past
        self.options = options
        self.mode = options.mode
        self.listener = listener
        self.budget = options.budget or Budget()
        self.cache = Cache(self._cache_folder, self.mode.calls, listener.warn)
        self.checkouts = ExitStack()
        self.recordings: dict[str, list[Recordings]] = {}
        self.all: dict[tuple[str, str, str], Any] = {}
        self.lock = threading.RLock()  # the relay asks from several threads

    @cached_property
    def secrets(self) -> "Secrets":
        from prompt_regress.app.secrets import Secrets

        return Secrets(self.suite.tree.root, self.suite.config.targets.values())

    def own(self, name: str) -> Recordings:
        return self.committed(name)[0]

    def committed(self, name: str) -> list[Recordings]:
        """Return the project's recordings, then each revision's, which has the replies to its own prompts."""
        if name not in self.recordings:
            # A change must not bring the replies that it is judged by, unless --offline asks for that.
            own = [] if self.options.base and self.past and not self.options.offline else [self.suite.tree]
            self.recordings[name] = [self._read(tree, name) for tree in (*own, *self.past.values())]
        return self.recordings[name]

    def stores(self, name: str) -> list[ReplyStore]:
        stores: list[ReplyStore] = [*self.committed(name)]
        if self.options.base:
            return [self.cache, *stores]
        if self.mode.calls:
            stores.insert(0 if self.options.only_to_cache else len(stores), self.cache)
        if self.options.staged:
            stores.append(Unstaged(partial(self._read, DiskTree(self.suite.tree.root), name)))
        return stores

    def of_model(self, target: Target, tree: Tree | None = None) -> RecordedModel:
        """A former program runs in a checkout of its `tree`."""

        def connect() -> Api[Any, Any]:
            from prompt_regress.targets import remote

            if not tree:
                return remote.connect(target, self.suite.tree.root)
            from prompt_regress.files.checkout import on_disk

            return remote.connect(target, self.checkouts.enter_context(on_disk(tree)))

        def make() -> RecordedModel:
            format_1 = Format1(target, self.committed(target.name), cache(partial(self._history, target)))
            start = partial(self._start, target, connect, "reply")
            return RecordedModel(target, self.stores(target.name), self.mode, start, format_1, self._redacted)

        return self._once("model", target, make)

    def of_embeddings(self, target: Target) -> "RecordedEmbeddings":
        from prompt_regress.targets.embeddings import Batching, RecordedEmbeddings

        def connect() -> Api[Any, Any]:
            from prompt_regress.providers.embeddings import Embeddings

            return Embeddings(target)

        def start() -> Batching:
            return Batching(self._start(target, connect, "embeddings"))

        return self._once(
            "embeddings", target, lambda: RecordedEmbeddings(target, self.stores(target.name), self.mode, start)
        )

    def of_relay(self, target: Target) -> "RecordedRelay":
        """Return the relay's recorder. Its keys omit the target's model and params, which are in the app's request."""
        from prompt_regress.app.recorded_calls import RecordedRelay

        def connect() -> Api[Any, Any]:
            from prompt_regress.app.upstream import Upstream

            return Upstream(target, self.secrets)

        settings = {key: value for key, value in target.settings.items() if key != "model"}
        target = target._replace(settings=settings, params={}, override=False)
        start = partial(self._start, target, connect, "response")
        return self._once("relay", target, lambda: RecordedRelay(target, self.stores(target.name), self.mode, start))

    def of_checks(self, target: Target) -> "KeptResults":
        from prompt_regress.engine.kept_results import KeptResults

        def never() -> Source[Any, Any]:
            raise AssertionError("a check's result is never asked of a target")

        return self._once("checks", target, lambda: KeptResults(target, self.stores(target.name), self.mode, never))

    def replaying(self, past: Mapping[str, Tree]) -> "Recorders":
        """Return recorders on the same recordings that never call, and count for themselves."""
        twin = Recorders(self.suite, past, self.options._replace(offline=True, refresh=False), self.listener)
        twin.recordings = {name: self.committed(name) for name in recorded_targets(self.suite.store)}
        return twin

    def usage(self) -> list[Usage]:
        return [recorder.usage() for recorder in self.all.values() if recorder.answered]

    def close(self) -> None:
        for recorder in self.all.values():
            recorder.close()
        self.cache.close()
        self.checkouts.close()

    def _redacted(self, reply: Reply) -> Reply:
        return self.secrets.redacted(reply)

    def _once(self, kind: str, target: Target, make: Callable[[], R]) -> R:
        key = (kind, target.name, target.identity)
        with self.lock:
            if key not in self.all:
                self.all[key] = make()
        recorder: R = self.all[key]
        return recorder

    def _start(self, target: Target, connect: Callable[[], Api[Any, Any]], kind: Kind) -> Source[Any, Any]:
        """Return the source of missing answers. Only now is the network code loaded, and the API key read."""
        if self.mode.estimates:
            from prompt_regress.targets.estimates import Estimator, Guesses

            return Estimator(getattr(Guesses(target, self.own(target.name).replies.values()), kind))
        from prompt_regress.net.environment import NotSet
        from prompt_regress.targets.remote import Remote, Unreachable

        if target.retired:
            return Unreachable(f"the service behind {target.name} has changed since, as its revision says")
        if limit := self.budget.max_cost:
            is_service = kind == "response" and not target.can.is_model
            lacks_price = not (target.price or is_service)
            name = next(iter(self.budget.unpriced), target.name)
            problem = f"{limit.source} cannot be kept, since the target {name!r} has no price"
            if self.budget.unpriced or (lacks_price and self._is_in_use_today(target)):
                raise UserError(problem, "Add price = { input = 0.15, output = 0.60 } to its table, or use max_calls.")
            if lacks_price:
                return Unreachable(problem)
        progress = self.listener.progress if kind != "response" else lambda *_: None  # an app shows its own
        try:
            return Remote(connect(), target, self.budget, progress)
        except UserError as error:
            if self._is_in_use_today(target) and self.options.base and isinstance(error, NotSet):
                return Unreachable(f"{error.message}. {_FOR_A_FORK}")
            if self._is_in_use_today(target):
                raise
            return Unreachable(error.message)  # nobody should need the key of a model that they have left

    def _is_in_use_today(self, target: Target) -> bool:
        config = self.suite.config
        is_named = any(text and text.endswith(target.name) for text in (self.options.target, *self.options.sides))
        return is_named or target in (config.target, config.judge, config.embeddings)

    def _read(self, tree: Tree, name: str) -> Recordings:
        return Recordings(self.suite.store._replace(tree=tree), name, self.listener.warn)

    def _history(self, target: Target) -> History:
        from prompt_regress.engine.history import ProjectHistory

        return ProjectHistory(self.suite, target)

    def _cache_folder(self) -> Path | None:
        from prompt_regress.files.git import Repository

        chosen = self.options.cache and self.options.cache.resolve()
        try:
            repository = Repository(self.suite.tree.root)
        except UserError:  # there is no repository
            return chosen
        if not chosen:
            return repository.shared_folder() / "prompt-regress" / "cache"
        if chosen.is_relative_to(repository.top) and repository.index(chosen.relative_to(repository.top).as_posix()):
            hint = "Name a folder of its own, and take those files out of git."
            raise UserError(f"git tracks files in the cache {chosen}, so a change could forge its replies", hint)
        return chosen
