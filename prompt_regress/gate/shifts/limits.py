"""`max_change`: a shift past its limit blocks, on a model only once fresh samples of both sides confirm it."""

from collections.abc import Iterator, Sequence
from math import sqrt
from typing import NamedTuple

from prompt_regress.domain import MEANS, SHARES, Result, Rules, Trait, sides_differ
from prompt_regress.gate import gaps
from prompt_regress.gate.comparison import Breach, Comparison, Finding, Gap
from prompt_regress.gate.sampling.samples import Sampling
from prompt_regress.gate.sampling.statistics import CONVINCING
from prompt_regress.gate.shifts.chance import chance_of_rise, mean, moves, standard_error
from prompt_regress.gate.shifts.changes import Paired, Shift
from prompt_regress.gate.shifts.samples import MOST_OF_A_CASE, ROUNDS, Replies, Slot, slots_of, take
from prompt_regress.gate.shifts.traits import Measured, Values, is_answered

NAME = "max_change"  # of the rule, and so of its approval
FEWEST_CASES = 5  # of a category that is held to the limits by itself
_ROUNDING = 1e-11


class Question(NamedTuple):
    """Has one trait moved in one direction past its limit?"""

    trait: Trait
    limit: float
    direction: int  # 1 or -1
    category: str | None
    ids: list[str]
    old: Replies  # the reference or the anchor
    rest: Sequence[str] = ()  # further cases, which count with their first pass

    def afresh(self, side: Replies, slots: Sequence[Slot]) -> Values | None:
        """Return the fresh values, each mixed with the rest so that their mean is that of all the cases."""
        values = side.afresh(self.trait, slots)
        if not (values and self.rest):
            return values
        if not (others := side.at_first(self.trait, self.rest)):
            return None
        own, total = len(self.ids), sum(others)
        return [(value * own + total) / (own + len(others)) for value in values]

    def narrowed(self, pairs: Paired) -> "Question | None":
        """If a few cases take the mean past the limit, ask about those, since samples of all would miss them."""
        excess = self.excess(pairs)
        if self.category or self.trait == "latency" or self.old.is_stored or mean(excess) <= 0:
            return None
        far = mean(excess) + standard_error(excess) * sqrt(len(excess))
        rest = {id: one for id, one in zip(self.ids, excess, strict=True) if one <= far}
        few = [id for id in self.ids if id not in rest]
        return self._replace(ids=few, rest=list(rest)) if few and sum(rest.values()) <= 0 else None

    def excess(self, pairs: Paired) -> list[float]:
        """Return how far each pair is past the limit. The mean is above zero if the shift is."""
        is_share = self.trait in SHARES
        return [
            self.direction * (new - old) - self.limit * (1 if is_share else old) - _ROUNDING
            for old, new in zip(*pairs, strict=True)
        ]

    def chance(self, pairs: Paired) -> float:
        return chance_of_rise([self.direction * weight for weight in moves(*pairs)])

    def is_suspect(self, pairs: Paired) -> bool:
        """Tell whether to take samples. A first pass may be lucky, but not every small category may cost some."""
        excess = self.excess(pairs)
        if self.category:
            return mean(excess) > 0 and self.chance(pairs) < 0.1
        return mean(excess) + standard_error(excess) > 0 and mean(self._replace(limit=self.limit / 2).excess(pairs)) > 0

    def finding(self, pairs: Paired, slots: Sequence[Slot], is_last: bool) -> Finding:
        excess = self.excess(pairs)
        past, error = mean(excess), _error(excess, len({id for id, _ in slots}))
        if past > (1 if is_last else 2.5) * error and self.chance(pairs) < CONVINCING:
            return "confirmed"
        if is_last:
            return "undecided" if past > 0 else "dismissed"
        # A rare trait may not have shown itself yet.
        return "dismissed" if past + 1.5 * max(error, (self.trait in SHARES) / len(excess)) < 0 else "open"


def _error(values: list[float], cases: int) -> float:
    """Return the standard error of the mean. With several samples of each case, only their own spread counts."""
    if len(values) == cases:
        return standard_error(values)
    return sqrt(sum(standard_error(values[n::cases]) ** 2 for n in range(cases))) / cases


