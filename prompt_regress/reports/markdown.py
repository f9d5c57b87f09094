"""A comment for a pull request. The verdict comes first, since readers may see no more."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from prompt_regress.formats.amounts import percent
from prompt_regress.gate.comparison import Comparison
from prompt_regress.reports import costs, figures, sentences
from prompt_regress.reports.intervals import bars_of
from prompt_regress.reports.prompt_diff import changed_lines
from prompt_regress.reports.steps import pairing_in, step_lines
from prompt_regress.reports.suite import SuiteReport
from prompt_regress.reports.terminal import visible
from prompt_regress.reports.tool_calls import both_sides

if TYPE_CHECKING:
    from prompt_regress.reports.overview import Overview

MAX_BYTES = 65_000  # GitHub takes 65,536 characters
_MAX_ROWS = 100
_LONGEST_TEXT = 600
_SPECIAL = re.compile(
    r"[\\`*\[\]|~$!<>&@#]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\.|^[-+](?= )|(?<=^\d)[.)](?= )"
)
# A zero-width space keeps GitHub from seeing a mention, an issue's number, an emoji or a link.
_ENTITIES = {
    "<": "&lt;",
    ">": "&gt;",
    "&": "&amp;",
    "@": "@&#8203;",
    "#": "\\#&#8203;",
    ":": ":&#8203;",
    ".": "&#8203;.",
}


def escape(text: str) -> str:
    text = visible(text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "...").strip()
    return _SPECIAL.sub(lambda found: _ENTITIES.get(found[0], f"\\{found[0]}"), text)


def render(report: SuiteReport) -> str:
    return fitted([f"### {escape(sentences.verdict_line(report))}"], MAX_BYTES, _blocks(report))


def render_overview(overview: "Overview") -> str:
    rows = [[line.name, figures.title(line.verdict), line.about] for line in overview.lines]
    detailed = {line.name: line.report for line in overview.lines if line.report and overview.is_detailed(line)}
    brief = [line for line in overview.lines if line.name not in detailed]
    notes = [
        *(f"> **{escape(warning)}**" for warning in overview.warnings),
        *(f"> **{escape(line.name)}:** {escape(aside)}" for line in brief for aside in overview.asides(line)),
        *map(escape, overview.footnotes),
    ]
    top = [f"### {escape(overview.verdict_line)}", table([overview.noun.title(), "Verdict", ""], rows)]
    top += [table(overview.table[0], list(overview.table[1:]))] if overview.table else []
    parts = [fitted(top, MAX_BYTES // 2, notes)]
    # Each suite gets its share, so that a long one does not push the others out.
    share = (MAX_BYTES - len(parts[0].encode())) // max(len(detailed), 1) - 100
    for name, report in detailed.items():
        parts.append(fitted([f"#### {escape(f'{name}: {sentences.verdict_line(report)}')}"], share, _blocks(report)))
    return "\n".join(parts)


def fitted(first: list[str], most_bytes: int, rest: Iterable[str]) -> str:
    blocks, size = [], 0
    for block in filter(None, chain(first, rest)):
        size += len(block.encode()) + 2
        if size > most_bytes:
            blocks.append("The rest was cut to fit a comment. `--all` shows it in the terminal.")
            break
        blocks.append(block)
    return "\n\n".join(blocks) + "\n"


def _blocks(report: SuiteReport) -> Iterator[str]:
    yield escape(sentences.summary(report))
    yield escape(sentences.closed(sentences.scope(report)))
    yield from (f"> **{escape(line)}**" for line in sentences.cautions(report))
    for gap in report.judgement.gaps[:10]:
        yield f"> {escape(str(sentences.gap_advice(report, gap)))}"
    if report.judgement.question == "run":
        yield from _run(report)
        yield from (escape(note) for comparison in report.comparisons for note in sentences.noise(report, comparison))
    else:
        yield _before_and_after(report.deciding)
        yield from map(escape, sentences.changes(report, report.deciding))
    if rows := figures.stability_table(report.columns):
        yield table(rows[0], rows[1:])
        yield from map(escape, figures.unsteady_cases(report.columns, 20))
    if rows := costs.table(report.columns):
        yield table(rows[0], rows[1:])
    yield from map(
        escape, [str(sentences.next_step(report)), str(sentences.approval_advice(report)), *sentences.footnotes(report)]
    )
    for comparison in report.comparisons:
        if comparison.broken or report.judgement.question == "diff":
            yield _prompt_changes(comparison)
        yield from _broken(report, comparison)


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(map(escape, row))} |" for row in (header, *rows[:_MAX_ROWS])]
    lines.insert(1, "|---" * len(header) + "|")
    return "\n".join(lines) + (f"\n\n... and {len(rows) - _MAX_ROWS:,} more rows" if len(rows) > _MAX_ROWS else "")


def _run(report: SuiteReport) -> Iterator[str]:
    results = report.columns
    rows = [
        [name, *(figures.counts(result.categories[name]) for result in results)]
        for name in report.judgement.baseline.categories
    ]
    overall = ["overall", *(percent(result.overall.score) for result in results)]
    header, rows = ["Category", *(result.side.label for result in results)], [overall, *rows]
    for comparison in filter(figures.has_wide_interval, report.comparisons):
        header, rows = _with_intervals(header, rows, comparison, f"Interval, {sentences.pairing(comparison)}")
    yield table(header, rows)
    yield "\n".join(f"- {escape(f'{v}: {sentences.standing_of(s)[0]}')}" for v, s in report.judgement.standings.items())


def _before_and_after(comparison: Comparison) -> str:
    assert comparison.reference
    undecided = set(comparison.undecided)
    categories = sorted(comparison.categories, key=lambda one: (not one.regressed, one.name not in undecided))
    lines = [("overall", comparison.before, comparison.after, "")]
    lines += [(c.name, c.before, c.after, figures.marks(comparison, c)[0]) for c in categories]
    rows = [
        [name, figures.score(old), figures.score(new), figures.change(old, new), mark] for name, old, new, mark in lines
    ]
    header = ["Category", comparison.reference.side.label, comparison.candidate.side.label, "Change", ""]
    if figures.has_wide_interval(comparison):
        header, rows = _with_intervals(header, rows, comparison, "Interval")
    return table(header, rows)


def _with_intervals(
    header: list[str], rows: list[list[str]], comparison: Comparison, title: str
) -> tuple[list[str], list[list[str]]]:
    """Add a column to a table whose rows start with a category's name."""
    cells = {bar.name: f"{bar.span} (threshold {bar.threshold}) {bar.note}" for bar in bars_of(comparison)}
    return [*header, title], [[*row, cells.get(row[0], "")] for row in rows]


