"""Comparisons with intervals as wide as a model's."""

from prompt_regress.gate.comparison import Interval
from tests.support.gate_records import compared


def wide(**more):
    intervals = {
        "billing": Interval(-0.15, 0.15, 0.05, is_undecided=True),
        "refund": Interval(-0.4, -0.15, 0.05),
        **more,
        "overall": Interval(-0.02, 0.08, 0.05),
    }
    before, after = {"refund": "pp", "billing": "ff"}, {"refund": "ff", "billing": "pp"}
    return compared(before, after)._replace(intervals=intervals)


def crowded():
    """150 critical categories, of which one blocks and 15 are undecided."""
    return wide(**{f"topic_{n}": Interval(-0.1 if n > 133 else -0.03, n / 1000, 0.05, n > 133) for n in range(148)})
