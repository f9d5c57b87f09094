"""`stage`: all that the next commit needs."""

import posixpath

from prompt_regress.engine.engine import Engine
from prompt_regress.engine.findings import Acceptance
from prompt_regress.engine.judging import Commit, judge_versions, versions_to_commit
from prompt_regress.engine.options import Listener, Options, program_for
from prompt_regress.engine.work import Task, Work
from prompt_regress.errors import UserError
from prompt_regress.files.git import MAIN_BRANCHES, Repository
from prompt_regress.files.tree import Tree
from prompt_regress.formats.amounts import listed
from prompt_regress.gate.comparison import Verdict
from prompt_regress.gate.verdict import Judgement, judge_first_results
from prompt_regress.reports.work import report_on_work
from prompt_regress.store import FOLDER
from prompt_regress.store.accepted import accepted_folder
from prompt_regress.store.receipt import save_receipt
from prompt_regress.store.recordings import recordings_folder
from prompt_regress.workflows.accept import States, accept_all_or_none, store_results, with_outside_sources
from prompt_regress.workflows.hook import rehearse, runs_code, versions_at
from prompt_regress.workflows.prune import tidy
from prompt_regress.workflows.touched import head_tree
from prompt_regress.workflows.vouching import said_by

_ONLY_IN_THE_WORK_TREE = (
    "the closing check failed, as the hook would. It runs the app in a checkout of what git would stage, which can "
    "differ from the work tree in line ends, empty folders and installed paths. If line ends are the cause, "
    "put `* text=auto eol=lf` into .gitattributes, and save the files that the app reads with LF"
)


class _WorkTree:
    """The work tree, seen as the commit that it is about to become."""

    def __init__(self, tree: Tree) -> None:
        self.repository = Repository(tree.root)
        self.head = head_tree(self.repository, self.repository.prefix)
        self.status = self.repository.status(self.repository.prefix)

    def judge(self, engine: Engine, as_the_hook: bool) -> Judgement:
        edited = [version for version in engine.suite.versions.values() if self.path(version.file) in self.status]
        commit = Commit(versions_at(self.head, engine.suite.name, edited), wants_protection=as_the_hook)
        names = dict.fromkeys([engine.suite.baseline, *versions_to_commit(engine, edited)])
        return judge_versions(engine, list(names), commit)

    def path(self, in_project: str) -> str:
        return posixpath.join(self.repository.prefix, in_project)

    def past(self) -> dict[str, Tree]:
        """Return the revisions that the hook and a pull request compare with."""
        base = self.repository.merge_base(*MAIN_BRANCHES)
        trees = {"HEAD": self.head, "base": self.repository.project_at(base) if base else None}
        by_content = {tree.snapshot.id: (name, tree) for name, tree in trees.items() if tree}
        return dict(by_content.values())

    def partly_staged(self) -> list[str]:
        ours = self.path(f"{FOLDER}/")
        both = [path for path, letters in self.status.items() if letters in ("MM", "AM", "MD", "AD")]
        return [path for path in both if not path.startswith(ours)]


def stage(work: Work, options: Options, listener: Listener) -> list[Acceptance]:
    """Accept the results of all suites or of none, and add the stored files to git's index."""
    tree = work.tasks[0].suite.tree
    work_tree = _WorkTree(tree)
    _refuse_ignored(work, work_tree, is_written=False)
    done = with_outside_sources(lambda one: _accepted(one, work_tree, listener), work, options, listener)
    _refuse_ignored(work, work_tree, is_written=True)
    if any(one.refusal for one in done):
        _add(tree, work_tree)  # so that the hook shows the same block
        return done

    done = [_tidied(one, work_tree, listener) for one in done]
    _add(tree, work_tree)
    if runs_code(work):
        done = _rehearsed(done, options, work_tree, listener)
    else:
        done = [_checked_as_the_hook(one, work_tree, listener) for one in done]
    if not any(one.refusal for one in done) and (partly := work_tree.partly_staged()):
        listener.warn(
            f"only a part of {listed(partly, 5)} is staged, and the hook judges that part: `git add` the rest"
        )
    return done