def _prompt_changes(comparison: Comparison) -> str:
    changed = changed_lines(comparison)
    if not changed:
        return ""
    lines = [f"{mark} {visible(line[:300])}" for mark, line in changed[:40]]
    if len(changed) > len(lines):
        lines.append(f"  ... and {len(changed) - len(lines):,} more lines")
    body = "\n".join(lines)
    fence = "`" * (1 + max(map(len, ["``", *re.findall("`+", body)])))
    return f"**Prompt changes, {escape(sentences.pairing(comparison))}**\n\n{fence}diff\n{body}\n{fence}"


def _broken(report: SuiteReport, comparison: Comparison) -> Iterator[str]:
    pairing = pairing_in(comparison)
    for category, outcomes in figures.broken_by_category(comparison):
        yield f"**{escape(sentences.broken_heading(category, outcomes))}** in {escape(sentences.pairing(comparison))}"
        for outcome in map(report.shown, outcomes):
            failures = (f"\n  - {escape(f'{failure.check}: {failure.message}')}" for failure in outcome.failures[:5])
            steps = (f"\n  - {escape(line)}" for line in step_lines(report, pairing, outcome.case.id))
            details = "".join([*failures, *_calls(report, comparison, outcome.case.id), *steps])
            yield f"- **{escape(figures.case_heading(outcome))}** {escape(outcome.case.query)}{details}"


def _calls(report: SuiteReport, comparison: Comparison, id: str) -> Iterator[str]:
    for heading, lines in both_sides(report, comparison, id) if comparison.has_calls(id) else ():
        calls = (f"**{escape(text)}** (first difference)" if differs else escape(text) for text, differs in lines)
        yield f"\n  - {escape(heading)}: {'; '.join(calls)}"
