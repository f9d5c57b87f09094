"""The sentences and marks that all formats share, so that they tell one story."""

import shlex

from prompt_regress.gate.comparison import CategoryChange, Comparison, Gap, Verdict
from prompt_regress.gate.references import Run, Standing
from prompt_regress.model import Outcome, Tally, Target
from prompt_regress.phrases import counted, listed, percent
from prompt_regress.reports import Report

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
        cases = f"{len(selection.cases):,} of {counted(selection.available, 'case')} (filtered)"
    skipped = f", {len(selection.skipped):,} skipped" if selection.skipped else ""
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
    elif category.critical and not all(other.critical for other in comparison.categories):
        words.append("critical")
    if category.known:
        words.append("KNOWN FAILURE" if category.known == "failure" else "FIXED (drop it from known_failures)")
    if errors := category.before.errors + category.after.errors:
        words.append(counted(errors, "error"))
    return "  ".join(words), tone


def reason(comparison: Comparison) -> str:
    """Why the verdict is what it is, in one sentence."""
    before, after = percent(comparison.before.score), percent(comparison.after.score)
    rose = comparison.after.passed - comparison.before.passed
    overall = f"The overall score {'rose' if rose > 0 else 'fell'} from {before} to {after}"
    if not comparison.reference:
        overall = f"The overall score is {percent(comparison.candidate.overall.score)}"
    elif not rose:
        overall = f"The overall score stayed at {after}"
    if comparison.blocked:
        return f"{overall}, {'but' if rose >= 0 else 'and'} {' and '.join(_blocks(comparison))}."
    if comparison.gaps:
        return f"Nothing blocks, but there is a gap in the evidence: {_GAP_NAMES[comparison.gaps[0].kind]}."
    if not comparison.reference:
        return f"{overall}, and there is nothing to compare it with yet."
    if comparison.broken:
        return f"{overall}; {counted(len(comparison.broken), 'case')} broke, which does not block."
    return f"{overall}, and no case broke."


_GAP_NAMES = {
    "error": "some cases could not be checked",
    "no_shared_case": "the two sides share no case",
    "nothing_passes": "cases that matter pass on neither side",
    "blind_simulator": "the simulator did not react to the edit",
}


def _blocks(comparison: Comparison) -> list[str]:
    falls = [
        f"{category.name} (critical) fell from {counts(category.before)} to {counts(category.after)}"
        for category in comparison.categories
        if category.name in comparison.blocking
    ]
    blocks = falls if len(falls) <= 3 else [f"{len(falls)} critical categories fell ({listed(comparison.blocking, 3)})"]
    if any(drop.scope == "overall" and drop.blocks for drop in comparison.drops):
        blocks.append("the overall drop is beyond the threshold")
    if strict := [drop.name for drop in comparison.drops if drop.scope == "case" and drop.blocks]:
        blocks.append(f"strict mode allows no broken case ({listed(strict, 3)})")
    if comparison.missed_floor is not None:
        blocks.append(f"the score is under min_score ({percent(comparison.missed_floor)})")
    return blocks


def conclusion(report: Report) -> str:
    """The last line: the verdict, the comparison that gave it, and what to do next."""
    deciding = report.deciding
    line = f"{title(deciding.verdict)}: {pairing(deciding)}."
    if deciding.verdict == "pass":
        return f"PASS: {listed([pairing(c) for c in report.comparisons if c.verdict == 'pass'], 2)}."
    if deciding.blocked:
        return f"{line} DO NOT PROMOTE {deciding.candidate.side.label}."
    return line


def standing_of(run: Run, standing: Standing) -> tuple[str, str]:
    """A version's verdict against the baseline, and the tone for it."""
    comparison = standing.vs_baseline
    if not comparison.reference:
        return "baseline", "faint"
    where = f" on {listed(comparison.blocking, 3)}" if comparison.blocking else ""
    return f"{title(comparison.verdict)} against {run.baseline.side.label}{where}", TONES[comparison.verdict]


def gaps(report: Report) -> list[Gap]:
    found = {gap.problem: gap for comparison in report.comparisons for gap in comparison.gaps}
    return list(found.values())


def gap_text(report: Report, gap: Gap) -> str:
    parts = [
        sentence(gap.problem[0].upper() + gap.problem[1:]),
        gap.way_out,
        command(report, *gap.command) if gap.command else "",
    ]
    return " ".join(filter(None, parts))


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
    return lines


def skipped(report: Report) -> list[str]:
    cases, most = [f"{case.id} ({case.skip})" for case in report.selection.skipped], None if report.show_all else 3
    return [f"Skipped: {listed(cases, most)}{_see_all(cases, most)}"] if cases else []


def _see_all(items: list[str], most: int | None) -> str:
    return " (--all shows them)" if most is not None and len(items) > most else ""


def usage(report: Report) -> list[str]:
    return [f"{used.target.name}: {counted(used.calls, 'call')} in {report.seconds:.1f} s" for used in report.usage]
