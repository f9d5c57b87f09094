"""The cells of tables and the order of their rows, and the table that `--repeat` adds."""

import re

from prompt_regress.domain import Failure, Opinion, Outcome, Result, Tally, tally_by_category
from prompt_regress.formats.amounts import counted, listed, percent
from prompt_regress.gate.comparison import CategoryChange, Comparison, Mark, Verdict
from prompt_regress.gate.sampling.statistics import interval
from prompt_regress.reports.naming import named

_FEWEST_ALIKE = 3
_LONGEST_LABEL = 40
NO_WORSE = "The reply is no worse than before."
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
    "not_ruled_out": ("NOT RULED OUT", "warn"),
    "inherited": ("WORSE SINCE EARLIER EDITS (warning)", "warn"),
    "not_confirmed": ("NOT CONFIRMED YET", "warn"),
    "left": ("NOT LOOKED INTO", "warn"),
    "approved": ("APPROVED", "warn"),
    "none": ("", "faint"),
}
_KNOWN = {"no": "", "failure": "KNOWN FAILURE", "fixed": "FIXED (drop it from known_failures)"}


def title(verdict: Verdict) -> str:
    return verdict.replace("_", " ").upper()


def counts(tally: Tally) -> str:
    return f"{tally.passed}/{tally.total}"


def score(tally: Tally) -> str:
    return f"{counts(tally)} {percent(tally.score):>6}"


def checked_score(tally: Tally) -> str:
    """Give no share where a case could not be checked, since that case would count as a failure."""
    checked = tally.total - tally.errors
    if not checked:
        return "not checked"
    return f"{tally.passed}/{checked}, and {tally.errors:,} not checked" if tally.errors else score(tally)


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


def has_wide_interval(comparison: Comparison) -> bool:
    """Tell whether the intervals say more than the changes in the table do."""
    return any(one.low != one.high for one in comparison.intervals.values())


def without_empty_columns(header: list[str], rows: list[list[str]]) -> list[list[str]]:
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    return [list(row) for row in zip(*columns, strict=True)]


def case_heading(outcome: Outcome) -> str:
    case = outcome.case
    return f"{case.id} ({case.name})" if case.name else case.id


def as_judged(comparison: Comparison, id: str) -> Outcome:
    """Return the candidate's outcome with what `compare` said of it, as if that were a check of one reply."""
    outcome = comparison.candidate.outcomes[id]
    if not (found := comparison.preferences.get(id)):
        return outcome
    opinion = Opinion(
        NO_WORSE, not found.objects and found.verdict != "overruled", found.reason, len(outcome.case.turns) - 1
    )
    outcome = outcome._replace(opinions=(*outcome.opinions, opinion))
    failure = Failure("compare", found.reason if found.verdict == "swayed" else f"worse than before: {found.reason}")
    if found.verdict == "overruled":
        return outcome._replace(overruled=True, excused=(failure,))
    return outcome._replace(status="fail", failures=(*outcome.failures, failure)) if found.objects else outcome


def broken_by_category(comparison: Comparison) -> list[tuple[CategoryChange, list[Outcome]]]:
    """Group the broken cases by category, the blocking categories first."""
    groups: dict[str, list[Outcome]] = {}
    for id in comparison.broken:
        outcome = as_judged(comparison, id)
        groups.setdefault(outcome.case.category, []).append(outcome)
    categories = [category for category in comparison.categories if category.name in groups]
    categories.sort(key=lambda category: (category.mark != "blocks", not category.regressed))
    return [(category, groups[category.name]) for category in categories]


def alike(outcomes: list[Outcome]) -> list[list[Outcome]]:
    """Group the cases that fail the same checks in the same way. The first of a group can stand for it."""
    groups: dict[object, list[Outcome]] = {}
    for outcome in outcomes:
        # To group a held-out case by its messages would tell what it expects and what it got.
        ways = (one.check if outcome.case.held_out else _way_of_failing(one) for one in outcome.failures)
        groups.setdefault((outcome.case.held_out, outcome.case.must_pass, *ways), []).append(outcome)
    found = []
    for group in groups.values():
        found += [group] if len(group) >= _FEWEST_ALIKE else [[one] for one in group]
    return found


def _way_of_failing(failure: Failure) -> tuple[str, ...]:
    """A wrong label or tool says how a case fails, but a whole reply is never the same twice."""
    expected, _, got = failure.message.partition(", got ")
    if len(got) <= _LONGEST_LABEL:
        return failure.check, failure.message
    parts = [got] if got.startswith('"') else got.split(", then ")
    return failure.check, expected, *(re.split(r'["{[]', part)[0] for part in parts)


def samples_by_category(result: Result) -> dict[str, Tally]:
    """Tally the samples of each category. The result is empty unless cases were repeated."""
    return tally_by_category(sample for outcome in result.outcomes.values() for sample in outcome.repeats)


def stability_table(results: list[Result]) -> list[list[str]]:
    """Tabulate each category's score over all samples, with its interval."""
    columns = [(named(result.side), spread) for result in results if (spread := samples_by_category(result))]
    if not columns:
        return []
    rows = [[name, *(_share_with_interval(spread.get(name)) for _, spread in columns)] for name in columns[-1][1]]
    return [["samples that pass (95% interval)", *(label for label, _ in columns)], *rows]


def _share_with_interval(samples: Tally | None) -> str:
    if not samples:
        return ""
    low, high = interval(samples.passed, samples.total)
    return f"{float(samples.score):.0%} ({low * 100:.0f}-{high:.0%})"


def unsteady_cases(results: list[Result], most: int | None) -> list[str]:
    lines = []
    for result in results:
        repeated = [outcome for outcome in result.outcomes.values() if outcome.repeats]
        flaky = [
            f"{outcome.case.id} ({outcome.passes}/{len(outcome.repeats)})" for outcome in repeated if outcome.flaky
        ]
        if repeated:
            steady = f"{named(result.side)}: {counted(len(repeated) - len(flaky), 'case')} stable"
            lines.append(f"{steady}; flaky: {listed(flaky, most)}" if flaky else steady)
    return lines
