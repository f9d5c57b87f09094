"""`run --staged`: judge exactly what git is about to commit."""

import posixpath
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from prompt_regress.domain import Code, PythonFunction, Version
from prompt_regress.engine.engine import Engine
from prompt_regress.engine.findings import Findings
from prompt_regress.engine.judging import Commit, judge_versions, versions_to_commit
from prompt_regress.engine.options import Listener, Options
from prompt_regress.engine.unsent import with_unsent_edits
from prompt_regress.engine.work import Task, Work, open_work
from prompt_regress.errors import UserError
from prompt_regress.files.git import (
    Change,
    GitTree,
    Repository,
    Snapshot,
    in_project,
    in_repository,
    upwards,
)
from prompt_regress.files.tree import DiskTree
from prompt_regress.formats.shell import command_line
from prompt_regress.project.config.load import OWN_FILE, PYPROJECT, config_file, load_config
from prompt_regress.project.load import Suite, is_project
from prompt_regress.project.prompts.versions import versions_of
from prompt_regress.project.sources import globs_of, roots_of
from prompt_regress.store import FOLDER, Store
from prompt_regress.store.accepted import accepted_folder
from prompt_regress.store.receipt import Receipt, is_document, save_receipt, valid_receipt
from prompt_regress.workflows.touched import (
    OWN_PATHS,
    head_tree,
    is_below,
    removed_config,
    touched_suites,
    without_clutter,
)
from prompt_regress.workflows.vouching import is_plain

if TYPE_CHECKING:
    from prompt_regress.gate.relaxation import Relaxation


class JudgedCommit(NamedTuple):
    work: Work
    findings: list[Findings]  # of each task
    gone: list[tuple[str, str]]  # as `suites_gone` gives them


class Rehearsal(NamedTuple):
    """The hook's check of a commit that is not made yet."""

    findings: dict[str, Findings]  # of every suite that was asked for
    commit: JudgedCommit | None  # what the hook would judge, if that is among those suites
    receipt: Receipt


def judge_commit(options: Options, listener: Listener) -> JudgedCommit | Work | None:
    """Judge the staged files. Return None if they touch no suite, and only the work if that has a base in git."""
    options.check()
    repository = Repository(options.path)
    snapshot = repository.staged()
    changes = repository.changes(repository.head(), snapshot.id)
    changed = set(changes)
    _refuse_removal(snapshot, changed, options)
    if not (tree := _find_project(snapshot, without_clutter(changed))):
        return None
    receipt = valid_receipt(tree) if is_plain(options) else None
    if not (touched := _suites_to_judge(tree, changes, options, receipt)):
        return None
    try:
        # Only all suites together show whether a filter or a version is misspelt.
        work = open_work(options, listener, tree, None if options.filter or options.versions else touched)
        work = work._replace(tasks=[task for task in work.tasks if task.suite.name in touched])
        if not work.tasks:
            return None
        if work.base:
            return work
        head = head_tree(repository, tree.prefix)
        findings = with_unsent_edits(
            [(task, _judge(task, tree, head, changed, listener)) for task in work.tasks], options
        )
    except UserError:
        listener.inform("prompt-regress cannot judge this commit. It reads what is staged, not the work tree:")
        raise
    if is_plain(options) and runs_code(work) and has_passed(work, findings):
        save_receipt(tree, _receipt(work, tree, snapshot.id, {}))  # for later commits that touch only documents
    return JudgedCommit(work, findings, _suites_gone(work, tree, head, changed))


