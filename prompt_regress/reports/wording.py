"""The sentences and marks that all formats share, so that they tell one story."""

import shlex

from prompt_regress.gate.comparison import CategoryChange, Comparison, Gap, Recheck, Verdict
from prompt_regress.gate.gaps import accept_command
from prompt_regress.gate.references import Run, Standing
from prompt_regress.model import Outcome, Tally, Target
from prompt_regress.phrases import counted, listed, percent
from prompt_regress.reports import Report, costs

TONES: dict[Verdict, str] = {
    "false_improvement": "bad",
    "regression": "bad",
    "unverified": "warn",
    "not_compared": "strong",
    "pass": "good",
}


def title(verdict: Verdict) -> str:
    return verdict.replace("_", " ").upper()


def counts(tally: Tally) -> str:
    return f"{tally.passed}/{tally.total}"


def score(tally: Tally) -> str:
    return f"{counts(tally)} {percent(tally.score):>6}"


def change(before: Tally, after: Tally) -> str:
    points = float(after.score - before.score) * 100
    return f"{points:+.1f}" if points else "0.0"


def sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?")) else f"{text}."


def command(report: Report, *arguments: str) -> str:
    return shlex.join([*report.program, *arguments])


def answerer(target: Target) -> str:
    if target.simulated:
        return "a simulator, not a model"
    model = target.settings.get("model", "")
    return f"{target.name} ({model})" if model and not target.name.endswith(f":{model}") else target.name


def scope(report: Report) -> str:
    """How many cases were run, and who answered them."""
    selection = report.selection
    cases = counted(len(selection.cases), "case")
    if selection.filter:
        kind = "a sample" if selection.filter.sample else "filtered"
        cases = f"{len(selection.cases):,} of {counted(selection.available, 'case')} ({kind})"
    skipped = f", {len(selection.skipped):,} skipped" if selection.skipped else ""
    skipped += f", {selection.held_out:,} held out and not used" if selection.held_out else ""
    answerers = dict.fromkeys(answerer(result.side.target) for result in report.results)
    return f"{cases}{skipped}, answered by {' and by '.join(answerers)}"


def pairing(comparison: Comparison) -> str:
    label = comparison.candidate.side.label
    return f"{label} against {comparison.reference.side.label}" if comparison.reference else label


def marks(comparison: Comparison, category: CategoryChange) -> tuple[str, str]:
    """What to say beside a category, and in which tone."""
    words: list[str] = []
    tone = "faint"
    if category.name in comparison.regressed:
        words, tone = (["REGRESSION", "CRITICAL"], "bad") if category.critical else (["REGRESSION (warning)"], "warn")
    elif drop := next(
        (d for d in comparison.drops if d.unconfirmed and (d.scope, d.name) == ("category", category.name)), None
    ):
        words, tone = ["DID NOT HOLD UP" if drop.finding == "dismissed" else "NOT CONFIRMED YET"], "warn"
    elif category.critical and not all(other.critical for other in comparison.categories):
        words.append("critical")
    if category.known:
        words.append("KNOWN FAILURE" if category.known == "failure" else "FIXED (drop it from known_failures)")
    if errors := category.before.errors + category.after.errors:
        words.append(counted(errors, "error"))
    return "  ".join(words), tone


def summary(report: Report) -> str:
    """Why the whole report has its verdict, in one sentence."""
    passed = [comparison for comparison in report.comparisons if comparison.verdict == "pass"]
    if report.deciding.verdict != "pass" or len(passed) == 1:
        return reason(report.deciding)
    broken = sum(len(comparison.broken) for comparison in passed)
    losses = f"; {counted(broken, 'case')} broke, which does not block" * bool(broken)
    standings = report.subject.versions if isinstance(report.subject, Run) else {}
    history = [version for version, standing in standings.items() if standing.vs_baseline.blocked]
    aside = f"; the rejected {listed(history, 5)} {'are' if history[1:] else 'is'} kept as history" * bool(history)
    return f"No version regressed against its reference{losses}{aside}."


def reason(comparison: Comparison) -> str:
    """Why one comparison has its verdict, in one sentence."""
    before, after = percent(comparison.before.score), percent(comparison.after.score)
    rose = comparison.after.passed - comparison.before.passed
    overall = f"The overall score {'rose' if rose > 0 else 'fell'} from {before} to {after}"
    if not comparison.reference:
        overall = f"The overall score is {percent(comparison.candidate.overall.score)}"
    elif not rose:
        overall = f"The overall score stayed at {after}"
    if comparison.blocked:
        return f"{overall}{', but' if rose >= 0 else ':'} {' and '.join(_blocks(comparison))}."
    if comparison.gaps:
        return f"Nothing blocks, but there is a gap in the evidence: {_GAP_NAMES[comparison.gaps[0].kind]}."
    if not comparison.reference:
        return f"{overall}, and there is nothing to compare it with yet."
    if any(drop.unconfirmed for drop in comparison.drops):
        return f"{overall}, but the drop did not hold up in fresh samples."
    if comparison.broken:
        return f"{overall}; {counted(len(comparison.broken), 'case')} broke, which does not block."
    return f"{overall}, and no case broke."


