"""The least, the usual and the most that a command may spend."""

from collections.abc import Sequence
from math import ceil
from typing import Any, NamedTuple

from prompt_regress.engine.findings import Findings
from prompt_regress.engine.forecast import Further
from prompt_regress.formats.amounts import counted
from prompt_regress.reports.costs import side_costs
from prompt_regress.reports.figures import money

_LEVELS = {"least": "at least", "usual": "usually", "most": "at most"}


class Amount(NamedTuple):
    calls: int
    cost: float | None  # None if a price or a token count is missing


Spending = list[Amount]  # one for each level


def spending(findings: Findings) -> Spending:
    least = _total([Amount(used.calls, used.cost) for used in findings.usage])
    return [_total([least, *_of_samples(count, findings)]) for count in (0, *findings.further)]


def together(parts: Sequence[Spending]) -> Spending:
    return [_total([part[level] for part in parts]) for level in range(len(_LEVELS))]


def as_json(amounts: Spending) -> dict[str, Any]:
    return {level: amount._asdict() for level, amount in zip(_LEVELS, amounts, strict=True)}


def in_words(amounts: Spending) -> str:
    parts = (
        f"{words} {counted(calls, 'call')}{f' (cost {money(cost)})' if cost else ''}"
        for words, (calls, cost) in zip(_LEVELS.values(), amounts, strict=True)
    )
    return ", ".join(parts)


def in_samples(least: int, further: Further) -> str:
    amount = counted(least, "sample")
    if further.most:
        amount = f"at least {amount}, usually {least + further.usual:,} and at most {least + further.most:,}"
    return f"{amount}. Each is a call or more, unless it is recorded."


def _of_samples(count: int, findings: Findings) -> list[Amount]:
    """Return what each target takes for further samples, if they are like those of the first pass."""
    if not count:
        return []
    results = [standing.result for standing in findings.judgement.standings.values()]
    sides = [side_costs(result) for result in results]
    requests = sum(side.calls + side.replayed for side in sides)
    samples = sum(len(outcome.samples) for result in results for outcome in result.outcomes.values())
    tested = {result.side.target.name for result in (findings.judgement.baseline, *results)}
    answering = [used for used in findings.usage if used.target.name in tested] or findings.usage
    scale = count * max(requests / max(samples, 1), 1) / max(sum(used.calls + used.replayed for used in answering), 1)
    of_sides = _total([Amount(side.calls + side.replayed, side.cost) for side in sides])
    amounts = []
    for used in findings.usage:
        calls = ceil(round(scale * (used.calls + used.replayed), 6))
        seen = of_sides if used in answering and not used.calls else Amount(used.calls, used.cost)
        amounts.append(Amount(calls, seen.cost * calls / seen.calls if seen.calls and seen.cost is not None else None))
    return amounts


def _total(amounts: list[Amount]) -> Amount:
    costs = [amount.cost for amount in amounts if amount.calls]
    cost = None if None in costs else round(sum(filter(None, costs)), 8)
    return Amount(sum(amount.calls for amount in amounts), cost)
