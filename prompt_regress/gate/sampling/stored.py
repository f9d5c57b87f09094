"""Where the old side cannot be sampled, only its stored replies are left: its model is gone, or it is the new side."""

from prompt_regress.domain import sides_differ
from prompt_regress.gate import gaps
from prompt_regress.gate.comparison import Changes, Comparison, Drop, Finding, ScopeKey
from prompt_regress.gate.sampling.effort import Effort
from prompt_regress.gate.sampling.examination import Examination
from prompt_regress.gate.sampling.samples import Sampling
from prompt_regress.gate.sampling.sequential import decide
from prompt_regress.gate.sampling.single_cases import NEVER_AGAIN, find_gains, find_losses_against_stored, lasting_flips
from prompt_regress.gate.sampling.statistics import CONVINCING, chance_of_flips


def examine(exam: Examination) -> Sampling[Comparison]:
    plain, pair = exam.plain, exam.pair
    is_edited = sides_differ(exam.reference.side, exam.candidate.side)
    findings: dict[ScopeKey, Finding] = {}
    for drop in plain.drops:
        if finding := (yield from _by_lasting_flips(exam, drop)):
            findings[drop.key] = finding
    if not findings and exam.varies():
        findings = yield from _by_shares(exam, is_edited)
    examined, lost, gained = exam.with_findings(findings), set[str](), set[str]()
    if exam.inquiry.decides and not examined.blocked and "unanswered" not in findings.values():
        lost = yield from find_losses_against_stored(examined, pair.new.further, is_edited)
        if exam.inquiry.protects:
            gained = yield from find_gains(examined, pair, samples_both=False)
        exam.note_errors_of([*plain.broken, *plain.fixed])
    changes = Changes(frozenset(lost), frozenset(gained), exam.flaky(lost), moves_anchor=is_edited)
    examined = examined._replace(changes=changes)
    return exam.with_intervals(examined) if exam.varies() else examined


def _by_lasting_flips(exam: Examination, drop: Drop) -> Sampling[Finding | None]:
    """Confirm a drop by the cases that never answer as they did. Many flips in one direction need only repeat once."""
    if exam.is_beyond_doubt(drop):
        return "confirmed"
    ids = set(drop.ids)
    broken, fixed = ([id for id in flipped if id in ids] for flipped in (exam.plain.broken, exam.plain.fixed))
    allowed = drop.allowed + len(broken) - len(fixed) - drop.lost
    for count in (1, NEVER_AGAIN) if chance_of_flips(len(broken), len(fixed)) < CONVINCING else (NEVER_AGAIN,):
        still_broken, still_fixed = yield from lasting_flips(broken, fixed, exam.pair.new.further, count)
        if len(still_broken) - len(still_fixed) > allowed:
            return "confirmed"
    exam.cannot_confirm(errors := exam.pair.errors([*broken, *fixed]) if drop.blocks else [])
    return "unanswered" if errors else None


def _by_shares(exam: Examination, is_edited: bool) -> Sampling[dict[ScopeKey, Finding]]:
    """Look for cases that only got flakier. One stored reply cannot tell them from cases that always were."""
    asked = {key: question for key, drop in exam.scopes.items() if (question := exam.question(drop)).ids}
    yield from decide(exam.pair, list(asked.values()), Effort(0, 0, 4 * len(exam.candidate.outcomes), suspicion=0.6))
    findings: dict[ScopeKey, Finding] = {key: one.finding for key, one in asked.items() if one.finding != "unanswered"}
    fallen = [key for key, finding in findings.items() if finding == "confirmed"]
    if fallen and is_edited:
        exam.gaps.append(gaps.undecided(fallen[0][1], exam.reference.side, exam.candidate.side))
    if is_edited or exam.inquiry.first_sample == 1:
        findings.update(dict.fromkeys(fallen, "undecided"))
    return findings
