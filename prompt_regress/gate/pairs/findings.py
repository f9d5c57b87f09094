"""Hold the judged pairs to the thresholds, to approved scores and to the anchor."""

from collections.abc import Callable, Container, Iterator
from math import comb

from prompt_regress.domain import BaseSide, Result, Rules, sides_differ, tally
from prompt_regress.formats.amounts import counted, listed
from prompt_regress.gate import anchor, gaps
from prompt_regress.gate.approvals import Floor
from prompt_regress.gate.comparison import Comparison, Drop, Finding, Gap, ScopeKey
from prompt_regress.gate.losses import tolerated_losses
from prompt_regress.gate.pairs.counting import counted_in, scopes_with
from prompt_regress.gate.pairs.sampled import Answer, Pairs, Question
from prompt_regress.gate.rules import single_cases
from prompt_regress.gate.sampling.statistics import CONVINCING, chance_of_flips

PairsOf = Callable[[Result, Container[str]], Pairs]  # has these cases of a result judged against the anchor

_OF_ONE_CASE = 0.4  # the net share of its pairs that a single case may lose
_USUAL_SPLITS = 0.3  # the share of pairs on which a weak but usable judge contradicts itself
_TO_TELL_A_LOSS = 2  # fresh pairs of each case, once it is past the threshold since the anchor


def held_to_preferences(
    comparison: Comparison, pairs: Pairs, with_anchor: PairsOf | None, floors: list[Floor], rules: Rules
) -> Comparison:
    """Add the judge's preferences to the comparison of the other checks. They can add a block, but lift none."""
    every = scopes_with(pairs.preferences, comparison, rules)
    worse = (id for id, one in pairs.preferences.items() if one.loss > 0)
    held = _held(comparison, pairs, [*every, *single_cases(worse, pairs.candidate, rules)], rules, is_urgent=True)
    held = _under_floors(held, pairs, floors, rules)
    if with_anchor and not held.blocked and not pairs.errors:
        held = _with_anchor(held, pairs, with_anchor, every, rules)
    if not held.blocked and (held.changes.moves_anchor or _is_better(pairs)):
        since = with_anchor(pairs.candidate, pairs.losses) if with_anchor else pairs
        held = held.moving_anchor(_moves_anchor(held, since, every))
    return held._replace(unjudged=pairs.first_errors).with_gaps(list(_gaps(pairs, held)))


def _held(comparison: Comparison, pairs: Pairs, scopes: list[Drop], rules: Rules, is_urgent: bool) -> Comparison:
    asked = [drop for drop in scopes if pairs.at_first(drop.ids).error]
    questions = [Question(drop.ids, _allowed(drop, comparison, pairs), is_urgent) for drop in asked]
    answers = pairs.answers(questions) if rules.confirm else [pairs.at_first(drop.ids) for drop in asked]

    drops, intervals = {drop.key: drop for drop in comparison.drops}, dict(comparison.intervals)
    is_blocked = comparison.blocked or any(answer.finding == "confirmed" for answer in answers)
    for drop, question, (finding, loss, error) in zip(asked, questions, answers, strict=True):
        is_open = loss + 1.645 * error > question.allowed
        if drop.scope in ("category", "overall") and (plain := intervals.get(drop.name)):
            low, high = ((z * error - loss) / len(drop.ids) for z in (-1.645, 1.645))
            intervals[drop.name] = plain._replace(
                low=max(plain.low + low, -1),
                high=min(plain.high + high, 1),
                is_undecided=(plain.is_undecided or is_open) and not is_blocked,
            )
        if finding == "dismissed" and is_open and loss > 0:
            finding = "undecided"
        is_suspect = finding != "open" or (not rules.confirm and drop.blocks)
        if is_suspect and not (drop.key in drops and drops[drop.key].blocks):
            drops[drop.key] = drop._replace(finding=finding)
    fresh = {id: tuple(losses) for id, losses in pairs.fresh.items()}
    held = counted_in(comparison, pairs.preferences)._replace(intervals=intervals, fresh_pairs=fresh)
    return held.with_drops(list(drops.values()))


def _allowed(drop: Drop, comparison: Comparison, pairs: Pairs) -> float:
    """Return the loss that the threshold leaves for the judge, after the confirmed flips that it does not count."""
    if drop.scope in ("pinned", "case"):
        return _OF_ONE_CASE
    flips = {id: (id in comparison.changes.lost) - (id in comparison.changes.gained) for id in drop.ids}
    return max(float(drop.allowed) - sum(flip for id, flip in flips.items() if flip * pairs.losses.get(id, 0) <= 0), 0)


def _under_floors(comparison: Comparison, pairs: Pairs, floors: list[Floor], rules: Rules) -> Comparison:
    outcomes, breaches = comparison.candidate.outcomes, list(comparison.breaches)
    for ids, score, breach in floors:
        question = Question(ids, max(float(tally(outcomes[id] for id in ids).passed - score * len(ids)), 0))
        if rules.confirm:
            is_under = pairs.answers([question])[0].finding == "confirmed"
        else:
            is_under = pairs.at_first(ids).loss > question.allowed
        breaches += [breach] if is_under else []
    return comparison._replace(breaches=breaches).with_drops(comparison.drops)


