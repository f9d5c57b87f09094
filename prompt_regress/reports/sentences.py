"""The verdict and its reason, in the sentences that the reports share."""

from math import ceil

from prompt_regress.checks.answer import quote
from prompt_regress.domain import (
    BaseSide,
    Side,
)
from prompt_regress.formats.amounts import counted, listed, percent
from prompt_regress.gate.comparison import CategoryChange, Comparison, Drop, GapKind
from prompt_regress.gate.rules import blocks_by_rules
from prompt_regress.gate.standing import Standing
from prompt_regress.project.prompts.versions import CURRENT
from prompt_regress.reports.figures import TONES, counts, title
from prompt_regress.reports.naming import (
    closed,
    cut,
    extent,
    is_against_own,
    outcome_of,
    pairing,
)
from prompt_regress.reports.suite import SuiteReport

_GAPS: dict[GapKind, str] = {
    "error": "some cases ended in an error",
    "recording": "recordings are missing",
    "recording_not_staged": "recordings are not staged",
    "case_gone": "cases are gone",
    "suite_gone": "accepted results have lost their suite",
    "gate_relaxed": "the change makes this check more lenient",
    "nothing_accepted": "nothing is accepted yet",
    "unprotected": "cases that pass now are not saved as passing yet",
    "drifted": "the model no longer gives the accepted results",
    "no_shared_case": "the two versions share no case",
    "nothing_passes": "cases that matter passed neither before nor now",
    "edit_not_sent": "the edit does not reach the target",
    "query_not_sent": "the query does not reach the model",
    "blind_simulator": "the simulator did not react to the edit",
    "undecided": "a drop could be neither confirmed nor ruled out",
    "judge_unreliable": "the judge's verdicts cannot be trusted",
    "not_measured": "a limit of max_change cannot be measured",
    "reference_cannot_answer": "the former prompt cannot answer the new or changed cases",
}


def do_not_promote(side: Side) -> str:
    return f"DO NOT PROMOTE {'this edit' if side.label == CURRENT else side.label}."


def verdict_line(report: SuiteReport) -> str:
    return f"{title(report.deciding.verdict)}: {compared(report)}"


def compared(report: SuiteReport) -> str:
    """Name the comparison that gave the verdict."""
    deciding = report.deciding
    if deciding.blocked:
        return f"{outcome_of(deciding)}. {do_not_promote(deciding.candidate.side)}"
    if deciding.verdict != "pass":
        return f"{pairing(deciding)}."
    where = extent(report.selection.filter)
    return " ".join(filter(None, [f"{_passed(report)}{where}.", *approved(report), not_ruled_out(report.comparisons)]))


def approved(report: SuiteReport) -> list[str]:
    """Name each loss that the change approves, with the reason."""
    changes = {one.name: one for one in report.deciding.categories}
    lines = []
    for approval in report.findings.against.approvals if report.findings.against else ():
        losses = [
            f"{name} falls from {counts(one.before)} to {counts(one.after)}"
            if (one := changes.get(name)) and one.after.passed < one.before.passed
            else name
            for name in approval.losses
        ]
        lines.append(f"Approved: {listed(losses, 5)}, because: {closed(approval.reason[:300])}")
    return lines


def approved_in_pass(report: SuiteReport) -> list[str]:
    """Name the approvals that a pass rests on. With any other verdict they stand among the cautions."""
    return approved(report) if report.deciding.verdict == "pass" else []


def not_ruled_out(comparisons: list[Comparison]) -> str:
    """Give the largest drops that a pass leaves open."""
    lows = sorted((one.intervals[name].low, name) for one in comparisons for name in one.undecided)
    drops: dict[str, str] = {}
    for low, name in lows:
        drops.setdefault(name, f"{ceil(round(-low * 100, 6))} points {name if name == 'overall' else f'in {name}'}")
    return f"Not ruled out: a drop of up to {listed(drops.values(), 3)}." if drops else ""


def _passed(report: SuiteReport) -> str:
    passed = [comparison for comparison in report.comparisons if comparison.verdict == "pass"]
    own = [c.candidate.side.label for c in passed if is_against_own(c)] if len(passed) > 1 else []
    others = [outcome_of(c) for c in passed if c.candidate.side.label not in own]
    against_own = (
        f"no regression in {listed(own, 8)} since {'their' if own[1:] else 'its'} last accepted results" if own else ""
    )
    return "; ".join(filter(None, [against_own, listed(others, 3)]))


def summary(report: SuiteReport) -> str:
    """Say why the whole report has its verdict."""
    passed = [comparison for comparison in report.comparisons if comparison.verdict == "pass"]
    if report.deciding.verdict != "pass" or len(passed) == 1:
        return reason(report.deciding)
    parts = ["No version regressed"]
    if broken := sum(len(comparison.broken) for comparison in passed):
        parts.append(f"{counted(broken, 'case')} broke, which does not block")
    if history := [
        label
        for label, standing in report.judgement.standings.items()
        if standing.vs_baseline.blocked and not standing.is_draft
    ]:
        parts.append(f"{listed(history, 5)} would block, but {'are' if len(history) > 1 else 'is'} not in use")
    return f"{'; '.join(parts)}."


