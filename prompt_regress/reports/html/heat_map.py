"""Categories by versions, as a table. Figures and signs carry the meaning; the shade only repeats it."""

from prompt_regress.domain import AcceptedSide, Result
from prompt_regress.formats.amounts import counted, percent
from prompt_regress.gate.verdict import Row
from prompt_regress.reports import figures
from prompt_regress.reports.html.markup import breakable, choice
from prompt_regress.reports.html.scores import Column, Scores, named_baseline
from prompt_regress.reports.suite import SuiteReport

_MAX_ROWS = 200
_ROOM_FOR_NAMES = 40  # characters of all versions' names together; longer ones stand upright


def heat_map(scores: Scores) -> str:
    names = "".join(
        f'<th scope="col"><span>{breakable(one.name)}<small>{one.note}</small></span></th>' for one in scores.columns
    )
    is_many = len(scores.columns) > 3
    is_crowded = is_many and sum(len(column.name) for column in scores.columns) > _ROOM_FOR_NAMES
    all_are_critical = all(row.critical for row in scores.rows)
    rows = "".join(_row(row, scores.columns, all_are_critical) for row in scores.rows[:_MAX_ROWS])
    totals = "".join(
        f"<td>{percent(one.overall.score)}{' ?' if one.overall.errors else ''}</td>" for one in scores.columns
    )
    return (
        f'<table class="heat{" many" * is_many}{" crowded" * is_crowded}" style="--columns:{len(scores.columns)}">'
        f"<thead><tr><td></td>{names}</tr></thead>"
        f'<tbody>{rows}</tbody><tfoot><tr><th scope="row">overall</th>{totals}</tr></tfoot></table>'
    )


def _row(row: Row, columns: list[Column], all_are_critical: bool) -> str:
    notes = {"critical": row.critical and not all_are_critical, "known failure": row.known_failure}
    note = ", ".join(word for word, applies in notes.items() if applies)
    cells = "".join(f"<td>{_cell(row, column)}</td>" for column in columns)
    return f'<tr><th scope="row">{breakable(row.name)}<small>{note}</small></th>{cells}</tr>'


def _cell(row: Row, column: Column) -> str:
    if not (tally := column.categories.get(row.name)):
        return ""
    regressed = column.side.label in row.regressed
    sign = "▼ " if regressed else "≈ " if row.name in column.dismissed else ""
    style = (
        f"cell {'unchecked' if tally.errors else f'shade{round(4 * tally.score)}'}{' regressed' if regressed else ''}"
    )
    label = f"{sign}{figures.counts(tally)}{' ?' if tally.errors else ''}"
    return f'<button class="{style}" {choice(column.side.label, row.name)}>{label}</button>'


def _called(reference: Result, report: SuiteReport) -> str:
    if isinstance(reference.side, AcceptedSide):
        return "the last accepted results"
    return f"the baseline {reference.side.label}" if reference is named_baseline(report) else reference.side.label


def legend(scores: Scores, report: SuiteReport) -> str:
    parts = ["The stronger the shade, the more pass. Click a cell for its cases."]
    standings = report.judgement.standings.values()
    fallen = (one for standing in standings for one in (standing.vs_baseline, standing.vs_reference) if one.regressed)
    if against := dict.fromkeys(_called(one.reference, report) for one in fallen if one.reference):
        parts.append(f"▼\xa0regressed against {' or '.join(against)}.")
    if any(column.dismissed for column in scores.columns):
        parts.append("≈ dropped at first, but not when asked again.")
    if any(column.overall.errors for column in scores.columns):
        parts.append("? has cases that could not be checked.")
    if scores.not_compared:
        parts.append(f"Not counted, since they are new: {counted(scores.not_compared, 'case')}.")
    if len(scores.rows) > _MAX_ROWS:
        parts.append(f"{len(scores.rows) - _MAX_ROWS:,} more categories are in the list of cases.")
    return " ".join(parts)
