"""The figures that both pictures show."""

from dataclasses import dataclass
from typing import Literal

from prompt_regress.domain import AcceptedSide, Result, Side, Tally, address
from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.verdict import Row
from prompt_regress.reports import naming
from prompt_regress.reports.suite import SuiteReport

Note = Literal["", "accepted", "now", "baseline"]  # under a column's name


@dataclass(frozen=True)
class Column:
    side: Side
    name: str
    note: Note
    overall: Tally
    categories: dict[str, Tally]
    dismissed: frozenset[str]  # the categories whose drop did not hold up in fresh samples


@dataclass(frozen=True)
class Scores:
    columns: list[Column]
    rows: list[Row]  # those that regressed first, then critical ones
    not_compared: int  # new cases, which the pictures leave out as the headline does


def named_baseline(report: SuiteReport) -> Result | None:
    """Return the baseline if it is one of several versions. A change is not in use until it is merged."""
    judgement = report.judgement
    is_named = judgement.question == "run" and len(judgement.columns) > 1 and not report.findings.against
    return judgement.baseline if is_named else None


def scores_of(report: SuiteReport) -> Scores:
    results, deciding = list(report.columns), report.deciding
    # After an edit in place, the story is between the accepted results and today's.
    reference = deciding.reference
    if reference and (deciding.broken or deciding.fixed) and not any(one is reference for one in results):
        results.insert(next(n for n, one in enumerate(results) if one is deciding.candidate), reference)
    is_drawn = any(one is reference for one in results)
    columns = [_column(result, report, deciding if is_drawn else None) for result in results]
    rows = sorted(report.judgement.rows, key=lambda row: not row.regressed)
    return Scores(columns, rows, len(deciding.new) if is_drawn else 0)


def _column(result: Result, report: SuiteReport, headline: Comparison | None) -> Column:
    scored = report.scored(result)
    overall, categories = scored.overall, scored.categories
    if headline and result is headline.reference:
        overall, categories = headline.before, {one.name: one.before for one in headline.categories}
    elif headline and result is headline.candidate:
        overall, categories = headline.after, {one.name: one.after for one in headline.categories}
    changes = (
        one for comparison in report.comparisons if comparison.candidate is result for one in comparison.categories
    )
    dismissed = frozenset(change.name for change in changes if change.mark == "did_not_hold")
    return Column(result.side, *_heading(result, report, headline), overall, categories, dismissed)


def _heading(result: Result, report: SuiteReport, headline: Comparison | None) -> tuple[str, Note]:
    name = address(result.side)
    if headline and (old := headline.reference) and (result is old or result is headline.candidate):
        if (heading := naming.headings(headline)[result is not old]) != result.side.label:
            return heading, ""
        if result is not old and name == address(old.side):
            return name, "now"
    if isinstance(result.side, AcceptedSide):
        return name, "accepted"
    return name, "baseline" if result is named_baseline(report) else ""
