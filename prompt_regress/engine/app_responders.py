"""Responders for the sides whose requests the application's code makes."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from prompt_regress.app.process import AppFailed
from prompt_regress.app.runtime import Runtime
from prompt_regress.domain import AcceptedSide, App, Code, LiveSide, PastSide, Sent, Side, SourceFile
from prompt_regress.engine.recorders import Recorders
from prompt_regress.errors import UserError
from prompt_regress.files.checkout import CODE, checkout
from prompt_regress.files.git import GitTree, Repository
from prompt_regress.files.listing import listing
from prompt_regress.files.tree import DiskTree, EditedTree, Tree
from prompt_regress.project.config.load import Config
from prompt_regress.project.sources import matcher, roots_of
from prompt_regress.store import FOLDER
from prompt_regress.store.accepted import load_accepted
from prompt_regress.store.keys import side_key
from prompt_regress.targets.recorder import RecordedModel
from prompt_regress.targets.responder import Responder


class AppResponders:
    def __init__(
        self, recorders: Recorders, simulator: Callable[[Side], Responder], config_of: Callable[[Side], Config]
    ) -> None:
        self.recorders = recorders
        self.simulator = simulator
        self.config_of = config_of
        self.suite = recorders.suite
        self.known: dict[str, Responder] = {}
        self.former_code: list[RecordedModel] = []
        self.cleanup = ExitStack()
        self.folder = cache(self._folder)

    def responder(self, side: Side) -> Responder:
        origin = side.revision if isinstance(side, PastSide) else type(side).__name__
        key = f"{origin} {side.target.name} {side_key(side)}"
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
        own = self.config_of(side).source
        tree = recorders.past[side.revision] if isinstance(side, PastSide) else self.suite.tree
        return Runtime(
            code,
            side.target,
            self.suite.tree.root,
            cache(partial(self.folder, tree, code.sources, isinstance(side, AcceptedSide))),
            config.source.python,
            config.source.volatile,
            {key: self.suite.former_target(target) for key, target in own.upstream},
            own.allow_hosts,
            dict(own.services),
            secrets=recorders.secrets,
            all_targets=[*config.targets.values(), *self.config_of(side).targets.values()],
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
        reads = tree.reads[self.suite.name]
        reads.files.update(message.get("opened", ()))
        reads.folders.update(message.get("listed", ()))
        reads.are_all &= not message.get("starts_programs")
        imported, opened = message.get("from_work_tree", []), message.get("opened_in_work_tree", [])
        if not (imported or opened):
            return
        judged, on_disk = (listing(one, [*imported, *opened]) for one in (tree, DiskTree(tree.root)))
        for path in imported:
            # Beside the project, the work tree's file will do as long as it is the same.
            if judged.get(path) != on_disk.get(path) or (path in judged and not path.startswith("../")):
                raise AppFailed(
                    f"the app imported {path} from the work tree, not from the code that is judged. An editable "
                    "install does that; put the package at the top of the project or in src/"
                )
        for path in opened:
            if path in judged and judged[path] != on_disk.get(path):
                raise AppFailed(
                    f"the app read {path} from the work tree, where it differs from the file that is judged"
                )

    def _folder(self, tree: Tree, sources: tuple[SourceFile, ...], is_former: bool) -> Path:
        """Return the work tree, or a checkout of staged or past files, or of today's with the former sources."""
        if not is_former and not isinstance(tree, GitTree | EditedTree):
            return tree.root
        globs, without = self.suite.config.source.sources, [FOLDER]
        if is_former:
            today = filter(matcher(globs), listing(tree, roots_of(globs)))
            without += {path for path in today if not path.startswith("../")} - {file.path for file in sources}
            sources = (*self._outside_at_head(tree), *sources)
        # By default every file is a source, and most of them are only data, which a link serves as well.
        to_write = [file for file in sources if is_former or globs is not None or file.path.endswith(CODE)]
        return self.cleanup.enter_context(checkout(tree, to_write, without))

    def _outside_at_head(self, tree: Tree) -> list[SourceFile]:
        """Return what today's app reads beside the project, as it was committed.

        Accepted results may not hold those files yet. With today's, the former app would share the harm of an edit.
        """
        read = tree.reads[self.suite.name].files.copy()
        if outside := [path for path in read if path.startswith("../") and (tree.root / path).is_file()]:
            with suppress(UserError):  # there is no commit yet
                return list(listing(Repository(tree.root).project_at("HEAD"), outside).values())
        return []

    def _accepted_requests(self, side: Side, case_id: str) -> list[Sent]:
        accepted = load_accepted(self.suite.store, side.target.name).versions.get(side.version.name)
        case = accepted.cases.get(case_id) if accepted else None
        return [step.sent for step in case.samples[0][0].steps if step.sent] if case else []
