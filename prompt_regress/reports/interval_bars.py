"""The intervals as bars in a terminal. Signs and words carry the meaning; colour only repeats it."""

from prompt_regress.formats.amounts import counted
from prompt_regress.gate.comparison import Comparison, Interval
from prompt_regress.reports.intervals import Scale, bars_of, heading, scale_of
from prompt_regress.reports.terminal import Screen, width_of

_WIDEST, _NARROWEST = 31, 15  # a bar, in characters
_LEGEND = "= interval  ! threshold  | zero"


def drawn(comparison: Comparison, screen: Screen, most: int | None) -> list[str]:
    bars = bars_of(comparison, most)
    scale = scale_of(bars)
    name_width = max(width_of(screen.safe(bar.name)) for bar in bars)
    span_width = max(len(bar.span) for bar in bars)
    words_width = name_width + span_width + 4 + max(len(bar.note) + 2 if bar.note else 0 for bar in bars)
    room = screen.width - words_width if screen.width else _WIDEST
    lines = screen.wrap(heading(comparison), "strong")
    for bar in bars:
        if screen.width and room < _NARROWEST:
            lines += screen.wrap(f"{bar.name}  {bar.span}  {bar.note}".rstrip(), bar.tone)
            width = max(min(screen.width - 2, _WIDEST), 8)
            lines.append("  " + screen.line(_picture(bar.interval, scale, width), bar.tone))
        else:
            padding = " " * (name_width - width_of(screen.safe(bar.name)))
            picture = _picture(bar.interval, scale, min(room, _WIDEST))
            row = f"{bar.name}{padding}  {picture}  {bar.span:>{span_width}}  {bar.note}"
            lines.append(screen.line(row.rstrip(), bar.tone))
    if hidden := len(comparison.intervals) - len(bars):
        undecided = len(comparison.undecided) - sum(bar.interval.is_undecided for bar in bars)
        more = counted(hidden, "more category", "more categories")
        doubt = f", {undecided:,} not ruled out" if undecided else ""
        lines += screen.wrap(f"... and {more}{doubt} (--all shows them)", "faint")
    return lines + screen.wrap(_LEGEND, "faint")


def _picture(interval: Interval, scale: Scale, width: int) -> str:
    def column(share: float) -> int:
        # The two columns at the left are kept for what rounding would otherwise hide.
        return 2 + round(scale.place(share) * (width - 3))

    zero = column(0)
    threshold = min(column(-interval.threshold), zero - 1) if interval.threshold else zero

    def end(share: float) -> int:
        """Keep an end of the interval on its true side of the threshold."""
        return min(column(share), threshold - 1) if share < -interval.threshold else max(column(share), threshold)

    low, high = end(interval.low), end(interval.high)
    signs = dict.fromkeys(range(low, high + 1), "=") | {zero: "|", threshold: "!"}
    if "=" not in signs.values():
        signs[high] = "="
    return "".join(signs.get(n, ".") for n in range(width))