def rehearse(tree: GitTree, options: Options, listener: Listener) -> Rehearsal:
    """Judge the tree as the hook would, in all suites that the options ask for, whether it touches them or not."""
    repository = tree.snapshot.repository
    head, base = head_tree(repository, tree.prefix), repository.head()
    changes = repository.changes(base, tree.snapshot.id)
    work = open_work(options, listener, tree)
    judged = [(task, _judge(task, tree, head, set(changes), listener)) for task in work.tasks]
    findings = {task.name: one for task, one in zip(work.tasks, with_unsent_edits(judged, options), strict=True)}
    receipt = _receipt(work, tree, base, changes)
    # A scratch file may well stay out of the commit. But a suite that was left out may read any file.
    likely = {
        path: one
        for path, one in changes.items()
        if one.old or receipt.left_out or receipt.depends_on(path, Change(one.new, None))
    }
    touched = _suites_to_judge(tree, likely, options._replace(suite=()), receipt)
    if not touched or not findings.keys() >= set(touched):
        return Rehearsal(findings, None, receipt)
    work = work._replace(tasks=[task for task in work.tasks if task.name in touched])
    gone = _suites_gone(work, tree, head, set(changes))
    return Rehearsal(findings, JudgedCommit(work, [findings[task.name] for task in work.tasks], gone), receipt)


def runs_code(work: Work) -> bool:
    return any(isinstance(one.subject, Code) for task in work.tasks for one in task.suite.versions.values())


def has_passed(work: Work, findings: Iterable[Findings]) -> bool:
    return not work.gaps and all(one.judgement.verdict == "pass" for one in findings)


def _receipt(work: Work, tree: GitTree, base: str, changes: dict[str, Change]) -> Receipt:
    """Note all that the check of these suites has depended on."""
    files, listed, searched, unseen = set[str](), set[str](), set[str](), list[str]()
    for suite, _ in work.tasks:
        config, reads = suite.config, tree.reads[suite.name]
        files |= reads.files
        listed |= reads.folders
        searched.update(["", *roots_of(config.source.sources)])
        if not reads.are_all or not all(map(_shows_its_reads, suite.versions.values())):
            unseen.append(in_project(tree.prefix, ""))  # the whole repository
        for target in config.targets.values():
            unseen += roots_of(globs_of(target, config, tree))

    def located(paths: Iterable[str]) -> set[str]:
        return {in_repository(tree.prefix, path) for path in paths}

    return Receipt(
        base=base,
        changes={path: change.new for path, change in changes.items()},
        left_out=work.left_out,
        files=located([*files, PYPROJECT]) | tree.snapshot.looked_at,
        whole=located([*unseen, *OWN_PATHS]) | tree.snapshot.listed,
        listed=located(listed),
        searched=located(searched),
    )


def _shows_its_reads(version: Version) -> bool:
    if isinstance(version.subject, Code):
        return isinstance(version.subject.entry, PythonFunction)
    return not version.is_computed


def _suites_to_judge(tree: GitTree, changes: dict[str, Change], options: Options, receipt: Receipt | None) -> list[str]:
    """List the suites that the changes touch, leaving aside documents that a receipt shows to be unread."""
    if not receipt:
        return touched_suites(tree, set(changes), options)
    rest = {path for path, change in changes.items() if not is_document(path) or receipt.depends_on(path, change)}
    touched = touched_suites(tree, rest, options) if rest else []
    if receipt.left_out and len(rest) < len(changes):
        touched += [name for name in touched_suites(tree, set(changes), options) if name in receipt.left_out]
    return touched


def _suites_gone(work: Work, tree: GitTree, head: GitTree | None, changed: set[str]) -> list[tuple[str, str]]:
    if not head or not changed & {tree.locate(OWN_FILE), tree.locate(PYPROJECT)}:
        return []
    from prompt_regress.engine.relaxation import suites_gone

    return suites_gone({"HEAD": head}, work.names)


