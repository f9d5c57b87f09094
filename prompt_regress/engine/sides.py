"""Read `[REV:]VERSION[@TARGET]`, and find the side that it names."""

import shlex
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from prompt_regress.engine.core import Engine, open_suite
from prompt_regress.engine.options import Listener, Options
from prompt_regress.errors import UserError, each_error
from prompt_regress.files.tree import Tree
from prompt_regress.gate.gaps import accept_command
from prompt_regress.model import PastSide, Side, Target
from prompt_regress.project.config import load_config
from prompt_regress.project.load import Suite
from prompt_regress.project.prompts import pick_version, shipping_name
from prompt_regress.project.target_sources import with_source_digests
from prompt_regress.project.versions import for_version, versions_of


class Address(NamedTuple):
    text: str
    revision: str | None
    version: str | None  # None: the one that ships
    target: str | None


def read_address(text: str, suite: Suite) -> Address:
    """Revisions can hold '@' (`HEAD@{1}`) and targets ':' (`openai:MODEL`), so look for an '@' before a target."""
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
    """The project's files at each revision that is named."""
    revisions = dict.fromkeys(address.revision for address in addresses if address.revision)
    if not revisions:
        return {}
    from prompt_regress.files.git import Repository

    repository = Repository(suite.tree.root)
    return {revision: repository.revision(revision).at(repository.prefix) for revision in revisions}


def pair_at(addresses: list[Address], engine: Engine) -> tuple[Side, Side]:
    """One address alone means that version as accepted, or at its revision, against itself now."""
    first, *others = addresses
    if others:
        return _accepted_in_place_of_file(first, engine) or side_at(first, engine), side_at(others[0], engine)
    now = engine.side(first.version or engine.suite.baseline, first.target)
    if first.revision:
        return side_at(first, engine), now
    if accepted := _as_accepted(now, engine):
        return accepted, now
    command = shlex.join([*engine.options.program, *accept_command(now, now.label)])
    hint = f"Name a second version to compare with, or first run: {command}"
    raise UserError(f"{now.label} has no accepted results on {now.target.name}", hint)


def side_at(address: Address, engine: Engine) -> Side:
    if not address.revision:
        return engine.side(address.version or engine.suite.baseline, address.target)._replace(label=address.text)
    named = address.target or engine.options.target
    target = engine.suite.target(named) if named else None
    side = past_side(engine.suite, engine.runner.responders.past[address.revision], address, target)
    return side._replace(label=f"{side.label}@{address.target}") if address.target else side


def past_side(suite: Suite, tree: Tree, address: Address, target: Target | None) -> PastSide:
    """On the target of that time, unless one of today's is asked for."""
    assert address.revision
    try:
        config = with_source_digests(load_config(tree), tree)
        versions = versions_of(tree, config, [], only_needed=address.version or "")
        version = pick_version(versions, address.version or shipping_name(versions, config.baseline))
    except UserError as error:
        first = each_error(error)[0]
        raise UserError(f"at {address.revision}: {first}", first.hint) from None
    label = f"{address.revision}:{version.name}"
    used = for_version(target or suite.former_target(config.target), version, config, is_named=bool(target))
    return PastSide(label, version, used, not target, address.revision)


def _as_accepted(now: Side, engine: Engine) -> Side | None:
    ships = now.version.name == engine.suite.baseline
    former = engine.references.on_former_target(now) if ships else None
    return former or engine.references.side(now.version.name, now)


def _accepted_in_place_of_file(address: Address, engine: Engine) -> Side | None:
    """A version whose file is gone lives on in its accepted results."""
    if address.revision or not address.version or address.version in engine.suite.versions:
        return None
    return engine.references.side(address.version, engine.side(engine.suite.baseline, address.target))


def open_on_sides(options: Options, listener: Listener, with_holdout: bool = True) -> tuple[Engine, list[Address]]:
    suite = open_suite(options, listener)
    addresses = [read_address(text, suite) for text in options.sides or [suite.baseline]]
    return Engine.open(suite, options, listener, past_trees(addresses, suite), with_holdout), addresses
