"""Add to a comparison what changed in the replies, and hold that to `max_change`."""

from collections.abc import Callable

from prompt_regress.domain import AcceptedSide, Draw, Outcome, Result, Rules, digest
from prompt_regress.engine.anchors import Anchored
from prompt_regress.engine.conversations import converse
from prompt_regress.engine.references import References
from prompt_regress.engine.runner import Runner
from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.shifts.changes import reply_changes
from prompt_regress.store.keys import first_afresh, side_key

_BEFORE_THE_FRESH_LOOK = 50  # sample numbers that `stage` keeps together with those of a candidate's fresh look


def with_shifts(
    comparison: Comparison,
    references: References,
    rules: Rules,
    anchor_of: Callable[[Result], Anchored],
    is_certain: bool,
) -> Comparison:
    candidate, runner = comparison.candidate, references.runner
    reference = None if comparison.is_unchanged else _measured(comparison.reference, references)
    if reference:
        comparison = comparison._replace(reply_changes=reply_changes(reference, candidate))
    if not rules.max_change or "max_change" in candidate.approved:
        return comparison
    from prompt_regress.gate.shifts.limits import Limits, unmeasurable
    from prompt_regress.gate.shifts.samples import MOST_OF_A_CASE

    comparison = comparison.with_gaps(unmeasurable(candidate, rules))
    if not reference:
        return comparison
    anchor = anchor_of(reference)
    limits = Limits(comparison.with_gaps(anchor.gaps), reference, _measured(anchor.result, references), rules)
    if is_certain or not rules.confirm:
        return limits.at_their_word(is_certain)
    # Against another reference, the candidate is mostly timed anew too.
    part = int(digest(side_key(reference.side)), 16) % (_BEFORE_THE_FRESH_LOOK // MOST_OF_A_CASE)
    first = first_afresh(side_key(candidate.side)) - _BEFORE_THE_FRESH_LOOK + part * MOST_OF_A_CASE
    return runner.settle(limits.confirmed(first), lambda draws: _unchecked(draws, runner))


def _measured(result: Result | None, references: References) -> Result | None:
    return references.with_usage(result) if result and isinstance(result.side, AcceptedSide) else result


def _unchecked(draws: list[Draw], runner: Runner) -> list[Outcome]:
    """Get replies without grading them, so that no judge is paid. Only a missing one is graded, for its cause."""
    answered = zip(draws, converse(draws, runner.responders), strict=True)
    outcomes = [(draw, Outcome(draw.case, transcript, "pass")) for draw, transcript in answered]
    failed = iter(runner.grade([(draw, one.transcript) for draw, one in outcomes if not one.is_answered]))
    return [one if one.is_answered else next(failed) for _, one in outcomes]
