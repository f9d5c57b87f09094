"""Responders for the sides whose requests the application's code makes."""

import threading
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from prompt_regress.app.runtime import Runtime
from prompt_regress.domain import AcceptedSide, App, Code, LiveSide, PastSide, Sent, Side, SourceFile, Target
from prompt_regress.files.checkout import checkout
from prompt_regress.files.git import GitTree
from prompt_regress.files.listing import keep_in_git, listing
from prompt_regress.files.tree import EditedTree, Tree
from prompt_regress.project.sources import matcher
from prompt_regress.store import FOLDER
from prompt_regress.store.accepted import load_accepted
from prompt_regress.store.keys import side_key
from prompt_regress.targets.recorder import Recorder
from prompt_regress.targets.responder import Responder

if TYPE_CHECKING:
    from prompt_regress.engine.responders import Responders


class CodeSides:
    def __init__(self, responders: "Responders") -> None:
        self.responders = responders
        self.suite = responders.suite
        self.known: dict[str, Responder] = {}
        self.recorders: list[Recorder] = []
        self._relayed: dict[str, tuple[Target, Responder]] = {}
        self.lock = threading.Lock()
        self.cleanup = ExitStack()
        self.folder = cache(self._folder)
        self.listing = cache(listing)

    def responder(self, side: Side) -> Responder:
        key = f"{type(side).__name__} {side.target.name} {side_key(side)}"
        if key not in self.known:
            responder = self._running(side)
            if isinstance(side, AcceptedSide):
                responder = self._recorded(side, responder)
            self.known[key] = responder
        return self.known[key]

    def close(self) -> None:
        for responder in self.known.values():
            responder.close()
        self.cleanup.close()

    def _running(self, side: Side) -> Responder:
        runtime = self._runtime(side)
        if isinstance(runtime.code, App):
            from prompt_regress.app.application import Application

            return Application(runtime)
        from prompt_regress.app.prompt_function import PromptFunctionResponder

        model = runtime.simulator if side.target.can.is_simulated else self.responders.of_target(side.target)
        return PromptFunctionResponder(runtime, model)

    def _recorded(self, side: AcceptedSide, running: Responder) -> Responder:
        """The former code's transcripts are recorded whole, so that an offline verdict needs neither it nor git."""
        options = self.responders.options
        if options.dry_run or running.deterministic:
            return running
        as_target = side.target._replace(api="code", settings={"side": side_key(side)})
        start = (lambda: running) if options.may_call else None
        self.recorders.append(Recorder(as_target, self.responders.shelf(side.target.name), start, options.refresh))
        return self.recorders[-1]

    def _runtime(self, side: Side) -> Runtime:
        responders, config, code = self.responders, self.suite.config, side.version.subject
        assert isinstance(code, Code)
        tree = responders.past[side.revision] if isinstance(side, PastSide) else self.suite.tree
        former = code.sources if isinstance(side, AcceptedSide) else None
        return Runtime(
            code,
            side.target,
            self.suite.tree.root,
            partial(self.folder, tree, former),
            config.source.python,
            config.source.volatile,
            dict(config.source.upstream),
            config.source.allow_hosts,
            all_targets=config.targets.values(),
            offline=not responders.options.may_call,
            is_dry_run=responders.options.dry_run,
            is_former=not isinstance(side, LiveSide),
            is_tracked=lambda path: path in self.listing(self.suite.tree) or path in self.listing(tree),
            simulator=responders.simulator(side),
            recorder=self._relay_recorder,
            accepted_requests=partial(self._accepted_requests, side),
            progress=partial(responders.listener.progress, "the app"),
        )

    def _relay_recorder(self, target: Target) -> Responder:
        """The model and params are in the app's request, so those of the target are no part of a key."""
        with self.lock:  # the relay asks from several threads
            if target.name not in self._relayed or self._relayed[target.name][0] is not target:
                settings = {key: value for key, value in target.settings.items() if key != "model"}
                relayed = target._replace(api="relay", settings=settings, params={}, override=False)
                self._relayed[target.name] = target, self.responders.of_target(relayed)
            return self._relayed[target.name][1]

    def _folder(self, tree: Tree, former: tuple[SourceFile, ...] | None) -> Path:
        """The work tree; or a checkout of staged or past files; or one of today's with the former sources."""
        if former is None and not isinstance(tree, GitTree | EditedTree):
            return tree.root
        files = {path: file for path, file in self.listing(tree).items() if not path.startswith(f"{FOLDER}/")}
        if former is not None:
            is_source = matcher(self.suite.config.source.sources)
            files = {path: file for path, file in files.items() if not is_source(path)}
            if not isinstance(tree, GitTree):
                keep_in_git(tree, tuple(files.values()))
            files |= {file.path: file for file in former}
        return self.cleanup.enter_context(checkout(tree.root, files.values()))

    def _accepted_requests(self, side: Side, case_id: str) -> list[Sent]:
        accepted = load_accepted(self.suite.store, side.target.name).versions.get(side.version.name)
        case = accepted.cases.get(case_id) if accepted else None
        return [step.sent for step in case.samples[0][0].steps if step.sent] if case else []
