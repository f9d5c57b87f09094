"""Find the responder of each side, once for a command."""

from collections.abc import Mapping
from functools import cache, cached_property
from typing import TYPE_CHECKING

from prompt_regress.domain import BaseSide, PastSide, Side, Template, Usage
from prompt_regress.engine.options import Listener, Options
from prompt_regress.files.tree import Tree
from prompt_regress.files.user_code import UserCode
from prompt_regress.project.config.load import Config
from prompt_regress.project.load import Suite
from prompt_regress.targets.responder import Responder
from prompt_regress.targets.simulator import Simulator, simulator_file

if TYPE_CHECKING:
    from prompt_regress.engine.app_responders import AppResponders
    from prompt_regress.engine.recorders import Recorders


class Responders:
    def __init__(self, suite: Suite, past: Mapping[str, Tree], options: Options, listener: Listener) -> None:
        """`past` has the project's files at each git revision that a side names."""
        self.suite = suite
        self.past = dict(past)
        self.past_configs: dict[str, Config] = {}  # of the revisions whose sides run with their own
        self.options = options
        self.listener = listener
        self.simulators: dict[tuple[Tree, str], Simulator] = {}
        self._by_side: dict[int, tuple[Side, Responder]] = {}
        self._recorders: Recorders | None = None
        self._apps: AppResponders | None = None
        self.load_code = cache(UserCode)  # versions that share a simulator share its state

    @property
    def recorders(self) -> "Recorders":
        if not self._recorders:  # a simulator never pays for them
            from prompt_regress.engine.recorders import Recorders

            self._recorders = Recorders(self.suite, self.past, self.options, self.listener)
        return self._recorders

    def of_side(self, side: Side) -> Responder:
        if id(side) not in self._by_side:  # an identity takes longer to work out than a replay
            self._by_side[id(side)] = (side, self._responder(side))
        return self._by_side[id(side)][1]

    def add_past(self, revision: str, tree: Tree, config: Config) -> None:
        self.past[revision], self.past_configs[revision] = tree, config

    def config_of(self, side: Side) -> Config:
        return self.past_configs.get(side.revision if isinstance(side, PastSide) else "", self.suite.config)

    @cached_property
    def before_refresh(self) -> "Responders":
        """Return responders that replay what was recorded when they were first asked."""
        return self.replaying(self.past)

    def replaying(self, past: Mapping[str, Tree]) -> "Responders":
        """Return responders on the same recordings that never call, and count for themselves."""
        recorders = self.recorders.replaying(past)
        # A replay tries targets that nobody asked for, such as the judge's, so its warnings would mislead.
        twin = Responders(self.suite, past, recorders.options, self.listener._replace(warn=lambda _: None))
        twin._recorders, twin.past_configs = recorders, self.past_configs
        return twin

    def keys_asked(self) -> list[str]:
        recorders = [*self.recorders.all.values(), *(self._apps.former_code if self._apps else ())]
        return [key for recorder in recorders for key in recorder.keys_used]

    def usage(self) -> list[Usage]:
        return self._recorders.usage() if self._recorders else []

    def close(self) -> None:
        if "before_refresh" in self.__dict__:
            self.before_refresh.close()
        if self._apps:
            self._apps.close()
        if self._recorders:
            self._recorders.close()

    def _responder(self, side: Side) -> Responder:
        if isinstance(side.version.subject, Template):
            return self._simulator(side) if side.target.can.is_simulated else self._model(side)
        if not self._apps:
            from prompt_regress.engine.app_responders import AppResponders

            self._apps = AppResponders(self.recorders, self._simulator, self.config_of)
        return self._apps.responder(side)

    def _model(self, side: Side) -> Responder:
        target, today = side.target, self.suite.config.targets.get(side.target.name)
        if isinstance(side, BaseSide) and target.can.is_program and not (today and today.identity == target.identity):
            return self.recorders.of_model(target, self.past[side.revision])
        return self.recorders.of_model(target)

    def _simulator(self, side: Side) -> Responder:
        tree, name = self.past[side.revision] if isinstance(side, PastSide) else self.suite.tree, side.version.name
        if (tree, name) not in self.simulators:
            folders = self.config_of(side).layout.simulators
            self.simulators[tree, name] = Simulator(lambda: self.load_code(tree, simulator_file(tree, folders, name)))
        return self.simulators[tree, name]
