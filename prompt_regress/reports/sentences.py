"""Every sentence that the reports share: the verdict, why, what to do next, and what else there is to know."""

from math import ceil
from typing import NamedTuple

from prompt_regress.checks.answer import quote
from prompt_regress.domain import (
    AcceptedSide,
    App,
    BaseSide,
    Code,
    Outcome,
    Result,
    Side,
    Target,
    Usage,
    Version,
    address,
)
from prompt_regress.formats.amounts import counted, listed, percent
from prompt_regress.gate.comparison import CategoryChange, Comparison, Drop, Gap, GapKind, Recheck
from prompt_regress.gate.gaps import A_PERSONS_DECISION, TO_APPROVE, accept_command, stage_command, unanswered_in
from prompt_regress.gate.rules import blocks_by_rules
from prompt_regress.gate.standing import Standing
from prompt_regress.project.prompts.versions import CURRENT
from prompt_regress.reports.figures import TONES, as_judged, counts, money, title
from prompt_regress.reports.prompt_diff import touched_among
from prompt_regress.reports.suite import SuiteReport
from prompt_regress.reports.terminal import Screen

UNTOUCHED = "prompt-regress: this commit touches none of the project's files, so nothing was checked."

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


class Advice(NamedTuple):
    words: str = ""
    command: str = ""

    def __str__(self) -> str:
        return f"{self.words} {self.command}".strip()

    def lines(self, screen: Screen, style: str = "") -> list[str]:
        """Wrap the advice, but never its command, so that it can be copied."""
        if len(whole := screen.wrap(str(self), style)) == 1 or not self.command:
            return whole
        return [*screen.wrap(self.words, style), f"  {screen.line(self.command, style)}"]


# Names


def closed(text: str) -> str:
    return text if text.endswith((".", "!", "?")) else f"{text}."


def capital(name: str) -> str:
    return name.capitalize() if name.startswith("the ") else name


def cut(items: list[str], most: int | None) -> str:
    is_cut = most is not None and len(items) > most
    return f"{listed(items, most)} (--all shows them)" if is_cut else listed(items)


def answerer(target: Target) -> str:
    if target.can.is_simulated:
        return "a simulator, not a model"
    model = target.settings.get("model", "")
    return f"{target.name} ({model})" if model and not target.name.endswith(f":{model}") else target.name


def answerer_of(side: Side) -> str:
    target = side.target
    if not isinstance(side.version.subject, App):
        return answerer(target)
    if target.override:
        return f"the app on {answerer(target)}, which overrides the app's own model and params"
    return f"the app on {answerer(target) if target.can.is_simulated else target.name}"


def named(side: Side) -> str:
    """A prompt that is guarded where it lives, or an app, has no name that its user chose."""
    if side.label != CURRENT:
        return side.label
    return "the app" if isinstance(side.version.subject, App) else "the prompt"


def pairing(comparison: Comparison) -> str:
    name = named(comparison.candidate.side)
    if not comparison.reference:
        return name
    if _is_since_accepted(comparison):
        return f"{name} against its last accepted results"
    if isinstance(comparison.reference.side, BaseSide) and comparison.candidate.side.label == CURRENT:
        name = "this change"
    return f"{name} against {comparison.reference.side.label.replace(f'{CURRENT} as accepted', 'the results accepted')}"


def _is_since_accepted(comparison: Comparison) -> bool:
    old = comparison.reference.side.label if comparison.reference else ""
    return old == f"{comparison.candidate.side.version.name} as accepted"


def headings(comparison: Comparison) -> tuple[str, str]:
    """Name the columns of a comparison."""
    assert comparison.reference
    labels = comparison.reference.side.label, comparison.candidate.side.label
    return ("before", "now") if labels == (f"{CURRENT} as accepted", CURRENT) else labels


