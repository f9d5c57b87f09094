"""The cells of tables, and the order of their rows."""

from prompt_regress.domain import Outcome, Tally
from prompt_regress.formats.amounts import counted, percent
from prompt_regress.gate.comparison import CategoryChange, Comparison, Mark, Verdict

TONES: dict[Verdict, str] = {
    "false_improvement": "bad",
    "regression": "bad",
    "unverified": "warn",
    "not_compared": "strong",
    "pass": "good",
}
_MARKS: dict[Mark, tuple[str, str]] = {
    "blocks": ("REGRESSION  CRITICAL", "bad"),
    "warns": ("REGRESSION (warning)", "warn"),
    "did_not_hold": ("DID NOT HOLD UP", "warn"),
    "not_confirmed": ("NOT CONFIRMED YET", "warn"),
    "left": ("NOT LOOKED INTO", "warn"),
    "none": ("", "faint"),
}
_KNOWN = {"no": "", "failure": "KNOWN FAILURE", "fixed": "FIXED (drop it from known_failures)"}


def title(verdict: Verdict) -> str:
    return verdict.replace("_", " ").upper()


def counts(tally: Tally) -> str:
    return f"{tally.passed}/{tally.total}"


def score(tally: Tally) -> str:
    return f"{counts(tally)} {percent(tally.score):>6}"


def change(before: Tally, after: Tally) -> str:
    points = float(after.score - before.score) * 100
    return f"{points:+.1f}" if points else "0.0"


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def money(amount: float) -> str:
    if amount >= 1:
        return f"{amount:,.2f}"
    return f"{amount:.6f}" if 0 < amount < 0.001 else f"{amount:.4f}"


def marks(comparison: Comparison, category: CategoryChange) -> tuple[str, str]:
    """Return what to write beside a category, and in which tone."""
    mark, tone = _MARKS[category.mark]
    all_are_critical = comparison.categories[-1].critical  # critical ones come first
    if not mark and category.critical and not all_are_critical:
        mark = "critical"
    errors = category.before.errors + category.after.errors
    words = [mark, _KNOWN[category.known], counted(errors, "error") if errors else ""]
    return "  ".join(filter(None, words)), tone


def case_heading(outcome: Outcome) -> str:
    case = outcome.case
    return f"{case.id} ({case.name})" if case.name else case.id


def broken_by_category(comparison: Comparison) -> list[tuple[CategoryChange, list[Outcome]]]:
    """Group the broken cases by category, the blocking categories first."""
    groups: dict[str, list[Outcome]] = {}
    for id in comparison.broken:
        outcome = comparison.candidate.outcomes[id]
        groups.setdefault(outcome.case.category, []).append(outcome)
    categories = [category for category in comparison.categories if category.name in groups]
    categories.sort(key=lambda category: (category.mark != "blocks", not category.regressed))
    return [(category, groups[category.name]) for category in categories]
