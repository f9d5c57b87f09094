"""The intervals as a table with a bar in each row. The table's words say all that the bars do."""

from prompt_regress.formats.amounts import counted
from prompt_regress.gate.comparison import Comparison, Interval
from prompt_regress.reports.html.markup import breakable, text
from prompt_regress.reports.intervals import Bar, Scale, bars_of, heading, scale_of

_IN_SIGHT = 12  # categories


def intervals_markup(comparison: Comparison) -> str:
    if not (bars := bars_of(comparison)):
        return ""
    scale, first = scale_of(bars), bars_of(comparison, _IN_SIGHT)
    folded = ""
    if rest := [bar for bar in bars if bar not in first]:
        undecided = sum(bar.interval.is_undecided for bar in rest)
        more = counted(len(rest), "more category", "more categories")
        doubt = f", {undecided:,} not ruled out" if undecided else ""
        folded = f"<details><summary>{more}{doubt}</summary>{_table(rest, scale)}</details>"
    is_exact = all(bar.interval.low == bar.interval.high for bar in bars)
    shape = "A dot is the exact change." if is_exact else "A bar spans the interval in which the true change lies."
    legend = f"{shape} The solid line is zero. Left of the dashed line, a drop is past the threshold."
    return (
        f'<figure class="intervals"><figcaption>{text(heading(comparison))}</figcaption>'
        f'{_table(first, scale)}{folded}<p class="legend">{legend}</p></figure>'
    )


def _table(bars: list[Bar], scale: Scale) -> str:
    header = '<th scope="col">category</th><td></td><th scope="col">change</th><th scope="col">threshold</th>'
    rows = "".join(
        f'<tr class="{bar.tone}"><th scope="row">{breakable(bar.name)}</th><td>{_picture(bar.interval, scale)}</td>'
        f"<td>{bar.span} <b>{bar.note}</b></td><td>{bar.threshold}</td></tr>"
        for bar in bars
    )
    return f"<table><thead><tr>{header}</tr></thead><tbody>{rows}</tbody></table>"


def _picture(interval: Interval, scale: Scale) -> str:
    low, high, threshold, zero = (
        f"{scale.place(share):.2%}" for share in (interval.low, interval.high, -interval.threshold, 0)
    )
    span = (
        f'<circle class="span" cx="{low}" cy="50%" r="5"/>'
        if interval.low == interval.high
        else f'<line class="span" x1="{low}" x2="{high}" y1="50%" y2="50%"/>'
    )
    return (
        f'<svg aria-hidden="true"><rect class="past" width="{threshold}" height="100%"/>{span}'
        f'<line class="zero" x1="{zero}" x2="{zero}" y2="100%"/>'
        f'<line class="threshold" x1="{threshold}" x2="{threshold}" y2="100%"/></svg>'
    )