def outcome_of(comparison: Comparison) -> str:
    """Say what was compared and, for an edit since the accepted results, how it went."""
    name = named(comparison.candidate.side)
    if _is_since_accepted(comparison) and comparison.blocked:
        return f"{name} got worse since its last accepted results"
    if _is_since_accepted(comparison) and comparison.verdict == "pass":
        return f"no regression in {name} since its last accepted results"
    return pairing(comparison)


def do_not_promote(side: Side) -> str:
    return f"DO NOT PROMOTE {'this edit' if side.label == CURRENT else side.label}."


def scope(report: SuiteReport) -> str:
    """Say how many cases were run, and who answered them."""
    selection = report.selection
    parts = [counted(len(selection.cases), "case")]
    if selection.filter:
        kind = "a sample" if selection.filter.sample else "filtered"
        parts = [f"{len(selection.cases):,} of {counted(selection.available, 'case')} ({kind})"]
    if unreviewed := selection.unreviewed:
        parts.append(f"{len(unreviewed):,} of them unreviewed")
    if selection.skipped:
        parts.append(f"{len(selection.skipped):,} skipped")
    if selection.held_out:
        parts.append(f"{selection.held_out:,} held out and not used")
    answerers = dict.fromkeys(answerer_of(result.side) for result in report.columns)
    return f"{', '.join(parts)}, answered by {' and by '.join(answerers)}"


def broken_heading(category: CategoryChange, outcomes: list[Outcome]) -> str:
    modes = f" (failure mode: {listed(category.failure_modes, 3)})" if category.failure_modes else ""
    return f"{category.name}: {counted(len(outcomes), 'case')} broke{modes}"


# The verdict


def verdict_line(report: SuiteReport) -> str:
    return f"{title(report.deciding.verdict)}: {compared(report)}"


def compared(report: SuiteReport) -> str:
    """Name the comparison that gave the verdict."""
    deciding, chosen = report.deciding, report.selection.filter
    if deciding.blocked:
        return f"{outcome_of(deciding)}. {do_not_promote(deciding.candidate.side)}"
    if deciding.verdict != "pass":
        return f"{pairing(deciding)}."
    where = f", on {'a sample' if chosen.sample else 'the selected cases'}" if chosen else ""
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


def not_ruled_out(comparisons: list[Comparison]) -> str:
    """Give the largest drops that a pass leaves open."""
    lows = sorted((one.intervals[name].low, name) for one in comparisons for name in one.undecided)
    drops: dict[str, str] = {}
    for low, name in lows:
        drops.setdefault(name, f"{ceil(round(-low * 100, 6))} points {name if name == 'overall' else f'in {name}'}")
    return f"Not ruled out: a drop of up to {listed(drops.values(), 3)}." if drops else ""


def _passed(report: SuiteReport) -> str:
    passed = [comparison for comparison in report.comparisons if comparison.verdict == "pass"]
    own = [c.candidate.side.label for c in passed if _is_against_own(c)] if len(passed) > 1 else []
    others = [outcome_of(c) for c in passed if c.candidate.side.label not in own]
    against_own = (
        f"no regression in {listed(own, 8)} since {'their' if own[1:] else 'its'} last accepted results" if own else ""
    )
    return "; ".join(filter(None, [against_own, listed(others, 3)]))


def _is_against_own(comparison: Comparison) -> bool:
    old = comparison.reference.side if comparison.reference else None
    return isinstance(old, AcceptedSide) and old.version.name == comparison.candidate.side.version.name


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
        return f"{overall}{':' if fell else ', but'} {' and '.join(_blocks(comparison))}."
    if comparison.gaps:
        return f"Nothing blocks, but not everything could be checked: {_GAPS[comparison.gaps[0].kind]}."
    if not comparison.reference:
        return f"{overall}, and there is nothing to compare it with yet."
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