def _accepted(work: Work, work_tree: _WorkTree, listener: Listener) -> list[Acceptance]:
    return accept_all_or_none(
        work,
        listener,
        judge=lambda engine: judge_first_results(work_tree.judge(engine, as_the_hook=False), engine.rules),
        refusal=_refusal,
        store=lambda engine, judgement: _accept(engine, judgement, work_tree),
    )


def _rehearsed(done: list[Acceptance], options: Options, work_tree: _WorkTree, listener: Listener) -> list[Acceptance]:
    """Run the hook's own check on a snapshot of the work tree, and leave a receipt so that the hook need not."""
    prefix, warnings = work_tree.repository.prefix, list[str]()
    as_the_hook = Options(options.path, program_for(prefix or "."), options.suite, target=options.target, staged=True)
    noting = listener._replace(warn=warnings.append)
    with work_tree.repository.preview() as snapshot:
        findings, commit, receipt = rehearse(snapshot.at(prefix), as_the_hook, noting)
        if failed := {name: one for name, one in findings.items() if one.judgement.verdict != "pass"}:
            listener.warn(_ONLY_IN_THE_WORK_TREE)
            return [
                Acceptance(one.task, check, check.judgement.verdict, {})
                if (check := failed.get(one.task.name))
                else one
                for one in done
            ]
        if commit:
            report = report_on_work(commit.work, commit.findings, as_the_hook, noting, "run", commit.gone)
            receipt = receipt._replace(said=said_by(report, warnings))
        if not options.target:
            save_receipt(snapshot.at(prefix), receipt)
    return done


def _refusal(judgement: Judgement) -> Verdict | None:
    return None if judgement.verdict in ("pass", "not_compared") else judgement.verdict


def _offline(task: Task, listener: Listener) -> Engine:
    return Engine.open(task.suite, task.options._replace(offline=True, refresh=False, repeat=None), listener)


def _tidied(done: Acceptance, work_tree: _WorkTree, listener: Listener) -> Acceptance:
    with _offline(done.task, listener) as engine:
        return done._replace(set_aside=tidy(engine, work_tree.past()))


def _checked_as_the_hook(done: Acceptance, work_tree: _WorkTree, listener: Listener) -> Acceptance:
    with _offline(done.task, listener) as hook:
        check = work_tree.judge(hook, as_the_hook=True)
    return done if check.verdict == "pass" else Acceptance(done.task, hook.findings(check), check.verdict, {})


def _accept(engine: Engine, judgement: Judgement, work_tree: _WorkTree) -> States:
    """Accept the version that ships, and then any other whose cases the hook would ask to protect."""
    states = store_results(engine, [judgement.standings[engine.suite.baseline]], write_off=False)
    if len(judgement.standings) > 1:
        again = Engine(engine.runner, engine.selection, engine.rules)
        others = [one for one in work_tree.judge(again, as_the_hook=False).standings.values() if one.unprotected]
        states |= store_results(again, others, write_off=False)
    return states


def _refuse_ignored(work: Work, work_tree: _WorkTree, is_written: bool) -> None:
    """Refuse stored files that git ignores: `git add` would skip them, and the hook would ask for `stage` again."""
    needed: list[str] = []
    for suite, _ in work.tasks:
        config = suite.config
        targets = [one for one in (config.target, config.judge, config.embeddings) if one and not one.can.is_simulated]
        for folder in (accepted_folder(suite.store), *(recordings_folder(suite.store, one.name) for one in targets)):
            to_come = [] if is_written else [f"{folder}/*.jsonl"]
            needed += map(work_tree.path, suite.tree.files(folder) or to_come)
    if ignored := work_tree.repository.ignored_among([path for path in needed if path.endswith((".json", ".jsonl"))]):
        hint = f"End the project's .gitignore with the lines `!{FOLDER}/` and `!{FOLDER}/**`, and stage again."
        raise UserError(f"git ignores {listed(ignored, 2)}, which the hook and CI need", hint)


def _add(tree: Tree, work_tree: _WorkTree) -> None:
    if tree.is_folder(FOLDER):
        work_tree.repository.add(work_tree.path(FOLDER))
