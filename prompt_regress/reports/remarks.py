"""What there is to know beside the verdict: fresh samples, notes, overrules and loosened rules."""

from prompt_regress.checks.answer import quote
from prompt_regress.formats.amounts import counted, listed, percent
from prompt_regress.gate.comparison import Comparison, Gap, Recheck
from prompt_regress.gate.gaps import unanswered_in
from prompt_regress.project.prompts.versions import CURRENT
from prompt_regress.reports.costs import usage_lines
from prompt_regress.reports.figures import as_judged, counts
from prompt_regress.reports.naming import (
    closed,
    cut,
    named,
)
from prompt_regress.reports.next_steps import can_be_blamed
from prompt_regress.reports.prompt_diff import touched_among
from prompt_regress.reports.sentences import about_the_anchor, approved, blocks_of
from prompt_regress.reports.suite import SuiteReport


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
    lines = _preferences(comparison)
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
    if comparison.fresh == "identical" and can_be_blamed(comparison):
        lines.append(
            "Asked again, the model gave the same replies. On such a model any rewording can flip a borderline case: "
            "set reword = true in the config to tell that from harm."
        )
    if missing := _missing_samples(comparison):
        lines.append(f"Note: {closed(missing[0].problem)} A run that may call will make up for it.")
    return lines + notes(comparison, most)


def _preferences(comparison: Comparison) -> list[str]:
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
        lines.append(f"THE FORMER CASES AND RULES WOULD HAVE BLOCKED: {' and '.join(blocks_of(found.former))}.")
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
    held_out = {named(result.side): tally for result in report.columns if (tally := result.held_out).total}
    if held_out:
        scores = [f"{label} {counts(tally)} ({percent(tally.score)})" for label, tally in held_out.items()]
        lines.append(f"Held out: {listed(scores)}")
    lines += _wrong_in_form(report) + overruled(report)
    if skipped := [f"{case.id} ({case.skip})" for case in report.selection.skipped]:
        lines.append(f"Skipped: {cut(skipped, report.most(3))}")
    return lines + usage_lines(report.findings.usage)


def _wrong_in_form(report: SuiteReport) -> list[str]:
    lines = []
    for result in report.columns:
        failed = (outcome for outcome in result.outcomes.values() if outcome.status == "fail")
        if ids := [one.case.id for one in failed if all(failure.is_of_form for failure in one.failures)]:
            cases = f"{counted(len(ids), 'case')} ({cut(ids, report.most(3))})"
            lines.append(f"Right but for the form of the reply, in {named(result.side)}: {cases}")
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
            lines.append(f"Overruled by a person in {named(result.side)}: {cut(cases, report.most(3))}")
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