def _judge(task: Task, tree: GitTree, head: GitTree | None, changed: set[str], listener: Listener) -> Findings:
    suite = task.suite
    edited = [version for version in suite.versions.values() if tree.locate(version.file) in changed]
    with task.named_in_errors(), Engine.open(suite, task.options, listener) as engine:
        commit = Commit(versions_at(head, suite.name, edited), wants_protection=True)
        judgement = judge_versions(engine, versions_to_commit(engine, edited), commit)
        if judgement.verdict != "pass" and _has_unstaged_results(suite.store):
            listener.warn(f"accepted results are not staged: git add {posixpath.join(tree.prefix, FOLDER)}")
        if judgement.verdict != "pass" and (unstaged := _unstaged_inputs(suite, tree)):
            add = command_line(["git", "add", *unstaged])
            listener.warn(f"`stage` reads changes that are not staged. To commit them too: {add}")
        only_prompts = without_clutter(changed) <= {tree.locate(version.file) for version in edited}
        return engine.findings(judgement, None if only_prompts or not head else _relaxation(engine, head))


def _relaxation(engine: Engine, head: GitTree) -> "Relaxation | None":
    from prompt_regress.engine.relaxation import relaxation_since, suite_at

    then = suite_at(head, engine.suite.name)
    return (
        relaxation_since(engine, "HEAD", then, None, engine.baseline) if then and not engine.selection.filter else None
    )


def _refuse_removal(snapshot: Snapshot, changed: set[str], options: Options) -> None:
    """Refuse a commit that removes the project's config, or every later commit would pass in silence."""
    for tree in map(snapshot.at, upwards(snapshot.repository.prefix)):
        if is_project(tree):
            return
        if file := removed_config(tree, changed):
            uninstall = options._replace(suite=()).command("hook", "uninstall")
            hint = f"Restore it. If that is intended, remove the hook first: {uninstall}"
            raise UserError("this commit removes the project's config, so nothing can be checked", hint, file=file)


def _find_project(snapshot: Snapshot, changed: set[str]) -> GitTree | None:
    """Find the nearest project in the index or, if only parts of it are staged, in the work tree."""
    for tree in map(snapshot.at, upwards(snapshot.repository.prefix)):
        if is_project(tree) or is_project(DiskTree(tree.root)):
            return tree
    # A hook that looks in the wrong folder must not pass in silence.
    below = f"{snapshot.repository.prefix}/".lstrip("/")
    for prefix in sorted({prefix for path in changed if path.startswith(below) for prefix in upwards(path)}):
        if prefix.startswith(below) and is_project(snapshot.at(prefix)):
            hint = f"Add -C {prefix.removeprefix(below)} to the hook's arguments."
            raise UserError(f"there is no project here, but the commit touches the one in {prefix}", hint)
    return None


def versions_at(head: GitTree | None, suite: str, edited: list[Version]) -> dict[str, Version]:
    """Return the edited versions as they are at HEAD. Code is left out, since its requests show whether it changed."""
    names = [version.name for version in edited if not isinstance(version.subject, Code)]
    versions = {}
    for name in names:
        with suppress(UserError, KeyError):  # it is new, or was broken
            if head:
                versions[name] = versions_of(head, load_config(head, suite), [], only_needed=name)[name]
    return versions


def _unstaged_inputs(suite: Suite, tree: GitTree) -> list[str]:
    """List the inputs with unstaged changes, which make `stage` prepare another commit than the one judged here."""
    layout, status = suite.config.layout, tree.snapshot.repository.status(tree.prefix)
    own = [layout.golden, layout.prompts, *layout.simulators, config_file(tree) or OWN_FILE, *suite.check_files]
    own += [version.file for version in suite.versions.values()]
    own += [one.path for case in suite.cases for one in case.attachments]
    own += [case.workspace.folder for case in suite.cases if case.workspace]
    return [
        path
        for path, letters in status.items()
        if letters[1] != " " and is_below(tree, {path}, *own) and "__pycache__/" not in path
    ]


def _has_unstaged_results(store: Store) -> bool:
    staged, disk = store.tree, DiskTree(store.tree.root)
    return any(
        not staged.is_file(path) or staged.read(path).split() != disk.read(path).split()
        for path in disk.files(accepted_folder(store))
    )
