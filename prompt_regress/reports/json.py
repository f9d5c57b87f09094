"""The report for programs. Keys may be added, but never changed or removed."""

import json
import re
from typing import Any

from prompt_regress.domain import Failure, Outcome, Result, Tally, natural_order
from prompt_regress.gate.comparison import Comparison, Gap
from prompt_regress.gate.losses import still_lost
from prompt_regress.gate.relaxation import Relaxation
from prompt_regress.gate.sampling.statistics import interval
from prompt_regress.reports import costs, figures, sentences, tool_calls
from prompt_regress.reports.suite import SuiteReport

FORMAT = 1


def render(report: SuiteReport) -> str:
    return dumps(content(report))


def content(report: SuiteReport) -> dict[str, Any]:
    return {
        "verdict": report.judgement.verdict,
        "reason": sentences.summary(report),
        "gaps": gaps(report.judgement.gaps),
        "filtered": bool(report.selection.filter),
        "sample": report.selection.filter.sample,
        "skipped": [case.id for case in report.selection.skipped],
        "unreviewed": len(report.selection.unreviewed),
        **(_run(report) if report.judgement.question == "run" else _diff(report, report.deciding)),
        **({"since": _since(report.findings.relaxation)} if report.findings.relaxation else {}),
        **({"approved": approved(report)} if report.findings.against else {}),
        "usage": usage(report),
    }


def dumps(content: dict[str, Any]) -> str:
    text = json.dumps({"format": FORMAT, **content}, ensure_ascii=False, indent=2)
    # JSON lets these control characters through, and a terminal would obey them.
    return re.sub("[\x7f-\x9f\ud800-\udfff]", lambda found: f"\\u{ord(found[0]):04x}", text) + "\n"


def _run(report: SuiteReport) -> dict[str, Any]:
    versions = {
        version: {
            "vs_reference": standing.vs_reference.verdict,
            "vs_baseline": standing.vs_baseline.verdict,
            "draft": standing.is_draft,
            **_changes(standing.vs_reference),
            **_compared(report, standing.vs_reference),
            **_calls(report, standing.vs_reference),
            **_result(report, standing.result),
        }
        for version, standing in report.judgement.standings.items()
    }
    return {"versions": versions}


def _diff(report: SuiteReport, comparison: Comparison) -> dict[str, Any]:
    assert comparison.reference
    return {
        **_changes(comparison),
        **_compared(report, comparison),
        **_calls(report, comparison),
        "known_failures": [category.name for category in comparison.categories if category.known == "failure"],
        "baseline": _result(report, comparison.reference),
        "candidate": _result(report, comparison.candidate),
    }


def _changes(comparison: Comparison) -> dict[str, Any]:
    return {
        "blocking": comparison.blocking,
        "regressed": comparison.regressed,
        "broken": comparison.broken,
        "fixed": comparison.fixed,
        "new": comparison.new,
        "flaky": comparison.flaky,
        "fragile": comparison.flaky if comparison.fresh == "reworded" else [],
        "lost": sorted(still_lost(comparison), key=natural_order),
        "notes": gaps(list(comparison.caveats)),
        "not_confirmed": [drop.name for drop in comparison.drops if drop.unconfirmed],
        "intervals": {
            name: {"low": round(one.low, 4), "high": round(one.high, 4)} for name, one in comparison.intervals.items()
        },
        "undecided": comparison.undecided,
        "reply_changes": _reply_changes(comparison),
        "fresh_samples": {
            id: {"baseline": about.before, "candidate": about.after, "samples": about.samples}
            for id, about in comparison.rechecks.items()
        },
    }


def _reply_changes(comparison: Comparison) -> dict[str, Any]:
    changes = comparison.reply_changes
    shifts = [
        {"trait": trait, "before": round(before, 8), "after": round(after, 8), **({"category": name} if name else {})}
        for trait, before, after, name in (changes.shifts if changes else ())
    ]
    return {"changed": len(changes.changed) if changes else 0, "shifts": shifts}


