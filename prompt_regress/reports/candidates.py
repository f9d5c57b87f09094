"""`diff A B C...`: several candidates in one table, and the cheapest that passes."""

from collections.abc import Sequence
from typing import Any

from prompt_regress.domain import Result
from prompt_regress.engine.options import Options
from prompt_regress.gate.comparison import Gap, severity
from prompt_regress.reports import costs, figures, json, sentences
from prompt_regress.reports.overview import Overview, line_of
from prompt_regress.reports.report import Format, Report
from prompt_regress.reports.suite import SuiteReport
from prompt_regress.reports.terminal import Screen
from prompt_regress.reports.work import overview_report

Candidates = dict[str, SuiteReport]  # by the side, as it was typed


def candidates_report(reports: dict[str, list[SuiteReport]], options: Options, gaps: Sequence[Gap]) -> Report:
    """Build the report on several candidates. A project without suites has one list, with no name."""
    by_suite = {name: dict(zip(options.sides[1:], some, strict=True)) for name, some in reports.items()}
    lines = [line_of(_named(name, side), one) for name, some in by_suite.items() for side, one in some.items()]
    rows = [row for name, some in by_suite.items() for row in _rows(name, some)]
    header = ["side", "verdict", "score", "tokens in", "tokens out", "median", "p95", "cost"]
    notes = [
        _named(name, note)
        for name, some in by_suite.items()
        for note in (*sentences.usage_lines(reports[name][-1].findings.usage), _advice(some))
    ]
    table = figures.without_empty_columns(header, rows)
    whole = overview_report(Overview(lines, options, gaps, noun="candidate", table=table, notes=notes))

    def render(format: Format, screen: Screen) -> str:
        if format != "json":
            return whole.render(format, screen)
        suites = {name: _data(some) for name, some in by_suite.items()}
        return json.dumps(
            suites.get("", {"suites": suites}) | {"verdict": whole.verdict, "gaps": json.gaps(list(gaps))}
        )

    return Report(whole.verdict, whole.exit_code, render)


def _named(suite: str, text: str) -> str:
    return f"{suite}: {text}" if suite else text


def _rows(suite: str, candidates: Candidates) -> list[list[str]]:
    def row(result: Result, verdict: str) -> list[str]:
        spent = costs.cells(costs.side_costs(result))[2:] if result.recorded else [""] * 5
        return [_named(suite, result.side.label), verdict, figures.checked_score(result.overall), *spent]

    first = next(iter(candidates.values())).judgement.baseline
    reports = candidates.values()
    others = (row(one.scored(one.deciding.candidate), figures.title(one.judgement.verdict)) for one in reports)
    return [row(first, ""), *others]


def _costs_of_passing(candidates: Candidates) -> dict[str, float | None]:
    passing = {side: one for side, one in candidates.items() if one.judgement.verdict == "pass"}
    return {side: costs.side_costs(one.deciding.candidate).cost for side, one in passing.items()}


def _cheapest(candidates: Candidates) -> str | None:
    """Return the cheapest side that passes, or None if one without a price might be it."""
    prices = _costs_of_passing(candidates)
    if len(prices) > 1 and None in prices.values():
        return None
    return min(prices, key=lambda side: prices[side] or 0, default=None)


def _advice(candidates: Candidates) -> str:
    prices, first = _costs_of_passing(candidates), next(iter(candidates.values())).judgement.baseline
    if not (side := _cheapest(candidates)):
        return "Which is the cheapest cannot be told: give each target a price." if prices else "No candidate passes."
    own, before = prices[side], costs.side_costs(first).cost
    share = f", at {own / before:.0%} of the cost of {first.side.label}" if own is not None and before else ""
    return f"The cheapest that passes is {candidates[side].deciding.candidate.side.label}{share}."


def _data(candidates: Candidates) -> dict[str, Any]:
    return {
        "verdict": max((one.judgement.verdict for one in candidates.values()), key=severity),
        "cheapest": _cheapest(candidates),
        "candidates": {side: {"format": json.FORMAT, **json.content(one)} for side, one in candidates.items()},
    }
