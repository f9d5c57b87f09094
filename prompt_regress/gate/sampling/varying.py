"""On a model that varies, the sequential test holds the candidate against the anchor, and then against what ships."""

from collections.abc import Container, Iterable
from math import ceil

from prompt_regress.domain import may_be_gone
from prompt_regress.gate import anchor, gaps
from prompt_regress.gate.compare import scopes
from prompt_regress.gate.comparison import Changes, Comparison, Drop, Finding, ScopeKey
from prompt_regress.gate.sampling.effort import Effort, effort_for
from prompt_regress.gate.sampling.examination import Examination, threshold_of
from prompt_regress.gate.sampling.samples import Pair, Sampling, take_each
from prompt_regress.gate.sampling.sequential import SURE, decide
from prompt_regress.gate.sampling.single_cases import find_gains, find_losses

_TO_TELL_A_LOSS = 120  # samples of a scope on each side, once it is past the threshold since the anchor
_MOST_TO_TELL_A_LOSS = 20  # of one case
_FOR_A_GAIN = (2, 4, 8)


def examine(exam: Examination) -> Sampling[Comparison]:
    plain, pair, broken = exam.plain, exam.pair, set(exam.plain.broken)
    whole = effort = effort_for(len(exam.candidate.outcomes), exam.inquiry.keeps_evidence)
    if not exam.inquiry.decides or gaps.unanswered_in(plain):
        effort = effort._replace(to_rule_out=0, suspicion=0.3)
    # No drop that the plain rule would block is dismissed without a second sample.
    suspects = (drop for drop in plain.drops if drop.blocks and not exam.is_beyond_doubt(drop))
    yield from take_each([id for drop in suspects for id in drop.ids if id in broken], 1, pair.new.further)

    past = yield from _past_since_anchor(exam, effort)
    if exam.anchored:
        pair.ancestor = exam.anchored.pair.old
        effort = Effort(1, 0 if past else effort.to_rule_out // 4, effort.on_suspicion // 3, 0.5 if past else 0.1)
    findings = yield from _decided(exam, pair, exam.scopes.values(), effort, past)
    examined = exam.with_findings(findings)
    if past and "confirmed" not in findings.values():
        examined = yield from _with_anchor(exam, examined, past)

    lost, gained, is_better = set[str](), set[str](), False
    if exam.inquiry.decides and not exam.gaps and not any(drop.blocks for drop in examined.drops):
        lost = yield from find_losses(examined, pair, exam.rules, effort._replace(on_suspicion=whole.on_suspicion))
        if exam.inquiry.protects:
            gained = yield from find_gains(examined, pair, samples_both=True)
            is_better = not past and (yield from _is_better(exam, lost))
        exam.note_errors_of([*plain.broken, *plain.fixed])
    has_drifted = pair.has_drifted or bool(exam.anchored and exam.anchored.pair.has_drifted)
    changes = Changes(frozenset(lost), frozenset(gained), exam.flaky(lost), moves_anchor=is_better or has_drifted)
    return exam.with_intervals(examined._replace(changes=changes, has_drifted=pair.has_drifted))


def _decided(
    exam: Examination, pair: Pair, drops: Iterable[Drop], effort: Effort, past: Container[ScopeKey] = ()
) -> Sampling[dict[ScopeKey, Finding]]:
    asked = [(drop, question) for drop in drops if (question := exam.question(drop)).ids]
    for drop, question in asked:
        # The anchor blocks a second try by itself. So a replay asks for the same samples, and gives the same reason.
        question.was_blocked &= drop.key not in past
    if asked and may_be_gone(pair.old.result.side, exam.candidate.side):
        # One call tells, before the budget is spent in vain.
        yield from take_each([min(asked[0][1].ids)], 1, pair.old.further)
        if pair.old.has_failed:
            return {}
    yield from decide(pair, [question for _, question in asked], effort)
    findings = {}
    for drop, question in asked:
        findings[drop.key] = yield from exam.finding_of(drop, question, pair)
        is_open = question.was_blocked and question.finding in ("undecided", "dismissed") and not pair.has_drifted
        if is_open and not question.is_shown_to_be_fine(pair.belief(question.ids)):
            exam.gaps.append(gaps.not_shown_to_be_fine(drop.name, exam.candidate.side))
    return findings


def _past_since_anchor(exam: Examination, effort: Effort) -> Sampling[list[ScopeKey]]:
    if not exam.anchored:
        return []
    since, pair = exam.anchored
    assert since.reference
    findings = yield from _decided(exam, pair, scopes(since.reference, exam.candidate, exam.rules), effort)
    exam.give_up_a_gone_anchor()
    return [key for key, finding in findings.items() if exam.anchored and finding == "confirmed" and key in exam.scopes]


def _with_anchor(exam: Examination, examined: Comparison, past: list[ScopeKey]) -> Sampling[Comparison]:
    """Add the drops since the anchor. They only warn if the edit loses nothing itself, and was not blocked before."""
    assert exam.anchored
    old, new = exam.pair.old.further, exam.pair.new.further
    findings: dict[ScopeKey, Finding] = dict.fromkeys(past, "added_up")
    for key in [key for key in past if key not in exam.blocked]:
        ids = exam.scopes[key].ids
        count = min(ceil(_TO_TELL_A_LOSS / len(ids)), _MOST_TO_TELL_A_LOSS)
        yield from take_each(ids, count, old, new)
        exam.cannot_confirm(errors := exam.pair.errors(ids))
        if errors or sum(sum(new.of(id)[:count]) - sum(old.of(id)[:count]) for id in ids) >= 0:
            findings[key] = "inherited"
    since, pair = exam.anchored
    since = exam.with_intervals(exam.with_rechecks(since, pair), pair)
    return anchor.with_findings(
        examined, since._replace(changes=Changes(flaky=exam.flaky(set()))), findings, exam.rules
    )


def _is_better(exam: Examination, lost: set[str]) -> Sampling[bool]:
    """Tell whether a scope has gained half a threshold on the anchor, and none has lost much more than is known."""
    pair = exam.anchored.pair if exam.anchored else exam.pair
    asked = []
    for drop in exam.scopes.values():
        ids = [id for id in drop.ids if id in pair.old.result.outcomes and id not in lost and id not in drop.owed]
        if ids and drop.scope in ("category", "overall"):
            asked.append((ids, threshold_of(drop)))
    for count in (*_FOR_A_GAIN, 0):
        rising, is_shown = list[str](), False
        for ids, threshold in asked:
            belief = pair.belief(ids)
            if belief.drop > threshold / 3:
                return False
            if (hope := 1 - belief.beyond(-threshold / 2)) > 0.4:
                rising += [id for id in ids if belief.drop_of(pair.seen(id)) < -0.1]
                is_shown = is_shown or hope >= SURE
        if is_shown or not rising:
            return is_shown
        yield from take_each(rising, count, pair.old.further, pair.new.further)
    return False
