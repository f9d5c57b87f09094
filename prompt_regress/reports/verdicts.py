"""The verdict in words: what it is, why, and what to do next."""

from prompt_regress.gate.comparison import Comparison, Gap
from prompt_regress.gate.gaps import accept_command
from prompt_regress.gate.references import Run, Standing
from prompt_regress.phrases import counted, listed, percent
from prompt_regress.reports import Report
from prompt_regress.reports.wording import TONES, command, counts, pairing, sentence, title

_GAP_NAMES = {
    "error": "some cases could not be checked",
    "recording": "recordings are missing",
    "recording_not_staged": "recordings are not staged",
    "case_gone": "accepted cases are gone",
    "nothing_accepted": "nothing is accepted yet",
    "unprotected": "cases that pass now are not protected yet",
    "drifted": "the model no longer gives the accepted results",
    "no_shared_case": "the two sides share no case",
    "nothing_passes": "cases that matter pass on neither side",
    "edit_not_sent": "the edit does not reach the target",
    "blind_simulator": "the simulator did not react to the edit",
}


def summary(report: Report) -> str:
    """Why the whole report has its verdict, in one sentence."""
    passed = [comparison for comparison in report.comparisons if comparison.verdict == "pass"]
    if report.deciding.verdict != "pass" or len(passed) == 1:
        return reason(report.deciding)
    broken = sum(len(comparison.broken) for comparison in passed)
    losses = f"; {counted(broken, 'case')} broke, which does not block" * bool(broken)
    standings = report.subject.versions if isinstance(report.subject, Run) else {}
    history = [version for version, standing in standings.items() if standing.vs_baseline.blocked]
    aside = f"; the rejected {listed(history, 5)} {'are' if history[1:] else 'is'} kept as history" * bool(history)
    return f"No version regressed against its reference{losses}{aside}."


def reason(comparison: Comparison) -> str:
    """Why one comparison has its verdict, in one sentence."""
    before, after = percent(comparison.before.score), percent(comparison.after.score)
    rose = comparison.after.passed - comparison.before.passed
    overall = f"The overall score {'rose' if rose > 0 else 'fell'} from {before} to {after}"
    if not comparison.reference:
        overall = f"The overall score is {percent(comparison.candidate.overall.score)}"
    elif not rose:
        overall = f"The overall score stayed at {after}"
    if comparison.blocked:
        return f"{overall}{', but' if rose >= 0 else ':'} {' and '.join(_blocks(comparison))}."
    if comparison.gaps:
        return f"Nothing blocks, but there is a gap in the evidence: {_GAP_NAMES[comparison.gaps[0].kind]}."
    if not comparison.reference:
        return f"{overall}, and there is nothing to compare it with yet."
    if any(drop.unconfirmed for drop in comparison.drops):
        return f"{overall}; a drop that would block did not hold up in fresh samples."
    if comparison.broken:
        return f"{overall}; {counted(len(comparison.broken), 'case')} broke, which does not block."
    return f"{overall}, and no case broke."


def _blocks(comparison: Comparison) -> list[str]:
    falls = [
        f"{category.name} (critical) fell "
        + (f"from {counts(category.before)} to {counts(category.after)}" if category.dropped else "in fresh samples")
        for category in comparison.categories
        if category.name in comparison.blocking
    ]
    blocks = falls if len(falls) <= 3 else [f"{len(falls)} critical categories fell ({listed(comparison.blocking, 3)})"]
    if not blocks and any(drop.scope == "overall" and drop.blocks for drop in comparison.drops):
        blocks.append("more cases were lost than the threshold allows")
    if strict := [drop.name for drop in comparison.drops if drop.scope == "case" and drop.blocks]:
        blocks.append(f"strict mode allows no broken case ({listed(strict, 3)})")
    if comparison.missed_floor is not None:
        blocks.append(f"the score is under min_score ({percent(comparison.missed_floor)})")
    return blocks


def verdict_line(report: Report) -> str:
    """The verdict, and the comparison that gave it."""
    deciding, chosen = report.deciding, report.selection.filter
    if deciding.verdict == "pass":
        extent = ", on a sample" if chosen.sample else ", on the selected cases" if chosen else ""
        return f"PASS: {_passed(report)}{extent}."
    line = f"{title(deciding.verdict)}: {pairing(deciding)}."
    return f"{line} DO NOT PROMOTE {deciding.candidate.side.label}." if deciding.blocked else line


def _passed(report: Report) -> str:
    passed = [comparison for comparison in report.comparisons if comparison.verdict == "pass"]
    own = [c.candidate.side.label for c in passed if _is_against_own(c)] if len(passed) > 1 else []
    others = [pairing(c) for c in passed if c.candidate.side.label not in own]
    against_own = [f"{listed(own, 8)} against {'their' if own[1:] else 'its'} accepted results"] if own else []
    return "; ".join(filter(None, [*against_own, listed(others, 3)]))


def _is_against_own(comparison: Comparison) -> bool:
    reference = comparison.reference
    return bool(
        reference and reference.side.accepted_on and reference.side.address == comparison.candidate.side.address
    )


def next_step(report: Report) -> str:
    deciding = report.deciding
    side = deciding.candidate.side
    if (
        deciding.reference
        and any(drop.blocks for drop in deciding.drops)
        and not all(deciding.candidate.outcomes[id].case.held_out for id in deciding.broken)
        and deciding.reference.side.prompt != side.prompt
    ):
        sides = [side.address] if _is_against_own(deciding) else [deciding.reference.side.address, side.address]
        return f"Find the guilty line: {command(report, 'blame', *sides, *report.judging)}"
    if deciding.verdict == "not_compared" and not deciding.candidate.overall.passed:
        return "No case passes, so there is nothing to protect yet: mend the prompt or the checks."
    if deciding.verdict == "not_compared":
        return f"Make these results the reference: {command(report, *accept_command(side))}"
    return ""


def conclusion(report: Report) -> str:
    """The last line."""
    return f"{verdict_line(report)} {next_step(report)}".rstrip()


def standing_of(standing: Standing) -> tuple[str, str]:
    """A version's verdict against the baseline and, if that is not what counts, against its reference."""
    comparison, deciding = standing.vs_baseline, standing.vs_reference
    text, tone = _judged(comparison) if comparison.reference else "baseline", TONES[comparison.verdict]
    if deciding.reference is comparison.reference:
        return (_judged(deciding), TONES[deciding.verdict]) if deciding.reference else (text, tone)
    if deciding.verdict != "pass" or not (standing.is_accepted and _is_against_own(deciding)):
        return f"{text}; {_judged(deciding)}", TONES[deciding.verdict]
    if comparison.blocked:
        return f"{text}; accepted as history", "warn"
    return f"{text}; accepted", tone


def _judged(comparison: Comparison) -> str:
    assert comparison.reference
    where = f" on {listed(comparison.blocking, 3)}" if comparison.blocking else ""
    return f"{title(comparison.verdict)} against {comparison.reference.side.label}{where}"


def gaps(report: Report) -> list[Gap]:
    found = {gap.problem: gap for comparison in report.comparisons for gap in comparison.gaps}
    return list(found.values())


def gap_text(report: Report, gap: Gap) -> str:
    arguments = report.online if gap.kind == "recording" else gap.command
    problem = sentence(gap.problem[0].upper() + gap.problem[1:])
    return " ".join(filter(None, [problem, gap.way_out, command(report, *arguments) if arguments else ""]))
