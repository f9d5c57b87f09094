"""The terminal report. The verdict comes last, where the eye lands."""

from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.gaps import accept_command
from prompt_regress.gate.references import Run
from prompt_regress.model import Outcome, Result, Tally, natural_order
from prompt_regress.phrases import counted, listed, percent
from prompt_regress.reports import Report, costs, remarks, stability, verdicts, wording
from prompt_regress.reports.prompt_diff import changed_lines
from prompt_regress.reports.terminal import Cell, Screen, join_blocks

_CASES_IN_DIFF = 12
_CASES_IN_RUN = 3
_PROMPT_LINES = 12
_GAPS = 5
_QUERY_CHARACTERS = 200


def render(report: Report, screen: Screen | None = None) -> str:
    screen = screen or Screen()
    subject = report.subject
    body = _run(report, subject, screen) if isinstance(subject, Run) else _diff(report, subject, screen)
    heading = "" if isinstance(subject, Run) else f"{wording.pairing(subject)}: "
    blocks = [
        screen.wrap(heading + wording.scope(report), "strong"),
        *body,
        *_stability(report, screen),
        (screen.table(rows) if (rows := costs.table(report.results)) else [])
        + screen.paragraphs(remarks.footnotes(report), "faint"),
        _gaps(report, screen),
        _verdict(report, screen),
    ]
    return join_blocks(blocks)


def render_for_commit(report: Report, screen: Screen) -> str:
    """One line when all is well; else what broke, and what to do next."""
    deciding = report.deciding
    broken = [id for comparison in report.comparisons for id in comparison.broken]
    if deciding.verdict == "pass":
        new = {id: None for comparison in report.comparisons for id in comparison.new}
        asides = [f" Broke without blocking: {listed(broken, 5)}."] * bool(broken)
        dismissed = any(drop.unconfirmed for comparison in report.comparisons for drop in comparison.drops)
        asides += [" That drop did not hold up in fresh samples."] * dismissed
        asides += [f" {note}." for note in remarks.overruled(report)]
        asides += [f" New and not compared: {listed(new, 5)}."] * bool(new)
        line = f"prompt-regress: {verdicts.verdict_line(report)} {wording.scope(report)}.{''.join(asides)}"
        return screen.line(line, "warn" if broken else "good") + "\n"
    others = [c for c in report.comparisons if c.blocked and c is not deciding]
    advice = [f"Also blocked: {wording.pairing(comparison)}." for comparison in others]
    if deciding.blocked:
        side = deciding.candidate.side
        force = wording.command(report, *accept_command(side, side.prompt.version), "--force")
        advice.append(f"Mend the edit and stage it again. If the loss is intended: {force}")
    return join_blocks(
        [
            screen.wrap(f"prompt-regress stopped this commit: {wording.scope(report)}", "strong"),
            *(_diff(report, deciding, screen) if deciding.blocked else []),
            _gaps(report, screen),
            screen.paragraphs(advice),
            _verdict(report, screen),
        ]
    )


def _verdict(report: Report, screen: Screen) -> list[str]:
    tone = wording.TONES[report.deciding.verdict]
    return [*screen.wrap(verdicts.summary(report), hang=0), screen.line(verdicts.conclusion(report), tone)]


def _stability(report: Report, screen: Screen) -> list[list[str]]:
    rows = stability.table(report.results)
    notes = stability.unsteady_cases(report.results, None if report.show_all else 8)
    return [screen.table(rows), screen.paragraphs(notes)] if rows else []


def _gaps(report: Report, screen: Screen) -> list[str]:
    gaps = verdicts.gaps(report)
    shown = gaps if report.show_all else gaps[:_GAPS]
    lines = [line for gap in shown for line in screen.wrap(verdicts.gap_text(report, gap), "warn")]
    return lines + _cut(len(gaps) - len(shown), "gap", screen)


def _cut(hidden: int, noun: str, screen: Screen) -> list[str]:
    return screen.wrap(f"... and {counted(hidden, 'more ' + noun)} (--all shows them)", "faint") if hidden else []


# diff


def _diff(report: Report, comparison: Comparison, screen: Screen) -> list[list[str]]:
    return [
        _before_and_after(comparison, screen),
        _prompt_changes(report, comparison, screen),
        _broken(report, comparison, screen, _CASES_IN_DIFF),
        screen.paragraphs(remarks.changes(report, comparison)),
    ]


def _before_and_after(comparison: Comparison, screen: Screen) -> list[str]:
    if not comparison.reference or not comparison.categories:
        return []

    def row(name: str, before: Tally, after: Tally, style: str) -> list[Cell]:
        return [(text, style) for text in (name, *map(wording.score, (before, after)), wording.change(before, after))]

    labels = ("category", comparison.reference.side.label, comparison.candidate.side.label, "change")
    marks = [wording.marks(comparison, category) for category in comparison.categories]
    rows: list[list[Cell]] = [
        [(label, "faint") for label in labels],
        *(
            row(category.name, category.before, category.after, "" if tone == "faint" else tone)
            for category, (_, tone) in zip(comparison.categories, marks, strict=True)
        ),
        row("overall", comparison.before, comparison.after, "strong"),
    ]
    return screen.table(rows, [("", ""), *marks, ("", "")])


