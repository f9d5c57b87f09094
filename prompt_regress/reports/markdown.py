"""A comment for a pull request. The verdict comes first, since readers may see no more."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from prompt_regress.domain import Outcome, Tally
from prompt_regress.formats.amounts import counted, listed
from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.steps import Pairing
from prompt_regress.reports import comment, costs, figures, naming, next_steps, remarks, sentences, shifts
from prompt_regress.reports.intervals import bars_of
from prompt_regress.reports.prompt_diff import changed_lines
from prompt_regress.reports.steps import pairing_in, step_lines
from prompt_regress.reports.suite import SuiteReport
from prompt_regress.reports.terminal import clipped, visible
from prompt_regress.reports.tool_calls import both_sides

if TYPE_CHECKING:
    from prompt_regress.reports.overview import Overview

MAX_BYTES = 65_000  # GitHub takes 65,536 characters
_MAX_ROWS = 100
_WORST = 3  # cases that are shown unfolded
_LONGEST_TEXT = 600
_LONGEST_HEADLINE = 1500
_CUT = "The rest was cut to fit a comment. `--all` shows it in the terminal."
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


def escape(text: str, longest: int = _LONGEST_TEXT) -> str:
    text = visible(clipped(text, longest)).strip()
    return _SPECIAL.sub(lambda found: _ENTITIES.get(found[0], f"\\{found[0]}"), text)


def render(report: SuiteReport) -> str:
    return _part(f"### {escape(comment.headline(report), _LONGEST_HEADLINE)}", report, MAX_BYTES)


def render_overview(overview: "Overview") -> str:
    from prompt_regress.reports.overview import gone_since

    rows = [[line.name, figures.title(line.verdict), comment.about(line)] for line in overview.lines]
    detailed = {line.name: line.report for line in overview.lines if line.report and overview.is_detailed(line)}
    brief = [line for line in overview.lines if line.name not in detailed]
    top = [f"> **{escape(warning)}**" for warning in gone_since(overview.gone)]
    top += [_advice(next_steps.project_advice(gap, overview.options)) for gap in overview.gaps]
    for line in brief:
        notices = comment.notices(line.report) if line.report else []
        asides = dict.fromkeys(map(naming.closed, [*notices, *overview.asides(line)]))
        top += [f"> **{escape(line.name)}:** {escape(aside)}" for aside in asides]
    if len(detailed) == len(rows) == 1 and not (top or overview.table or overview.footnotes):
        return render(*detailed.values())  # a summary would only repeat it
    top.append(table([overview.noun.title(), "Verdict", ""], rows))
    if overview.table and not all(line.report and comment.is_unchecked(line.report) for line in overview.lines):
        top.append(table(overview.table[0], list(overview.table[1:])))
    heading = f"### {escape(comment.overview_headline(overview), _LONGEST_HEADLINE)}"
    parts = [fitted([heading], MAX_BYTES // 2, [*top, *map(escape, overview.footnotes)])]
    # Each suite gets its share, so that a long one does not push the others out.
    share = (MAX_BYTES - len(parts[0].encode())) // max(len(detailed), 1) - 100
    for name, report in detailed.items():
        parts.append(_part(f"#### {escape(f'{name}: {comment.headline(report)}')}", report, share))
    return "\n".join(parts)


def _part(heading: str, report: SuiteReport, most_bytes: int) -> str:
    """Render one suite. Its folded part is cut to size by itself, so that no cut leaves the fold open."""
    top = fitted([heading], most_bytes, _in_sight(report))
    if comment.is_unchecked(report) or top.endswith(f"{_CUT}\n"):
        return top
    room = most_bytes - len(top.encode()) - 200
    if not (rest := fitted([], room, _folded(report))).strip():
        return top
    return (
        f"{top}\n{rest}"
        if room < 0
        else f"{top}\n<details><summary>More about this run</summary>\n\n{rest}\n</details>\n"
    )


def fitted(first: list[str], most_bytes: int, rest: Iterable[str]) -> str:
    blocks, size = [], 0
    for block in filter(None, chain(first, rest)):
        size += len(block.encode()) + 2
        if size > most_bytes:
            blocks.append(_CUT)
            break
        blocks.append(block)
    return "\n\n".join(blocks) + "\n"


def _in_sight(report: SuiteReport) -> Iterator[str]:
    deciding, gaps = report.deciding, report.judgement.gaps
    yield from (f"> **{escape(line)}**" for line in comment.notices(report))
    yield from (_advice(next_steps.gap_advice(report, gap), "> ") for gap in gaps[:10])
    if gaps[10:]:
        yield f"> ... and {len(gaps) - 10:,} more"
    if comment.is_unchecked(report):
        return
    yield escape(comment.introduction(report))
    if worst := comment.worst_first(deciding)[:_WORST]:
        count = len(deciding.broken)
        which = f". The worst {len(worst)}" if count > sum(map(len, worst)) else ""
        yield f"**{counted(count, 'case')} passed before and {'fail' if count > 1 else 'fails'} now{which}:**"
        yield from _cases(report, deciding, worst)
    for comparison in report.comparisons:
        yield from _reply_changes(report, comparison)
    yield from map(_advice, [next_steps.approval_advice(report), next_steps.next_step(report)])
    is_one = len(report.judgement.standings) == 1
    if deciding.reference and (is_one or deciding.broken):
        yield _before_and_after(deciding, report.findings.against.base if report.findings.against else "")
    if not (deciding.reference and is_one):
        yield _versions(report)
    if deciding.broken or is_one:
        yield _prompt_changes(deciding)
    yield from (escape(note) for comparison in report.comparisons for note in remarks.notes(comparison))


def _reply_changes(report: SuiteReport, comparison: Comparison) -> Iterator[str]:
    if not (changes := comparison.reply_changes) or not (changes.changed or changes.shifts):
        return
    whose = f" of {escape(comparison.candidate.side.label)}" if len(report.judgement.standings) > 1 else ""
    yield f"**What changed in the replies{whose}:** {shifts.count_line(comparison)}"
    lines = [*shifts.shift_lines(report, changes.shifts), *shifts.phrase_lines(report, comparison)]
    yield "\n".join(f"- {escape(line)}" for line in lines)
    for pair in shifts.most_changed(report, comparison, report.most(2)):
        details = "".join(f"\n  - {label.title()}: {escape(text)}" for label, text in shifts.excerpts(pair, 400))
        yield f"- **{escape(figures.case_heading(pair.after))}**, among those that changed most{details}"


def _folded(report: SuiteReport) -> Iterator[str]:
    standings = report.judgement.standings
    if len(standings) > 1:
        yield "\n".join(f"- {escape(f'{name}: {sentences.standing_of(one)[0]}')}" for name, one in standings.items())
    in_sight = {*remarks.overruled(report), *(note for one in report.comparisons for note in remarks.notes(one))}
    about = remarks.changes if len(standings) == 1 else remarks.noise
    lines = [*(line for one in report.comparisons for line in about(report, one)), *remarks.footnotes(report)]
    yield from (escape(line) for line in lines if line not in in_sight)
    if rows := figures.stability_table(report.columns):
        yield table(rows[0], rows[1:])
        yield from map(escape, figures.unsteady_cases(report.columns, 20))
    if rows := costs.table(report.columns):
        yield table(rows[0], rows[1:])
    for comparison in report.comparisons:
        is_deciding = comparison is report.deciding
        if groups := comment.worst_first(comparison)[_WORST if is_deciding else 0 :]:
            yield "" if is_deciding else _prompt_changes(comparison)
            yield f"**More cases that fail now, in {escape(naming.pairing(comparison))}**"
            yield from _cases(report, comparison, groups)


def _advice(advice: next_steps.Advice, lead: str = "") -> str:
    words = f"{lead}{escape(advice.words)}" if advice.words else ""
    return f"{words}\n\n{_fenced('sh', visible(advice.command))}" if advice.command else words


def _fenced(language: str, body: str) -> str:
    fence = "`" * (1 + max(map(len, ["``", *re.findall("`+", body)])))
    return f"{fence}{language}\n{body}\n{fence}"


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(map(escape, row))} |" for row in (header, *rows[:_MAX_ROWS])]
    lines.insert(1, "|---" * len(header) + "|")
    return "\n".join(lines) + (f"\n\n... and {len(rows) - _MAX_ROWS:,} more rows" if len(rows) > _MAX_ROWS else "")


def _versions(report: SuiteReport) -> str:
    results = list(map(report.scored, report.columns))
    rows = [
        [name, *(figures.checked_score(result.categories.get(name, Tally())) for result in results)]
        for name in report.judgement.baseline.categories
    ]
    overall = ["overall", *(figures.checked_score(result.overall) for result in results)]
    header, rows = ["Cases that pass", *(naming.named(result.side) for result in results)], [overall, *rows]
    for comparison in filter(figures.has_wide_interval, report.comparisons):
        header, rows = _with_intervals(header, rows, comparison, f"Interval, {naming.pairing(comparison)}")
    return table(header, rows)


def _before_and_after(comparison: Comparison, base: str = "") -> str:
    assert comparison.reference
    undecided = set(comparison.undecided)
    categories = sorted(comparison.categories, key=lambda one: (not one.regressed, one.name not in undecided))
    lines = [("overall", comparison.before, comparison.after, "")]
    lines += [(one.name, one.before, one.after, comment.remark(one)) for one in categories]
    rows = [
        [
            name,
            *map(figures.checked_score, (old, new)),
            "" if old.errors or new.errors else figures.change(old, new),
            mark,
        ]
        for name, old, new, mark in lines
    ]
    then, now = naming.headings(comparison)
    labels = "the accepted results" if then == "before" else then, "this edit" if now == "now" else now
    sides = (base, "this change") if base else labels
    header = ["Cases that pass", f"Before: {sides[0]}", f"Now: {sides[1]}", "Change in points", ""]
    if figures.has_wide_interval(comparison):
        header, rows = _with_intervals(header, rows, comparison, "Interval of the change")
    return table(header, rows)


def _with_intervals(
    header: list[str], rows: list[list[str]], comparison: Comparison, title: str
) -> tuple[list[str], list[list[str]]]:
    """Add a column to a table whose rows start with a category's name."""
    cells = {bar.name: f"{bar.span} (threshold {bar.threshold}) {bar.note}" for bar in bars_of(comparison)}
    unchecked = {one.name for one in comparison.categories if one.after.errors == one.after.total}
    return [*header, title], [[*row, "" if row[0] in unchecked else cells.get(row[0], "")] for row in rows]


