"""Responders for the sides whose requests the application's code makes."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any

from prompt_regress.app.process import AppFailed
from prompt_regress.app.runtime import Runtime
from prompt_regress.domain import AcceptedSide, App, Code, LiveSide, PastSide, Sent, Side, SourceFile
from prompt_regress.engine.recorders import Recorders
from prompt_regress.files.checkout import checkout
from prompt_regress.files.git import GitTree
from prompt_regress.files.listing import keep_in_git, listing
from prompt_regress.files.tree import EditedTree, Tree
from prompt_regress.project.sources import matcher
from prompt_regress.store import FOLDER
from prompt_regress.store.accepted import load_accepted
from prompt_regress.store.keys import side_key
from prompt_regress.targets.recorder import RecordedModel
from prompt_regress.targets.responder import Responder


class AppResponders:
    def __init__(self, recorders: Recorders, simulator: Callable[[Side], Responder]) -> None:
        self.recorders = recorders
        self.simulator = simulator
        self.suite = recorders.suite
        self.known: dict[str, Responder] = {}
        self.former_code: list[RecordedModel] = []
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

        model = runtime.simulator if side.target.can.is_simulated else self.recorders.of_model(side.target)
        return PromptFunctionResponder(runtime, model)

    def _recorded(self, side: AcceptedSide, running: Responder) -> Responder:
        """Record the former code's transcripts whole, so that an offline verdict needs neither that code nor git."""
        recorders = self.recorders
        if recorders.mode.estimates or running.deterministic:
            return running
        as_target = side.target._replace(api="code", settings={"side": side_key(side)})
        stores = recorders.stores(side.target.name)
        self.former_code.append(RecordedModel(as_target, stores, recorders.mode, lambda: running))
        return self.former_code[-1]

    def _runtime(self, side: Side) -> Runtime:
        recorders, config, code = self.recorders, self.suite.config, side.version.subject
        assert isinstance(code, Code)
        tree = recorders.past[side.revision] if isinstance(side, PastSide) else self.suite.tree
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
            dict(config.source.services),
            all_targets=config.targets.values(),
            offline=not recorders.options.may_call,
            is_dry_run=recorders.options.dry_run,
            is_former=not isinstance(side, LiveSide),
            is_hook=recorders.options.staged,
            observe=partial(self._observe, tree),
            simulator=self.simulator(side),
            recorder=recorders.of_relay,
            accepted_requests=partial(self._accepted_requests, side),
            progress=partial(recorders.listener.progress, "the app"),
            warn=recorders.listener.warn,
        )

    def _observe(self, tree: Tree, message: dict[str, Any]) -> None:
        for path in message.get("from_work_tree", ()):
            if path in self.listing(self.suite.tree) or path in self.listing(tree):
                raise AppFailed(
                    f"the app imported {path} from the work tree, not from the code that is judged. An editable "
                    "install does that; put the package at the top of the project or in src/"
                )

    def _folder(self, tree: Tree, former: tuple[SourceFile, ...] | None) -> Path:
        """Return the work tree, or a checkout of staged or past files, or of today's with the former sources."""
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
