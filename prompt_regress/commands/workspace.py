"""What every command that runs cases starts from: the project, the selection, the rules and a runner."""

import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from prompt_regress.commands import console
from prompt_regress.errors import UserError
from prompt_regress.files.tree import DiskTree, Tree
from prompt_regress.gate.references import Gate
from prompt_regress.model import Side
from prompt_regress.project.load import Project, load_project, nearest_project
from prompt_regress.project.selection import Filter, select
from prompt_regress.runner import Runner
from prompt_regress.targets.api import Budget
from prompt_regress.targets.caller import Policy


class Workspace(NamedTuple):
    arguments: Namespace
    project: Project
    gate: Gate
    started: float

    def side(self, version: str, target_name: str | None = None) -> Side:
        target = self.project.target(target_name or self.arguments.target)
        return Side(version, self.project.prompt(version), target, target == self.project.config.target)

    def sides(self, named: list[str]) -> list[Side]:
        """The named versions; else those of the config, with the baseline if it is not as accepted; else all."""
        project, baseline = self.project, self.side(self.project.baseline)
        versions = named or project.config.versions or list(project.prompts)
        accepted = self.gate.accepted(baseline)
        edited = project.baseline in accepted.versions and accepted.versions[project.baseline].prompt != baseline.prompt
        if not named and (edited or accepted.ships not in (None, project.baseline)):
            versions = [*versions, project.baseline]
        return [self.side(version) for version in dict.fromkeys(versions)]


def work_tree() -> Tree:
    here = Path.cwd()
    return nearest_project(DiskTree(folder) for folder in (here, *here.parents))


def open_project() -> Project:
    warnings: list[str] = []
    try:
        return load_project(work_tree(), warnings)
    finally:
        for warning in warnings:
            console.warn(warning)


def wanted_cases(arguments: Namespace) -> Filter:
    categories, tags, ids = (tuple(values or ()) for values in (arguments.category, arguments.tag, arguments.case))
    return Filter(categories, tags, ids, arguments.sample, arguments.seed)


@contextmanager
def open_workspace(
    arguments: Namespace, project: Project | None = None, with_holdout: bool = True
) -> Iterator[Workspace]:
    started = time.monotonic()
    if arguments.offline and arguments.refresh:
        raise UserError("--refresh calls the model, which an offline run never does", "Drop one of the flags.")
    dry_run = arguments.dry_run
    project = project or open_project()
    rules = project.config.rules
    selection = select(project.cases, wanted_cases(arguments), rules.critical, with_holdout)
    rules = replace(
        rules,
        threshold=rules.threshold if arguments.threshold is None else arguments.threshold,
        strict=rules.strict or arguments.strict,
        confirm=not (arguments.no_confirm or dry_run),
        min_score=None if selection.filter else rules.min_score,
    )
    progress = console.ProgressLine()
    policy = Policy(
        progress,
        console.warn,
        Budget(arguments.max_calls),
        arguments.offline and not dry_run,
        arguments.refresh,
        dry_run,
    )
    runner = Runner(project, policy, arguments.repeat)
    try:
        yield Workspace(arguments, project, Gate(runner, selection, rules), started)
    finally:
        progress.clear()
        runner.close()
