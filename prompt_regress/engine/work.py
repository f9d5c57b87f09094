"""Load the suites that a command is about."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from prompt_regress.domain import SOLE_SUITE
from prompt_regress.engine.limits import graders, targets_called, with_budget
from prompt_regress.engine.options import Listener, Options
from prompt_regress.errors import UserError, suggest
from prompt_regress.files.tree import Tree
from prompt_regress.formats.amounts import listed
from prompt_regress.gate.comparison import Gap
from prompt_regress.project.cases.selection import select
from prompt_regress.project.config.load import Config, load_configs
from prompt_regress.project.load import Suite, load_configured, nearest_project, raise_with_others
from prompt_regress.store import SUITES

if TYPE_CHECKING:
    from prompt_regress.engine.base import Base


class Task(NamedTuple):
    """A suite, and what is asked of it."""

    suite: Suite
    options: Options

    @property
    def name(self) -> str:
        return self.suite.name

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        if not self.name:
            yield
            return
        from prompt_regress.project.suites import in_suite

        with in_suite(self.name):
            yield


class Work(NamedTuple):
    tasks: list[Task]
    names: Sequence[str]  # of all the project's suites
    gaps: Sequence[Gap]  # of the project as a whole

    @property
    def has_suites(self) -> bool:
        return SOLE_SUITE not in self.names

    @property
    def base(self) -> "Base | None":
        return self.tasks[0].options.base

    @property
    def left_out(self) -> list[str]:
        taken = {task.name for task in self.tasks}
        return [name for name in self.names if name not in taken]


def open_work(
    options: Options, listener: Listener, tree: Tree | None = None, only: Collection[str] | None = None
) -> Work:
    """Load the project's chosen suites. `only` takes the place of --suite."""
    options.check()
    tree, warnings = tree or nearest_project(options.path), list[str]()
    try:
        try:
            configs = load_configs(tree)
        except UserError as error:
            raise_with_others(error, tree, warnings)
        names = chosen_suites(options, configs)
        options = with_base(options, tree, configs)
        if SOLE_SUITE in configs:
            suite = load_configured(tree, configs[SOLE_SUITE], warnings)
            tasks = [Task(suite, with_budget(options, suite.config, targets_called(suite, options)))]
            return Work(tasks, names, _lost(tree, configs, tasks) if tree.is_folder(SUITES) else ())
        from prompt_regress.project.suites import load_suites

        suites = load_suites(tree, configs, names if only is None else only, warnings)
    finally:
        for warning in warnings:
            listener.warn(warning)
    called = (target for suite in suites for target in targets_called(suite, options))
    shared = with_budget(options, configs[names[0]], called)
    tasks = [Task(suite, shared._replace(suite=[suite.name])) for suite in suites]
    return Work(narrowed(tasks, options), list(configs), _lost(tree, configs, tasks))


def open_one(options: Options, listener: Listener) -> Task:
    """Load the suite for a command that works on only one."""
    tasks = open_work(options, listener).tasks
    _require_one([task.name for task in tasks])
    return tasks[0]


def open_for_new_cases(options: Options, listener: Listener) -> Task:
    """Load a single suite, which may have no case yet."""
    tree, warnings = nearest_project(options.path), list[str]()
    configs = load_configs(tree)
    names = chosen_suites(options, configs)
    _require_one(names)
    suite = load_configured(tree, configs[names[0]], warnings, is_growing=True)
    for warning in warnings:
        listener.warn(warning)
    return Task(suite, with_budget(with_base(options, tree, configs), suite.config, graders(suite.config)))


def with_base(options: Options, tree: Tree, configs: dict[str, Config]) -> Options:
    if (against := options.against) is None and (against := next(iter(configs.values())).against) is None:
        return options
    from prompt_regress.engine.base import Base

    return options._replace(base=Base(tree, against, list(configs)))


def has_base(options: Options) -> bool:
    """Tell whether the project is held against git, and not against accepted results."""
    tree = nearest_project(options.path)
    with suppress(UserError):  # That is told when the suites are loaded.
        return bool(with_base(options, tree, load_configs(tree)).base)
    return False


def _require_one(names: list[str]) -> None:
    if len(names) > 1:
        raise UserError("this command works on one suite", f"Add --suite with one of: {listed(names, 20)}.")


def chosen_suites(options: Options, known: Collection[str]) -> list[str]:
    names = [name.strip() for value in options.suite for name in value.split(",")]
    for name in names:
        if SOLE_SUITE in known:
            raise UserError("this project has no suites", "Leave out --suite, or add [suites.NAME] to the config.")
        if name not in known:
            raise UserError(f"there is no suite {name!r}", suggest(name, known))
    return [name for name in known if not names or name in names]


def _lost(tree: Tree, configs: dict[str, Config], tasks: list[Task]) -> list[Gap]:
    if any(task.options.base for task in tasks):  # Accepted results play no part then.
        return []
    from prompt_regress.engine.lost_results import lost_results

    return lost_results(tree, configs, [task.suite for task in tasks])


def narrowed(tasks: list[Task], options: Options) -> list[Task]:
    """Give each suite the filters and versions that it has, and leave out those that have no match."""
    known = {name for task in tasks for name in task.suite.versions}
    for name in options.versions:
        if name not in known:
            raise UserError(f"no suite has the version {name!r}", suggest(name, known))
    if options.category or options.tag or options.case:
        wanted = select([case for task in tasks for case in task.suite.cases], options.filter).filter
        options = options._replace(category=wanted.categories, tag=wanted.tags, case=wanted.ids)
    if not (matching := [one for task in tasks if (one := _narrowed(task, options))]):
        raise UserError("no suite has both these versions and these cases", "Drop a version or a filter.")
    return matching


def _narrowed(task: Task, asked: Options) -> Task | None:
    cases = task.suite.cases
    options = task.options._replace(
        versions=_among(asked.versions, set(task.suite.versions)),
        category=_among(asked.category, {case.category for case in cases}),
        tag=_among(asked.tag, {tag for case in cases for tag in case.tags}),
        case=_among(asked.case, {case.id for case in cases}),
    )
    if any(getattr(asked, flag) and not getattr(options, flag) for flag in ("versions", "category", "tag", "case")):
        return None
    if options.category or options.tag or options.case:
        try:
            select(cases, options.filter)
        except UserError:  # no case matches all of them, or each is skipped
            return None
    return task._replace(options=options)


def _among(names: Sequence[str], known: set[str]) -> list[str]:
    return [name for name in names if name in known]
