"""The page of a project with suites: a summary, and below it one suite at a time."""

from urllib.parse import quote

from prompt_regress.gate.comparison import severity
from prompt_regress.reports import figures
from prompt_regress.reports.html import asset, body, page, script, table, title
from prompt_regress.reports.html.markup import bullets, text
from prompt_regress.reports.overview import Line, Overview

_STYLE = """.suites { margin: 12px 0; }
.suites th, .suites td:nth-child(2) { white-space: nowrap; }
.suites td:nth-child(2) { color: var(--tone); font-weight: 600; }
.suites td.label:last-child { color: var(--faint); }
.suites .strong { --tone: var(--ink); }
.suites a { color: inherit; }"""


def render(overview: Overview) -> str:
    worst_first = sorted(overview.lines, key=lambda line: -severity(line.verdict))
    bodies = [(line.name, f"<h2>{text(line.name)}</h2>{body(line.report)}") for line in worst_first if line.report]
    # The first needs no script to be seen.
    shown = "".join(f'<div id="suite">{markup}</div>' for _, markup in bodies[:1])
    others = "".join(f'<template id="suite-{text(name)}">{markup}</template>' for name, markup in bodies[1:])
    summary = f"""<header class="{figures.TONES[overview.verdict]}">
<p class="scope">prompt-regress</p>
{title(overview.verdict)}
<p class="reason">{text(overview.deciding)}</p>
<table class="standings suites">{"".join(map(_row, overview.lines))}</table>
{table(overview.table) if overview.table else ""}
{bullets(map(text, overview.warnings), "gaps")}
{bullets(map(text, overview.footnotes))}
</header>"""
    code = asset("suites.js") + script() if bodies else ""
    return page(overview.verdict_line, summary + shown + others, code, _STYLE)


def _row(line: Line) -> str:
    address = quote(line.name, safe="")
    name = f'<a href="#{address}">{text(line.name)}</a>' if line.report else text(line.name)
    verdict = f'<td class="{figures.TONES[line.verdict]}">{figures.title(line.verdict)}</td>'
    return f'<tr><th>{name}</th>{verdict}<td class="label">{text(line.about)}</td></tr>'
