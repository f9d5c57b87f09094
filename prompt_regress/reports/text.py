"""The terminal report. The verdict comes last, where the eye lands."""

from prompt_regress.domain import Outcome, Result, Tally
from prompt_regress.formats.amounts import counted, listed, percent
from prompt_regress.gate.comparison import CategoryChange, Comparison
from prompt_regress.gate.verdict import Row
from prompt_regress.project.prompts.versions import CURRENT
from prompt_regress.reports import costs, figures, naming, next_steps, remarks, sentences
from prompt_regress.reports.prompt_diff import changed_lines
from prompt_regress.reports.suite import SuiteReport
from prompt_regress.reports.terminal import Cell, Screen, clipped, join_blocks

_CASES_IN_DIFF = 12
_CASES_IN_RUN = 3
_PROMPT_LINES = 12
_GAPS = 5
_BARS = 8
_QUERY_CHARACTERS = 200


def render(report: SuiteReport, screen: Screen) -> str:
    if report.judgement.question == "run":
        heading, body = "", _run(report, screen)
    else:
        heading, body = f"{naming.pairing(report.deciding)}: ", _diff(report, report.deciding, screen)
    blocks = [
        screen.wrap(heading + naming.scope(report), "strong"),
        *body,
        *_stability(report, screen),
        (screen.table(rows) if (rows := costs.table(report.columns)) else [])
        + screen.paragraphs(remarks.footnotes(report), "faint"),
        screen.paragraphs(remarks.cautions(report), "warn"),
        _gaps(report, screen),
        approval.lines(screen) if (approval := next_steps.approval_advice(report)).command else [],
        _verdict(report, screen),
    ]
    return join_blocks(blocks)


def render_for_commit(report: SuiteReport, screen: Screen) -> str:
    """Render one line when all is well, or else what broke and what to do next."""
    deciding = report.deciding
    if deciding.verdict == "pass":
        parts = [sentences.verdict_line(report), naming.closed(naming.scope(report))]
        has_news = remarks.cautions(report) or remarks.shifted(report)
        tone = "warn" if has_news or any(one.broken for one in report.comparisons) else "good"
        return screen.line(" ".join(["prompt-regress:", *parts, *remarks.commit_asides(report)]), tone) + "\n"
    others = [c for c in report.comparisons if c.blocked and c is not deciding]
    advice = screen.paragraphs(f"Also blocked: {naming.pairing(comparison)}." for comparison in others)
    if deciding.blocked or next_steps.approval_advice(report).command:
        words, command = next_steps.way_past_block(report)
        advice += next_steps.Advice(f"Mend the edit and stage it again. {words}", command).lines(screen)
    return join_blocks(
        [
            screen.wrap(f"prompt-regress stopped this commit: {naming.scope(report)}", "strong"),
            *(_diff(report, deciding, screen) if deciding.blocked else []),
            screen.paragraphs(sentences.about_the_anchor(report), "warn"),
            _gaps(report, screen),
            advice,
            _verdict(report, screen),
        ]
    )


def _verdict(report: SuiteReport, screen: Screen) -> list[str]:
    tone = figures.TONES[report.deciding.verdict]
    last_line = f"{sentences.verdict_line(report)} {next_steps.next_step(report)}".rstrip()
    return [*screen.wrap(sentences.summary(report), hang=0), screen.line(last_line, tone)]


def _stability(report: SuiteReport, screen: Screen) -> list[list[str]]:
    rows = figures.stability_table(report.columns)
    notes = figures.unsteady_cases(report.columns, report.most(8))
    return [screen.table(rows), screen.paragraphs(notes)] if rows else []


def _gaps(report: SuiteReport, screen: Screen) -> list[str]:
    gaps = report.judgement.gaps
    shown = gaps[: report.most(_GAPS)]
    lines = [line for gap in shown for line in next_steps.gap_advice(report, gap).lines(screen, "warn")]
    return lines + _cut(len(gaps) - len(shown), "problem", screen)


def _cut(hidden: int, noun: str, screen: Screen) -> list[str]:
    return screen.wrap(f"... and {counted(hidden, 'more ' + noun)} (--all shows them)", "faint") if hidden else []


# diff


def _diff(report: SuiteReport, comparison: Comparison, screen: Screen) -> list[list[str]]:
    return [
        _before_and_after(comparison, screen),
        *_intervals(report, comparison, screen),
        _prompt_changes(report, comparison, screen),
        _broken(report, comparison, screen, _CASES_IN_DIFF),
        _reply_changes(report, comparison, screen),
        screen.paragraphs(remarks.changes(report, comparison)),
    ]


def _reply_changes(report: SuiteReport, comparison: Comparison, screen: Screen) -> list[str]:
    if not comparison.reply_changes:
        return []
    from prompt_regress.reports.shifts import terminal_lines

    return terminal_lines(report, comparison, screen)


