"""The names, figures and marks that all formats share."""

import shlex

from prompt_regress.gate.comparison import CategoryChange, Comparison, Verdict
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
    elif (drop := comparison.category_drops.get(category.name)) and drop.unconfirmed:
        words, tone = ["DID NOT HOLD UP" if drop.finding == "dismissed" else "NOT CONFIRMED YET"], "warn"
    elif (
        category.critical and not comparison.categories[-1].critical
    ):  # critical ones come first; if all are, it is no news
        words.append("critical")
    if category.known:
        words.append("KNOWN FAILURE" if category.known == "failure" else "FIXED (drop it from known_failures)")
    if errors := category.before.errors + category.after.errors:
        words.append(counted(errors, "error"))
    return "  ".join(words), tone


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