def _blocks(comparison: Comparison) -> list[str]:
    if comparison.anchor and comparison.anchor.blocked:
        return [f"small losses add up: {_since_anchor(comparison.anchor)}", *blocks_by_rules(comparison, [])]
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
    if deciding.verdict != "pass" or not (standing.is_accepted and _is_against_own(deciding)):
        return f"{text}; {_judged(deciding)}", TONES[deciding.verdict]
    if vs_baseline.blocked:
        return f"{text}; not in use, and no worse than when it was accepted", "warn"
    return f"{text}; accepted", TONES[vs_baseline.verdict]


def _judged(comparison: Comparison) -> str:
    if not comparison.reference:
        return "baseline"
    where = f" on {listed(comparison.blocking, 3)}" if comparison.blocking else ""
    return f"{title(comparison.verdict)} against {comparison.reference.side.label}{where}"


# What to do next


def next_step(report: SuiteReport) -> Advice:
    deciding, side = report.deciding, report.deciding.candidate.side
    if deciding.reference and _can_be_blamed(deciding):
        old = deciding.reference.side
        is_own = _is_against_own(deciding) or isinstance(old, BaseSide)
        sides = [address(side)] if is_own else [address(old), address(side)]
        return Advice("Find the guilty line:", report.command("blame", *sides, *report.options.judging_flags()))
    if deciding.verdict != "not_compared" or report.options.base:
        return Advice()
    if not deciding.candidate.overall.passed:
        return Advice("No case passes, so no edit could break one: mend the prompt or the checks.")
    return Advice("Save these results, so that edits can be compared with them:", report.command(*accept_command(side)))


def _can_be_blamed(comparison: Comparison) -> bool:
    assert comparison.reference
    return (
        any(drop.blocks for drop in comparison.drops)
        and not (comparison.broken and all(comparison.candidate.outcomes[id].case.held_out for id in comparison.broken))
        and comparison.reference.side.version.subject != comparison.candidate.side.version.subject
    )


def gap_advice(report: SuiteReport, gap: Gap) -> Advice:
    arguments = gap.command
    if gap.kind == "recording" and report.options.staged and not report.options.base:
        arguments = stage_command(report.judgement.baseline.side)
    elif gap.kind == "recording":
        arguments = (report.command_name, *report.options.recording_flags())
    problem = closed(gap.problem[0].upper() + gap.problem[1:])
    if arguments[:1] == ("accept",) and (report.options.staged or report.command_name == "stage"):
        having = [one.candidate for one in report.comparisons if any(gap.problem == own.problem for own in one.gaps)]
        # `stage` judges the version that ships even if this command did not, and it has lost the same cases.
        also = [report.judgement.baseline] if gap.kind == "case_gone" else []
        return Advice(f"{problem} {gap.way_out}", _accept_and_stage(report, [*also, *having]))
    return Advice(f"{problem} {gap.way_out}".strip(), report.command(*arguments) if arguments else "")


def way_past_block(report: SuiteReport) -> Advice:
    """Say how to get an intended loss past the hook and `stage`."""
    if report.findings.against:
        return approval_advice(report)
    blocked = [comparison for comparison in report.comparisons if comparison.blocked]
    first = dict.fromkeys(breach.way_out for comparison in blocked for breach in comparison.breaches if breach.way_out)
    words = f"{A_PERSONS_DECISION} If it is intended" + (f", {', '.join(first)}, and then:" if first else ":")
    return Advice(words, _accept_and_stage(report, [one.candidate for one in blocked], "--force"))


def approval_advice(report: SuiteReport) -> Advice:
    if not (report.findings.against and (needed := report.findings.against.needed)):
        return Advice()
    from prompt_regress.gate.approvals import REASON

    words = (name if score is None else f"{name}={float(score):.0%}" for name, score in needed.items())
    return Advice(TO_APPROVE, report.command("approve", *words, *REASON))


def _accept_and_stage(report: SuiteReport, results: list[Result], *flags: str) -> str:
    """Return the command that accepts these versions and stages them.

    It names them, since a bare `accept` skips what `versions` leaves out, and it stages, since the hook sees only what
    is staged.
    """
    side, names = report.judgement.baseline.side, dict.fromkeys(one.side.version.name for one in results)
    return f"{report.command(*accept_command(side, *names), *flags)} && {report.command(*stage_command(side))}"