_GAP_NAMES = {
    "error": "some cases could not be checked",
    "recording": "recordings are missing",
    "recording_not_staged": "recordings are not staged",
    "case_gone": "accepted cases are gone",
    "nothing_accepted": "nothing is accepted yet",
    "unprotected": "cases that pass now are not protected yet",
    "no_shared_case": "the two sides share no case",
    "nothing_passes": "cases that matter pass on neither side",
    "edit_not_sent": "the edit does not reach the target",
    "blind_simulator": "the simulator did not react to the edit",
}


def _blocks(comparison: Comparison) -> list[str]:
    falls = [
        f"{category.name} (critical) fell "
        + (f"from {counts(category.before)} to {counts(category.after)}" if category.dropped else "in fresh samples")
        for category in comparison.categories
        if category.name in comparison.blocking
    ]
    blocks = falls if len(falls) <= 3 else [f"{len(falls)} critical categories fell ({listed(comparison.blocking, 3)})"]
    if not blocks and any(drop.scope == "overall" and drop.blocks for drop in comparison.drops):
        blocks.append("more cases were lost than the threshold allows")
    if strict := [drop.name for drop in comparison.drops if drop.scope == "case" and drop.blocks]:
        blocks.append(f"strict mode allows no broken case ({listed(strict, 3)})")
    if comparison.missed_floor is not None:
        blocks.append(f"the score is under min_score ({percent(comparison.missed_floor)})")
    return blocks


def verdict_line(report: Report) -> str:
    """The verdict, and the comparison that gave it."""
    deciding, chosen = report.deciding, report.selection.filter
    if deciding.verdict == "pass":
        return (
            f"PASS: {_passed(report)}{', on a sample' if chosen.sample else ', on the selected cases' * bool(chosen)}."
        )
    line = f"{title(deciding.verdict)}: {pairing(deciding)}."
    return f"{line} DO NOT PROMOTE {deciding.candidate.side.label}." if deciding.blocked else line


def _passed(report: Report) -> str:
    passed = [comparison for comparison in report.comparisons if comparison.verdict == "pass"]
    own = [c.candidate.side.label for c in passed if _is_against_own(c)] if len(passed) > 1 else []
    others = [pairing(c) for c in passed if c.candidate.side.label not in own]
    against_own = [f"{listed(own, 8)} against {'their' if own[1:] else 'its'} accepted results"] if own else []
    return "; ".join(filter(None, [*against_own, listed(others, 3)]))


def _is_against_own(comparison: Comparison) -> bool:
    reference = comparison.reference
    return bool(
        reference and reference.side.accepted_on and reference.side.address == comparison.candidate.side.address
    )


def next_step(report: Report) -> str:
    deciding = report.deciding
    side = deciding.candidate.side
    if (
        deciding.reference
        and any(drop.blocks for drop in deciding.drops)
        and not all(deciding.candidate.outcomes[id].case.held_out for id in deciding.broken)
        and deciding.reference.side.prompt != side.prompt
    ):
        sides = [side.address] if _is_against_own(deciding) else [deciding.reference.side.address, side.address]
        return f"Find the guilty line: {command(report, 'blame', *sides, *report.judging)}"
    if deciding.verdict == "not_compared":
        return f"Make these results the reference: {command(report, *accept_command(side))}"
    return ""


def conclusion(report: Report) -> str:
    """The last line."""
    return f"{verdict_line(report)} {next_step(report)}".rstrip()


def standing_of(standing: Standing) -> tuple[str, str]:
    """A version's verdict against the baseline and, if that is not what counts, against its reference."""
    comparison, deciding = standing.vs_baseline, standing.vs_reference
    text, tone = _judged(comparison) if comparison.reference else "baseline", TONES[comparison.verdict]
    if deciding.reference is comparison.reference:
        return (_judged(deciding), TONES[deciding.verdict]) if deciding.reference else (text, tone)
    if deciding.verdict != "pass" or not (standing.is_accepted and _is_against_own(deciding)):
        return f"{text}; {_judged(deciding)}", TONES[deciding.verdict]
    if comparison.blocked:
        return f"{text}; accepted as history", "warn"
    return f"{text}; accepted", tone


def _judged(comparison: Comparison) -> str:
    assert comparison.reference
    where = f" on {listed(comparison.blocking, 3)}" if comparison.blocking else ""
    return f"{title(comparison.verdict)} against {comparison.reference.side.label}{where}"