def unmeasurable(candidate: Result, rules: Rules) -> list[Gap]:
    target = candidate.side.target
    measured = Measured(filter(is_answered, candidate.outcomes.values()), target)
    found = []
    for trait in rules.max_change:
        if trait in MEANS and measured.outcomes and measured.of(trait) is None:
            why = "has no price" if trait == "cost" and not target.price else "does not count tokens"
            why = "has replies that were recorded without their time" if trait == "latency" else why
            who = "a simulator has no tokens and takes no time" if target.can.is_simulated else f"{target.name} {why}"
            found.append(_not_measured(trait, who))
    return found


def _not_measured(trait: Trait, why: str) -> Gap:
    problem = f"the limit of max_change on {trait} cannot be measured: {why}"
    return Gap("not_measured", problem, "Mend that, or take the limit out of the config.", names=(NAME,))


class Limits:
    """Holds one comparison to the limits. The results have their tokens and times, as far as those are known."""

    def __init__(self, comparison: Comparison, reference: Result, anchor: Result | None, rules: Rules) -> None:
        candidate = comparison.candidate
        self.comparison, self.rules = comparison, rules
        self.new, self.reference = Replies(candidate, candidate), Replies(reference, candidate)
        self.is_edited = sides_differ(reference.side, candidate.side)
        self.olds = [self.reference]
        if anchor and sides_differ(anchor.side, candidate.side):
            self.olds.append(Replies(anchor, candidate))
        self.blocked: set[Trait] = set()
        self.questions = list(self._questions())
        if comparison.changes.moves_anchor and not comparison.has_drifted and self._has_used_up_some():
            self.comparison = comparison.moving_anchor(False)

    def _has_used_up_some(self) -> bool:
        """Tell whether a fifth of a limit is used up. The anchor then stays, or a gain would write off the shift."""
        oldest = self.olds[-1]
        return not oldest.is_stored and any(
            mean(question._replace(limit=question.limit / 5).excess(pairs)) > 0
            for question, pairs in self.questions
            if pairs and question.old is oldest and not question.category and question.trait != "latency"
        )

    def at_their_word(self, is_certain: bool) -> Comparison:
        """Decide by the first pass. Where that is certain, the same calls were made, so time plays no part."""
        for question, pairs in self.questions:
            if question.trait in self.blocked:
                continue
            if question.trait == "latency" and not self._was_timed_today(question.old):
                if not is_certain:
                    self._cannot_measure(question, "both versions must be asked again, at the same time")
            elif not pairs:
                self._cannot_measure(question, f"it is not known of {question.old.result.side.label}")
            elif mean(question.excess(pairs)) > 0:
                between = self.reference.at_first(question.trait, question.ids) or pairs.before
                self._past(question, pairs, adds=question.direction * (mean(pairs.after) - mean(between)) > 0)
        return self.comparison

    def confirmed(self, first: int) -> Sampling[Comparison]:
        """Sample from the number `first` on. The first pass's times may be days apart, so they rule nothing out."""
        asked = [
            question
            for question, pairs in self.questions
            if (not question.category and (not pairs or question.trait == "latency"))
            or (pairs and question.is_suspect(pairs))
        ]
        asked += [narrow for question, pairs in self.questions if pairs and (narrow := question.narrowed(pairs))]
        for round in range(len(ROUNDS)):
            yield from take(((self._sides(one), self._slots(one, round)) for one in asked), first, self.rules.reword)
            if causes := {cause: None for side in (self.new, *self.olds) for cause in side.errors}:
                return self.comparison.with_gaps(
                    [gaps.unanswered("the limits of max_change were not checked", one) for one in causes]
                )
            asked = [one for one in asked if one.trait not in self.blocked and self._look_at(one, round) == "open"]
            asked = [one for one in asked if one.trait not in self.blocked]
        self._list_latency()
        return self.comparison

    def _questions(self) -> Iterator[tuple[Question, Paired | None]]:
        """Yield each question with the first pass's values: those of the reference first, and those of all cases."""
        changes = self.comparison.reply_changes
        assert changes
        scopes: dict[str | None, list[str]] = {None: changes.ids}
        for name, own in changes.categories.items():
            if self.rules.is_critical(name) and FEWEST_CASES <= len(own) < len(changes.ids):
                scopes[name] = [changes.ids[n] for n in own]
        for old in self.olds:
            known = {id for id, outcome in old.result.outcomes.items() if is_answered(outcome)}
            for category, every in scopes.items():
                ids = [id for id in every if id in known]
                for trait, limit in self.rules.max_change.items():
                    if after := self.new.at_first(trait, ids):
                        before = old.at_first(trait, ids)
                        pairs = Paired(before, after) if before else None
                        may_fall = before and (trait == "length" or trait in SHARES)
                        direction = -1 if may_fall and sum(after) < sum(before or ()) else 1
                        yield Question(trait, float(limit), direction, category, ids, old), pairs

    def _sides(self, question: Question) -> list[Replies]:
        return list(dict.fromkeys([question.old, self.reference, self.new]))

    def _slots(self, question: Question, round: int) -> list[Slot]:
        """Return the samples that a round wants. A stored reply can stand in only one pair."""
        return slots_of(question.ids, round, 1 if question.old.is_stored else MOST_OF_A_CASE)

    def _look_at(self, question: Question, round: int) -> Finding:
        old, slots = question.old, self._slots(question, round)
        if not ((before := question.afresh(old, slots)) and (after := question.afresh(self.new, slots))):
            self._cannot_measure(question, f"it cannot be had from {old.result.side.label} any more")
            return "undecided"
        pairs, is_last = Paired(before, after), slots == self._slots(question, len(ROUNDS) - 1)
        finding = question.finding(pairs, slots, is_last)
        if finding == "confirmed":
            between = question.afresh(self.reference, slots) or before
            # An edit that takes what ships past the limit adds to it, however little.
            crosses = mean(question.excess(Paired(before, between))) <= 0
            self._past(question, pairs, adds=crosses or question.chance(Paired(between, after)) < 0.02)
        elif finding == "undecided":
            problem = f"{self._reason(question, pairs)}, but the samples neither confirm that nor rule it out"
            gap = Gap("undecided", problem, gaps.or_accept("Undo the change", "it"), names=(NAME,))
            if old is self.reference and old.is_stored and self.is_edited:
                self._ask_a_person(gap)
            else:
                self.comparison = self.comparison.with_notes([gap])
        return finding

    def _past(self, question: Question, pairs: Paired, adds: bool) -> None:
        reason = self._reason(question, pairs)
        if question.old is not self.reference and not adds:
            note = Gap("undecided", f"{reason}; this edit does not add to that", "")
            self.comparison = self.comparison.with_notes([note])
            return
        self.blocked.add(question.trait)
        self.comparison = self.comparison._replace(
            breaches=[*self.comparison.breaches, Breach(reason, "", False, NAME)]
        )
        if question.old is self.reference:
            self._list(pairs.shift(question.trait, question.category))

    def _reason(self, question: Question, pairs: Paired) -> str:
        since = "" if question.old is self.reference else "since an earlier version (the anchor), "
        limit = f"{question.limit * 100:g}{' points' if question.trait in SHARES else '%'}"
        return f"{since}{pairs.shift(question.trait, question.category)} (max_change allows {limit})"

    def _cannot_measure(self, question: Question, why: str) -> None:
        if question.old is not self.reference:
            self.comparison = self.comparison.with_notes([gaps.no_anchor(f"for {question.trait}, {why}")])
        elif self.is_edited:
            way_out = "If a person decides to accept the change unchecked:"
            self._ask_a_person(_not_measured(question.trait, why)._replace(way_out=way_out))

    def _ask_a_person(self, gap: Gap) -> None:
        self.comparison = self.comparison.with_gaps([gap._replace(command=gaps.accept_command(self.new.result.side))])

    def _was_timed_today(self, old: Replies) -> bool:
        changes = self.comparison.reply_changes
        return old is self.reference and changes is not None and "latency" in changes.values

    def _list_latency(self) -> None:
        """List a shift of latency if the fresh samples show one, whichever limit asked for them."""
        slots = [slot for slot in self.new.fresh if slot in self.reference.fresh]
        if (before := self.reference.afresh("latency", slots)) and (after := self.new.afresh("latency", slots)):
            shift = Paired(before, after).shift("latency")
            if shift.matters and min(map(chance_of_rise, (moves(before, after), moves(after, before)))) < CONVINCING:
                self._list(shift)

    def _list(self, shift: Shift) -> None:
        changes = self.comparison.reply_changes
        if changes and not any(
            one.trait == shift.trait and one.category in (None, shift.category) for one in changes.shifts
        ):
            self.comparison = self.comparison._replace(reply_changes=changes._replace(shifts=[*changes.shifts, shift]))
