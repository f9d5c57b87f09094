"""On a model that repeats itself, the plain rule holds. Samples only make sure that each flip repeats."""

from math import ceil

from prompt_regress.domain import is_kept
from prompt_regress.gate import anchor, gaps
from prompt_regress.gate.comparison import Changes, Comparison, Drop, Finding, ScopeKey
from prompt_regress.gate.sampling.examination import Examination
from prompt_regress.gate.sampling.samples import Pair, Sampling, Series, take_each
from prompt_regress.gate.sampling.sequential import look_afresh
from prompt_regress.gate.sampling.single_cases import lasting_flips

_REPEATS = 6  # of all flips together, and twice of each


def examine(exam: Examination) -> Sampling[Comparison | None]:
    """Return None as soon as the model turns out to vary."""
    plain, pair = exam.plain, exam.pair
    if exam.varies() or (exam.inquiry.blocked_before and not plain.blocked):
        return None
    findings = yield from _repeated(exam, pair, plain, [drop for drop in plain.drops if drop.blocks])
    examined = plain.with_drops([drop._replace(finding=findings.get(drop.key, "open")) for drop in plain.drops])
    examined = examined._replace(changes=Changes())
    if not findings:
        examined = yield from _with_anchor(exam, examined._replace(changes=(yield from _lasting_changes(exam))))
    if not exam.varies():
        return examined
    exact = Series(exam.reference, exam.inquiry.first_afresh, reword=False)
    if drifted := (yield from _drifted(exam, exact)):
        return (yield from _beside_the_drift(exam, drifted))
    exam.gaps, exam.missing = [], []
    # An outage must not hide a drift, which nothing else looks for.
    exam.cannot_confirm([cause for cause in exact.errors.values() if cause.check == "reply"])
    return None


def _repeated(exam: Examination, pair: Pair, plain: Comparison, drops: list[Drop]) -> Sampling[dict[ScopeKey, Finding]]:
    broken = set(plain.broken)
    asked = [(exam.question(drop), dict.fromkeys(sorted(broken.intersection(drop.ids)), 1.0)) for drop in drops]
    yield from look_afresh(pair, asked, is_steady=True)
    findings: dict[ScopeKey, Finding] = {}
    for drop, (question, _) in zip(drops, asked, strict=True):
        findings[drop.key] = "confirmed" if question.is_real else (yield from exam.finding_of(drop, question, pair))
    return findings


def _lasting_changes(exam: Examination) -> Sampling[Changes]:
    plain, old, new = exam.plain, exam.pair.old.further, exam.pair.new.further
    suspects = {id for drop in plain.drops for id in drop.ids}
    flipped = [id for id in (*plain.broken, *plain.fixed) if exam.inquiry.decides or id in suspects]
    for count in (1, 2, 4, _REPEATS):
        if flipped and not exam.varies():
            yield from take_each(flipped, min(count, max(ceil(_REPEATS / len(flipped)), 2)), old, new)
    exam.note_errors_of(flipped)
    repeated = {id for id in flipped if len(new.of(id)) > 1}
    gained = plain.changes.gained & repeated
    return Changes(plain.changes.lost & repeated, gained, moves_anchor=bool(gained))


def _with_anchor(exam: Examination, examined: Comparison) -> Sampling[Comparison]:
    if not exam.anchored or exam.varies():
        return examined
    since, pair = exam.anchored
    past = anchor.plain_findings(exam.plain, since, exam.rules)
    held = yield from _repeated(exam, pair, since, [drop for drop in since.drops if past.get(drop.key) == "added_up"])
    exam.give_up_a_gone_anchor()
    past = {key: one for key, one in past.items() if exam.anchored and held.get(key, "confirmed") == "confirmed"}
    return anchor.with_findings(examined, exam.with_rechecks(since, pair), past, exam.rules)


def _drifted(exam: Examination, exact: Series) -> Sampling[list[str]]:
    """Return the accepted passes that not even the accepted prompt repeats, if they are too many to lose."""
    plain, pair = exam.plain, exam.pair
    ids = [id for id in plain.broken if not (pair.new.counts(id)[0] or any(pair.old.afresh.of(id)))]
    others_vary = any(map(pair.varies, exam.candidate.outcomes.keys() - ids))
    if others_vary or not (is_kept(exam.reference.side) and any(drop.blocks for drop in plain.drops)):
        return []
    ids, _ = yield from lasting_flips(ids, [], exact, _REPEATS)
    others = set(plain.broken).difference(ids)
    return ids if any(drop.lost - len(others.intersection(drop.ids)) > drop.allowed for drop in plain.drops) else []


def _beside_the_drift(exam: Examination, drifted: list[str]) -> Sampling[Comparison]:
    """Hold the edit to the cases that it broke itself, so that a drift is no cover for harm."""
    plain, faded = exam.plain, frozenset(drifted)
    own = plain._replace(broken=[id for id in plain.broken if id not in faded])
    past = [drop for drop in plain.drops if drop.lost - len(faded.intersection(drop.ids)) > drop.allowed]
    examined = exam.with_findings((yield from _repeated(exam, exam.pair, own, past)))
    examined = examined.with_gaps(gaps.drifted(drifted, plain.candidate.side))
    return examined._replace(changes=Changes(faded=faded, moves_anchor=True), has_drifted=True)
