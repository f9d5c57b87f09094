"""The line chart, as SVG. Shapes, dashes and figures carry the meaning; colour only repeats it."""

from collections.abc import Iterator, Sequence

from prompt_regress.domain import Tally
from prompt_regress.formats.amounts import percent
from prompt_regress.formats.values import shared_start
from prompt_regress.reports import figures
from prompt_regress.reports.html.markup import breakable, choice, text
from prompt_regress.reports.html.scores import Column, Scores
from prompt_regress.reports.terminal import width_of

_WIDTH = 440
_LEFT, _TOP, _BOTTOM = 42, 22, 212  # of the line chart's grid
_LETTER = 7.2  # the width of one
_LONGEST_NAME = 22  # letters
_DASHES = ("none", "7 4", "2 4", "10 3 2 3")
_MARKERS = ("m-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0z", "m-4-4h8v8h-8z", "m0-5.5 5.5 5.5-5.5 5.5-5.5-5.5z", "m0-5 5 9h-10z")

Point = tuple[float, float]


def chart(scores: Scores) -> str:
    """Draw the overall score against the critical categories that fell most, with a key below."""
    count = len(scores.columns)
    room = min((_WIDTH - _LEFT) / count, 220)
    xs = [(_LEFT + _WIDTH) / 2 + room * (n - (count - 1) / 2) for n in range(count)]
    critical = _steepest_critical(scores) if len(scores.rows) > 1 else {}  # a sole one would lie under the overall line
    fell = bool(critical) and any(row.critical and row.regressed for row in scores.rows)
    band = min(room, 60)
    parts = [
        f'<rect class="baseline" x="{x - band / 2:.1f}" y="4" width="{band:.1f}" height="{_BOTTOM}" rx="6"/>'
        for column, x in zip(scores.columns, xs, strict=True)
        if column.note == "baseline" and count > 2
    ]
    for step in range(5):
        y = _y(Tally(step, 0, 4))
        parts.append(f'<path class="grid" d="M{_LEFT} {y}H{_WIDTH}"/>')
        parts.append(f'<text class="axis" x="{_LEFT - 6}" y="{y + 4}">{step * 25}%</text>')
    names, depth = _names(scores.columns, xs, room)
    series: list[tuple[str | None, Sequence[Tally | None]]] = [(None, [column.overall for column in scores.columns])]
    series += critical.items()
    strokes, keys = [], []
    for number, (category, tallies) in enumerate(series):
        style = "overall" if number == 0 else "fell" if fell and number == 1 else "other"
        drawn = [(column, x, tally) for column, x, tally in zip(scores.columns, xs, tallies, strict=True) if tally]
        line = [(x, _y(tally)) for _, x, tally in drawn if tally.errors < tally.total]
        dots = "".join(_dot(number, x, tally, column, category) for column, x, tally in drawn)
        strokes.append(_stroke(style, number, line, dots))
        sample = _stroke(style, number, [(0, 7), (34, 7)], f'<path class="dot" d="M17 7{_MARKERS[number]}"/>')
        keys.append(
            f'<span><svg viewBox="0 0 34 14" aria-hidden="true">{sample}</svg>{breakable(category or "overall")}</span>'
        )
    parts += [names, *reversed(strokes)]
    if count <= 8:
        parts += _values(scores, series[1][1] if fell else [None] * count, xs)
    if any(column.overall.errors for column in scores.columns):
        keys.append("<span>? of the cases that could be checked</span>")
    about = text(", ".join(f"{column.side.label} {percent(column.overall.score)}" for column in scores.columns))
    size = f"0 0 {_WIDTH} {_BOTTOM + depth:.0f}"
    picture = f'<svg viewBox="{size}" role="group" aria-label="Overall: {about}">{"".join(parts)}</svg>'
    return f'{picture}<p class="key">{"".join(keys)}</p>'


