"""Tell which single cases an edit lost or gained, and which only flipped by chance."""

from prompt_regress.domain import Result
from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.losses import tolerated_losses
from prompt_regress.gate.sampling.samples import Samples, Sampling
from prompt_regress.gate.sampling.statistics import CONVINCING, chance_of_drop

_UNTIL_A_PASS = (1, 2, 4, 6)  # samples of the candidate alone, in total after each round
_ON_BOTH_SIDES = (6, 10, 16)  # of a case that has not passed in those
_AGAINST_ACCEPTED = (10, 16)  # a case that is known to be flaky must fail the larger number
_FOR_A_GAIN = (1, 2, 4)
_FOR_A_NEW_FAILURE = (1, 2)


def doubtful(comparison: Comparison, sides_differ: bool) -> list[str]:
    """Cases that fail now, and have passed before: in the reference's first pass, or at other times."""
    assert comparison.reference
    states, tolerated = comparison.reference.states, tolerated_losses(comparison.reference)
    failing = (id for id, outcome in comparison.candidate.outcomes.items() if outcome.status == "fail")
    unlucky = [id for id in failing if sides_differ and states.get(id) == "flaky"]
    return [id for id in dict.fromkeys([*comparison.broken, *unlucky]) if id not in tolerated]


def find_losses(ids: list[str], samples: Samples) -> Sampling[tuple[set[str], set[str]]]:
    """The cases that are lost, and those that pass on neither side any more."""
    ids = yield from _never_passing(ids, samples, _UNTIL_A_PASS)
    lost, faded = set[str](), set[str]()
    for count in _ON_BOTH_SIDES:
        yield from samples.on_both_sides(ids, count)
        ids = [id for id in samples.answered(ids) if not any(samples.after[id])]
        for id, evidence in zip(ids, samples.evidence(ids), strict=True):
            if chance_of_drop([evidence]) < CONVINCING:
                lost.add(id)
            elif not evidence.before:
                faded.add(id)
        ids = [id for id in ids if id not in lost and id not in faded]
    return lost, faded


def find_losses_against_accepted(ids: list[str], samples: Samples) -> Sampling[set[str]]:
    usual, for_flaky = _AGAINST_ACCEPTED
    ids = yield from _never_passing(ids, samples, (*_UNTIL_A_PASS, usual))
    flaky = [id for id in ids if samples.reference.states.get(id) == "flaky"]
    still_failing = yield from _never_passing(flaky, samples, (for_flaky,))
    return set(ids).difference(flaky).union(still_failing)


def find_gains(comparison: Comparison, samples: Samples, both_sides: bool) -> Sampling[set[str]]:
    """A gain passes every time now, and never did before. A lost case is back if it passes half of the time."""
    states, tolerated = samples.reference.states, tolerated_losses(samples.reference)
    ids = [id for id in comparison.fixed if id not in tolerated and states.get(id) != "flaky"]
    for count in _FOR_A_GAIN:
        yield from samples.on_both_sides(ids, count) if both_sides else samples.on_candidate(ids, count)
        ids = [id for id in samples.answered(ids) if all(samples.after[id]) and not any(samples.before.get(id, ()))]

    back, count = [id for id in comparison.fixed if id in tolerated], _FOR_A_GAIN[-1]
    yield from samples.on_candidate(back, count)
    return {*ids, *(id for id in samples.answered(back) if 2 * sum(samples.after[id][:count]) >= count)}


def passing_at_times(ids: list[str], result: Result, first_sample: int, reword: bool) -> Sampling[set[str]]:
    """Of failing cases that are about to be accepted. One unlucky sample must not cost a case its protection."""
    samples = Samples(result, result, first_sample, reword)
    yield from _never_passing(ids, samples, _FOR_A_NEW_FAILURE)
    return {id for id, passes in samples.after.items() if any(passes)}


def _never_passing(ids: list[str], samples: Samples, rounds: tuple[int, ...]) -> Sampling[list[str]]:
    for count in rounds:
        yield from samples.on_candidate([id for id in ids if not any(samples.after.get(id, ()))], count)
        ids = [id for id in samples.answered(ids) if not any(samples.after[id])]
    return ids
