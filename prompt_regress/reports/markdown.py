"""A comment for a pull request. The verdict comes first, since readers may see no more."""

import re
from collections.abc import Iterator

from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.references import Run
from prompt_regress.phrases import percent
from prompt_regress.reports import Report, costs, remarks, stability, verdicts, wording
from prompt_regress.reports.prompt_diff import changed_lines
from prompt_regress.reports.terminal import visible

MAX_BYTES = 65_000  # GitHub takes 65,536 characters
_MOST_ROWS = 100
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


def render(report: Report) -> str:
    blocks, size = [], 0
    for block in filter(None, _blocks(report)):
        size += len(block.encode()) + 2
        if size > MAX_BYTES:
            blocks.append("The rest was cut to fit a comment. `--all` shows it in the terminal.")
            break
        blocks.append(block)
    return "\n\n".join(blocks) + "\n"


def _blocks(report: Report) -> Iterator[str]:
    yield f"### {escape(verdicts.verdict_line(report))}"
    yield escape(verdicts.summary(report))
    yield escape(wording.sentence(wording.scope(report)))
    for gap in verdicts.gaps(report)[:10]:
        yield f"> {escape(verdicts.gap_text(report, gap))}"
    if isinstance(report.subject, Run):
        yield from _run(report, report.subject)
        yield from (escape(note) for comparison in report.comparisons for note in remarks.noise(report, comparison))
    else:
        yield _before_and_after(report.subject)
        yield from map(escape, remarks.changes(report, report.subject))
    if rows := stability.table(report.results):
        yield _table(rows[0], rows[1:])
        yield from map(escape, stability.unsteady_cases(report.results, 20))
    if rows := costs.table(report.results):
        yield _table(rows[0], rows[1:])
    yield from map(escape, [verdicts.next_step(report), *remarks.footnotes(report)])
    for comparison in report.comparisons:
        if comparison.broken or not isinstance(report.subject, Run):
            yield _prompt_changes(comparison)
        yield from _broken(report, comparison)


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(map(escape, row))} |" for row in (header, *rows[:_MOST_ROWS])]
    lines.insert(1, "|---" * len(header) + "|")
    return "\n".join(lines) + (f"\n\n... and {len(rows) - _MOST_ROWS:,} more rows" if len(rows) > _MOST_ROWS else "")


def _run(report: Report, run: Run) -> Iterator[str]:
    results = report.results
    rows = [
        [name, *(wording.counts(result.categories[name]) for result in results)] for name in run.baseline.categories
    ]
    overall = ["overall", *(percent(result.overall.score) for result in results)]
    yield _table(["Category", *(result.side.label for result in results)], [overall, *rows])
    yield "\n".join(f"- {escape(f'{v}: {verdicts.standing_of(s)[0]}')}" for v, s in run.versions.items())


def _before_and_after(comparison: Comparison) -> str:
    assert comparison.reference
    categories = sorted(comparison.categories, key=lambda category: category.name not in comparison.regressed)
    lines = [("overall", comparison.before, comparison.after, "")]
    lines += [(c.name, c.before, c.after, wording.marks(comparison, c)[0]) for c in categories]
    rows = [
        [name, wording.score(old), wording.score(new), wording.change(old, new), mark] for name, old, new, mark in lines
    ]
    return _table(["Category", comparison.reference.side.label, comparison.candidate.side.label, "Change", ""], rows)


def _prompt_changes(comparison: Comparison) -> str:
    changed = changed_lines(comparison)
    if not changed:
        return ""
    lines = [f"{mark} {visible(line[:300])}" for mark, line in changed[:40]]
    body = "\n".join(lines + [f"  ... and {len(changed) - 40:,} more lines"] * (len(changed) > 40))
    fence = "`" * (1 + max(map(len, ["``", *re.findall("`+", body)])))
    return f"**Prompt changes, {escape(wording.pairing(comparison))}**\n\n{fence}diff\n{body}\n{fence}"


def _broken(report: Report, comparison: Comparison) -> Iterator[str]:
    for category, outcomes in wording.broken_by_category(comparison):
        yield f"**{escape(wording.broken_heading(category, outcomes))}** in {escape(wording.pairing(comparison))}"
        for outcome in map(report.shown, outcomes):
            failures = (f"\n  - {escape(f'{failure.check}: {failure.message}')}" for failure in outcome.failures[:5])
            yield f"- **{escape(wording.case_heading(outcome))}** {escape(outcome.case.query)}{''.join(failures)}"