def _prompt_changes(report: Report, comparison: Comparison, screen: Screen) -> list[str]:
    changed = changed_lines(comparison)
    shown = changed if report.show_all else changed[:_PROMPT_LINES]
    lines = screen.wrap(f"Changes in {comparison.candidate.side.prompt.file}", "strong") if changed else []
    for mark, line in shown:
        lines += screen.wrap(f"{mark} {line}", "good" if mark == "+" else "removed", indent=2)
    return lines + _cut(len(changed) - len(shown), "changed line", screen)


def _broken(report: Report, comparison: Comparison, screen: Screen, most: int) -> list[str]:
    groups = wording.broken_by_category(comparison)
    each = None if report.show_all else max(most // max(len(groups), 1), 1)
    lines, shown = [], 0
    for number, (category, outcomes) in enumerate(groups):
        # A regressed category is always named with its failure mode, even when there is no room for its cases.
        has_room = report.show_all or number < most
        if has_room or category.name in comparison.regressed:
            lines += screen.wrap(wording.broken_heading(category, outcomes), "strong")
        for outcome in outcomes[:each] if has_room else ():
            lines += _case(report, outcome, screen)
            if recheck := remarks.recheck(comparison, outcome.case.id):
                lines += screen.wrap(recheck, "faint", indent=4)
            shown += 1
    return lines + _cut(len(comparison.broken) - shown, "broken case", screen)


def _case(report: Report, outcome: Outcome, screen: Screen) -> list[str]:
    outcome = report.shown(outcome)
    query = outcome.case.query.strip()
    if len(query) > _QUERY_CHARACTERS and not report.show_all:
        query = query[:_QUERY_CHARACTERS] + "..."
    lines = screen.wrap(f"{wording.case_heading(outcome)}  {query}", indent=2, hang=4)
    for failure in outcome.failures:
        lines += screen.wrap(f"{failure.check}: {failure.message}", "removed", indent=4)
    return lines


# run


def _run(report: Report, run: Run, screen: Screen) -> list[list[str]]:
    deciding = run.deciding
    notes = screen.paragraphs(remarks.invitations(report, run))
    if len(report.results) == 1 and (deciding.broken or deciding.fixed):  # one prompt, edited in place
        return [*_diff(report, deciding, screen), notes]
    standings = []
    label_width = max(len(version) for version in run.versions)
    for version, standing in run.versions.items():
        text, tone = verdicts.standing_of(standing)
        standings += screen.wrap(f"{version:<{label_width}}  {text}", tone, hang=label_width + 2)
    blocks = [_categories_by_versions(report, run, screen), standings]

    brief = []
    for comparison in report.comparisons:
        if comparison.broken and (report.show_all or comparison is deciding):
            heading = screen.wrap(f"{wording.pairing(comparison)}:", "strong")
            blocks.append(heading + _broken(report, comparison, screen, _CASES_IN_RUN))
        elif comparison.broken:
            brief += screen.wrap(f"Broken in {wording.pairing(comparison)}: {remarks.cut(comparison.broken, 5)}")
    if not deciding.reference:
        blocks.append(_failing(report, deciding.candidate, screen))
    sampled = [note for comparison in report.comparisons for note in remarks.noise(report, comparison)]
    brief += screen.paragraphs((*sampled, *remarks.new_cases(report, deciding)))
    return [*blocks, brief + notes]


def _categories_by_versions(report: Report, run: Run, screen: Screen) -> list[str]:
    regressed = {standing.result.side.label: standing.vs_baseline.regressed for standing in run.versions.values()}
    changes = {c.name: c for standing in run.versions.values() for c in standing.vs_baseline.categories}
    critical = {name for name, category in changes.items() if category.critical}
    results = report.results

    def cell(result: Result, name: str) -> Cell:
        tally = result.categories[name]
        if name in regressed.get(result.side.label, ()):
            return f"{wording.counts(tally)}!", "bad" if name in critical else "warn"
        return (f"{wording.counts(tally)}?", "warn") if tally.errors else f"{wording.counts(tally)} "

    def note(name: str) -> tuple[str, str]:
        known = (
            name in changes and changes[name].known == "failure" and not any(r.categories[name].passed for r in results)
        )
        words = ["critical"] * (name in critical and len(critical) < len(changes)) + ["KNOWN FAILURE"] * known
        return "  ".join(words), "faint"

    names = sorted(run.baseline.categories, key=lambda name: (name not in critical, natural_order(name)))
    rows: list[list[Cell]] = [
        [("category", "faint"), *((f"{result.side.label} ", "faint") for result in results)],
        *([name, *(cell(result, name) for result in results)] for name in names),
        [("overall", "strong"), *((f"{percent(result.overall.score)} ", "strong") for result in results)],
    ]
    legend = [f"! regressed against {run.baseline.side.label}"] * any(regressed.values())
    legend += ["? has errors"] * any(result.overall.errors for result in results)
    table = screen.table(rows, [("", ""), *map(note, names), ("", "")])
    return table + (screen.wrap("   ".join(legend), "faint") if legend else [])


def _failing(report: Report, result: Result, screen: Screen) -> list[str]:
    """With nothing to compare, the failures themselves are the news."""
    failing = [outcome for outcome in result.outcomes.values() if outcome.status == "fail"]
    shown = failing if report.show_all else failing[:_CASES_IN_RUN]
    heading = screen.wrap(f"{result.side.label} fails {counted(len(failing), 'case')}:", "strong") if failing else []
    lines = [line for outcome in shown for line in _case(report, outcome, screen)]
    return heading + lines + _cut(len(failing) - len(shown), "failing case", screen)
