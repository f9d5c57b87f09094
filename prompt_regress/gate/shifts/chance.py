"""Whether paired values move together more than chance would have it."""

from collections.abc import Sequence
from math import erfc, sqrt

from prompt_regress.gate.shifts.traits import Values

_EXACT_UP_TO = 100  # pairs that differ; beyond that the normal curve is as good
_STEPS = 30  # to which weights are rounded


def moves(before: Values, after: Values) -> list[float]:
    """Weigh each pair that differs, from -1 to 1. The square lets some large moves stand out of many small ones."""
    shares = [(new - old) / (new + old) for old, new in zip(before, after, strict=True) if old != new]
    return [share * abs(share) for share in shares]


def chance_of_rise(weights: Sequence[float]) -> float:
    """If each move were as likely in either direction, how often would they add up to this much?"""
    if sum(weights) <= 0:
        return 1
    if len(weights) > _EXACT_UP_TO:
        return erfc(sum(weights) / sqrt(2 * sum(weight * weight for weight in weights))) / 2
    unit = max(map(abs, weights)) / _STEPS
    steps = [round(weight / unit) for weight in weights]
    against = -sum(step for step in steps if step < 0)
    ways = [1] + [0] * against  # to choose the moves that fall, by their total
    for step in map(abs, steps):
        ways = [count + (ways[total - step] if total >= step else 0) for total, count in enumerate(ways)]
    return sum(ways) / (1 << len(steps))


def mean(values: Values) -> float:
    return sum(values) / len(values)


def standard_error(values: Values) -> float:
    middle = mean(values)
    return sqrt(sum((value - middle) ** 2 for value in values) / len(values) / max(len(values) - 1, 1))
