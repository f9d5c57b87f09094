"""Find the anchor in git alone: the state of 10 to 20 edits ago, and for approved cases that of their approval."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from prompt_regress.domain import BaseSide, Case, Code, Rules, digest
from prompt_regress.engine.base import Base, side_then
from prompt_regress.errors import UserError
from prompt_regress.files.git import Commit, Entry, GitTree, Snapshot, in_project
from prompt_regress.formats.passages import is_readable, passages
from prompt_regress.formats.values import decode
from prompt_regress.project.config.load import OWN_FILE, PYPROJECT, Config, load_config, with_versions
from prompt_regress.project.load import Suite, is_project
from prompt_regress.project.prompts.files import pick_version, shipping_name
from prompt_regress.project.prompts.versions import versions_of
from prompt_regress.project.sources import globs_of, matcher, roots_of, with_source_digests
from prompt_regress.store.approvals import APPROVALS, approval_files, read_approval
from prompt_regress.store.keys import side_key

_FEWEST_EDITS, _MOST_EDITS = 10, 20
_MOST_COMMITS = 200  # of an application, most of which edit no prompt


class State(NamedTuple):
    """A suite at one commit."""

    commit: Commit
    tree: GitTree
    config: Config
    side: BaseSide


class History(NamedTuple):
    anchor: State
    approved: list[tuple[State, set[str]]]  # since then, the latest first: each approval's commit and its names
    edits: list[Commit]  # since the anchor
    is_cut_short: bool  # by a shallow clone

    def state_for(self, case: Case, rules: Rules, suite: str, rule: str) -> State:
        """Return the state of the case's or the rule's last approval. That of `overall` covers no critical category."""
        names = {case.id, case.category, suite, rule}
        names |= set() if rules.is_critical(case.category) else {"overall"}
        return next((state for state, approved in self.approved if approved & names), self.anchor)


def history_of(base: Base, suite: Suite, then: Suite, target_name: str | None) -> History | None:
    states, edits = list[State](), list[int]()
    for state in _states(base, suite, then, target_name):
        if states and _is_edit(state, states[-1]):
            edits.append(len(states) - 1)
            if len(edits) > _MOST_EDITS:
                break
        states.append(state)
    if not states:
        return None
    is_whole = len(edits) <= _MOST_EDITS
    # Chosen by its content, the anchor stays where it is while the window moves on.
    window = [len(states) - 1] if is_whole else edits[_FEWEST_EDITS:]
    last = min(reversed(window), key=lambda n: digest(side_key(states[n].side)))
    approved = [(newer, names) for newer, older in pairwise(states[: last + 1]) if (names := _approved(newer, older))]
    is_cut_short = len(edits) < _FEWEST_EDITS and base.repository.is_shallow()
    return History(states[last], approved, [states[n].commit for n in edits if n < last], is_cut_short)


def _states(base: Base, suite: Suite, then: Suite, target_name: str | None) -> Iterator[State]:
    """Yield the suite at each commit that may have changed it, from the base back to where it cannot be loaded."""
    shipped, config, repository = then.versions[then.baseline], then.config, base.repository
    paths = [OWN_FILE, PYPROJECT, APPROVALS, config.layout.prompts, shipped.file]
    paths += [path for path, _ in shipped.other_sources] + [path for _, path, _ in shipped.template.includes]
    paths += roots_of(globs_of(config.target, config, then.tree))
    paths += roots_of(config.source.sources) if isinstance(shipped.subject, Code) or shipped.is_computed else []
    for commit in repository.first_parents(base.commit, base.tree.prefix, paths, _MOST_COMMITS):
        tree = Snapshot(repository, commit.tree).at(base.tree.prefix)
        try:
            config = with_source_digests(load_config(tree, then.name), tree)
            versions = versions_of(tree, config, [])
            version = pick_version(versions, shipping_name(versions, with_versions(config, versions).baseline))
            side = side_then(suite, config, version, target_name, commit.id, "the anchor")
        except UserError:
            return
        if not is_project(tree) or config.target.can.is_simulated != then.config.target.can.is_simulated:
            return
        yield State(commit, tree, config, side)


def _is_edit(older: State, newer: State) -> bool:
    old, new = older.side.version.subject, newer.side.version.subject
    targets = [
        [one.side.target.identity, *(t.identity for _, t in one.config.source.upstream)] for one in (older, newer)
    ]
    if targets[0] != targets[1] or old.template != new.template or type(old) is not type(new):
        return True
    if not isinstance(new, Code):
        return False
    repository, is_source = newer.tree.snapshot.repository, matcher(newer.config.source.sources)

    def prompt_text(path: str, entry: Entry | None) -> list[str]:
        with suppress(UserError):  # It is no text.
            found = passages(path, decode(repository.blob(entry[1], path))) if entry else []
            return [line.text for passage in found if passage.kind == "prompt" for line in passage.lines]
        return []

    changes = repository.changes(older.commit.tree, newer.commit.tree)
    changed = ((in_project(newer.tree.prefix, path), change) for path, change in changes.items())
    return any(
        prompt_text(path, change.old) != prompt_text(path, change.new)
        for path, change in changed
        if is_source(path) and is_readable(path)
    )


def _approved(newer: State, older: State) -> set[str]:
    names: set[str] = set()
    for path in approval_files(newer.tree) - approval_files(older.tree):
        with suppress(UserError):  # A damaged one approves nothing.
            approval = read_approval(newer.tree, path)
            is_for_suite = not approval.suites or newer.config.layout.suite in approval.suites
            if is_for_suite and approval.file == path and len(_commits_of(newer, path)) == 1:
                names.update(approval.losses)
    return names


def _commits_of(state: State, path: str) -> list[Commit]:
    return state.tree.snapshot.repository.first_parents(state.commit.id, state.tree.prefix, [path], 2)