def _prompt_changes(comparison: Comparison) -> str:
    changed = changed_lines(comparison)
    if not changed:
        return ""
    lines = [f"{mark} {visible(line[:300])}" for mark, line in changed[:40]]
    if len(changed) > len(lines):
        lines.append(f"  ... and {len(changed) - len(lines):,} more lines")
    diff = _fenced("diff", "\n".join(lines))
    return f"**Prompt changes, {escape(naming.pairing(comparison))}**\n\n{diff}"


def _cases(report: SuiteReport, comparison: Comparison, groups: list[list[Outcome]]) -> Iterator[str]:
    pairing = pairing_in(comparison)
    return (_case(report, comparison, pairing, group) for group in groups)


def _case(report: SuiteReport, comparison: Comparison, pairing: Pairing | None, group: list[Outcome]) -> str:
    assert comparison.reference
    outcome, id = group[0], group[0].case.id
    before, after = report.shown(comparison.reference.outcomes[id]), report.shown(outcome)
    # The earlier side may not know that the case is held out now.
    texts = list(comment.exchange(before, after)) if after is outcome else []
    texts += [("Why it fails", f"{failure.check}: {failure.message}") for failure in after.failures[:5]]
    if again := comparison.rechecks.get(id):
        earlier = "" if again.before is None else f", against {again.before} before"
        texts.append(("Asked again", f"passes {again.after} of {counted(again.samples, 'time')}{earlier}"))
    details = [f"\n  - {label}: {escape(text)}" for label, text in texts]
    details += [*_calls(report, comparison, id), *(f"\n  - {escape(line)}" for line in step_lines(report, pairing, id))]
    if others := [f"{one.case.id} ({one.case.query.strip()[:60]})" for one in map(report.shown, group[1:])]:
        details.append(f"\n  - {len(group):,} cases fail like this. The others: {escape(listed(others, 6))}")
    mode = f" (failure mode: {after.case.failure_mode})" if after.case.failure_mode else ""
    return f"- **{escape(figures.case_heading(after))}** in {escape(after.case.category + mode)}{''.join(details)}"


def _calls(report: SuiteReport, comparison: Comparison, id: str) -> Iterator[str]:
    for heading, lines in both_sides(report, comparison, id) if comparison.has_calls(id) else ():
        calls = (f"**{escape(text)}** (first difference)" if differs else escape(text) for text, differs in lines)
        yield f"\n  - {escape(heading)}: {'; '.join(calls)}"
