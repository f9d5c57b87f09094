"""The words of a pull request's comment, for a reviewer who has never seen the tool."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from prompt_regress.domain import Outcome, Tally
from prompt_regress.formats.amounts import counted, listed, percent
from prompt_regress.formats.values import shared_start
from prompt_regress.gate.comparison import CategoryChange, Comparison, Mark
from prompt_regress.gate.gaps import unanswered_in
from prompt_regress.gate.rules import blocks_by_rules
from prompt_regress.reports import figures, naming, remarks, sentences
from prompt_regress.reports.suite import SuiteReport

if TYPE_CHECKING:
    from prompt_regress.reports.overview import Line, Overview

_MOST_TURNS = 6
_SHARED = 300  # characters that two replies may have in common before their start is left out
_MARKS: dict[Mark, str] = {
    "blocks": "worse, which fails this check",
    "warns": "worse, but not critical",
    "did_not_hold": "no worse when asked again",
    "not_ruled_out": "may be worse",
    "inherited": "worse since earlier changes",
    "not_confirmed": "seems worse, not confirmed",
    "left": "seems worse, not asked again",
    "approved": "loss approved",
    "none": "",
}
_KNOWN = {"no": "", "failure": "known to fail", "fixed": "fixed, so take it out of known_failures"}


# The first line


def headline(report: SuiteReport) -> str:
    return " ".join(
        [f"{figures.title(report.deciding.verdict)}: {finding(report)}", *sentences.approved_in_pass(report)]
    )


def overview_headline(overview: "Overview") -> str:
    verdict = overview.verdict
    lines = [line for line in overview.lines if line.verdict == verdict]
    reports = [line.report for line in lines if line.report]
    if not lines:
        return f"{figures.title(verdict)}: {naming.closed(overview.gaps[0].problem)}"
    findings = {line.name: about(line) for line in lines}
    if verdict == "pass":  # A suite with something to tell comes before those where all is well.
        calm = {line.name for line in lines if line.report and _is_calm(line.report)}
        findings = {name: found for name, found in findings.items() if name not in calm}
        if calm:
            names = listed(sorted(calm), 8)
            findings[names] = f"no case that passed before fails now{_where(reports[0])}."
    said = [f"{name}: {found}" for name, found in findings.items()]
    more = [f"The table has {len(said) - 3:,} more."] if said[3:] else []
    return " ".join([f"{figures.title(verdict)}:", *said[:3], *more, *overview.approved])


def about(line: "Line") -> str:
    return finding(line.report) if line.report else naming.closed(line.reason)


def finding(report: SuiteReport) -> str:
    """Say what got worse, what could not be told, or what was ruled out."""
    deciding = report.deciding
    if deciding.blocked:
        which = f"in {deciding.candidate.side.label}, " if len(report.judgement.standings) > 1 else ""
        return f"{which}{'; '.join(_worse(deciding))}.{_despite(deciding)}"
    if deciding.gaps:
        return _unverified(report)
    if not deciding.reference:
        return f"there is no earlier version to compare with; {_passing(deciding.candidate.overall, 'the')}."
    doubts = [sentences.not_ruled_out(report.comparisons), *remarks.shifted(report)]
    return " ".join(filter(None, [f"{_passed(report)}{_where(report)}.", *doubts]))


def _worse(comparison: Comparison) -> list[str]:
    since = comparison.blocking_anchor
    shown, how = (since, "got worse over several changes") if since else (comparison, "got worse")
    drops = [drop for drop in shown.drops if drop.blocks or since]
    fallen = [drop.name for drop in drops if drop.scope == "category"]
    changes = sorted(
        (one for one in shown.categories if one.name in fallen), key=lambda c: c.after.score - c.before.score
    )
    parts = [f"{one.name} {how}: {_fall(one.before, one.after, 'its')}" for one in changes[:2]]
    if changes[2:]:
        parts.append(f"so did {listed([one.name for one in changes[2:]], 3)}")
    if not fallen and any(drop.scope == "overall" for drop in drops):
        parts.append(f"the replies {how} overall: {_fall(shown.before, shown.after, 'the')}")
    if owed := {id for drop in drops for id in drop.owed}:
        parts.append(f"that is on top of {counted(len(owed), 'case')} lost earlier")
    if pinned := [drop.name for drop in comparison.drops if drop.blocks and drop.scope == "pinned"]:
        parts.append(f"{listed(pinned, 3)} must always pass, but {'fail' if pinned[1:] else 'fails'} now")
    others = comparison._replace(drops=[drop for drop in comparison.drops if drop.scope != "pinned"])
    return parts + blocks_by_rules(others, fallen)


def _passing(tally: Tally, whose: str) -> str:
    if tally.total == 1:
        return f"{whose} one case {'passes' if tally.passed else 'fails'}"
    return f"{tally.passed:,} of {whose} {counted(tally.total, 'case')} {'passes' if tally.passed == 1 else 'pass'}"


def _fall(before: Tally, after: Tally, whose: str) -> str:
    if before.errors or after.errors:
        failing = after.total - after.passed - after.errors
        unchecked = f"{max(before.errors, after.errors):,} could not be checked"
        verb = "fails" if failing == 1 else "fail"
        return f"{failing:,} of {whose} {counted(after.total, 'case')} {verb} now, and {unchecked}"
    if after.passed >= before.passed:
        return f"{whose} cases fail more often when they are asked again"
    return _passing(after, whose) + (f", down from {before.passed:,}" if after.total > 1 else " now")


def _despite(comparison: Comparison) -> str:
    before, after = comparison.before, comparison.after
    if after.passed <= before.passed or before.errors or after.errors:
        return ""
    return f" The overall score hides this: it rose from {percent(before.score)} to {percent(after.score)}."


def is_unchecked(report: SuiteReport) -> bool:
    """Tell whether not one case could be checked, as in a fork, which has no key."""
    tallies = [comparison.candidate.overall for comparison in report.comparisons]
    return all(0 < tally.errors == tally.total for tally in tallies)


def _unverified(report: SuiteReport) -> str:
    deciding = report.deciding
    if is_unchecked(report):
        return "nothing was checked, so it is not known whether the replies got worse."
    if loosened := [gap.problem for gap in deciding.gaps if gap.names and gap.kind in ("case_gone", "gate_relaxed")]:
        more = f", and {len(loosened) - 1:,} more below" if loosened[1:] else ""
        return f"a person has to approve that {loosened[0]}{more}."
    if unanswered_in(deciding):
        what = remarks.errors(report) or ["some replies are missing."]
        return f"it is not known whether the replies got worse: {what[0]}"
    return naming.closed(deciding.gaps[0].problem)


def _where(report: SuiteReport) -> str:
    chosen = report.selection.filter
    return f" (only {'a sample was' if chosen.sample else 'selected cases were'} run)" if chosen else ""


def _is_calm(report: SuiteReport) -> bool:
    has_news = remarks.excused(report) or remarks.shifted(report)
    return not has_news and not any(one.broken or one.undecided for one in report.comparisons)


def _passed(report: SuiteReport) -> str:
    compared = [one for one in report.comparisons if one.reference]
    broken = [(one, id) for one in compared for id in one.broken]
    if not broken:
        passed = counted(sum(one.before.passed for one in compared), "case")
        helped = ", with a person's overrule" if remarks.excused(report) else ""
        what = f"none of the {passed} that passed before fails now"
        return f"{what if len(compared) == 1 else 'no version lost a case against what it was compared with'}{helped}"
    lost = [(one, id) for one, id in broken if one.candidate.counts(id) and id not in one.dismissed]
    if not lost:
        is_approved = any(not one.candidate.counts(id) for one, id in broken)
        again = f"{counted(len(broken), 'case')} failed at first, but passed when asked again"
        return "no case got worse but for what is approved" if is_approved else again
    names = dict.fromkeys(one.candidate.outcomes[id].case.category for one, id in lost)
    fail = "fail" if lost[1:] else "fails"
    return f"{counted(len(lost), 'case')} that passed before {fail} now (in {listed(names, 3)}), which does not block"


# Under it


def notices(report: SuiteReport) -> list[str]:
    """Return what people decided, and what the change takes away from the check."""
    decided = [*sentences.approved_in_pass(report), *remarks.excused(report), *remarks.overruled(report)]
    return [*decided, *taken_away(report), *remarks.cautions(report)]


def taken_away(report: SuiteReport) -> list[str]:
    """Name what is deleted or loosened and has no gap to say so, since it is approved or needs no approval."""
    if not (report.findings.against and (found := report.findings.relaxation)):
        return []
    named = {name for gap in report.judgement.gaps for name in gap.names}
    lists = {"deletes or skips": found.deleted, "alters the checks or the category of": found.changed_checks}
    lines = [
        f"This change {what} {counted(len(left), 'case')}: {listed(left, 10)}."
        for what, ids in lists.items()
        if (left := [id for id in ids if id not in named])
    ]
    loosened = (one.how for one in found.relaxed if named.isdisjoint(one.names))
    return lines + [f"This change makes the check more lenient: {naming.closed(how)}" for how in loosened]


def introduction(report: SuiteReport) -> str:
    deciding = report.deciding
    what = f"this change with {against.base}" if (against := report.findings.against) else ""
    compared = f"It compared {what or naming.pairing(deciding)}" if deciding.reference else "It ran"
    if len(report.comparisons) > 1:
        compared = f"It checked {counted(len(report.comparisons), 'version')}"
    advice = f" {sentences.do_not_promote(deciding.candidate.side)}" if deciding.blocked and not what else ""
    return (
        "prompt-regress sends saved test queries, called cases, and checks the replies. "
        f"{compared} on {naming.closed(naming.scope(report))}{advice}"
    )


def remark(category: CategoryChange) -> str:
    words = ["critical" if category.critical else "", _MARKS[category.mark], _KNOWN[category.known]]
    return "; ".join(filter(None, words))


def worst_first(comparison: Comparison) -> list[list[Outcome]]:
    """Order the broken cases: those that block, then critical ones, and last those that passed when asked again."""
    blocking = {id for drop in comparison.drops if drop.blocks and drop.scope != "overall" for id in drop.ids}
    critical = {category.name for category in comparison.categories if category.critical}
    dismissed = set(comparison.dismissed)

    def rank(outcome: Outcome) -> tuple[bool, ...]:
        return outcome.case.id in dismissed, outcome.case.id not in blocking, outcome.case.category not in critical

    groups = (
        group for _, own in figures.broken_by_category(comparison) for group in figures.alike(sorted(own, key=rank))
    )
    return sorted(groups, key=lambda group: rank(group[0]))


def exchange(before: Outcome, after: Outcome) -> Iterator[tuple[str, str]]:
    """Give each turn's query and both replies, with their labels."""
    turns = after.case.turns
    if len(turns) > _MOST_TURNS:
        yield "Earlier turns", f"{len(turns) - _MOST_TURNS:,} left out"
    for number, turn in list(enumerate(turns))[-_MOST_TURNS:]:
        yield f"Query {number + 1}" if turns[1:] else "Query", turn.query
        old, new = (one.transcript[number].text if one.transcript[number:] else "" for one in (before, after))
        if old == new:
            yield "Reply before and now", new or "(no text)"
            continue
        if (shared := shared_start(old, new)) > _SHARED:
            old, new = (f"...{text[shared - _SHARED // 3 :]}" for text in (old, new))
        yield "Reply before", old or "(no text)"
        yield "Reply now", new or "(no text)"