def reason(comparison: Comparison) -> str:
    """Say why one comparison has its verdict."""
    overall = _overall(comparison)
    if comparison.blocked:
        fell = comparison.after.passed < comparison.before.passed
        return f"{overall}{':' if fell else ', but'} {' and '.join(blocks_of(comparison))}."
    if comparison.gaps:
        return f"Nothing blocks, but not everything could be checked: {_GAPS[comparison.gaps[0].kind]}."
    if not comparison.reference:
        waiting = any(outcome.case.compare for outcome in comparison.candidate.outcomes.values())
        caveat = " Until there is, `compare` passes any reply." if waiting else ""
        return f"{overall}, and there is nothing to compare it with yet.{caveat}"
    if any(drop.unconfirmed and drop.finding == "undecided" for drop in comparison.drops):
        return f"{overall}; fresh samples neither confirmed that drop nor ruled it out."
    if any(drop.unconfirmed for drop in comparison.drops):
        return f"{overall}; a drop that would block did not hold up in fresh samples."
    if comparison.broken:
        return f"{overall}; {counted(len(comparison.broken), 'case')} broke, which does not block."
    return f"{overall}, and no case broke."


def _overall(comparison: Comparison) -> str:
    if not comparison.reference:
        return f"The overall score is {percent(comparison.candidate.overall.score)}"
    before, after = comparison.before.score, comparison.after.score
    if before == after:
        return f"The overall score stayed at {percent(after)}"
    return f"The overall score {'rose' if after > before else 'fell'} from {percent(before)} to {percent(after)}"


def blocks_of(comparison: Comparison) -> list[str]:
    if since := comparison.blocking_anchor:
        return [f"small losses add up: {_since_anchor(since)}", *blocks_by_rules(comparison, [])]
    drops = [drop for drop in comparison.drops if drop.blocks]
    fallen = {drop.name: drop for drop in drops if drop.scope == "category"}
    blocks = [_fall(category, fallen[category.name]) for category in comparison.categories if category.name in fallen]
    if len(blocks) > 3:
        blocks = [f"{len(blocks)} critical categories fell ({listed(fallen, 3)})"]
    for drop in drops:
        if drop.scope == "overall" and not fallen:
            blocks.append(f"more cases were lost than the threshold allows{_owed(drop)}")
    return blocks + blocks_by_rules(comparison, list(fallen))


def _since_anchor(since: Comparison) -> str:
    names = ["the overall score" if drop.scope == "overall" else f"{drop.name} (critical)" for drop in since.drops]
    which = " and ".join(names) if len(names) == 2 else listed(names, 3)
    is_in_git = since.reference and isinstance(since.reference.side, BaseSide)
    what = "the version of several edits ago" if is_in_git else "the best earlier version"
    return f"{which} fell past the threshold since {what} (the anchor)"


def about_the_anchor(report: SuiteReport) -> list[str]:
    """Say that losses have added up, and over which edits."""
    since, lines = report.deciding.anchor, []
    if since and not since.blocked:
        command = "approve" if report.options.base else "accept --force"
        lines.append(
            f"Warning: this edit loses nothing, but {_since_anchor(since)}. "
            f"Mend that. Or a person may decide to accept the loss, with `{command}`."
        )
    if edits := report.findings.edits_since_anchor:
        lines.append(f"The commits since the anchor: {cut([quote(edit, 60) for edit in edits], report.most(8))}.")
    if any(comparison.has_drifted and not comparison.gaps for comparison in report.comparisons):
        lines.append("The former prompt no longer does as well as it did, so the model seems to have changed.")
    return lines


def _fall(category: CategoryChange, drop: Drop) -> str:
    how = f"from {counts(category.before)} to {counts(category.after)}" if category.dropped else "in fresh samples"
    return f"{category.name} (critical) fell {how}{_owed(drop)}"


def _owed(drop: Drop) -> str:
    return f", on top of {counted(len(drop.owed), 'case')} lost earlier ({listed(drop.owed, 3)})" if drop.owed else ""


def standing_of(standing: Standing) -> tuple[str, str]:
    """Word a version's verdict against the baseline and, if that is not what counts, against its reference."""
    vs_baseline, deciding = standing.vs_baseline, standing.vs_reference
    if standing.is_draft:
        return f"{_judged(deciding)}; a draft, so it does not count", "faint"
    text = _judged(vs_baseline)
    if deciding.reference is vs_baseline.reference:
        return _judged(deciding), TONES[deciding.verdict if deciding.reference else vs_baseline.verdict]
    if deciding.verdict != "pass" or not (standing.is_accepted and is_against_own(deciding)):
        return f"{text}; {_judged(deciding)}", TONES[deciding.verdict]
    if vs_baseline.blocked:
        return f"{text}; not in use, and no worse than when it was accepted", "warn"
    return f"{text}; accepted", TONES[vs_baseline.verdict]


def _judged(comparison: Comparison) -> str:
    if not comparison.reference:
        return "baseline"
    where = f" on {listed(comparison.blocking, 3)}" if comparison.blocking else ""
    old = comparison.reference.side.label.replace(f"{CURRENT} as accepted", "its last accepted results")
    return f"{title(comparison.verdict)} against {old}{where}"
