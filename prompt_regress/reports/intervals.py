"""What every picture of the intervals shows: the rows, their order and their common scale."""

from typing import NamedTuple

from prompt_regress.gate.comparison import Comparison, Interval
from prompt_regress.reports import naming


class Bar(NamedTuple):
    name: str
    interval: Interval
    blocks: bool

    @property
    def span(self) -> str:
        low, high = _points(self.interval.low), _points(self.interval.high)
        return low if low == high else f"{low} to {high}"

    @property
    def threshold(self) -> str:
        return _points(-self.interval.threshold)

    @property
    def note(self) -> str:
        return "blocks" if self.blocks else "not ruled out" if self.interval.is_undecided else ""

    @property
    def tone(self) -> str:
        return "bad" if self.blocks else "warn" if self.interval.is_undecided else ""


class Scale(NamedTuple):
    low: float
    high: float

    def place(self, share: float) -> float:
        """Return where a change lies on the scale, from 0 at the left to 1 at the right."""
        return (share - self.low) / (self.high - self.low)


def heading(comparison: Comparison) -> str:
    return f"Change in points, {naming.pairing(comparison)}"


def bars_of(comparison: Comparison, most: int | None = None) -> list[Bar]:
    """Return up to `most` categories, the blocking and the undecided ones first, and then always "overall"."""
    blocking = {drop.name for drop in comparison.drops if drop.blocks and drop.scope in ("category", "overall")}
    bars = [Bar(name, interval, name in blocking) for name, interval in comparison.intervals.items()]
    categories = sorted(
        (bar for bar in bars if bar.name != "overall"),
        key=lambda bar: (not bar.blocks, not bar.interval.is_undecided, bar.interval.low + bar.interval.threshold),
    )
    return categories[:most] + [bar for bar in bars if bar.name == "overall"]


def scale_of(bars: list[Bar]) -> Scale:
    """Return a scale that holds every interval, every threshold and zero, with a margin."""
    shares = [0, *(share for _, one, _ in bars for share in (one.low, one.high, -one.threshold))]
    margin = max(max(shares) - min(shares), 0.01) / 20
    return Scale(min(shares) - margin, max(shares) + margin)


def _points(share: float) -> str:
    return f"{share * 100:+.1f}" if round(share * 100, 1) else "0.0"