def unprotected_gains(report: SuiteReport) -> list[str]:
    """Name the gains that `accept` would protect."""
    return [
        f"{capital(named(one.result.side))} passes {counted(len(one.unprotected), 'case')} not yet saved as passing, "
        f"where an edit could do harm unnoticed. To save: {report.command(*accept_command(one.result.side, label))}"
        for label, one in report.judgement.standings.items()
        if one.unprotected and one.vs_reference.verdict == "pass" and not one.is_draft
    ]


# Beside the verdict


def changes(report: SuiteReport, comparison: Comparison) -> list[str]:
    lines = noise(report, comparison)
    for category in comparison.categories:
        if category.known == "failure" and category.known_reason:
            lines.append(f"Known failure {category.name}: {category.known_reason}")
    if comparison.fixed:
        lines.append(f"Fixed: {cut(comparison.fixed, report.most(8))}")
    return lines + new_cases(report, comparison)


def noise(report: SuiteReport, comparison: Comparison) -> list[str]:
    """Say what fresh samples showed."""
    most, side = report.most(5), comparison.candidate.side
    whose = "" if side.label == CURRENT else f" of {side.label}"
    lines = preferences(comparison)
    outcomes = {
        "confirmed": "is confirmed",
        "dismissed": "did not hold up when asked again",
        "undecided": "is not ruled out",
    }
    for finding, outcome in outcomes.items():
        if names := [d.name for d in comparison.drops if d.finding == finding and (d.blocks or d.unconfirmed)]:
            lines.append(f"The drop{whose} in {listed(names, most)} {outcome}.")
    if flaky := [f"{id} ({_fresh(about)})" for id, about in comparison.rechecks.items() if about.flaky]:
        kind = (
            "Fragile, since neutral rewording flips them"
            if comparison.fresh == "reworded"
            else "Flaky when asked again"
        )
        lines.append(f"{kind}: {cut(flaky, most)}")
    if comparison.fresh == "identical" and _can_be_blamed(comparison):
        lines.append(
            "Asked again, the model gave the same replies. On such a model any rewording can flip a borderline case: "
            "set reword = true in the config to tell that from harm."
        )
    if missing := _missing_samples(comparison):
        lines.append(f"Note: {closed(missing[0].problem)} A run that may call will make up for it.")
    return lines + notes(comparison, most)


def preferences(comparison: Comparison) -> list[str]:
    if not (losses := [one.loss for one in comparison.preferences.values()]):
        return []
    return [
        f"The judge compared {counted(len(losses), 'changed reply', 'changed replies')} with the former ones: "
        f"{losses.count(1):,} worse, {losses.count(-1):,} better, {losses.count(0):,} neither. "
        'In its reasons, "first" is the former reply.'
    ]


def never_sent(pointers: list[str]) -> str:
    return f"No case sends {counted(len(pointers), 'prompt')} in the code: {listed(dict.fromkeys(pointers), 3)}."


def _missing_samples(comparison: Comparison) -> list[Gap]:
    return [note for note in comparison.caveats if note.kind in ("recording", "recording_not_staged")]


def notes(comparison: Comparison, most: int | None = 3) -> list[str]:
    missing = _missing_samples(comparison)
    return [f"Note: {closed(note.problem)}" for note in comparison.caveats if note not in missing][:most]