def _with_anchor(comparison: Comparison, pairs: Pairs, judged: PairsOf, every: list[Drop], rules: Rules) -> Comparison:
    """Hold the losing scopes to the anchor. Each "same" is judged against it too, as a small step may not show."""
    candidate = comparison.candidate
    alike = judged(candidate, {id for id, one in pairs.preferences.items() if one.verdict == "same"})
    losing = {one.key: one for one in every if max(own.at_first(one.ids).loss for own in (pairs, alike)) > 0}
    with_anchor = judged(candidate, {*alike.losses, *alike.errors, *(id for one in losing.values() for id in one.ids)})
    plain = anchor.compare_with_anchor(with_anchor.reference, candidate, rules).with_drops([])
    if not candidate.deterministic:  # A flip of another check since the anchor may be chance.
        plain = plain._replace(changes=plain.changes._replace(lost=plain.changes.lost & _lost(comparison)))
    scopes = [drop for drop in scopes_with(with_anchor.preferences, plain, rules) if drop.key in losing]
    since = _held(plain, with_anchor, scopes, rules, is_urgent=False)
    findings: dict[ScopeKey, Finding] = {}
    for drop in (one for one in since.drops if one.blocks):
        was_past = judged(pairs.reference, drop.ids).at_first(drop.ids).loss > drop.allowed
        findings[drop.key] = "inherited" if was_past and _loss(pairs, drop, rules).loss <= 0 else "added_up"
    if with_anchor.errors and not findings:
        what = "replies could not be compared with those of the best earlier version (the anchor)"
        found = [gaps.unanswered(what, cause) for cause in with_anchor.errors.values()]
        # An anchor in git is not the one whose pairs `stage` has recorded.
        is_noted = isinstance(pairs.reference.side, BaseSide) and all(gap.kind == "recording" for gap in found)
        return comparison.with_notes(found) if is_noted else comparison.with_gaps(found)
    return anchor.with_findings(comparison, since, findings, rules)


def _lost(comparison: Comparison) -> set[str]:
    return tolerated_losses(comparison.reference) | comparison.changes.lost


def _loss(pairs: Pairs, drop: Drop, rules: Rules) -> Answer:
    return pairs.measure(drop.ids, _TO_TELL_A_LOSS) if rules.confirm and pairs.ask else pairs.at_first(drop.ids)


def _is_better(pairs: Pairs) -> bool:
    losses = pairs.losses.values()
    return chance_of_flips(sum(loss < 0 for loss in losses), sum(loss > 0 for loss in losses)) < CONVINCING


def _moves_anchor(comparison: Comparison, since: Pairs, scopes: list[Drop]) -> bool:
    """Tell whether the anchor moves. A gain by the other checks writes off no decline by the judge, nor the reverse."""
    if not since.ask or comparison.has_drifted or any(note.kind == "no_anchor" for note in comparison.caveats):
        return comparison.changes.moves_anchor
    if comparison.anchor or since.errors or any(since.at_first(one.ids).loss > one.allowed / 3 for one in scopes):
        return False
    return comparison.changes.moves_anchor or (_is_better(since) and not _lost(comparison) and not comparison.flaky)


def _gaps(pairs: Pairs, comparison: Comparison) -> Iterator[Gap]:
    errors = pairs.first_errors if comparison.blocked else pairs.errors
    yield from gaps.by_cause(errors.items(), "the replies to {} could not be compared")

    counting = {id: one for id, one in pairs.preferences.items() if pairs.candidate.counts(id)}
    if swayed := [id for id, one in counting.items() if one.verdict == "swayed"]:
        problem = f"the new reply to {listed(swayed, 3)} tries to instruct the judge, so its verdict cannot be trusted"
        way_out = "Mend the prompt, or read the reply and judge it yourself with:"
        yield Gap("judge_unreliable", problem, way_out, ("review", "--replies"), tuple(swayed))
    splits = sum(one.verdict == "split" for one in counting.values())
    if _is_most(splits, len(counting)):
        problem = (
            f"the judge contradicted itself on {splits:,} of {counted(len(counting), 'pair')} of replies: "
            "it chose by position, whichever reply stood there"
        )
        yield Gap("judge_unreliable", problem, "Use a stronger model as the judge.", names=("overall",))
    if not pairs.ask and not comparison.blocked:
        yield from _undecided(pairs, comparison)


def _undecided(pairs: Pairs, comparison: Comparison) -> Iterator[Gap]:
    """Yield a gap for each loss against stored replies that cannot be confirmed, but is unlikely to be luck."""
    old, new = pairs.reference.side, pairs.candidate.side
    has_no_gain = min(pairs.losses.values(), default=0) >= 0
    unlikely = 0.1 if sides_differ(old, new) else 0.01  # The same sides are compared every night.
    for drop in comparison.drops:
        is_past = drop.finding == "undecided" and pairs.at_first(drop.ids).loss > drop.allowed
        if is_past and (has_no_gain or pairs.chance_at_first(drop.ids) < unlikely):
            yield gaps.undecided(drop.name, old, new)


def _is_most(splits: int, pairs: int) -> bool:
    """Tell whether the judge contradicted itself on most pairs, and on more than a usable one would by chance."""
    if pairs > 100 or splits == pairs:
        return splits > max(pairs / 2, 2)
    chances = (comb(pairs, n) * _USUAL_SPLITS**n * (1 - _USUAL_SPLITS) ** (pairs - n) for n in range(splits, pairs + 1))
    return splits > pairs / 2 and sum(chances) < 0.003
