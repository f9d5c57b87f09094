"""The two pictures, as SVG. Shapes, dashes and figures carry the meaning; colour only repeats it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from prompt_regress.formats.amounts import percent
from prompt_regress.gate.judgement import Row
from prompt_regress.model import AcceptedSide, Result, Side, Tally, address
from prompt_regress.reports import figures
from prompt_regress.reports.html.markup import text
from prompt_regress.reports.suite import SuiteReport
from prompt_regress.reports.terminal import width_of

_WIDTH = 440
_LEFT, _TOP, _BOTTOM = 42, 22, 212  # of the line chart's grid
_MOST_ROWS = 40
_DASHES = ("none", "7 4", "2 4", "10 3 2 3")
_MARKERS = ("m-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0z", "m-4-4h8v8h-8z", "m0-5.5 5.5 5.5-5.5 5.5-5.5-5.5z", "m0-5 5 9h-10z")

Point = tuple[float, float]


@dataclass(frozen=True)
class Scores:
    columns: list[Result]
    rows: list[Row]  # those that regressed first, then critical ones


def scores_of(report: SuiteReport) -> Scores:
    columns, deciding = list(report.columns), report.deciding
    # After an edit in place, the story is between the accepted results and today's.
    reference = deciding.reference
    if reference and (deciding.broken or deciding.fixed) and not any(column is reference for column in columns):
        columns.insert(next(n for n, column in enumerate(columns) if column is deciding.candidate), reference)
    return Scores(columns, sorted(report.judgement.rows, key=lambda row: not row.regressed))


def _short(label: str, room: int) -> str:
    label = label[: room + 1]
    if width_of(label) <= room:
        return text(label)
    while width_of(label) >= room:
        label = label[:-1]
    return text(label) + "…"


def _name_in_two_lines(side: Side) -> tuple[str, str]:
    target = "" if side.on_default_target else f"@{side.target.name}"
    return address(side).removesuffix(target), "accepted" if isinstance(side, AcceptedSide) else target


def _column_label(side: Side, x: float, y: float, room: float) -> str:
    label, (first, rest) = side.label, _name_in_two_lines(side)
    most = max(int(room / 6.2), 3)
    second = f'<tspan x="{x:.1f}" dy="13" class="small">{_short(rest, most + 1)}</tspan>' if rest else ""
    return f'<text x="{x:.1f}" y="{y}" class="column"><title>{text(label)}</title>{_short(first, most)}{second}</text>'


def lines(scores: Scores) -> str:
    """The overall score against the critical categories that fell most, with a key below."""
    count = len(scores.columns)
    room = min((_WIDTH - _LEFT) / count, 220)
    xs = [(_LEFT + _WIDTH) / 2 + room * (n - (count - 1) / 2) for n in range(count)]
    series = _steepest_critical(scores)
    fell = any(row.critical and row.regressed for row in scores.rows)

    parts = []
    for step in range(5):
        y = _y(Tally(step, 0, 4))
        parts.append(f'<path class="grid" d="M{_LEFT} {y}H{_WIDTH}"/>')
        parts.append(f'<text class="axis" x="{_LEFT - 6}" y="{y + 4}">{step * 25}%</text>')
    parts += [_column_label(c.side, x, _BOTTOM + 20, room) for c, x in zip(scores.columns, xs, strict=True)]

    drawn: list[tuple[str, Sequence[Tally | None]]] = [
        ("overall", [c.overall for c in scores.columns]),
        *series.items(),
    ]
    strokes, keys = [], []
    for number, (name, tallies) in enumerate(drawn):
        style = "overall" if number == 0 else "fell" if fell and number == 1 else "other"
        points = [(x, _y(tally)) for x, tally in zip(xs, tallies, strict=True) if tally]
        strokes.append(_stroke(style, number, points, points))
        sample = (
            f'<svg viewBox="0 0 34 14" aria-hidden="true">{_stroke(style, number, [(0, 7), (34, 7)], [(17, 7)])}</svg>'
        )
        keys.append(f"<span>{sample}{text(name)}</span>")
    parts += reversed(strokes)
    if count <= 8:
        parts += _values(scores, drawn[1][1] if fell else [None] * count, xs)
    about = text(", ".join(f"{column.side.label} {percent(column.overall.score)}" for column in scores.columns))
    picture = (
        f'<svg viewBox="0 0 {_WIDTH} {_BOTTOM + 38}" role="img" aria-label="Overall: {about}">{"".join(parts)}</svg>'
    )
    return f'{picture}<p class="key">{"".join(keys)}</p>'


def _steepest_critical(scores: Scores) -> dict[str, list[Tally | None]]:
    """Those that regressed, if any did."""

    def fall(name: str) -> float:
        tallies = [column.categories[name] for column in scores.columns if name in column.categories]
        return float(min(tally.score for tally in tallies) - tallies[0].score)

    critical = [row for row in scores.rows if row.critical]
    rows = [row for row in critical if row.regressed] or critical
    names = sorted((row.name for row in rows), key=lambda name: (fall(name), name))
    return {name: [column.categories.get(name) for column in scores.columns] for name in names[: len(_MARKERS) - 1]}


def _y(tally: Tally) -> float:
    return _BOTTOM - (_BOTTOM - _TOP) * float(tally.score)


def _stroke(style: str, number: int, points: Sequence[Point], marked: Sequence[Point]) -> str:
    path = "L".join(f"{x:.1f} {y:.1f}" for x, y in points)
    dots = "".join(f'<path class="dot" d="M{x:.1f} {y:.1f}{_MARKERS[number]}"/>' for x, y in marked)
    return f'<g class="{style}"><path class="line" stroke-dasharray="{_DASHES[number]}" d="M{path}"/>{dots}</g>'


def _values(scores: Scores, worst: Sequence[Tally | None], xs: list[float]) -> Iterator[str]:
    """Figures for the overall line and the one that fell most, each on the side that faces away from the other."""

    def value(style: str, x: float, tally: Tally, above: bool, label: str) -> str:
        y = _y(tally) + (-10 if above or not tally.passed else 19)
        return f'<g class="{style}"><text class="value" x="{x:.1f}" y="{y:.1f}">{label}</text></g>'

    for column, tally, x in zip(scores.columns, worst, xs, strict=True):
        is_higher = bool(tally and tally.score > column.overall.score)
        yield value("overall", x, column.overall, not is_higher, percent(column.overall.score))
        if tally and (tally.passed or column.overall.passed):
            yield value("fell", x, tally, is_higher, figures.counts(tally))


def heat_map(scores: Scores) -> str:
    rows, height, left = scores.rows[:_MOST_ROWS], 34, 140
    top = 38 if any(_name_in_two_lines(column.side)[1] for column in scores.columns) else 24
    cell = max((_WIDTH - left) / len(scores.columns), 58)
    parts = [_column_label(c.side, left + cell * (n + 0.5), 14, cell) for n, c in enumerate(scores.columns)]
    all_are_critical = all(row.critical for row in scores.rows)
    for number, row in enumerate(rows):
        name, y = row.name, top + number * height
        notes = {"critical": row.critical and not all_are_critical, "known failure": row.known_failure}
        note = ", ".join(word for word, applies in notes.items() if applies)
        second = f'<tspan x="0" dy="12" class="small">{note}</tspan>' if note else ""
        parts.append(
            f'<text y="{y + (14 if note else 20)}"><title>{text(name)}</title>{_short(name, 20)}{second}</text>'
        )
        for n, column in enumerate(scores.columns):
            if tally := column.categories.get(name):
                regressed = column.side.label in row.regressed
                parts.append(_cell(tally, regressed, left + cell * n, y, cell, height))
    y = top + len(rows) * height + 20
    parts.append(f'<text y="{y}" class="total">overall</text>')
    parts += [
        f'<text x="{left + cell * (n + 0.5):.1f}" y="{y}" class="column">{percent(column.overall.score)}</text>'
        for n, column in enumerate(scores.columns)
    ]
    width = round(left + cell * len(scores.columns))
    size = f'viewBox="0 0 {width} {y + 6}" style="min-width:{width * 0.7:.0f}px"'
    return f'<svg {size} role="group" aria-label="Heat map of categories by versions">{"".join(parts)}</svg>'


def _cell(tally: Tally, regressed: bool, x: float, y: float, width: float, height: float) -> str:
    label = f"{'▼ ' if regressed else ''}{figures.counts(tally)}{' ?' if tally.errors else ''}"
    squeeze = f' textLength="{width - 10:.0f}" lengthAdjust="spacingAndGlyphs"' if len(label) * 7 > width - 8 else ""
    return (
        f'<g class="cell shade{round(4 * tally.score)}{" regressed" if regressed else ""}">'
        f'<rect x="{x + 2:.1f}" y="{y + 2}" width="{width - 4:.1f}" height="{height - 4}" rx="4"/>'
        f'<text x="{x + width / 2:.1f}" y="{y + height / 2 + 4}"{squeeze}>{label}</text></g>'
    )


def legend(scores: Scores) -> str:
    parts = ["The stronger the shade, the more pass."]
    if any(row.regressed for row in scores.rows):
        parts.append("▼ regressed.")
    if any(column.overall.errors for column in scores.columns):
        parts.append("? has errors.")
    if len(scores.rows) > _MOST_ROWS:
        parts.append(f"{len(scores.rows) - _MOST_ROWS:,} more categories are in the list of cases.")
    return " ".join(parts)
