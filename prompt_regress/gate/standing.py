"""How one version stands: which of its comparisons counts, and what else keeps it from passing."""

from collections.abc import Sequence
from typing import NamedTuple

from prompt_regress.domain import Result, Side
from prompt_regress.gate import gaps
from prompt_regress.gate.comparison import Comparison, Gap, worst


class Situation(NamedTuple):
    """All that is known about a version."""

    vs_baseline: Comparison
    vs_references: list[Comparison]  # with what shipped before it, and with its own accepted results
    baseline: Side
    is_accepted: bool  # with this very prompt
    protector: Result | None  # the accepted results that would notice if its cases broke
    blind: list[Gap]
    shipping_is_unknown: bool
    for_commit: bool

    @property
    def ships(self) -> bool:
        return self.vs_baseline.reference is None


class Standing(NamedTuple):
    vs_reference: Comparison  # decides the exit code
    vs_baseline: Comparison
    is_accepted: bool
    unprotected: list[str]  # cases that pass, but not in the accepted results
    vs_references: Sequence[Comparison] = ()

    @property
    def result(self) -> Result:
        return self.vs_reference.candidate

    @property
    def is_draft(self) -> bool:
        return self.result.side.version.draft


def standing_in(situation: Situation) -> Standing:
    comparison = _comparison_that_counts(situation)
    unprotected = _unprotected(comparison, situation.protector)
    further = list(situation.blind)
    if situation.ships and situation.shipping_is_unknown:
        further.append(gaps.shipping_unknown(situation.baseline))
    if situation.for_commit and not situation.protector:
        further.append(gaps.nothing_accepted(situation.baseline))
    elif situation.for_commit and not comparison.blocked:
        further += gaps.unprotected(unprotected, comparison.candidate.side)
    return Standing(
        comparison.with_gaps(further),
        situation.vs_baseline,
        situation.is_accepted,
        unprotected,
        situation.vs_references,
    )


def _unprotected(comparison: Comparison, protector: Result | None) -> list[str]:
    """List the passing cases that the accepted results do not protect. On a model, a gain must be confirmed."""
    candidate = comparison.candidate
    if not protector:
        return candidate.passing
    protected = set(protector.passing)
    return [
        id
        for id in candidate.passing
        if id not in protected
        and (candidate.deterministic or id not in protector.outcomes or id in comparison.changes.gained)
    ]


def _comparison_that_counts(situation: Situation) -> Comparison:
    if not situation.vs_references:
        return situation.vs_baseline
    comparison = worst(situation.vs_references)
    return _as_history(comparison) if situation.is_accepted and not situation.ships else comparison


def _as_history(comparison: Comparison) -> Comparison:
    """Hold an accepted, unchanged version that does not ship only to getting no worse, not to absolute limits."""
    return comparison._replace(breaches=[], gaps=[gap for gap in comparison.gaps if gap.kind != "nothing_passes"])
