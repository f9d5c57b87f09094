"""What every command that runs cases starts from: the project, the selection, the rules and a runner."""

import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from prompt_regress.commands import console
from prompt_regress.files.tree import DiskTree, Tree
from prompt_regress.model import Rules, Side
from prompt_regress.project.load import Project, load_project, nearest_project
from prompt_regress.project.selection import Filter, Selection, select
from prompt_regress.runner import Runner


@dataclass(frozen=True)
class Workspace:
    arguments: Namespace
    project: Project
    selection: Selection
    rules: Rules
    runner: Runner
    started: float

    def side(self, version: str) -> Side:
        target = self.project.target(self.arguments.target)
        return Side(version, self.project.prompt(version), target, target == self.project.config.target)


def work_tree() -> Tree:
    here = Path.cwd()
    return nearest_project(DiskTree(folder) for folder in (here, *here.parents))


def open_project(tree: Tree) -> Project:
    warnings: list[str] = []
    try:
        return load_project(tree, warnings)
    finally:
        for warning in warnings:
            console.warn(warning)


@contextmanager
def open_workspace(arguments: Namespace) -> Iterator[Workspace]:
    started = time.monotonic()
    project = open_project(work_tree())
    wanted = Filter(tuple(arguments.category or ()), tuple(arguments.tag or ()), tuple(arguments.case or ()))
    selection = select(project.cases, wanted)
    rules = project.config.rules
    rules = replace(
        rules,
        threshold=rules.threshold if arguments.threshold is None else arguments.threshold,
        strict=rules.strict or arguments.strict,
        min_score=None if wanted else rules.min_score,
    )
    progress = console.ProgressLine()
    runner = Runner(project, progress)
    try:
        yield Workspace(arguments, project, selection, rules, runner, started)
    finally:
        progress.clear()
        runner.close()
