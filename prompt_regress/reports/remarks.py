"""What a report says beside the verdict, in a line each."""

from prompt_regress.gate.comparison import Comparison, Recheck
from prompt_regress.gate.gaps import accept_command
from prompt_regress.gate.references import Run
from prompt_regress.phrases import counted, listed, percent
from prompt_regress.reports import Report, costs
from prompt_regress.reports.wording import command, counts


def changes(report: Report, comparison: Comparison) -> list[str]:
    """What else changed, in a line each."""
    most = None if report.show_all else 8
    lines = [
        f"Known failure {category.name}: {category.known_reason}"
        for category in comparison.categories
        if category.known == "failure" and category.known_reason
    ]
    if comparison.fixed:
        lines.append(f"Fixed: {cut(comparison.fixed, most)}")
    return [*noise(report, comparison), *lines, *new_cases(report, comparison)]


def noise(report: Report, comparison: Comparison) -> list[str]:
    """What fresh samples showed."""
    most, label = None if report.show_all else 5, comparison.candidate.side.label
    lines = []
    for finding, outcome in (("confirmed", "is confirmed"), ("dismissed", "did not hold up in fresh samples")):
        if names := [d.name for d in comparison.drops if d.finding == finding and (d.blocks or d.unconfirmed)]:
            lines.append(f"The drop of {label} in {listed(names, most)} {outcome}.")
    flaky = [f"{id} ({_fresh(about)})" for id, about in comparison.rechecks.items() if about.flaky]
    return lines + ([f"Flaky in fresh samples: {cut(flaky, most)}"] if flaky else [])


def recheck(comparison: Comparison, id: str) -> str:
    about = comparison.rechecks.get(id)
    return f"{'flaky; ' * about.flaky}fresh samples passed {_fresh(about)}" if about else ""


def _fresh(about: Recheck) -> str:
    before = "" if about.before is None else f"{about.before}/{about.samples} before, "
    return f"{before}{about.after}/{about.samples} now"


def new_cases(report: Report, comparison: Comparison) -> list[str]:
    most = None if report.show_all else 5
    cases = [f"{id} ({comparison.candidate.outcomes[id].status})" for id in comparison.new]
    label = comparison.candidate.side.label
    return [f"New in {label}, so not compared: {cut(cases, most)}"] if cases else []


def invitations(report: Report, run: Run) -> list[str]:
    """Gains that `accept` would protect."""
    return [
        f"{version} passes {counted(len(standing.unprotected), 'case')} that no accepted results protect yet. "
        f"To protect them: {command(report, *accept_command(standing.result.side, version))}"
        for version, standing in run.versions.items()
        if standing.unprotected and standing.vs_reference.verdict == "pass"
    ]


def footnotes(report: Report) -> list[str]:
    cases, most = [f"{case.id} ({case.skip})" for case in report.selection.skipped], None if report.show_all else 3
    skipped = [f"Skipped: {cut(cases, most)}"] if cases else []
    scores = [
        f"{r.side.label} {counts(r.held_out)} ({percent(r.held_out.score)})" for r in report.results if r.held_out.total
    ]
    held_out = [f"Held out: {listed(scores)}"] if scores else []
    return [*held_out, *overruled(report), *skipped, *map(costs.spending, report.usage)]


def overruled(report: Report) -> list[str]:
    lines, most = [], None if report.show_all else 3
    for result in report.results:
        reviewed = (report.shown(s) for outcome in result.outcomes.values() for s in outcome.samples if s.overruled)
        cases = list({f"{one.case.id} ({one.status}: {one.review.reason})": None for one in reviewed if one.review})
        if cases:
            lines.append(f"Overruled by a person in {result.side.label}: {cut(cases, most)}")
    return lines


def cut(items: list[str], most: int | None) -> str:
    return listed(items, most) + (" (--all shows them)" if most is not None and len(items) > most else "")
