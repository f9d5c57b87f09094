"""Find a drop that the first pass hardly shows, since its cases only got flakier."""

from collections.abc import Collection
from fractions import Fraction
from math import ceil, sqrt

from prompt_regress.gate.comparison import Drop
from prompt_regress.gate.sampling import suspects
from prompt_regress.gate.sampling.samples import Samples, Sampling
from prompt_regress.gate.sampling.statistics import Evidence, chance_of_drop
from prompt_regress.gate.sampling.suspects import FEWEST_SAMPLES, ROUNDS, Suspect

_SECOND_LOOKS_FROM = 40  # sample numbers of their own, since they pick the cases that the other samples test
_MOST_LOOKS = 3  # with the first pass
_ALLOWANCE_IN_LOOKS = 2  # a small category is looked at until its looks may lose this many cases
_UNTIL_A_FAILURE = (1, 2, 4, 6, 9, 12, 16)  # samples of the old side; a case that is known to be flaky must pass all
_STEADY = 9  # and any other so many
_ROUNDS_FOR_A_SIGN = (2, 4, 6, 9, 12)
_SUGGESTIVE = 0.1  # a p-value
_DISMISS = 2  # standard errors
_PRECISE_ENOUGH = 0.25  # a standard error, as a share of what is allowed
_SAMPLES_IN_ALLOWANCE = 20  # without the old side, the samples of as many cases as may be lost


def second_looks(scopes: list[Drop], samples: Samples) -> Sampling[set[str]]:
    """On a model that is known to be flaky, the passing cases of small categories that fail another sample."""
    states, candidate = samples.reference.states, samples.candidate
    if "flaky" not in states.values():
        return set()
    looks = Samples(samples.reference, candidate, samples.first + _SECOND_LOOKS_FROM, samples.reword)
    wanted = {
        id: _looks(scope) - len(candidate.outcomes[id].samples)
        for scope in scopes
        if scope.scope == "category"
        for id in scope.ids
        if states.get(id) in ("passes", "flaky") and candidate.outcomes[id].status == "pass"
    }
    yield from looks.top_up({}, wanted)
    samples.errors |= looks.errors
    return {id for id in looks.answered(looks.after) if not all(looks.after[id])}


def _looks(scope: Drop) -> int:
    allowed = scope.allowed + len(scope.owed)
    return min(ceil(_ALLOWANCE_IN_LOOKS / allowed), _MOST_LOOKS) if allowed else _MOST_LOOKS


def shows_a_sign(
    suspect: Suspect, wavering: Collection[str], lost: Collection[str], samples: Samples
) -> Sampling[bool]:
    """Tell whether to sample all cases. `wavering` are the cases with a failure that nothing has weighed yet."""
    ids = [id for id in suspect.drop.ids if id in wavering]
    if suspect.drop.scope == "category" and _looks(suspect.drop) > 1 and (yield from _any_was_steady(ids, samples)):
        return True
    surprising = [id for id in ids if id in lost or not _is_known_flaky(id, samples)]
    return (yield from _fail_more_often(surprising, suspect, samples))


def _is_known_flaky(id: str, samples: Samples) -> bool:
    return samples.reference.states.get(id) == "flaky"


def _any_was_steady(ids: list[str], samples: Samples) -> Sampling[bool]:
    """In a small category, one case is sign enough if the old side never fails it."""
    ids = [id for id in ids if samples.reference.outcomes[id].status == "pass"]
    for count in _UNTIL_A_FAILURE:
        ids = [id for id in ids if all(samples.before.get(id, ()))]
        yield from samples.top_up(dict.fromkeys(ids, count), {})
        ids = [id for id in samples.answered(ids) if all(samples.before[id])]
        if count >= _STEADY and not all(_is_known_flaky(id, samples) for id in ids):
            return True
    return bool(ids)


def _fail_more_often(ids: list[str], suspect: Suspect, samples: Samples) -> Sampling[bool]:
    """Than on the old side, and there are enough of them to matter."""
    if not ids or 2 * len(ids) + 1 < suspect.allowed:
        return False
    if suspect.allowed > _ALLOWANCE_IN_LOOKS and not suspects.may_hide_harm(suspect):
        return False
    for count in _ROUNDS_FOR_A_SIGN:
        yield from samples.on_both_sides(ids, count)
        ids = samples.answered(ids)
        cases = samples.evidence(ids, count)
        if chance_of_drop(cases) < _SUGGESTIVE:
            return True
        if count >= FEWEST_SAMPLES and sum(case.drop for case in cases) <= 0:
            return False
    return False


def holds_on_all_cases(suspect: Suspect, samples: Samples) -> Sampling[bool]:
    """Sample all of the cases on both sides."""
    sampled = suspect.flipped + suspect.steady
    for count in ROUNDS:
        yield from samples.on_both_sides(sampled, count)
        if len(samples.answered(sampled)) < len(sampled):
            return False
        if (holds := _weigh(samples.evidence(sampled, count), suspect.allowed, count)) is not None:
            return holds
    raise AssertionError("the last round decides")


def _weigh(cases: list[Evidence], allowed: Fraction, count: int) -> bool | None:
    """None if it takes more samples."""
    varied = [case for case in cases if case.variance]
    is_precise = count >= FEWEST_SAMPLES and sqrt(sum(case.variance for case in varied)) <= _PRECISE_ENOUGH * allowed
    if suspects.holds_up(varied, allowed, is_last=is_precise or count == ROUNDS[-1]):
        return True
    if count < FEWEST_SAMPLES:
        return False if suspects.is_far_short(cases, allowed) else None
    is_short = suspects.largest_likely_drop(varied, varied, _DISMISS) <= allowed
    return False if is_precise or is_short or suspects.cannot_hold_up(varied, count) else None


def seems_to_drop(suspect: Suspect, samples: Samples) -> Sampling[bool]:
    """Where the old side cannot be sampled: whether steady cases fail more often than is allowed."""
    states = samples.reference.states
    steady = [id for id in suspect.drop.ids if id in samples.reference.outcomes and states.get(id) != "flaky"]
    passed = [id for id in steady if samples.reference.outcomes[id].status == "pass"]
    if set(passed).isdisjoint(suspect.broken) or not suspects.may_hide_harm(suspect):
        return False
    count = min(ceil(_SAMPLES_IN_ALLOWANCE / max(suspect.allowed, Fraction(1))), FEWEST_SAMPLES)
    ids = list({*passed, *set(steady).intersection(suspect.fixed)})
    yield from samples.on_candidate(ids, count)
    if len(samples.answered(ids)) < len(ids):
        return False
    return len(passed) - Fraction(sum(sum(samples.after[id][:count]) for id in ids), count) > suspect.allowed
