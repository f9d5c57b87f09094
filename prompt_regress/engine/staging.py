"""`stage`: all that the next commit needs."""

import posixpath
from typing import NamedTuple

from prompt_regress.engine.accepting import Acceptance, open_for_accepting, store_results
from prompt_regress.engine.commit import head_tree, versions_at
from prompt_regress.engine.core import Engine
from prompt_regress.engine.options import Listener, Options
from prompt_regress.engine.pruning import tidy
from prompt_regress.engine.versions import Commit, judge_versions, versions_to_commit
from prompt_regress.files.git import Repository
from prompt_regress.files.tree import Tree
from prompt_regress.formats.amounts import listed
from prompt_regress.gate.judgement import Judgement, judge_first_results
from prompt_regress.model import CaseState
from prompt_regress.project.load import Suite, nearest_project
from prompt_regress.store import FOLDER

_MAIN_BRANCHES = ("origin/HEAD", "origin/main", "main", "origin/master", "master")


class Staging(NamedTuple):
    acceptance: Acceptance
    set_aside: int = 0  # recorded replies that went to the cache


class _WorkTree:
    """The work tree, seen as the commit that it is about to become."""

    def __init__(self, options: Options) -> None:
        self.repository = Repository(nearest_project(options.path).root)
        self.head = head_tree(self.repository, self.repository.prefix)
        self.status = self.repository.status(self.repository.prefix)

    def judge(self, engine: Engine, as_the_hook: bool) -> Judgement:
        edited = [version for version in engine.suite.versions.values() if self.path(version.file) in self.status]
        commit = Commit(versions_at(self.head, edited), wants_protection=as_the_hook)
        names = dict.fromkeys([engine.suite.baseline, *versions_to_commit(engine, edited)])
        return judge_versions(engine, list(names), commit)

    def path(self, in_project: str) -> str:
        return posixpath.join(self.repository.prefix, in_project)

    def past(self) -> dict[str, Tree]:
        """The revisions that the hook and a pull request compare with."""
        base = self.repository.merge_base(*_MAIN_BRANCHES)
        trees = {"HEAD": self.head, "base": self.repository.revision(base).at(self.repository.prefix) if base else None}
        by_content = {tree.snapshot.id: (name, tree) for name, tree in trees.items() if tree}
        return dict(by_content.values())

    def partly_staged(self) -> list[str]:
        ours = self.path(f"{FOLDER}/")
        both = [path for path, letters in self.status.items() if letters in ("MM", "AM", "MD", "AD")]
        return [path for path in both if not path.startswith(ours)]


def stage(options: Options, listener: Listener) -> Staging:
    work_tree = _WorkTree(options)
    with open_for_accepting(options, listener) as engine:
        judgement = judge_first_results(work_tree.judge(engine, as_the_hook=False), engine.rules)
        former = engine.references.on(engine.baseline.target.name).ships
        may_accept = judgement.verdict in ("pass", "not_compared")
        states = _accept(engine, judgement, work_tree) if may_accept else {}
        findings = engine.findings(judgement)
    if not may_accept:
        _add(engine.suite, work_tree)  # so that the hook shows the same block
        return Staging(Acceptance(findings, judgement.verdict, {}))

    offline = options._replace(offline=True, refresh=False, repeat=None)
    with Engine.open(engine.suite, offline, listener) as afterwards:
        set_aside = tidy(afterwards, work_tree.past())
    _add(engine.suite, work_tree)
    with Engine.open(engine.suite, offline, listener) as hook:
        check = work_tree.judge(hook, as_the_hook=True)
    if check.verdict != "pass":
        return Staging(Acceptance(hook.findings(check), check.verdict, {}))
    if partly := work_tree.partly_staged():
        listener.warn(
            f"only a part of {listed(partly, 5)} is staged, and the hook judges that part: `git add` the rest"
        )
    replaced = former if former != engine.suite.baseline else None
    return Staging(Acceptance(findings, None, states, replaced), set_aside)


def _accept(engine: Engine, judgement: Judgement, work_tree: _WorkTree) -> dict[str, dict[str, CaseState]]:
    """The version that ships, and then any other whose cases the hook would ask to protect."""
    states = store_results(engine, [judgement.standings[engine.suite.baseline]], write_off=False)
    if len(judgement.standings) > 1:
        again = Engine(engine.runner, engine.selection, engine.rules)
        others = [one for one in work_tree.judge(again, as_the_hook=False).standings.values() if one.unprotected]
        states |= store_results(again, others, write_off=False)
    return states


def _add(suite: Suite, work_tree: _WorkTree) -> None:
    if suite.tree.is_folder(FOLDER):
        work_tree.repository.add(work_tree.path(FOLDER))
