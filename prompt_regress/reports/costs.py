"""Calls, tokens, latency and cost: of each side, and of the whole command."""

from math import ceil
from typing import Any, NamedTuple

from prompt_regress.domain import Result, Side, Usage, cache_tokens, replies_in
from prompt_regress.formats.amounts import counted, percent
from prompt_regress.reports.figures import duration, money, without_empty_columns
from prompt_regress.reports.naming import answerer, named

_HEADER = ["usage", "calls", "replayed", "tokens in", "tokens out", "median", "p95", "cost"]


class SideCosts(NamedTuple):
    """The cost of the replies that a side's score rests on, whether they were paid for today or earlier."""

    calls: int
    replayed: int
    tokens_in: int | None  # None if some reply came without a count
    tokens_out: int | None
    median_seconds: float | None
    p95_seconds: float | None
    cost: float | None


def side_costs(result: Result) -> SideCosts:
    from statistics import median  # a simulator never pays for it

    samples = (sample for outcome in result.outcomes.values() for sample in outcome.samples)
    finals = [reply for sample in samples for reply in sample.transcript]
    steps = [step.reply for reply in finals for step in reply.steps if not step.sent]
    replies = [*steps, *replies_in(tuple(finals))]
    seconds = sorted(reply.seconds for reply in replies if reply.seconds is not None)
    tokens_in, tokens_out = _total([r.tokens_in for r in replies]), _total([r.tokens_out for r in replies])
    calls = sum(reply.called for reply in replies)
    return SideCosts(
        calls,
        len(replies) - calls,
        tokens_in,
        tokens_out,
        round(median(seconds), 4) if seconds else None,
        seconds[ceil(0.95 * len(seconds)) - 1] if seconds else None,
        result.side.target.cost(tokens_in, tokens_out, *cache_tokens(replies)),
    )


def _total(counts: list[int | None]) -> int | None:
    return None if None in counts or not counts else sum(filter(None, counts))


def _on_models(results: list[Result]) -> list[tuple[Side, SideCosts]]:
    return [(result.side, side_costs(result)) for result in results if result.recorded]


def cells(costs: SideCosts) -> list[str]:
    formats = ["{:,}".format] * 4 + [duration, duration, money]
    return ["" if value is None else show(value) for show, value in zip(formats, costs, strict=True)]


def table(results: list[Result]) -> list[list[str]]:
    """Tabulate each side's costs, without the columns of which nothing is known. Simulators have no rows."""
    sides = _on_models(results)
    rows = [[named(side), *cells(costs)] for side, costs in sides]
    if len(sides) == 2:
        pairs: list[tuple[Any, Any]] = list(zip(sides[0][1], sides[1][1], strict=True))
        counts = (f"{new - old:+,}" for old, new in pairs[:2])
        shares = (_change(new / old - 1) if old and new is not None else "" for old, new in pairs[2:])
        rows.append(["change", *counts, *shares])
    return without_empty_columns(_HEADER, rows)


def _change(share: float) -> str:
    """Never round to -100% what is still there."""
    return f"-{percent(-share)}" if -1 < share < -0.99 else f"{share:+.0%}"


def as_json(usage: list[Usage], results: list[Result]) -> dict[str, Any]:
    def totals(some: list[Usage]) -> dict[str, Any]:
        costs = [used.cost for used in some if used.calls]
        return {
            **{
                key: sum(getattr(used, key) for used in some)
                for key in ("calls", "replayed", "tokens_in", "tokens_out")
            },
            "cost": None if None in costs else round(sum(filter(None, costs)), 8),
        }

    names = dict.fromkeys(used.target.name for used in usage)  # a former target may have the name of today's
    return {
        **totals(usage),
        "targets": {name: totals([used for used in usage if used.target.name == name]) for name in names},
        "sides": {side.label: costs._asdict() for side, costs in _on_models(results)},
    }


def usage_lines(usage: list[Usage], verb: str = "made") -> list[str]:
    """Say what each target was used for, retries and judging included. A former target may have today's name."""
    names = [used.target.name for used in usage]
    return [
        f"{name if names.count(name) == 1 else answerer(used.target)}: {_usage_line(used, verb)}"
        for name, used in zip(names, usage, strict=True)
    ]


def _usage_line(used: Usage, verb: str) -> str:
    parts = [f"{counted(used.calls, 'call')} {verb}", f"{used.replayed:,} replayed"]
    if used.tokens_in or used.tokens_out:
        parts.append(f"{used.tokens_in:,} tokens in and {used.tokens_out:,} out")
        if used.cost is not None:
            parts.append(f"cost {money(used.cost)}")
    return ", ".join(parts)
