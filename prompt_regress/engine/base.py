"""The base of a change: the commit at which it left the branch that it is to be merged into."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from prompt_regress.domain import BaseSide, Target, Version
from prompt_regress.errors import UserError, each_error
from prompt_regress.files.git import GitTree, Repository, UnknownRevision
from prompt_regress.files.tree import DiskTree, Tree
from prompt_regress.formats.amounts import abbreviated
from prompt_regress.gate.relaxation import successors
from prompt_regress.project.config.load import OWN_FILE, PYPROJECT, Config, load_configs
from prompt_regress.project.load import Suite, is_project, load_configured
from prompt_regress.project.prompts.versions import for_version
from prompt_regress.store.approvals import Approval, approval_files, read_approval


class BrokenBase(UserError):
    """The project cannot be loaded as it was at the base."""


class Approvals(NamedTuple):
    added: list[Approval]  # by this change
    used_before: list[str]  # files that the change adds, but that are copies of earlier approvals

    def of(self, suite: str) -> list[Approval]:
        return [one for one in self.added if not one.suites or suite in one.suites]

    def losses(self, suite: str) -> dict[str, Fraction | None]:
        """Return the lowest score that is approved for each name."""
        found: dict[str, Fraction | None] = {}
        for name, score in (loss for one in self.of(suite) for loss in one.losses.items()):
            other = found.get(name, score)
            found[name] = None if score is None or other is None else min(score, other)
        return found


class Base:
    """The project at the base. Git is asked only when something is needed, since some commands can do without."""

    def __init__(self, now: Tree, against: str, suites_now: Sequence[str]) -> None:
        self.now = now
        self.against = against
        self.label = abbreviated(against)
        self.suites_now = suites_now
        self._suites: dict[str, Suite] = {}

    @cached_property
    def repository(self) -> Repository:
        return Repository(self.now.root)

    @cached_property
    def commit(self) -> str:
        try:
            return self.repository.fork_point(self.against)
        except UnknownRevision as error:
            hint = "Check the name, or fetch it. In CI, set fetch-depth: 0 on GitHub, or GIT_DEPTH: 0 on GitLab."
            raise UserError(f"there is no base to compare with: {error.message}", hint) from None

    @cached_property
    def tree(self) -> GitTree:
        """Return the project at the base, also if the change moves it to another folder."""
        here = self.repository.project_at(self.commit)
        snapshot = here.snapshot
        with suppress(UserError):  # A broken config is reported where it is loaded.
            if not is_project(here):
                configs = (path for path, _ in snapshot.walk("") if posixpath.basename(path) in (OWN_FILE, PYPROJECT))
                others = (snapshot.at(posixpath.dirname(path)) for path in configs)
                return next((one for one in others if is_project(one) and not is_project(DiskTree(one.root))), here)
        return here

    @cached_property
    def configs(self) -> dict[str, Config]:
        tree = self.tree
        try:
            return load_configs(tree) if is_project(tree) else {}
        except UserError as error:
            raise self._broken(error) from None

    def suite(self, name: str) -> Suite:
        if name not in self._suites:
            config = self.configs[name]
            try:
                self._suites[name] = load_configured(self.tree, config, [])
            except UserError as error:
                raise self._broken(error) from None
        return self._suites[name]

    def former(self, suite: Suite) -> Suite | None:
        """Return the suite as it was, also under another name. None means that the change adds it."""
        if suite.name in self.configs:
            return self.suite(suite.name)
        for then in map(self.suite, (name for name in self.configs if name not in self.suites_now)):
            if 2 * sum(new is not None for _, new in successors(then.cases, suite.cases)) > len(then.cases):
                return then
        return None

    def side(self, suite: Suite, target_name: str | None, version: str | None = None) -> BaseSide | None:
        """Return what shipped, or the version of that name if there was one."""
        if not (then := self.former(suite)):
            return None
        chosen = then.versions[version if version in then.versions and version != suite.baseline else then.baseline]
        return side_then(suite, then.config, chosen, target_name, self.commit, f"{self.label}:{chosen.name}")

    @cached_property
    def approvals(self) -> Approvals:
        """Return the approvals that the change adds. One that is only renamed or brought back does not count."""
        found = Approvals([], [])
        for path in sorted(approval_files(self.now) - approval_files(self.tree)):
            approval = read_approval(self.now, path)
            if approval.file != path or self.repository.first_parents(self.commit, self.tree.prefix, [path], 1):
                found.used_before.append(path)
            else:
                found.added.append(approval)
        return found

    def _broken(self, error: UserError) -> BrokenBase:
        first = each_error(error)[0]
        return BrokenBase(f"the project cannot be loaded as it is at {self.label}: {first}", first.hint)


def side_then(
    suite: Suite, config: Config, version: Version, target_name: str | None, commit: str, label: str
) -> BaseSide:
    """Put a former version on its target of that time. A simulator says nothing of a model, so then it is today's."""
    today = suite.target(target_name)
    then: Target = config.targets.get(today.name, today) if target_name else config.target
    target = today if then.can.is_simulated else suite.former_target(then)
    if target.retired and target.can.is_program and target.revision == suite.config.targets[target.name].revision:
        target = then
    return BaseSide(label, version, for_version(target, version, config, bool(target_name)), not target_name, commit)
