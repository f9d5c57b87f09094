"""One file that needs no network. The verdict and the pictures are plain markup; a script lists the cases."""

import base64
import hashlib
import json
from collections.abc import Sequence
from importlib.resources import files

from prompt_regress.domain import Code
from prompt_regress.formats.amounts import counted
from prompt_regress.gate.comparison import Comparison, Verdict
from prompt_regress.reports import comment, costs, figures, naming, next_steps, remarks, sentences
from prompt_regress.reports.html.chart import chart
from prompt_regress.reports.html.data import case_data, shown_comparisons
from prompt_regress.reports.html.heat_map import heat_map, legend
from prompt_regress.reports.html.intervals import intervals_markup
from prompt_regress.reports.html.markup import breakable, bullets, choice, text
from prompt_regress.reports.html.prompt import prompt_markup
from prompt_regress.reports.html.replies import is_the_news, replies_markup
from prompt_regress.reports.html.scores import named_baseline, scores_of
from prompt_regress.reports.suite import SuiteReport

_SIGNS = {"bad": "✕", "warn": "!", "good": "✓", "strong": "–"}
_REASONS, _MAX_REASONS = 5, 200  # in sight, and in all
_STATES = ("broken", "error", "fixed", "failing", "new", "passing", "flaky", "known failure", "overruled", "held out")


def render(report: SuiteReport) -> str:
    return page(sentences.verdict_line(report), body(report), script())


def script() -> str:
    return "".join(map(asset, ("words.js", "steps.js", "cards.js", "cases.js")))


def asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def body(report: SuiteReport) -> str:
    comparisons = shown_comparisons(report)
    data = json.dumps(case_data(report, comparisons), ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    scores = _pictures(report) + _standings(report)
    changes = _chooser(comparisons) + "".join(_comparison(report, one, n) for n, one in enumerate(comparisons))
    return f"""{_header(report)}
<main>
{changes + scores if len(comparisons) == 1 and is_the_news(comparisons[0]) else scores + changes}
{_cases(report)}
{_appendix(report)}
</main>
<script type="application/json" id="data">{data}</script>"""


def title(verdict: Verdict) -> str:
    sign = _SIGNS[figures.TONES[verdict]]
    return f'<h1><span class="sign" aria-hidden="true">{sign}</span>{figures.title(verdict)}</h1>'


def tone_of(report: SuiteReport) -> str:
    """A pass is not green if it rests on a person's word or on a gate that was loosened."""
    verdict = report.deciding.verdict
    has_caveat = remarks.excused(report) or sentences.approved(report) or remarks.cautions(report)
    return "warn" if verdict == "pass" and has_caveat else figures.TONES[verdict]


def page(name: str, content: str, script: str, more_style: str = "") -> str:
    skip = '<a id="skip" href="#list">Skip to the cases and their filters</a>' if script else ""
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{script_hash}'">
<title>{text(name)}</title>
<style>{asset("style.css")}{more_style}</style>
</head>
<body>
{skip}
{content}
<script>{script}</script>
</body>
</html>
"""


def _header(report: SuiteReport) -> str:
    excused = remarks.excused(report)
    shifted = [] if report.deciding.blocked else remarks.shifted(report)
    return f"""<header class="{tone_of(report)}">
<p class="scope">prompt-regress · {text(naming.scope(report))}</p>
{title(report.deciding.verdict)}
<p class="reason">{text(sentences.summary(report))}</p>
{"".join(f'<p class="caveat">{text(line)}</p>' for line in (*excused, *remarks.errors(report), *shifted))}
<p>{_baseline(report)}{_compared(report)} {_with_command(next_steps.next_step(report))}</p>
{_unchecked(report)}
{bullets(map(text, remarks.cautions(report)), "reasons")}
</header>"""


def _compared(report: SuiteReport) -> str:
    deciding = report.deciding
    is_sentence = naming.outcome_of(deciding) != naming.pairing(deciding)
    lead = "Result" if is_sentence else "Compared" if deciding.reference else "Version"
    return f"{lead}: <strong>{text(sentences.compared(report))}</strong>"


def _baseline(report: SuiteReport) -> str:
    baseline = named_baseline(report)
    return f"The baseline, the version in use, is <strong>{text(baseline.side.label)}</strong>. " if baseline else ""


def _unchecked(report: SuiteReport) -> str:
    gaps = [_with_command(next_steps.gap_advice(report, gap)) for gap in report.judgement.gaps]
    approval = [_with_command(advice) for advice in [next_steps.approval_advice(report)] if advice.command]
    rest = bullets(gaps[_REASONS:_MAX_REASONS], "reasons")
    folded = f"<details><summary>{counted(len(gaps) - _REASONS, 'more reason')}</summary>{rest}</details>"
    return bullets(gaps[:_REASONS] + approval, "reasons") + (folded if rest else "")


def _with_command(advice: next_steps.Advice) -> str:
    return f"{text(advice.words)} <code>{text(advice.command)}</code>" if advice.command else text(advice.words)


def _pictures(report: SuiteReport) -> str:
    if comment.is_unchecked(report):
        return ""
    scores = scores_of(report)
    return f"""<section class="pictures{" wide" if len(scores.columns) > 5 else ""}">
<figure><figcaption>The overall score, and the critical categories behind it</figcaption>
{chart(scores)}</figure>
<figure><figcaption>Cases that pass, by category and version</figcaption>
<div class="scroll">{heat_map(scores)}</div><p class="legend">{text(legend(scores, report))}</p></figure>
</section>"""


def _standings(report: SuiteReport) -> str:
    if len(report.judgement.standings) == 1:
        return ""
    rows = []
    for version, standing in report.judgement.standings.items():
        verdict, tone = sentences.standing_of(standing)
        label = standing.result.side.version.label
        cells = f'<td class="label">{text(label)}</td><td class="{tone}">{text(verdict)}</td>'
        rows.append(f"<tr {choice(version)}><th><button>{breakable(version)}</button></th>{cells}</tr>")
    return f'<section><h2>Versions</h2><table class="standings">{"".join(rows)}</table></section>'


def _chooser(comparisons: list[Comparison]) -> str:
    options = "".join(
        f'<option value="{number}">{text(naming.pairing(one))}: {figures.title(one.verdict).lower()}</option>'
        for number, one in enumerate(comparisons)
    )
    hidden = " hidden" if len(comparisons) == 1 else ""
    return f'<label class="chooser"{hidden}>Look into <select id="comparison">{options}</select></label>'


def _comparison(report: SuiteReport, comparison: Comparison, number: int) -> str:
    file = text(naming.changed_place(comparison.candidate.side.version))
    heading = "What changed" if comparison.reference else "The prompt"
    has_lines = comparison.reference or not isinstance(comparison.candidate.side.version.subject, Code)
    body = f"<h2>{heading} <small>{file}</small></h2>{prompt_markup(comparison)}" if has_lines else ""
    if isinstance(comparison.candidate.side.version.subject, Code):
        body = f'<div class="of-all-cases">{body}</div>'
    notes = bullets(map(text, remarks.noise(report, comparison)))
    intervals = "".join(intervals_markup(one) for one in (comparison, comparison.anchor) if one)
    changes = body + notes + replies_markup(report, comparison)
    content = changes + intervals if is_the_news(comparison) else intervals + changes
    return f'<section data-comparison="{number}"{" hidden" if number else ""}>{content}</section>'


def _cases(report: SuiteReport) -> str:
    categories = "".join(
        f'<option value="{n}">{text(name)}</option>' for n, name in enumerate(report.deciding.candidate.categories)
    )
    return f"""<section id="list" tabindex="-1">
<h2>Cases <small id="count" role="status"></small></h2>
<div class="filters">
<select id="category" aria-label="Category"><option value="">All categories</option>{categories}</select>
<select id="status" aria-label="Status"><option value="">Any status</option>
{"".join(f"<option>{state}</option>" for state in _STATES)}</select>
<label><input id="changed" type="checkbox"> Changed replies</label>
<input id="search" type="search" placeholder="Search cases and replies" aria-label="Search">
<button id="all" hidden>Show all cases</button>
</div>
<noscript>The list of cases needs JavaScript.</noscript>
<div id="cases"></div>
<button id="more" hidden>Show more</button>
</section>"""


def _appendix(report: SuiteReport) -> str:
    both = (figures.stability_table(report.columns), costs.table(report.columns))
    tables = "".join(_table(rows) for rows in both if rows)
    notes = bullets(map(text, remarks.footnotes(report)))
    return f"<section><h2>About this run</h2>{tables}{notes}</section>" if tables or notes else ""


def _table(rows: Sequence[list[str]]) -> str:
    cells = (("th" if not number else "td", row) for number, row in enumerate(rows))
    body = "".join(f"<tr>{''.join(f'<{tag}>{text(cell)}</{tag}>' for cell in row)}</tr>" for tag, row in cells)
    return f'<div class="scroll"><table class="figures">{body}</table></div>'