def _before_and_after(comparison: Comparison, screen: Screen) -> list[str]:
    if not comparison.reference or not comparison.categories:
        return []

    def row(name: str, before: Tally, after: Tally, style: str) -> list[Cell]:
        return [(text, style) for text in (name, *map(figures.score, (before, after)), figures.change(before, after))]

    labels = ("category", *naming.headings(comparison), "change")
    marks = [figures.marks(comparison, category) for category in comparison.categories]
    rows: list[list[Cell]] = [
        [(label, "faint") for label in labels],
        *(
            row(category.name, category.before, category.after, "" if tone == "faint" else tone)
            for category, (_, tone) in zip(comparison.categories, marks, strict=True)
        ),
        row("overall", comparison.before, comparison.after, "strong"),
    ]
    return screen.table(rows, [("", ""), *marks, ("", "")])


def _intervals(report: SuiteReport, comparison: Comparison, screen: Screen) -> list[list[str]]:
    if not (wide := [one for one in (comparison, comparison.anchor) if one and figures.has_wide_interval(one)]):
        return []
    from prompt_regress.reports.interval_bars import drawn

    return [drawn(one, screen, report.most(_BARS)) for one in wide]


def _prompt_changes(report: SuiteReport, comparison: Comparison, screen: Screen) -> list[str]:
    comparison = comparison.blocking_anchor or comparison
    changed = changed_lines(comparison)
    shown = changed[: report.most(_PROMPT_LINES)]
    version = comparison.candidate.side.version
    since = "" if comparison is report.deciding or not report.deciding.anchor else " since the anchor"
    lines = screen.wrap(f"Changes in {naming.changed_place(version)}{since}", "strong") if changed else []
    for mark, line in shown:
        lines += screen.wrap(f"{mark} {line}", "good" if mark == "+" else "removed", indent=2)
    return lines + _cut(len(changed) - len(shown), "changed line", screen)


