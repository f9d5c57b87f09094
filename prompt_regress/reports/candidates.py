"""`diff A B C...`: several candidates in one table, and the cheapest that passes."""

from collections.abc import Sequence
from typing import Any

from prompt_regress.domain import Result, Usage
from prompt_regress.engine.options import Options
from prompt_regress.formats.amounts import counted, percent
from prompt_regress.gate.comparison import Gap, severity
from prompt_regress.reports import costs, figures, json
from prompt_regress.reports.overview import Line, Overview, line_of
from prompt_regress.reports.report import Format, Report
from prompt_regress.reports.suite import SuiteReport
from prompt_regress.reports.terminal import Screen
from prompt_regress.reports.work import overview_report

Candidates = dict[str, SuiteReport]  # by the side, as it was typed


def candidates_report(reports: dict[str, list[SuiteReport]], options: Options, gaps: Sequence[Gap]) -> Report:
    """Build the report on several candidates. A project without suites has one list, with no name."""
    by_suite = {name: dict(zip(options.sides[1:], some, strict=True)) for name, some in reports.items()}
    lines = {
        name: {side: _line(_named(name, side), one) for side, one in some.items()} for name, some in by_suite.items()
    }
    rows = [row for name, some in by_suite.items() for row in _rows(name, some)]
    header = ["side", "verdict", "score", "tokens in", "tokens out", "median", "p95", "cost"]
    advice = {_named(name, _advice(some)): lines[name].get(_cheapest(some) or "") for name, some in by_suite.items()}
    notes = [*_spent([used for some in reports.values() for used in some[-1].findings.usage]), *advice]
    every = [line for some in lines.values() for line in some.values()]
    table = figures.without_empty_columns(header, rows)
    overview = Overview(every, options, gaps, noun="candidate", table=table, notes=notes)
    whole = overview_report(overview)

    def render(format: Format, screen: Screen) -> str:
        if format == "html":
            from prompt_regress.reports.html.suites import render_candidates

            by_row = [line for some in lines.values() for line in (None, *some.values())]
            return render_candidates(overview, by_row, advice)
        if format != "json":
            return whole.render(format, screen)
        suites = {name: _data(some) for name, some in by_suite.items()}
        return json.dumps(
            suites.get("", {"suites": suites}) | {"verdict": whole.verdict, "gaps": json.gaps(list(gaps))}
        )

    return Report(whole.verdict, whole.exit_code, render)


def _named(suite: str, text: str) -> str:
    return f"{suite}: {text}" if suite else text


def _line(name: str, report: SuiteReport) -> Line:
    """Leave out the usage, which counts the calls of all the sides before, and would read as a second cost."""
    return line_of(name, report._replace(findings=report.findings._replace(usage=[])))


def _spent(usage: list[Usage]) -> list[str]:
    total = costs.as_json(usage, [])
    cost = f", cost {figures.money(total['cost'])}" if total["cost"] else ""
    calls = f"{counted(total['calls'], 'call')} made, {total['replayed']:,} replayed"
    return [f"The whole command, with judging and asking again: {calls}{cost}."] if usage else []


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
    share = f", at {_share(own / before)} of the cost of {first.side.label}" if own is not None and before else ""
    return f"The cheapest that passes is {candidates[side].deciding.candidate.side.label}{share}."


def _share(share: float) -> str:
    return "less than 0.1%" if 0 < share < 0.001 else percent(share).replace(".0%", "%")


def _data(candidates: Candidates) -> dict[str, Any]:
    return {
        "verdict": max((one.judgement.verdict for one in candidates.values()), key=severity),
        "cheapest": _cheapest(candidates),
        "candidates": {side: {"format": json.FORMAT, **json.content(one)} for side, one in candidates.items()},
    }