def _names(columns: list[Column], xs: list[float], room: float) -> tuple[str, float]:
    """Return the columns' names and the height that they take. They stand upright where they would overlap."""
    whole = [column.name for column in columns]
    names = [_shortened(name, whole) for name in whole]
    is_level = max(map(width_of, names)) * _LETTER <= room - 4
    parts, longest = [], 0
    for column, name, x in zip(columns, names, xs, strict=True):
        y, longest = _BOTTOM + (20 if is_level else 10), max(longest, width_of(f"{name} {column.note}"))
        place = (
            f'class="column" x="{x:.1f}"'
            if is_level
            else f'class="upright" x="{x + 4:.1f}" transform="rotate(-90 {x + 4:.1f} {y})"'
        )
        note = f'<tspan x="{x:.1f}" dy="13"' if is_level else '<tspan dx="4"'
        words = f'<title>{text(column.side.label)}</title>{text(name)}{note} class="small">{column.note}</tspan>'
        parts.append(f'<text {place} y="{y}">{words}</text>')
    return "".join(parts), 38 if is_level else 14 + longest * _LETTER


def _shortened(name: str, all_names: list[str]) -> str:
    """Shorten a name to the part in which it differs from the name that is most like it."""
    if len(name) <= _LONGEST_NAME:
        return name
    shared = max((shared_start(name, other) for other in all_names if other != name), default=0)
    start = max(min(shared - 4, len(name) - _LONGEST_NAME), 0)
    end = start + _LONGEST_NAME
    return ("…" if start else "") + name[start:end] + ("…" if name[end:] else "")


def _dot(number: int, x: float, tally: Tally, column: Column, category: str | None) -> str:
    about = text(f"{column.side.label}, {category or 'overall'}: {figures.counts(tally)}")
    button = f'role="button" tabindex="0" {choice(column.side.label, category)}'
    shape = f'd="M{x:.1f} {_y(tally):.1f}{_MARKERS[number]}"'
    return f'<path class="dot{" unchecked" if tally.errors else ""}" {shape} {button}><title>{about}</title></path>'


def _steepest_critical(scores: Scores) -> dict[str, list[Tally | None]]:
    """Return the critical categories that fell most, and only those that regressed if any did."""

    def fall(name: str) -> float:
        tallies = [column.categories[name] for column in scores.columns if name in column.categories]
        return min(map(_share, tallies)) - _share(tallies[0]) if tallies else 0

    critical = [row for row in scores.rows if row.critical]
    rows = [row for row in critical if row.regressed] or critical
    names = sorted((row.name for row in rows), key=lambda name: (fall(name), name))
    return {name: [column.categories.get(name) for column in scores.columns] for name in names[: len(_MARKERS) - 1]}


def _share(tally: Tally) -> float:
    """Return the share that passes of the cases that could be checked, since an outage is no fall."""
    return tally.passed / (tally.total - tally.errors) if tally.errors < tally.total else 0.5


def _y(tally: Tally) -> float:
    return _BOTTOM - (_BOTTOM - _TOP) * _share(tally)


def _stroke(style: str, number: int, points: Sequence[Point], dots: str) -> str:
    path = "L".join(f"{x:.1f} {y:.1f}" for x, y in points)
    line = f'<path class="line" stroke-dasharray="{_DASHES[number]}" d="M{path}"/>' if points else ""
    return f'<g class="{style}">{line}{dots}</g>'


def _values(scores: Scores, worst: Sequence[Tally | None], xs: list[float]) -> Iterator[str]:
    """Label the overall line and the one that fell most, each on the side that faces away from the other."""

    def value(style: str, x: float, tally: Tally, above: bool, label: str) -> str:
        label = label.replace(".0%", "%") if len(xs) > 6 else label
        if tally.errors:
            label = f"{tally.passed}/{tally.total - tally.errors} ?" if tally.errors < tally.total else "?"
        y = _y(tally) + (-10 if above or not tally.passed else 19)
        return f'<g class="{style}"><text class="value" x="{x:.1f}" y="{y:.1f}">{label}</text></g>'

    for column, tally, x in zip(scores.columns, worst, xs, strict=True):
        is_higher = bool(tally and _share(tally) > _share(column.overall))
        yield value("overall", x, column.overall, not is_higher, percent(column.overall.score))
        if tally and (tally.passed or column.overall.passed):
            yield value("fell", x, tally, is_higher, figures.counts(tally))