def _relaxation(report: SuiteReport) -> list[str]:
    """Say what became more lenient since the revision that is compared with."""
    if against := report.findings.against:  # Its gaps name what became more lenient.
        whose = f"This verdict comes from the cases and rules of {against.base}, which the change alters."
        return [
            *([whose] if against.by_former_gate else []),
            *(approved(report) if report.deciding.verdict != "pass" else []),
        ]
    if not (found := report.findings.relaxation):
        return []
    most = report.most(5)
    lists = {
        "deleted or skipped": found.deleted,
        "with changed checks or another category": found.changed_checks,
        "accepted as lost": found.written_off,
        "lost with only a warning, in a category that is not critical": found.warned,
        "lost within the thresholds": [id for id in found.tolerated if id not in found.warned],
    }
    parts = [f"{counted(len(ids), 'case')} {what} ({listed(ids, most)})" for what, ids in lists.items() if ids]
    if not parts and not found.relaxed:
        return []
    lines = [f"Since {found.revision}: {'; '.join(parts + [one.how for one in found.relaxed])}."]
    if found.former and found.former.blocked:
        lines.append(f"THE FORMER CASES AND RULES WOULD HAVE BLOCKED: {' and '.join(_blocks(found.former))}.")
    elif found.former and not unanswered_in(found.former):
        lines.append("The former cases and rules would not have blocked.")
    elif found.is_lenient:
        lines.append("Whether the former cases and rules would have blocked could not be checked.")
    return lines


def cautions(report: SuiteReport) -> list[str]:
    """Return what a reader must know beside the verdict."""
    texts = report.findings.unguarded
    touched = list({text: None for comparison in report.comparisons for text in touched_among(texts, comparison)})
    if not touched:
        return about_the_anchor(report) + _relaxation(report)
    which = f"{quote(touched[0], 80)}{f' and {len(touched) - 1:,} more' if touched[1:] else ''}"
    return [
        *about_the_anchor(report),
        *_relaxation(report),
        f"This edit touches {counted(len(touched), 'line')} that no case guarded when coverage was last measured, "
        f"so harm there would go unseen: {which}.",
    ]


def recheck(comparison: Comparison, id: str) -> str:
    if (losses := comparison.fresh_pairs.get(id)) and id in comparison.preferences:
        return f"compared {counted(len(losses), 'more time')}: {losses.count(1)} worse, {losses.count(-1)} better"
    if not (about := comparison.rechecks.get(id)):
        return ""
    passed = f"asked again, it passed {_fresh(about)}"
    return f"{'fragile' if comparison.fresh == 'reworded' else 'flaky'}; {passed}" if about.flaky else passed


def _fresh(about: Recheck) -> str:
    before = "" if about.before is None else f"{about.before}/{about.samples} before, "
    return f"{before}{about.after}/{about.samples} now"


def new_cases(report: SuiteReport, comparison: Comparison) -> list[str]:
    cases = [f"{id} ({comparison.candidate.outcomes[id].status})" for id in comparison.new]
    label = named(comparison.candidate.side)
    return [f"New in {label}, so not compared: {cut(cases, report.most(5))}"] if cases else []


def footnotes(report: SuiteReport) -> list[str]:
    lines = []
    held_out = {result.side.label: tally for result in report.columns if (tally := result.held_out).total}
    if held_out:
        scores = [f"{label} {counts(tally)} ({percent(tally.score)})" for label, tally in held_out.items()]
        lines.append(f"Held out: {listed(scores)}")
    lines += wrong_in_form(report) + overruled(report)
    if skipped := [f"{case.id} ({case.skip})" for case in report.selection.skipped]:
        lines.append(f"Skipped: {cut(skipped, report.most(3))}")
    return lines + usage_lines(report.findings.usage)


def wrong_in_form(report: SuiteReport) -> list[str]:
    lines = []
    for result in report.columns:
        failed = (outcome for outcome in result.outcomes.values() if outcome.status == "fail")
        if ids := [one.case.id for one in failed if all(failure.is_of_form for failure in one.failures)]:
            cases = f"{counted(len(ids), 'case')} ({cut(ids, report.most(3))})"
            lines.append(f"Right but for the form of the reply, in {result.side.label}: {cases}")
    return lines


