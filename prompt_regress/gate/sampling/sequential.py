"""The sequential test: sample where the doubt is, until a drop is confirmed or ruled out, or the budget is spent."""

from collections.abc import Sequence
from dataclasses import dataclass
from heapq import heapify, heapreplace
from math import fsum, sqrt

from prompt_regress.gate.comparison import Finding
from prompt_regress.gate.sampling.effort import FOR_A_SUSPECT, MOST_KEPT, MOST_OF_A_CASE, MOST_PAIRS_AFRESH, Effort
from prompt_regress.gate.sampling.posterior import Belief
from prompt_regress.gate.sampling.samples import Pair, Sampling, Series, side_by_side, take
from prompt_regress.gate.sampling.statistics import CONVINCING, Evidence, chance_of_drop

SURE = 0.97
LIKELY = 0.85  # will do once the budget is spent

_ROUNDS_AFRESH = (1, 2, 4, 6, 9, 12, 16, 22, 30, MOST_KEPT)  # samples of a case on each side, in total
_MOST_CASES_AFRESH = 100
_AT_THE_LAST_LOOK = 0.02


@dataclass
class Question:
    """Whether some cases have lost more than they may. Drops are counted in cases."""

    ids: Sequence[str]
    blocks_from: float
    rules_out: float  # a little more, since no number of samples settles a drop that is right at the limit
    doubt: float = 0.001  # the probability of that drop which is put up with
    is_suspect: bool = False  # the plain rule would block
    was_blocked: bool = False  # then the burden of proof is on the edit
    finding: Finding = "open"
    is_real: bool = False  # a fresh look has shown a drop

    def is_ruled_out(self, belief: Belief) -> bool:
        if self.was_blocked:
            return self.is_shown_to_be_fine(belief, self.doubt)
        return belief.beyond(self.rules_out) < self.doubt

    def is_shown_to_be_fine(self, belief: Belief, doubt: float = _AT_THE_LAST_LOOK) -> bool:
        return belief.beyond(max(self.blocks_from, self.rules_out * 0.8), as_a_sceptic=True) < max(doubt, self.doubt)


def decide(pair: Pair, questions: Sequence[Question], effort: Effort, stops_at_a_block: bool = True) -> Sampling[None]:
    """Give each question its finding."""
    start, is_blocked = _spent(pair, effort), False
    while asked := [(one, pair.belief(one.ids)) for one in questions if one.finding == "open"]:
        likely = [one for one, belief in asked if belief.beyond(one.blocks_from) >= SURE]
        if not likely:
            spent = _spent(pair, effort) - start
            doubtful = [] if is_blocked else [one for one in asked if _is_worth_more(*one, spent, effort)]
            if (yield from _sample(pair, doubtful, effort.old_for_new)):
                continue
            likely = [] if is_blocked else [one for one, belief in asked if belief.beyond(one.blocks_from) >= LIKELY]
        if not likely:
            for one, belief in asked:
                one.finding = _what_is_left(one, belief, pair, is_blocked)
        for one in likely:
            if one.is_real or not effort.old_for_new:
                one.finding, is_blocked = "confirmed", stops_at_a_block
        yield from look_afresh(pair, [(one, _carriers(pair, one)) for one in likely if one.finding == "open"])


def _spent(pair: Pair, effort: Effort) -> int:
    """Count the samples that serve this edit alone."""
    return pair.new.further.total + (pair.old.further.total if effort.old_for_new == 1 else 0)


def _is_worth_more(question: Question, belief: Belief, spent: int, effort: Effort) -> bool:
    if spent >= effort.on_suspicion or question.is_ruled_out(belief):
        return False
    budget = max(effort.to_rule_out, FOR_A_SUSPECT if question.is_suspect else 0)
    return spent < budget or question.was_blocked or belief.beyond(question.blocks_from) > effort.suspicion


def _what_is_left(question: Question, belief: Belief, pair: Pair, is_blocked: bool) -> Finding:
    if question.is_ruled_out(belief):
        return "dismissed"
    if is_blocked:
        return "left"
    return "unanswered" if pair.errors(question.ids) else "undecided"


# Sampling where the doubt is


def _sample(pair: Pair, doubtful: list[tuple[Question, Belief]], old_for_new: int) -> Sampling[bool]:
    """Take one round. The old side goes first where its samples will serve later edits too."""
    old, new = pair.old.further, pair.new.further
    of_old: dict[str, int] = {}
    of_new: dict[str, int] = {}

    def due(taken: int) -> int:
        samples = old_for_new * (new.first + taken)
        return min(samples, max(MOST_KEPT, new.first + taken)) - old.first

    for question, belief in doubtful:
        behind = [id for id in old.answered(question.ids) if len(old.of(id)) < due(len(new.of(id)))]
        if behind and old_for_new > 1:
            of_old |= {id: min(due(len(new.of(id))), 2 * len(old.of(id)) + old.first) for id in behind}
            continue
        for id, more in _most_doubtful(pair, question, belief, set(behind)).items():
            if id in behind:
                of_old[id] = max(of_old.get(id, 0), min(len(old.of(id)) + more, len(new.of(id))))
            else:
                of_new[id] = max(of_new.get(id, 0), min(len(new.of(id)) + more, MOST_OF_A_CASE))
                of_old[id] = due(of_new[id]) if old_for_new > 1 else 0
    return (yield from take((old, of_old), (new, of_new)))


