"""How many samples the method takes at most. It never depends on what is recorded, so a replay asks for the same."""

from typing import NamedTuple

MOST_OF_A_CASE = 90
MOST_KEPT = 40  # of a case on a reference, unless the candidate has more
MOST_PAIRS_AFRESH = 400
FOR_A_SUSPECT = 36  # samples to rule out a drop that the first pass shows, whatever the budget
_SMALLEST_SET = 40  # a smaller one has the budget of this many cases
_OLD_FOR_NEW = 4
_USUAL_FOR_A_CATEGORY = 20  # as the history benchmark measures it


class Effort(NamedTuple):
    old_for_new: int  # samples of the old side for each of the new one; 0 if it cannot be sampled
    to_rule_out: int  # further samples in all, while a drop is merely not ruled out
    on_suspicion: int  # and while it is more likely than `suspicion`
    suspicion: float = 0.04


def effort_for(cases: int, keeps_evidence: bool) -> Effort:
    """Return the budget. It is larger if later edits can use the reference's samples too."""
    size = max(cases, _SMALLEST_SET)
    if keeps_evidence:
        return Effort(_OLD_FOR_NEW, 2 * size, 15 * size)
    return Effort(1, size // 4, 15 * size, suspicion=0.1)


def extra_samples(cases: int, scopes: int, keeps_evidence: bool, has_anchor_samples: bool) -> tuple[int, int]:
    """Return the usual and the most samples beyond the first pass, for one comparison on a model that varies."""
    effort = effort_for(cases, keeps_evidence)
    usual = min(_USUAL_FOR_A_CATEGORY * max(scopes, 1), effort.to_rule_out if keeps_evidence else cases)
    # Single cases have a budget of their own, and the last round may go past a budget by a pass.
    most = min(2 * (effort.on_suspicion + cases), 2 * MOST_OF_A_CASE * cases)
    kept = min(_OLD_FOR_NEW * (most + cases), MOST_OF_A_CASE * cases) if keeps_evidence else 0
    afresh = 3 * min(MOST_PAIRS_AFRESH * (scopes + 1), MOST_KEPT * cases)
    if keeps_evidence and not has_anchor_samples:
        usual += _OLD_FOR_NEW * usual + (_OLD_FOR_NEW - 1) * min(cases, 4 * _SMALLEST_SET)
    return usual, most + kept + afresh