def overruled(report: SuiteReport) -> list[str]:
    lines = []
    for result in report.columns:
        samples = [sample for outcome in result.outcomes.values() for sample in outcome.samples]
        samples += [
            as_judged(one, id) for one in report.comparisons if one.candidate is result for id in one.preferences
        ]
        reviewed = (report.shown(sample) for sample in samples if sample.overruled)
        cases = list({f"{one.case.id} ({one.status}: {one.review.reason})": None for one in reviewed if one.review})
        if cases:
            lines.append(f"Overruled by a person in {result.side.label}: {cut(cases, report.most(3))}")
    return lines


def excused(report: SuiteReport) -> list[str]:
    """Say that a pass rests on reviews, since it must not look as if the checks alone had given it."""
    results = [comparison.candidate for comparison in report.comparisons]
    samples = (sample for result in results for outcome in result.outcomes.values() for sample in outcome.samples)
    judged = (id for one in report.comparisons for id, found in one.preferences.items() if found.verdict == "overruled")
    ids = list(dict.fromkeys([*(sample.case.id for sample in samples if sample.excused), *judged]))
    if not ids or report.judgement.verdict != "pass":
        return []
    cases = f"{counted(len(ids), 'case')} failed a check and got overruled ({listed(ids, 5)})"
    return [f"This pass rests on a person's word: {cases}."]


def errors(report: SuiteReport) -> list[str]:
    ids = {id for result in report.columns for id, outcome in result.outcomes.items() if outcome.status == "error"}
    return [f"{len(ids):,} of {counted(len(report.selection.cases), 'case')} could not be checked."] if ids else []


def commit_asides(report: SuiteReport) -> list[str]:
    """Return what the hook's one line adds to a pass."""
    comparisons, asides = report.comparisons, []
    if broken := [id for comparison in comparisons for id in comparison.broken]:
        asides.append(f"Broke without blocking: {listed(broken, 5)}.")
    if any(drop.unconfirmed and drop.finding == "dismissed" for one in comparisons for drop in one.drops):
        asides.append("That drop did not hold up when asked again.")
    asides += map(closed, overruled(report))
    if new := {id: None for comparison in comparisons for id in comparison.new}:
        asides.append(f"New and not compared: {listed(new, 5)}.")
    asides += [note for comparison in comparisons for note in notes(comparison)]
    if any(map(_missing_samples, comparisons)):
        asides.append(f"Some further samples are not recorded; `{report.command('stage')}` takes them.")
    return asides + shifted(report) + cautions(report)


def shifted(report: SuiteReport) -> list[str]:
    if not any(comparison.reply_changes for comparison in report.comparisons):
        return []
    from prompt_regress.reports.shifts import asides

    return asides(report)


def usage_lines(usage: list[Usage], verb: str = "made") -> list[str]:
    """Say what each target was used for, retries and judging included. A former target may have today's name."""
    names = [used.target.name for used in usage]
    return [
        f"{name if names.count(name) == 1 else answerer(used.target)}: {_usage_line(used, verb)}"
        for name, used in zip(names, usage, strict=True)
    ]


def _usage_line(used: Usage, verb: str) -> str:
    parts = [f"{counted(used.calls, 'call')} {verb}", f"{used.replayed:,} replayed"]
    if used.tokens_in or used.tokens_out:
        parts.append(f"{used.tokens_in:,} tokens in and {used.tokens_out:,} out")
        if used.cost is not None:
            parts.append(f"cost {money(used.cost)}")
    return ", ".join(parts)


def recorded_shard(name: str, samples: int, usage: list[Usage]) -> list[str]:
    recorded = counted(samples, "sample")
    ending = f"Shard {name} has recorded {recorded}. For a verdict, gather all shards' files and use `run`."
    return [*usage_lines(usage), ending]


def changed_place(version: Version) -> str:
    """Name where a version's lines stand, which for an application may be any of its files."""
    return f"the requests of {version.file}" if isinstance(version.subject, Code) else version.file
