"""Tell which single cases an edit lost or gained, and which only flipped by chance."""

from prompt_regress.domain import Result, Rules
from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.losses import tolerated_losses
from prompt_regress.gate.sampling.effort import Effort
from prompt_regress.gate.sampling.samples import Pair, Sampling, Series, take_each
from prompt_regress.gate.sampling.sequential import Question, decide

NEVER_AGAIN = 10  # samples in a row
_ROUNDS = (1, 2, 4, 7, NEVER_AGAIN)
_IF_KNOWN_TO_BE_FLAKY = 16
_FOR_A_GAIN = (1, 2, 4)
_FOR_A_NEW_FAILURE = 2


def find_losses(comparison: Comparison, pair: Pair, rules: Rules, effort: Effort) -> Sampling[set[str]]:
    """Return the cases that hardly pass any more. Under `max_broken`, it is enough to have lost half of the samples."""
    assert comparison.reference
    questions, counted, tolerated = {}, set(), tolerated_losses(comparison.reference)
    for id, outcome in comparison.candidate.outcomes.items():
        if rules.max_broken is not None and rules.is_critical(outcome.case.category):
            counted.add(id)
        passes, samples = pair.new.counts(id)
        if id in comparison.reference.outcomes and id not in tolerated and passes < (samples if id in counted else 1):
            questions[id] = Question([id], 0.5, 0.5, doubt=0.03 if id in counted or outcome.case.must_pass else 0.3)
    # One unlucky stored reply must not rule out the loss of a case that counts by itself.
    flaky = (id for id in questions if comparison.reference.states.get(id) == "flaky" and not pair.old.counts(id)[0])
    unlucky = [id for id in flaky if id in counted or comparison.candidate.outcomes[id].case.must_pass]
    yield from take_each(unlucky, _FOR_A_NEW_FAILURE, pair.old.further)
    yield from decide(pair, list(questions.values()), effort._replace(suspicion=0), stops_at_a_block=False)
    fallen = {id: pair.new.counts(id) for id, question in questions.items() if question.finding == "confirmed"}
    return {id for id, (passes, samples) in fallen.items() if id in counted or passes <= samples / 5}


def lasting_flips(
    broken: list[str], fixed: list[str], new: Series, count: int
) -> Sampling[tuple[list[str], list[str]]]:
    """Return the broken cases that fail so many samples in a row, and the fixed ones that pass them."""
    for step in (*(step for step in _ROUNDS if step < count), count):
        yield from take_each([*broken, *fixed], step, new)
        broken = [id for id in new.answered(broken) if not any(new.of(id))]
        fixed = [id for id in new.answered(fixed) if all(new.of(id))]
    return broken, fixed


def find_losses_against_stored(comparison: Comparison, new: Series, is_edited: bool) -> Sampling[set[str]]:
    """Return the cases that never pass again, which is what counts as lost if the old side cannot be sampled."""
    assert comparison.reference
    states, tolerated = comparison.reference.states, tolerated_losses(comparison.reference)
    failing = (id for id, outcome in comparison.candidate.outcomes.items() if outcome.status == "fail")
    unlucky = [id for id in failing if is_edited and states.get(id) == "flaky"]
    ids = [id for id in dict.fromkeys([*comparison.broken, *unlucky]) if id not in tolerated]
    ids, _ = yield from lasting_flips(ids, [], new, NEVER_AGAIN)
    flaky = [id for id in ids if states.get(id) == "flaky"]
    still_failing, _ = yield from lasting_flips(flaky, [], new, _IF_KNOWN_TO_BE_FLAKY)
    return set(ids).difference(flaky).union(still_failing)


def find_gains(comparison: Comparison, pair: Pair, samples_both: bool) -> Sampling[set[str]]:
    """Return the cases that always pass now and never did before, and the lost ones that pass half of the time."""
    states, tolerated = pair.old.result.states, tolerated_losses(pair.old.result)
    old, new = pair.old.further, pair.new.further
    ids = [id for id in comparison.fixed if id not in tolerated and states.get(id) != "flaky" and not pair.varies(id)]
    for count in _FOR_A_GAIN:
        yield from take_each(ids, count, new, *([old] if samples_both else []))
        ids = [id for id in new.answered(old.answered(ids)) if not pair.varies(id)]

    back, count = [id for id in comparison.fixed if id in tolerated], _FOR_A_GAIN[-1]
    yield from take_each(back, count, new)
    return {*ids, *(id for id in new.answered(back) if 2 * sum(new.of(id)) >= len(new.of(id)))}


def passing_at_times(ids: list[str], result: Result, first_sample: int, reword: bool) -> Sampling[set[str]]:
    """Return the failing cases that pass when asked again, so that one unlucky sample is not accepted as a failure."""
    series = Series(result, first_sample, reword)
    yield from lasting_flips(ids, [], series, _FOR_A_NEW_FAILURE)
    return {id for id, passes in series.passes.items() if any(passes)}