def _compared(report: SuiteReport, comparison: Comparison) -> dict[str, Any]:
    compared = {
        id: {"verdict": one.verdict, "reason": report.reason_for(comparison, id)}
        for id, one in comparison.preferences.items()
    }
    return {"compared": compared} if compared else {}


def _calls(report: SuiteReport, comparison: Comparison) -> dict[str, Any]:
    found = tool_calls.differences_as_json(report, comparison)
    return {"broken_calls": found} if found else {}


def approved(report: SuiteReport) -> list[dict[str, Any]]:
    return [
        {"name": name, "score": None if score is None else float(score), "reason": one.reason, "file": one.file}
        for one in (report.findings.against.approvals if report.findings.against else ())
        for name, score in one.losses.items()
    ]


def _since(since: Relaxation) -> dict[str, Any]:
    return {
        "revision": since.revision,
        "deleted": since.deleted,
        "changed_checks": since.changed_checks,
        "relaxed": [one.how for one in since.relaxed],
        "written_off": since.written_off,
        "tolerated": since.tolerated,
        "former_verdict": since.former.verdict if since.former else None,
    }


def _spread(samples: Tally | None) -> dict[str, Any]:
    if not samples:
        return {}
    low, high = interval(samples.passed, samples.total)
    return {"passes": samples.passed, "samples": samples.total, "interval": [round(low, 4), round(high, 4)]}


def _result(report: SuiteReport, result: Result) -> dict[str, Any]:
    spreads, held_out = figures.samples_by_category(result), result.held_out
    return {
        "version": result.side.version.name,
        "label": result.side.version.label,
        "target": result.side.target.name,
        **_tally(result.overall),
        "categories": {name: _tally(tally) | _spread(spreads.get(name)) for name, tally in result.categories.items()},
        **({"holdout": _tally(held_out)} if held_out.total else {}),
        "cases": [_case(report, outcome) for outcome in result.outcomes.values()],
    }


def _tally(tally: Tally) -> dict[str, int]:
    return {"passed": tally.passed, "errors": tally.errors, "total": tally.total}


def _case(report: SuiteReport, outcome: Outcome) -> dict[str, Any]:
    outcome = report.shown(outcome)
    case = outcome.case
    optional = {
        "name": case.name,
        "failure_mode": case.failure_mode,
        "tags": case.tags,
        "metadata": case.metadata,
        "attachments": [one.path for one in case.attachments],
        "judge": [{"criterion": one.criterion, "pass": one.passed, "reason": one.reason} for one in outcome.opinions],
        "review": outcome.review and {"verdict": outcome.review.verdict, "reason": outcome.review.reason},
        "overruled": outcome.overruled,
        "tool_calls": tool_calls.calls_as_json(outcome),
    }
    turns = [
        {"query": turn.query, "reply": reply.text} for turn, reply in zip(case.turns, outcome.transcript, strict=False)
    ]
    return {
        "id": case.id,
        "category": case.category,
        "query": case.query,
        "status": outcome.status,
        "reply": outcome.reply,
        "failures": list(map(_failure, outcome.failures)),
        **({"passes": outcome.passes, "samples": len(outcome.repeats)} if outcome.repeats else {}),
        **({"turns": turns} if len(case.turns) > 1 else {}),
        **{key: value for key, value in optional.items() if value},
    }


def gaps(found: list[Gap]) -> list[dict[str, str]]:
    return [{"kind": gap.kind, "message": gap.problem} for gap in found]


def usage(report: SuiteReport) -> dict[str, Any]:
    return {"seconds": round(report.findings.seconds, 3), **costs.as_json(report.findings.usage, report.columns)}


def _failure(failure: Failure) -> dict[str, Any]:
    return {"check": failure.check, "message": failure.message, **({"form": True} if failure.is_of_form else {})}
