"""Tell harm from chance on a real model. docs/noise.md explains the method."""

from prompt_regress.domain import can_be_sampled_beside, identity_of, may_be_gone, sides_differ
from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.sampling import steady, stored, varying
from prompt_regress.gate.sampling.examination import Examination, Inquiry
from prompt_regress.gate.sampling.samples import Sampling


def confirm(plain: Comparison, inquiry: Inquiry) -> Sampling[Comparison]:
    """Take the plain rule's comparison, and return the one that the samples support."""
    if not (plain.reference and (plain.intervals or plain.drops)):
        return plain
    old, new = plain.reference.side, plain.candidate.side
    if not (sides_differ(old, new) or plain.broken or plain.fixed):
        return plain
    if can_be_sampled_beside(old, new):
        exam = Examination(plain, inquiry)
        examined = (yield from steady.examine(exam)) or (yield from varying.examine(exam))
        # A former model may be gone, or its server may answer with the new one under any name.
        is_replaced = examined.has_drifted and identity_of(old) != identity_of(new)
        if not (may_be_gone(old, new) and (exam.pair.old.has_failed or is_replaced)):
            return exam.finished(examined)
    exam = Examination(plain, inquiry)
    return exam.finished((yield from stored.examine(exam)))


def unconfirmed(plain: Comparison, inquiry: Inquiry) -> Comparison:
    """Say what the first pass alone rules out, where no further sample is wanted."""
    if not (plain.reference and plain.intervals and sides_differ(plain.reference.side, plain.candidate.side)):
        return plain
    exam = Examination(plain, inquiry)
    return exam.with_intervals(plain) if plain.broken or plain.fixed or exam.varies() else plain
