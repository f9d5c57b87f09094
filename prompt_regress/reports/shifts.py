"""What changed in the replies, for every format: the shifts, the phrases that came and went, and the pairs."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from prompt_regress.domain import Outcome
from prompt_regress.formats.amounts import counted, listed
from prompt_regress.formats.values import shared_start
from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.shifts.changes import Shift
from prompt_regress.reports import figures
from prompt_regress.reports.suite import SuiteReport
from prompt_regress.reports.terminal import Screen, clipped

_WORD = re.compile(r"```|\w+(?:['\u2019]\w+|[.,]\d+)?")
_FOR_PHRASES, _FOR_PAIRS = 60, 300  # changed cases that are read, so that a large suite stays fast
_READ = 1000  # characters of a reply
_LONGEST_PHRASE = 5  # words
_EXCERPT = 200


class Phrase(NamedTuple):
    text: str
    before: int  # replies that have it
    after: int
    of: int  # changed replies that were read


class Pair(NamedTuple):
    before: Outcome
    after: Outcome
    judged: str = ""  # the verdict of `compare` and its reason


def count_line(comparison: Comparison) -> str:
    if not (changes := comparison.reply_changes) or not changes.changed:
        return "No reply changed."
    replies = counted(len(changes.ids), "reply", "replies")
    return f"All {replies} changed." if changes.is_total else f"{len(changes.changed):,} of {replies} changed."


def shift_lines(report: SuiteReport, shifts: list[Shift]) -> list[str]:
    lines = [f"{shift}." for shift in shifts[: report.most(8)]]
    return lines + ([f"... and {len(shifts) - len(lines)} more (--all shows them)"] if shifts[len(lines) :] else [])


def asides(report: SuiteReport) -> list[str]:
    """Name what a pass must not keep quiet about, even in one line: large shifts, and that every reply changed."""
    lines = []
    for comparison in report.comparisons:
        if changes := comparison.reply_changes:
            large = [str(shift) for shift in changes.shifts if shift.is_large]
            whose = f" in {comparison.candidate.side.label}" if report.comparisons[1:] else ""
            more = f"; and {len(large) - 4} more" if large[4:] else ""
            lines += [f"{count_line(comparison)[:-1]}{whose}."] if changes.is_total else []
            lines += [f"Shifted{whose}: {'; '.join(large[:4])}{more}."] if large else []
    return lines


def _visible(report: SuiteReport, comparison: Comparison, ids: Sequence[str], most: int | None) -> list[Pair]:
    """Return at most so many of the pairs, evenly spread, and none that is held out."""
    assert comparison.reference
    old, new = comparison.reference.outcomes, comparison.candidate.outcomes
    shown = [id for id in ids if report.options.show_holdout or not (new[id].case.tags and new[id].case.held_out)]
    step = -(-len(shown) // most) if most and shown else 1
    judged = {id: f"{one.verdict}: {one.reason}" for id in shown[::step] if (one := comparison.preferences.get(id))}
    return [Pair(old[id].samples[0], new[id].samples[0], judged.get(id, "")) for id in shown[::step]]


def _words(outcome: Outcome) -> list[str]:
    return _WORD.findall(" ".join(reply.text[:_READ] for reply in outcome.transcript).lower())


def _phrases_in(outcome: Outcome) -> set[tuple[str, ...]]:
    words = _words(outcome)
    sizes = range(1, _LONGEST_PHRASE + 1)
    return set().union(*(zip(*(words[n:] for n in range(size)), strict=False) for size in sizes))


def phrases(report: SuiteReport, comparison: Comparison, most: int = 3) -> tuple[list[Phrase], list[Phrase]]:
    """Return the phrases that came, and those that went."""
    if not (changes := comparison.reply_changes):
        return [], []
    pairs = _visible(report, comparison, changes.changed, _FOR_PHRASES)
    old, new = Counter[tuple[str, ...]](), Counter[tuple[str, ...]]()
    for pair in pairs:
        old.update(_phrases_in(pair.before))
        new.update(_phrases_in(pair.after))
    # Among thousands of phrases some move by chance, so it takes more where nothing else has shifted.
    fewest = max(len(pairs) / 4, 4 if changes.shifts else 8)

    def risen(rare: Counter[tuple[str, ...]], common: Counter[tuple[str, ...]]) -> list[Phrase]:
        found = [words for words, count in common.items() if count >= fewest and count >= 8 * rare[words]]
        found = [
            words for words in found if words[1:] or len(words[0]) > 4 or not words[0].isascii() or words == ("```",)
        ]
        chosen, used = list[Phrase](), set[str]()
        for words in sorted(found, key=lambda words: (rare[words] - common[words], -len(words), words)):
            if len(chosen) < most and used.isdisjoint(words):
                chosen.append(Phrase(" ".join(words), old[words], new[words], len(pairs)))
            used.update(words)
        return chosen

    return risen(old, new), risen(new, old)


def phrase_lines(report: SuiteReport, comparison: Comparison) -> list[str]:
    return [
        f"Phrases that {verb}: "
        + listed([f'"{one.text}" ({one.before} to {one.after} of {one.of} replies)' for one in found])
        for verb, found in zip(("came", "went"), phrases(report, comparison, report.most(2) or 10), strict=True)
        if found
    ]


def most_changed(report: SuiteReport, comparison: Comparison, most: int | None) -> list[Pair]:
    """Return the pairs that share the fewest words. Where a check flipped, the reports tell of that already."""
    if not (changes := comparison.reply_changes):
        return []

    def likeness(pair: Pair) -> float:
        old, new = set(_words(pair.before)), set(_words(pair.after))
        return (len(old & new) + 1) / (len(old | new) + 1)

    flipped = {*comparison.broken, *comparison.fixed}.difference(comparison.preferences)
    ids = [id for id in changes.changed if id not in flipped]
    return sorted(_visible(report, comparison, ids, _FOR_PAIRS if most else None), key=likeness)[:most]


def excerpts(pair: Pair, longest: int | None = _EXCERPT) -> list[tuple[str, str]]:
    """Return the first turn that differs, with both replies from near where they part, and the judge's word."""
    turns = zip(pair.after.case.turns, pair.before.transcript, pair.after.transcript, strict=False)
    texts = [(turn.query, old.text, new.text) for turn, old, new in turns]
    query, old, new = next((one for one in texts if one[1] != one[2]), texts[0])
    if old == new:
        old, new = (
            listed([f"{call.name}({call.arguments})" for call in one.calls]) for one in (pair.before, pair.after)
        )
    if longest and (shared := shared_start(old, new)) > longest // 2:
        old, new = (f"...{text[shared - longest // 4 :]}" for text in (old, new))
    return [
        (label, clipped(text, longest) or "(no text)")
        for label, text in (("query", query.strip()), ("before", old), ("now", new))
    ] + ([("judge", pair.judged)] if pair.judged else [])


def terminal_lines(report: SuiteReport, comparison: Comparison, screen: Screen) -> list[str]:
    assert comparison.reply_changes
    shifts, pairs = comparison.reply_changes.shifts, most_changed(report, comparison, report.most(2))
    if not (shifts or pairs or comparison.reply_changes.is_total):
        return []
    whose = f" of {comparison.candidate.side.label}" if len(report.judgement.standings) > 1 else ""
    lines = screen.wrap(f"What changed in the replies{whose}: {count_line(comparison).lower()}", "strong")
    for line in shift_lines(report, shifts):
        lines += screen.wrap(line, "warn", indent=2)
    for line in phrase_lines(report, comparison):
        lines += screen.wrap(line, indent=2)
    for pair in pairs:
        (_, query), *replies = excerpts(pair, report.most(_EXCERPT))
        lines += screen.wrap(f"{figures.case_heading(pair.after)}  {query}", indent=2, hang=4)
        for label, text in replies:
            lines += screen.wrap(f"{label + ':':<7} {text}", indent=4, hang=8)
    return lines