def _broken(report: SuiteReport, comparison: Comparison, screen: Screen, most: int) -> list[str]:
    groups = figures.broken_by_category(comparison)
    each = None if report.options.all else max(most // max(len(groups), 1), 1)
    if not groups:
        return []
    from prompt_regress.reports.steps import pairing_in, step_lines

    lines, shown, pairing = [], 0, pairing_in(comparison)
    for number, (category, outcomes) in enumerate(groups):
        # A regressed category is always named with its failure mode, even when there is no room for its cases.
        has_room = report.options.all or number < most
        if has_room or category.regressed:
            lines += screen.wrap(_broken_heading(category, outcomes), "strong")
        for group in _grouped(report, outcomes)[:each] if has_room else ():
            outcome = group[0]
            lines += _case(report, outcome, screen)
            if comparison.has_calls(outcome.case.id):
                lines += _calls(report, comparison, outcome.case.id, screen)
            for line in step_lines(report, pairing, outcome.case.id):
                lines += screen.wrap(line, indent=4, hang=2)
            if recheck := remarks.recheck(comparison, outcome.case.id):
                lines += screen.wrap(recheck, "faint", indent=4)
            lines += _others(report, group, screen)
            shown += len(group)
    return lines + _cut(len(comparison.broken) - shown, "broken case", screen)


def _broken_heading(category: CategoryChange, outcomes: list[Outcome]) -> str:
    modes = f" (failure mode: {listed(category.failure_modes, 3)})" if category.failure_modes else ""
    return f"{category.name}: {counted(len(outcomes), 'case')} broke{modes}"


def _grouped(report: SuiteReport, outcomes: list[Outcome]) -> list[list[Outcome]]:
    return [[one] for one in outcomes] if report.options.all else figures.alike(outcomes)


def _others(report: SuiteReport, group: list[Outcome], screen: Screen) -> list[str]:
    if not group[1:]:
        return []
    lines = screen.wrap(f"{len(group):,} cases fail like this. The others:", indent=4)
    for outcome in map(report.shown, group[1 : 1 + _CASES_IN_RUN]):
        lines += screen.wrap(f"{outcome.case.id}  {_query(report, outcome)}", indent=6, hang=4)
    rest = [outcome.case.id for outcome in group[1 + _CASES_IN_RUN :]]
    return lines + (screen.wrap(naming.cut(rest, 8), indent=6) if rest else [])


def _query(report: SuiteReport, outcome: Outcome) -> str:
    return clipped(outcome.case.query.strip(), report.most(_QUERY_CHARACTERS))


def _calls(report: SuiteReport, comparison: Comparison, id: str, screen: Screen) -> list[str]:
    from prompt_regress.reports.tool_calls import both_sides

    lines = []
    for heading, calls in both_sides(report, comparison, id):
        lines += screen.wrap(f"{heading}:", "faint", indent=4)
        for text, differs in calls:
            lines += (
                screen.wrap(f"> {text}", "warn", indent=4, hang=5) if differs else screen.wrap(text, indent=6, hang=3)
            )
    return lines


def _case(report: SuiteReport, outcome: Outcome, screen: Screen) -> list[str]:
    outcome = report.shown(outcome)
    lines = screen.wrap(f"{figures.case_heading(outcome)}  {_query(report, outcome)}", indent=2, hang=4)
    for failure in outcome.failures:
        lines += screen.wrap(f"{failure.check}: {failure.message}", "removed", indent=4)
    return lines


# run


def _run(report: SuiteReport, screen: Screen) -> list[list[str]]:
    deciding = report.deciding
    if report.findings.against and all(one.overall.errors == one.overall.total for one in report.columns):
        return []  # Cases that did not run have no score.
    notes = screen.paragraphs(next_steps.unprotected_gains(report))
    if len(report.columns) == 1 and (
        deciding.broken
        or deciding.fixed
        or deciding.preferences
        or deciding.anchor
        or (deciding.reference and report.findings.against)
    ):  # one prompt, edited in place
        return [*_diff(report, deciding, screen), notes]
    standings = []
    label_width = max(len(version) for version in report.judgement.standings)
    for version, standing in report.judgement.standings.items():
        text, tone = sentences.standing_of(standing)
        standings += screen.wrap(f"{version:<{label_width}}  {text}", tone, hang=label_width + 2)
    # The last line says all there is to say of an app or a prompt in code.
    blocks = [_categories_by_versions(report, screen), [] if [*report.judgement.standings] == [CURRENT] else standings]
    for comparison in report.comparisons:
        if report.options.all or comparison is deciding or comparison.blocked or comparison.undecided:
            blocks += _intervals(report, comparison, screen)

    brief = []
    for comparison in report.comparisons:
        if comparison.broken and (report.options.all or comparison is deciding):
            heading = screen.wrap(f"{naming.pairing(comparison)}:", "strong")
            blocks.append(heading + _broken(report, comparison, screen, _CASES_IN_RUN))
        elif comparison.broken:
            brief += screen.wrap(f"Broken in {naming.pairing(comparison)}: {naming.cut(comparison.broken, 5)}")
    blocks += [_reply_changes(report, comparison, screen) for comparison in report.comparisons]
    if not deciding.reference:
        blocks.append(_failing(report, deciding.candidate, screen))
    sampled = [note for comparison in report.comparisons for note in remarks.noise(report, comparison)]
    brief += screen.paragraphs((*sampled, *remarks.new_cases(report, deciding)))
    return [*blocks, brief + notes]


def _categories_by_versions(report: SuiteReport, screen: Screen) -> list[str]:
    columns, rows = list(map(report.scored, report.columns)), report.judgement.rows
    all_are_critical = all(row.critical for row in rows)

    def cell(result: Result, row: Row) -> Cell:
        tally = result.categories[row.name]
        if result.side.label in row.below_baseline:
            return f"{figures.counts(tally)}!", "bad" if row.critical else "warn"
        return (f"{figures.counts(tally)}?", "warn") if tally.errors else f"{figures.counts(tally)} "

    def note(row: Row) -> tuple[str, str]:
        critical = "critical" if row.critical and not all_are_critical else ""
        return f"{critical}  KNOWN FAILURE".lstrip() if row.known_failure else critical, "faint"

    cells: list[list[Cell]] = [
        [("category", "faint"), *((f"{naming.named(result.side)} ", "faint") for result in columns)],
        *([row.name, *(cell(result, row) for result in columns)] for row in rows),
        [("overall", "strong"), *((f"{percent(result.overall.score)} ", "strong") for result in columns)],
    ]
    legend = []
    if any(row.below_baseline for row in rows):
        legend.append(f"! regressed against {report.judgement.baseline.side.label}")
    if any(result.overall.errors for result in columns):
        legend.append("? has errors")
    table = screen.table(cells, [("", ""), *map(note, rows), ("", "")])
    return table + (screen.wrap("   ".join(legend), "faint") if legend else [])


def _failing(report: SuiteReport, result: Result, screen: Screen) -> list[str]:
    """List the failing cases, which are the news when there is nothing to compare with."""
    failing = [outcome for outcome in result.outcomes.values() if outcome.status == "fail"]
    if not failing:
        return []
    shown = _grouped(report, failing)[: report.most(_CASES_IN_RUN)]
    heading = screen.wrap(
        f"{naming.capital(naming.named(result.side))} fails {counted(len(failing), 'case')}:", "strong"
    )
    lines = [line for group in shown for line in _case(report, group[0], screen) + _others(report, group, screen)]
    return heading + lines + _cut(len(failing) - sum(map(len, shown)), "failing case", screen)
