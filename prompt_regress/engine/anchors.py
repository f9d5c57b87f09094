"""Choose when an edit is held to the anchor, and where the anchor stands afterwards."""

from contextlib import suppress
from typing import NamedTuple

from prompt_regress.domain import AcceptedSide, Code, Result, identity_of, sides_differ
from prompt_regress.engine.new_cases import completed
from prompt_regress.engine.references import References
from prompt_regress.errors import UserError
from prompt_regress.gate.comparison import Comparison, Gap
from prompt_regress.gate.standing import Standing
from prompt_regress.store.anchors import Anchor


class Anchored(NamedTuple):
    """The anchor's result, and what could not be had of it."""

    result: Result | None  # None if there is no anchor, or none of its cases has an answer
    gaps: list[Gap]
    notes: list[Gap]


NO_ANCHOR = Anchored(None, [], [])


def alters_a_request(reference: Result, candidate: Result) -> bool:
    old, new = reference.side, candidate.side
    if sides_differ(old, new) and isinstance(new.version.subject, Code) and identity_of(old) == identity_of(new):
        from prompt_regress.gate.sent_requests import same_requests

        return not same_requests(reference, candidate)
    return sides_differ(old, new)


def anchor_for(reference: Result, candidate: Result, references: References) -> Anchored:
    """Return the anchor's result if what ships is being replaced, unless the change alters no request."""
    old, new = reference.side, candidate.side
    is_replaced = new.version.name == references.suite.baseline and references.has_shipped(old)
    if not (
        is_replaced and alters_a_request(reference, candidate) and (side := references.anchor(old.target.name, new))
    ):
        return NO_ANCHOR
    anchor, unanswered, _ = completed(references.result(side), candidate, references.runner)
    outcomes = {id: one for id, one in anchor.outcomes.items() if one.status != "error"}
    # What an earlier run could not get is not recorded, so only a fault of today is a gap.
    return Anchored(anchor._replace(outcomes=outcomes), [gap for gap in unanswered if gap.kind == "error"], [])


def next_anchor(standing: Standing, references: References, is_confirmed: bool) -> Anchor | None:
    """Return the anchor for the results that are about to ship, or None if they are the best that was shown."""
    new = standing.result.side
    for comparison in standing.vs_references:
        assert comparison.reference
        old = comparison.reference.side
        if isinstance(old, AcceptedSide) and references.has_shipped(old):
            is_edited = sides_differ(old, new)
            side = references.anchor(old.target.name, new) or (old if is_edited else None)
            moves = is_edited and comparison.changes.moves_anchor and (is_confirmed or standing.result.deterministic)
            return Anchor(references.stored(side), side.target.name) if side and not moves else None
    return None


def edits_since_anchor(comparison: Comparison, references: References) -> list[str]:
    """Name the commits whose losses add up, if git knows them."""
    adds_up = comparison.anchor or any(drop.owed and drop.blocks for drop in comparison.drops)
    if not (adds_up and comparison.reference):
        return []
    from prompt_regress.files.git import Repository

    old = comparison.reference.side
    if anchor := references.anchor(old.target.name, comparison.candidate.side):
        with suppress(UserError):
            repository = Repository(references.suite.tree.root)
            for first in repository.commits_of(anchor.version.file, 1):
                return repository.subjects(f"{first}^..HEAD", old.version.file)
    return []
