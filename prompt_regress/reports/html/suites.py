"""The page of several suites or candidates: a summary, and below it one of them at a time."""

from collections.abc import Collection, Sequence
from html import escape
from urllib.parse import quote

from prompt_regress.gate.comparison import severity
from prompt_regress.reports import figures, sentences
from prompt_regress.reports.html import asset, body, page, script, title, tone_of
from prompt_regress.reports.html.markup import breakable, bullets, text
from prompt_regress.reports.overview import Line, Overview

_STYLES = {"score": "score", "cost": "cost"}  # of the figures that a phone has room for


def render(overview: Overview) -> str:
    rows = "".join(_entry(overview, line, f'<td class="label">{text(line.about)}</td>') for line in overview.lines)
    return _page(overview, _tone(overview, overview.lines), _verdict(overview), f'<table class="suites">{rows}</table>')


def render_candidates(overview: Overview, lines: Sequence[Line | None], advice: dict[str, Line | None]) -> str:
    """`lines` has the candidate of each row of the table. `advice` has each suite's sentence, and its cheapest."""
    cheapest = [line for line in advice.values() if line]
    names = [line.name for line in cheapest]
    (noun, _, *columns), *rows = overview.table

    def cells(tag: str, values: Sequence[str]) -> str:
        styles = (f"amount {_STYLES.get(column, 'label')}" for column in columns)
        return "".join(f'<{tag} class="{style}">{text(one)}</{tag}>' for style, one in zip(styles, values, strict=True))

    table = f"<thead><tr><th>{noun}</th><th>verdict</th>{cells('th', columns)}</tr></thead>" + "".join(
        _entry(overview, line, cells("td", amounts), names)
        if line
        else f"<tbody><tr><th>{breakable(name)}</th><td></td>{cells('td', amounts)}</tr></tbody>"
        for line, (name, _, *amounts) in zip(lines, rows, strict=True)
    )
    if len(cheapest) == len(advice) and not overview.gaps:
        tone = _tone(overview, cheapest)
        top = f'<h1 class="advice">{"<br>".join(map(text, advice))}</h1>'
        top += f'<p class="verdict {_tone(overview, overview.lines)}">{text(overview.verdict_line)}</p>'
    else:
        tone = _tone(overview, overview.lines)
        top = _verdict(overview) + "".join(f'<p class="reason">{text(one)}</p>' for one in advice)
    rest = overview._replace(notes=[note for note in overview.notes if note not in advice])
    return _page(rest, tone, top, f'<table class="candidates">{table}</table>', names)


def _verdict(overview: Overview) -> str:
    return f'{title(overview.verdict)}<p class="reason">{text(overview.deciding)}</p>'


def _tone(overview: Overview, lines: Sequence[Line]) -> str:
    verdict = overview._replace(lines=list(lines)).verdict
    has_caveat = overview.warnings or any(line.report and tone_of(line.report) == "warn" for line in lines)
    return "warn" if verdict == "pass" and has_caveat else figures.TONES[verdict]


def _entry(overview: Overview, line: Line, cells: str, cheapest: Collection[str] = ()) -> str:
    """Return a line's row, and under it what the verdict's word leaves out."""
    name, tone, asides = breakable(line.name), figures.TONES[line.verdict], []
    if report := line.report:
        name, tone = f'<a href="#{quote(line.name, safe="")}">{name}</a>', tone_of(report)
        if not line.is_wrong:
            asides = [*sentences.approved(report), sentences.not_ruled_out(report.comparisons), *overview.asides(line)]
    said = bullets(map(text, dict.fromkeys(filter(None, asides))), "asides")
    style, badge = (
        (' class="cheapest"', ' <span class="badge good">cheapest</span>') if line.name in cheapest else ("", "")
    )
    verdict = f'<td class="verdict {tone}">{figures.title(line.verdict)}</td>'
    below = f'<tr><td colspan="{2 + cells.count("</td>")}">{said}</td></tr>' if said else ""
    return (
        f'<tbody data-name="{escape(line.name)}"{style}><tr><th>{name}{badge}</th>{verdict}{cells}</tr>{below}</tbody>'
    )


def _page(overview: Overview, tone: str, top: str, table: str, first: Collection[str] = ()) -> str:
    ranked = sorted(overview.lines, key=lambda line: (line.name not in first, -severity(line.verdict)))
    parts = [
        f'<div id="suite" data-name="{escape(line.name)}" tabindex="-1"><h2>{text(line.name)}</h2>{body(report)}</div>'
        for line in ranked
        if (report := line.report)
    ]
    summary = f"""<header class="summary {tone}">
<p class="scope">prompt-regress</p>
{top}
{table}
{bullets(map(text, overview.warnings), "reasons")}
{bullets(map(text, overview.footnotes))}
</header>"""
    # The first needs no script to be seen.
    content = summary + "".join(parts[:1]) + "".join(f"<template>{part}</template>" for part in parts[1:])
    return page(overview.verdict_line, content, asset("suites.js") + script() if parts else "")
