"""Load the suites that a command is about."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from prompt_regress.engine.options import Listener, Options
from prompt_regress.errors import UserError, suggest
from prompt_regress.files.tree import Tree
from prompt_regress.formats.amounts import listed
from prompt_regress.gate.comparison import Gap
from prompt_regress.net.client import Budget
from prompt_regress.project.config.load import Config, load_configs
from prompt_regress.project.load import Suite, load_configured, nearest_project, raise_with_others
from prompt_regress.store import SUITES


class Task(NamedTuple):
    """A suite, and what is asked of it."""

    suite: Suite
    options: Options

    @property
    def name(self) -> str:
        return self.suite.name or ""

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
    names: Sequence[str] = ()  # of all the project's suites; none without [suites]
    gaps: Sequence[Gap] = ()  # of the project as a whole

    @property
    def left_out(self) -> list[str]:
        taken = {task.name for task in self.tasks}
        return [name for name in self.names if name not in taken]


def open_work(
    options: Options, listener: Listener, tree: Tree | None = None, only: Collection[str | None] | None = None
) -> Work:
    """`only` stands in for --suite."""
    options.check()
    tree, warnings = tree or nearest_project(options.path), list[str]()
    try:
        try:
            configs = load_configs(tree)
        except UserError as error:
            raise_with_others(error, tree, warnings)
        names = chosen_suites(options, configs)
        if None in configs:
            tasks = [Task(load_configured(tree, configs[None], warnings), options)]
            return Work(tasks, (), _lost(tree, configs, tasks) if tree.is_folder(SUITES) else ())
        from prompt_regress.engine.narrowing import narrowed
        from prompt_regress.project.suites import load_suites

        suites = load_suites(tree, configs, names if only is None else only, warnings)
    finally:
        for warning in warnings:
            listener.warn(warning)
    shared = options._replace(budget=options.budget or Budget(options.max_calls))
    tasks = [Task(suite, shared._replace(suite=[suite.name or ""])) for suite in suites]
    return Work(narrowed(tasks, options), list(filter(None, configs)), _lost(tree, configs, tasks))


def open_one(options: Options, listener: Listener) -> Task:
    """For a command that works on a single suite."""
    tasks = open_work(options, listener).tasks
    _require_one([task.name for task in tasks])
    return tasks[0]


def open_for_new_cases(options: Options, listener: Listener) -> Task:
    """A single suite, which may have no case yet."""
    tree, warnings = nearest_project(options.path), list[str]()
    configs = load_configs(tree)
    names = chosen_suites(options, configs)
    _require_one(list(filter(None, names)))
    suite = load_configured(tree, configs[names[0]], warnings, is_growing=True)
    for warning in warnings:
        listener.warn(warning)
    return Task(suite, options)


def _require_one(names: list[str]) -> None:
    if len(names) > 1:
        raise UserError("this command works on one suite", f"Add --suite with one of: {listed(names, 20)}.")


def chosen_suites(options: Options, known: Collection[str | None]) -> list[str | None]:
    names = [name.strip() for value in options.suite for name in value.split(",")]
    for name in names:
        if None in known:
            raise UserError("this project has no suites", "Leave out --suite, or add [suites.NAME] to the config.")
        if name not in known:
            raise UserError(f"there is no suite {name!r}", suggest(name, filter(None, known)))
    return [name for name in known if not names or name in names]


def _lost(tree: Tree, configs: dict[str | None, Config], tasks: list[Task]) -> list[Gap]:
    from prompt_regress.workflows.carry import lost_results

    return lost_results(tree, configs, [task.suite for task in tasks])
