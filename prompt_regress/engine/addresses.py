"""Read `[REV:]VERSION[@TARGET]`, and find the side that it names."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from prompt_regress.domain import PastSide, Side, Target
from prompt_regress.engine.engine import Engine
from prompt_regress.engine.options import Listener
from prompt_regress.engine.references import first_of
from prompt_regress.engine.work import Task, Work
from prompt_regress.errors import UserError, each_error, suggest
from prompt_regress.files.tree import Tree
from prompt_regress.formats.amounts import abbreviated
from prompt_regress.gate.gaps import accept_command
from prompt_regress.project.config.load import NoSuchSuite, load_config, with_versions
from prompt_regress.project.load import Suite
from prompt_regress.project.prompts.files import pick_version, shipping_name
from prompt_regress.project.prompts.versions import for_version, versions_of
from prompt_regress.project.sources import with_source_digests
from prompt_regress.store.accepted import load_accepted


class NothingToCompare(UserError):
    """A side has no reference. With several suites, the report says so and the others still run."""


class NotThereYet(NothingToCompare):
    """The revision does not have the suite."""


class Address(NamedTuple):
    text: str
    revision: str | None
    version: str | None  # None: the one that ships
    target: str | None


def read_address(text: str, suite: Suite) -> Address:
    """Parse an address. Revisions can hold '@' (`HEAD@{1}`) and targets ':', so look for an '@' before a target."""
    rest, target = text, None
    for position in (position for position, character in enumerate(text[:-1]) if character == "@"):
        with suppress(UserError):
            rest, target = text[:position], suite.target(text[position + 1 :]).name
            break
    revision, _, version = rest.rpartition(":")
    if "@" in version:  # an unknown target, which gets its error later
        version, _, target = version.partition("@")
    return Address(text, revision or None, version or None, target)


def past_trees(addresses: Iterable[Address], suite: Suite) -> dict[str, Tree]:
    """Return the project's files at each revision that is named."""
    revisions = dict.fromkeys(address.revision for address in addresses if address.revision)
    if not revisions:
        return {}
    from prompt_regress.files.git import Repository

    repository = Repository(suite.tree.root)
    return {revision: repository.project_at(revision) for revision in revisions}


def pair_at(addresses: list[Address], engine: Engine) -> tuple[Side, Side]:
    """Return the two sides to compare. A lone address is that version as accepted, or at its revision, and now."""
    first, *others = addresses
    if others:
        return _accepted_in_place_of_file(first, engine) or side_at(first, engine), side_at(others[0], engine)
    now = engine.side(first.version or engine.suite.baseline, first.target)
    if first.revision:
        return side_at(first, engine), now
    if engine.base:
        if shipped := engine.base.side(now.version.name, first.target):
            return shipped, now
        raise NotThereYet(f"{engine.base.base.label} does not have these cases yet", "Name two versions to compare.")
    if accepted := _as_accepted(now, engine):
        return accepted, now
    command = engine.options.command(*accept_command(now, now.label))
    hint = f"Name a second version to compare with, or first run: {command}"
    raise NothingToCompare(f"{now.label} has no accepted results on {now.target.name}", hint)


def side_at(address: Address, engine: Engine) -> Side:
    if not address.revision:
        live = engine.side(address.version or engine.suite.baseline, address.target)
        return live._replace(label=address.text if address.version else live.label + address.text)
    named = address.target or engine.options.target
    target = engine.suite.target(named) if named else None
    side = past_side(engine.suite, engine.runner.responders.past[address.revision], address, target)
    return side._replace(label=f"{side.label}@{address.target}") if address.target else side


def past_side(suite: Suite, tree: Tree, address: Address, target: Target | None) -> PastSide:
    """Load a side from a revision, on the target of that time unless one of today's is asked for."""
    assert address.revision
    try:
        config = with_source_digests(load_config(tree, suite.name), tree)
        versions = versions_of(tree, config, [], only_needed=address.version or "")
        config = with_versions(config, versions)
        version = pick_version(versions, address.version or shipping_name(versions, config.baseline))
    except NoSuchSuite as error:
        problem = "does not have this suite" if suite.name else "is divided into suites"
        raise NotThereYet(f"{address.revision} {problem}", error.hint) from None
    except UserError as error:
        first = each_error(error)[0]
        raise UserError(f"at {address.revision}: {first}", first.hint) from None
    label = f"{abbreviated(address.revision)}:{version.name}"
    used = for_version(target or suite.former_target(config.target), version, config, is_named=bool(target))
    return PastSide(label, version, used, not target, address.revision)


def _as_accepted(now: Side, engine: Engine) -> Side | None:
    references = engine.references.of(now, ships=now.version.name == engine.suite.baseline)
    found = first_of(references, "former_target")
    # In a merge, either branch's results may be the ones that block.
    if not found and (theirs := first_of(references, "other_branch")) and engine.diff(theirs, now).blocked:
        return theirs
    return found or first_of(references, "own")


def _accepted_in_place_of_file(address: Address, engine: Engine) -> Side | None:
    """Return the accepted side of a version whose file is gone."""
    if address.revision or not address.version or address.version in engine.suite.versions:
        return None
    return engine.references.side(address.version, engine.side(engine.suite.baseline, address.target))


def addresses_of(task: Task) -> list[Address]:
    return [read_address(text, task.suite) for text in task.options.sides or [task.suite.baseline]]


def open_on_sides(task: Task, listener: Listener, with_holdout: bool = True) -> tuple[Engine, list[Address]]:
    addresses = addresses_of(task)
    return Engine.open(task.suite, task.options, listener, past_trees(addresses, task.suite), with_holdout), addresses


def with_sides_only(work: Work) -> Work:
    """Leave out the suites that lack a version that a side names."""
    if not work.has_suites:
        return work
    missing = [_missing_version(task) for task in work.tasks]
    if not all(missing):
        return work._replace(tasks=[task for task, name in zip(work.tasks, missing, strict=True) if not name])
    known = {name for task in work.tasks for name in task.suite.versions}
    if unknown := next((name for name in missing if name not in known), None):
        raise UserError(f"no suite has the version {unknown!r}", suggest(unknown, known))
    raise UserError("no suite has the versions of both sides", "Name versions of one suite.")


def _missing_version(task: Task) -> str:
    suite, addresses = task.suite, addresses_of(task)
    for address in addresses:
        known, is_first_of_two = set(suite.versions), len(addresses) > 1 and address is addresses[0]
        if address.revision:
            past = _versions_at(past_trees([address], suite)[address.revision], suite) if address.version else None
            known = known if past is None else past & known if len(addresses) == 1 else past
        elif is_first_of_two and address.version not in known:
            target = suite.target(address.target or task.options.target)
            known |= load_accepted(suite.store, target.name).versions.keys()
        if address.version and address.version not in known:
            return address.version
    return ""


def _versions_at(tree: Tree, suite: Suite) -> set[str] | None:
    with suppress(UserError):  # that is told when the side is opened
        return set(versions_of(tree, load_config(tree, suite.name), []))
    return None
