"""Add to a comparison what changed in the replies."""

from prompt_regress.domain import AcceptedSide, Result
from prompt_regress.engine.references import References
from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.shifts.changes import ReplyChanges, reply_changes


def with_reply_changes(comparison: Comparison, references: References) -> Comparison:
    assert comparison.reference
    return comparison._replace(reply_changes=changes_since(comparison.reference, comparison.candidate, references))


def changes_since(reference: Result, candidate: Result, references: References) -> ReplyChanges:
    is_stored = isinstance(reference.side, AcceptedSide)
    return reply_changes(references.with_usage(reference) if is_stored else reference, candidate)