def invitations(report: Report, run: Run) -> list[str]:
    """Gains that `accept` would protect."""
    return [
        f"{version} passes {counted(len(standing.unprotected), 'case')} that no accepted results protect yet. "
        f"To protect them: {command(report, *accept_command(standing.result.side, version))}"
        for version, standing in run.versions.items()
        if standing.unprotected and standing.vs_reference.verdict == "pass"
    ]


def gaps(report: Report) -> list[Gap]:
    found = {gap.problem: gap for comparison in report.comparisons for gap in comparison.gaps}
    return list(found.values())


def gap_text(report: Report, gap: Gap) -> str:
    arguments = report.online if gap.kind == "recording" else gap.command
    problem = sentence(gap.problem[0].upper() + gap.problem[1:])
    return " ".join(filter(None, [problem, gap.way_out, command(report, *arguments) if arguments else ""]))


def broken_by_category(comparison: Comparison) -> list[tuple[CategoryChange, list[Outcome]]]:
    """Blocking categories first."""
    groups: dict[str, list[Outcome]] = {}
    for id in comparison.broken:
        outcome = comparison.candidate.outcomes[id]
        groups.setdefault(outcome.case.category, []).append(outcome)
    categories = [category for category in comparison.categories if category.name in groups]
    categories.sort(key=lambda c: (c.name not in comparison.blocking, c.name not in comparison.regressed))
    return [(category, groups[category.name]) for category in categories]


def broken_heading(category: CategoryChange, outcomes: list[Outcome]) -> str:
    modes = f" (failure mode: {listed(category.failure_modes, 3)})" if category.failure_modes else ""
    return f"{category.name}: {counted(len(outcomes), 'case')} broke{modes}"


def case_heading(outcome: Outcome) -> str:
    case = outcome.case
    return f"{case.id} ({case.name})" if case.name else case.id


def notes(report: Report, comparison: Comparison) -> list[str]:
    """What else changed, in a line each."""
    most = None if report.show_all else 8
    lines = [
        f"Known failure {category.name}: {category.known_reason}"
        for category in comparison.categories
        if category.known == "failure" and category.known_reason
    ]
    if comparison.fixed:
        lines.append(f"Fixed: {listed(comparison.fixed, most)}{_see_all(comparison.fixed, most)}")
    return [*noise(report, comparison), *lines, *new_cases(report, comparison)]


def noise(report: Report, comparison: Comparison) -> list[str]:
    """What fresh samples showed."""
    most, label = None if report.show_all else 5, comparison.candidate.side.label
    lines = []
    for finding, outcome in (("confirmed", "is confirmed"), ("dismissed", "did not hold up in fresh samples")):
        if names := [d.name for d in comparison.drops if d.finding == finding and (d.blocks or d.unconfirmed)]:
            lines.append(f"The drop of {label} in {listed(names, most)} {outcome}.")
    flaky = [f"{id} ({_fresh(about)})" for id, about in comparison.rechecks.items() if about.flaky]
    return lines + ([f"Flaky in fresh samples: {listed(flaky, most)}{_see_all(flaky, most)}"] if flaky else [])


def recheck(comparison: Comparison, id: str) -> str:
    about = comparison.rechecks.get(id)
    return f"{'flaky; ' * about.flaky}fresh samples passed {_fresh(about)}" if about else ""


def _fresh(about: Recheck) -> str:
    before = "" if about.before is None else f"{about.before}/{about.samples} before, "
    return f"{before}{about.after}/{about.samples} now"


def new_cases(report: Report, comparison: Comparison) -> list[str]:
    most = None if report.show_all else 5
    cases = [f"{id} ({comparison.candidate.outcomes[id].status})" for id in comparison.new]
    label = comparison.candidate.side.label
    return [f"New in {label}, so not compared: {listed(cases, most)}{_see_all(cases, most)}"] if cases else []


def footnotes(report: Report) -> list[str]:
    cases, most = [f"{case.id} ({case.skip})" for case in report.selection.skipped], None if report.show_all else 3
    skipped = [f"Skipped: {listed(cases, most)}{_see_all(cases, most)}"] if cases else []
    scores = [
        f"{r.side.label} {counts(r.held_out)} ({percent(r.held_out.score)})" for r in report.results if r.held_out.total
    ]
    held_out = [f"Held out: {listed(scores)}"] if scores else []
    return [*held_out, *overruled(report), *skipped, *map(costs.spending, report.usage)]


def overruled(report: Report) -> list[str]:
    lines, most = [], None if report.show_all else 3
    for result in report.results:
        reviewed = (report.shown(s) for outcome in result.outcomes.values() for s in outcome.samples if s.overruled)
        cases = list({f"{one.case.id} ({one.status}: {one.review.reason})": None for one in reviewed if one.review})
        if cases:
            lines.append(f"Overruled by a person in {result.side.label}: {listed(cases, most)}{_see_all(cases, most)}")
    return lines


def _see_all(items: list[str], most: int | None) -> str:
    return " (--all shows them)" if most is not None and len(items) > most else ""
