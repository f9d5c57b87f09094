"""What the page's script needs to list the cases."""

from typing import Any

from prompt_regress.checks.answer import spelling
from prompt_regress.domain import Outcome, Result, address
from prompt_regress.formats.shell import quoted
from prompt_regress.gate.comparison import Comparison
from prompt_regress.project.cases.late_fields import LATE_FIELDS
from prompt_regress.providers.attachments import in_base64
from prompt_regress.reports import figures, naming, remarks
from prompt_regress.reports.html.replies import PREFERENCES
from prompt_regress.reports.html.runs import Runs
from prompt_regress.reports.suite import SuiteReport
from prompt_regress.reports.tool_calls import spelled, spelled_message
from prompt_regress.store.keys import review_key

_ROOM_FOR_IMAGES = 30_000_000  # bytes


def shown_comparisons(report: SuiteReport) -> list[Comparison]:
    """Return the comparisons that have something to show, the most telling first."""
    found: dict[str, Comparison] = {}
    for standing in report.judgement.standings.values():
        for comparison in (standing.vs_reference, standing.vs_baseline):
            if comparison.reference:
                found.setdefault(naming.pairing(comparison), comparison)
    decides = report.deciding if report.deciding.verdict != "pass" else None
    ranked = sorted(found.values(), key=lambda c: (c is not decides, not c.blocked, not (c.broken or c.fixed)))
    return ranked if report.deciding.reference else [report.deciding, *ranked]


def case_data(report: SuiteReport, comparisons: list[Comparison]) -> dict[str, Any]:
    """Collect the page's data. Each side's replies are stored once, however many comparisons it takes part in."""
    candidate = report.deciding.candidate
    ids = {id: position for position, id in enumerate(candidate.outcomes)}
    results = {id(result): result for one in comparisons for result in (one.reference, one.candidate) if result}
    numbers = {key: number for number, key in enumerate(results)}
    runs = Runs(report)
    return {
        "categories": list(candidate.categories),
        "cases": [_case(report.shown(outcome)) for outcome in candidate.outcomes.values()],
        "images": _images(report),
        "sides": [_side(report, result, list(ids)) for result in results.values()],
        "comparisons": [
            {
                "name": naming.pairing(one),
                "headings": naming.headings(one) if one.reference else [naming.named(one.candidate.side)],
                "before": numbers.get(id(one.reference)),
                "after": numbers[id(one.candidate)],
                "broken": [ids[o.case.id] for _, outcomes in figures.broken_by_category(one) for o in outcomes],
                "dismissed": [ids[id] for id in one.dismissed],
                "fixed": [ids[id] for id in one.fixed],
                "new": [ids[id] for id in one.new],
                "flaky": [ids[id] for id in one.flaky],
                "changed": [ids[id] for id in one.reply_changes.changed] if one.reply_changes else [],
                "preferences": {
                    ids[id]: [found.verdict, report.reason_for(one, id)] for id, found in one.preferences.items()
                },
                "unjudged": {ids[id]: _why_unjudged(report, one, id) for id in one.unjudged},
                "known": [category.name for category in one.categories if category.known == "failure"],
                "rechecks": {ids[id]: remarks.recheck(one, id) for id in one.rechecks},
                "runs": {ids[id]: run for id, run in runs.of(one).items()},
            }
            for one in comparisons
        ],
        "preferences": PREFERENCES,
        "texts": list(runs.texts),
    }


def _why_unjudged(report: SuiteReport, comparison: Comparison, id: str) -> str:
    outcome = comparison.candidate.outcomes[id]._replace(failures=(comparison.unjudged[id],))
    return report.shown(outcome).failures[0].message


def _images(report: SuiteReport) -> dict[str, str]:
    """Embed each image once, those of failing cases first, since a page has room for only so many."""
    outcomes = sorted(report.deciding.candidate.outcomes.values(), key=lambda outcome: outcome.status == "pass")
    attached = {one.digest[:16]: one for outcome in map(report.shown, outcomes) for one in outcome.case.attachments}
    images, room = {}, _ROOM_FOR_IMAGES
    for name, one in attached.items():
        if one.media_type.startswith("image/") and (data := in_base64(one)) and len(data) <= room:
            images[name], room = f"data:{one.media_type};base64,{data}", room - len(data)
    return images


def _case(outcome: Outcome) -> dict[str, Any]:
    case = outcome.case
    return {
        "id": case.id,
        "title": figures.case_heading(outcome),
        "flag": quoted(f"--case={case.id}"),
        "category": case.category,
        "queries": [turn.query for turn in case.turns],
        "attachments": [[[one.path, one.digest[:16]] for one in turn.attachments] for turn in case.turns],
        "history": [[message.role, spelled_message(message)] for message in case.history],
        "vars": [
            [name, spelling(value)]
            for name, value in case.vars.items()
            if name not in case.strays or name not in LATE_FIELDS
        ],
        "mode": case.failure_mode,
        "tags": case.tags,
        "heldOut": case.held_out,
    }


def _side(report: SuiteReport, result: Result, ids: list[str]) -> dict[str, Any]:
    repeat = max(len(outcome.repeats) for outcome in result.outcomes.values()) if result.outcomes else 0
    return {
        "label": result.side.label,
        "review": report.command("review", address(result.side), *(("--repeat", str(repeat)) if repeat else ())),
        "outcomes": [_outcome(report, result.outcomes[id]) if id in result.outcomes else None for id in ids],
    }


def _outcome(report: SuiteReport, outcome: Outcome) -> dict[str, Any]:
    shown = report.shown(outcome)
    # Nobody can vouch for a check that did not run. Its failure belongs to no turn.
    has_error = any(one.turn is None and one.check != "review" for one in outcome.failures)
    about: dict[str, Any] = {
        "status": shown.status,
        "replies": [reply.text for reply in shown.transcript],
        "calls": list(map(spelled, shown.calls)),
        "failures": [[one.check, one.message, one.turn] for one in (*shown.excused, *shown.failures)],
        "opinions": [[opinion.criterion, opinion.passed, opinion.reason, opinion.turn] for opinion in shown.opinions],
        "review": shown.review and shown.review.reason,
        "overruled": shown.overruled,
        "samples": outcome.repeats and f"{outcome.passes} of {len(outcome.repeats)} samples pass",
        "name": shown is outcome
        and outcome.is_answered
        and not has_error
        and review_key(outcome.case, outcome.transcript)[1],
    }
    return {key: value for key, value in about.items() if value}