def _most_doubtful(pair: Pair, question: Question, belief: Belief, behind: set[str]) -> dict[str, int]:
    """Share out one round's samples. Rounds grow, so that a hard question does not wait for the model too often."""
    new = pair.new.further
    ids = [id for id in question.ids if id in behind or (id not in new.errors and len(new.of(id)) < MOST_OF_A_CASE)]
    ids.sort()  # The order of the golden files must not decide which samples are needed.
    seen = [pair.seen(id) for id in ids]
    doubts = belief.doubts(seen, question.blocks_from)
    queue = [(-doubts[one] / max(one[1][1], 1), n) for n, one in enumerate(seen)]
    heapify(queue)
    shares: dict[str, int] = {}
    size = min(2, len(ids)) + (len(ids) + sum(len(new.of(id)) for id in ids)) // 7
    for _ in range(size):
        priority, n = queue[0]
        shares[ids[n]] = shares.get(ids[n], 0) + 1
        samples = seen[n][1][1] + shares[ids[n]]
        heapreplace(queue, (priority * (samples / (samples + 1)) ** 3, n))
    return shares


# The fresh look


def _carriers(pair: Pair, question: Question) -> dict[str, float]:
    """Return the cases that carry most of the drop, each with its part."""
    belief = pair.belief(question.ids)
    drops = {id: drop for id in question.ids if (drop := belief.drop_of(pair.seen(id))) > 0}
    carriers, missing = {}, 0.9 * fsum(drops.values())
    for id in sorted(drops, key=lambda id: (-drops[id], id)):
        if missing > 0:
            carriers[id] = drops[id]
            missing -= drops[id]
    return carriers


def look_afresh(
    pair: Pair,
    asked: list[tuple[Question, dict[str, float]]],
    series: tuple[Series, Series] | None = None,
    is_steady: bool = False,
) -> Sampling[None]:
    """Ask both sides anew, side by side, and test the drop on those samples alone.

    So neither a provider's drift nor the luck that raised the suspicion can block. A question that stands the test
    `is_real`, and any other gets its finding. If the model `is_steady`, the look ends as soon as a case varies.
    """
    old, new = series or (pair.old.afresh, pair.new.afresh)
    for count in _ROUNDS_AFRESH:
        asked = [(one, carriers) for one, carriers in asked if one.finding == "open" and not one.is_real]
        chosen = [list(carriers)[:_MOST_CASES_AFRESH] for _, carriers in asked]
        wanted = {id: count for ids in chosen for id in ids}
        yield from take((old, wanted), (new, wanted))
        if is_steady and any(map(pair.varies, wanted)):
            return
        for (question, carriers), ids in zip(asked, chosen, strict=True):
            expected = sum(carriers[id] for id in ids)
            least = question.blocks_from * expected / sum(carriers.values())
            is_last = count == _ROUNDS_AFRESH[-1] or count * len(ids) >= MOST_PAIRS_AFRESH
            is_cut_short = len(old.answered(new.answered(ids))) < len(ids)
            match _weigh(side_by_side(old, new, ids), least, expected, is_last and not is_cut_short):
                case True:
                    question.is_real = True
                case _ if is_cut_short:
                    question.finding = "unanswered"
                case False:
                    question.finding = "dismissed"
                    _trust_the_fresh_look(pair, ids, expected)


def _weigh(cases: list[Evidence], least: float, expected: float, is_last: bool) -> bool | None:
    """Tell whether the drop is real, or give None if that takes more samples."""
    drop = float(sum(case.drop for case in cases))
    if drop > least / 2 and chance_of_drop(cases) < (_AT_THE_LAST_LOOK if is_last else CONVINCING):
        return True
    # A few samples that all agree understate the variance.
    error = sqrt(sum(case.variance + 0.5 / case.samples**2 for case in cases))
    return False if is_last or drop + 2.5 * error < max(least, expected / 2) else None


def _trust_the_fresh_look(pair: Pair, ids: list[str], expected: float) -> None:
    together = [pair.old.counts(id) for id in ids]
    pair.old.outdated.update(ids)
    fall = variance = 0.0
    for (passes, samples), (fresh_passes, fresh) in zip(together, map(pair.old.counts, ids), strict=True):
        if fresh and (stored := samples - fresh):
            fall += (passes - fresh_passes) / stored - fresh_passes / fresh
            variance += passes / samples * (1 - passes / samples) * (1 / stored + 1 / fresh)
    pair.has_drifted |= fall > max(expected / 2, 3 * sqrt(variance))
