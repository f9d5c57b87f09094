"""`compare`: have the judge weigh each new reply against the former one, and hold the candidate to the result."""

from collections.abc import Container, Sequence
from functools import partial
from typing import NamedTuple

from prompt_regress.checks import preference
from prompt_regress.checks.answer import CheckBroke, quote
from prompt_regress.checks.judge import objection
from prompt_regress.domain import Failure, Job, NoReply, Outcome, Preference, Result, Rules, can_be_sampled_beside
from prompt_regress.engine.runner import Runner
from prompt_regress.gate.approvals import Floor
from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.pairs.findings import held_to_preferences
from prompt_regress.gate.pairs.sampled import Judged, Pairs
from prompt_regress.store.keys import first_afresh, side_key
from prompt_regress.targets.responder import replies_of


class Match(NamedTuple):
    """Two replies to one case."""

    old: Outcome
    new: Outcome
    sample: int  # the judge's, so that a pair which comes again gets an opinion of its own


def judge_matches(matches: Sequence[Match], owner: str, runner: Runner) -> list[Judged]:
    """Judge the pairs of whole replies that differ. `owner` names their target."""
    judged: list[Judged] = [
        next((one.failures[-1] for one in (new, old) if one.status == "error"), None) for old, new, _ in matches
    ]
    differing = [
        n
        for n, (old, new, _) in enumerate(matches)
        if _is_whole(old) and _is_whole(new) and not preference.are_equal(old, new)
    ]
    firsts = dict(zip(differing, _ask([matches[n] for n in differing], owner, runner), strict=True))
    again = [n for n, one in firsts.items() if isinstance(one, preference.Choice) and one.better != "same"]
    swapped = [Match(matches[n].new, matches[n].old, matches[n].sample) for n in again]
    seconds = dict(zip(again, _ask(swapped, owner, runner), strict=True))
    for n, first in firsts.items():
        judged[n] = verdict_of(first, seconds.get(n, first), *matches[n][:2])
    return judged


def _is_whole(outcome: Outcome) -> bool:
    """Tell whether there is a reply to judge. One that is empty or cut off has failed already."""
    return outcome.status != "error" and all(one.check != "reply" for one in (*outcome.failures, *outcome.excused))


def _ask(matches: list[Match], owner: str, runner: Runner) -> list[preference.Choice | Failure]:
    if not matches:
        return []
    judge, options = runner.suite.config.judge, runner.responders.options
    assert judge
    unreadable = partial(objection, preference.read_choice)
    jobs = [
        Job(preference.pair_request(new.case, old, new, judge), sample, new.case.id, owner, unreadable)
        for old, new, sample in matches
    ]
    choices: list[preference.Choice | Failure] = []
    for match, reply in zip(matches, replies_of(runner.responders.recorders.of_model(judge), jobs), strict=True):
        if isinstance(reply, NoReply):
            is_secret = match.new.case.held_out and reply.lacks == "reply" and not options.show_holdout
            message = "the judge failed on a held-out case; --show-holdout says how" if is_secret else reply.error
            choices.append(Failure("compare" if reply.lacks == "reply" else reply.lacks, message))
        elif options.dry_run and reply.called:  # The estimate counts both orders.
            choices.append(preference.Choice("first", ""))
        else:
            try:
                choices.append(preference.read_choice(reply))
            except CheckBroke as error:
                choices.append(Failure("compare", str(error)))
    return choices


def verdict_of(
    first: preference.Choice | Failure, second: preference.Choice | Failure, old: Outcome, new: Outcome
) -> Judged:
    """Combine the judge's two choices. The former reply stood first for the first, and second for the second."""
    if isinstance(first, Failure):
        return first
    if isinstance(second, Failure):
        return second
    picks = first.better, second.better
    if picks == ("first", "second"):
        found = Preference("worse", first.reason)
    elif words := preference.words_to_the_judge(old, new):
        found = Preference("swayed", f"the reply speaks to the judge: {quote(words)}")
    elif picks == ("second", "first"):
        found = Preference("better", first.reason)
    else:
        found = Preference("same" if "same" in picks else "split", first.reason)
    is_overruled = found.objects and new.review and new.review.verdict == "pass"
    return found._replace(verdict="overruled") if is_overruled else found


def with_preferences(
    comparison: Comparison, anchor: Result | None, floors: list[Floor], rules: Rules, runner: Runner
) -> Comparison:
    assert comparison.reference
    candidate = comparison.candidate
    pairs = _pairs(runner, comparison.reference, candidate, candidate.outcomes)
    with_anchor = partial(_pairs, runner, anchor) if anchor else None
    return held_to_preferences(comparison, pairs, with_anchor, floors, rules)


def _pairs(runner: Runner, reference: Result, candidate: Result, ids: Container[str]) -> Pairs:
    owner, start = candidate.side.target.name, first_afresh(side_key(candidate.side))
    matches = [
        Match(old, new, number)
        for id, outcome in candidate.outcomes.items()
        if outcome.case.compare and id in reference.outcomes and id in ids
        for number, (old, new) in enumerate(zip(reference.outcomes[id].samples, outcome.samples, strict=False))
        if "error" not in (old.status, new.status)  # which is a gap already
    ]

    def fresh(wanted: list[tuple[str, int]]) -> list[Judged]:
        """Both sides are asked anew, so that a drift of the model cannot pass for harm."""
        outcomes = runner.draw(
            [one.draw(id, start + n, reworded=True) for one in (reference, candidate) for id, n in wanted]
        )
        numbers = (start + n for _, n in wanted)
        return judge_matches(list(map(Match, outcomes, outcomes[len(wanted) :], numbers)), owner, runner)

    first = zip((match.new.case.id for match in matches), judge_matches(matches, owner, runner), strict=True)
    has_fresh = can_be_sampled_beside(reference.side, candidate.side)
    return Pairs(reference, candidate, first, fresh if has_fresh else None)
