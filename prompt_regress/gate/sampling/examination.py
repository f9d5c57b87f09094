"""The samples and the open questions of one comparison, and how they become its findings."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from math import sqrt
from typing import NamedTuple

from prompt_regress.domain import Failure, Result, Rules, may_be_gone
from prompt_regress.gate import gaps
from prompt_regress.gate.anchor import compare_with_anchor
from prompt_regress.gate.compare import scopes
from prompt_regress.gate.comparison import Comparison, Drop, Finding, Gap, Interval, ScopeKey
from prompt_regress.gate.sampling.samples import Pair, Samples, Sampling
from prompt_regress.gate.sampling.sequential import Question, look_afresh
from prompt_regress.gate.sampling.statistics import chance_of_flips

_BEYOND_DOUBT = 1e-6  # a p-value of the first pass


class Inquiry(NamedTuple):
    """How far to look, and what else is known."""

    rules: Rules = Rules()
    first_sample: int = 1  # the lowest sample number that the first pass has not used
    first_afresh: int = 10**6  # and one that no other candidate has
    decides: bool = False  # the comparison gives a verdict, so drops are ruled out and single cases looked into
    protects: bool = False  # and so are gains
    anchor: Result | None = None
    keeps_evidence: bool = False  # later edits will be held against the same reference or anchor
    blocked_before: frozenset[ScopeKey] = frozenset()  # these very sides
    blocked_alike: frozenset[ScopeKey] = frozenset()  # an edit with a changed line in common
    has_varied: bool = False  # when such an edit was blocked


class Anchored(NamedTuple):
    plain: Comparison
    pair: Pair


def threshold_of(drop: Drop) -> float:
    """Return the scope's whole threshold in cases, as the yardstick of how near is near enough."""
    return max(float(drop.allowed + len(drop.owed)), 0.5)


class Examination:
    def __init__(self, plain: Comparison, inquiry: Inquiry) -> None:
        assert plain.reference
        self.plain, self.inquiry, self.rules = plain, inquiry, inquiry.rules
        self.reference, self.candidate = plain.reference, plain.candidate
        self.blocked = inquiry.blocked_before | inquiry.blocked_alike
        every = (*scopes(self.reference, self.candidate, self.rules), *self._cases_that_blocked(), *plain.drops)
        self.scopes = {drop.key: drop for drop in every}
        self.pair = Pair(self._samples(self.reference), self._samples(self.candidate))
        self.anchored: Anchored | None = None
        if inquiry.anchor:
            since = compare_with_anchor(inquiry.anchor, self.candidate, self.rules)
            self.anchored = Anchored(since, Pair(self._samples(inquiry.anchor), self.pair.new))
        self.gaps: list[Gap] = []
        self.missing: list[Gap] = []  # for samples that earlier releases did not take
        self.notes: list[Gap] = []

    @property
    def pairs(self) -> list[Pair]:
        return [self.pair, self.anchored.pair] if self.anchored else [self.pair]

    def _samples(self, result: Result) -> Samples:
        return Samples(result, self.inquiry.first_sample, self.inquiry.first_afresh, self.rules.reword)

    def _cases_that_blocked(self) -> Iterable[Drop]:
        for kind, id in sorted(self.blocked):
            if kind in ("case", "pinned") and id in self.reference.outcomes and id in self.candidate.outcomes:
                is_pinned = self.candidate.outcomes[id].case.must_pass
                if is_pinned or self.rules.strict:
                    yield Drop("pinned" if is_pinned else "case", id, [id], Fraction(0), 0)

    def varies(self) -> bool:
        """Tell whether the model is known to give a case both verdicts. Until then it is taken to repeat itself."""
        is_known = any("flaky" in pair.old.result.states.values() for pair in self.pairs)
        return is_known or self.inquiry.has_varied or bool(self.flaky(set()))

    def question(self, drop: Drop) -> Question:
        if drop.scope in ("case", "pinned"):
            return Question(drop.ids, 0.1, 0.4, doubt=0.03, was_blocked=drop.key in self.blocked)
        # A case that is an error counts as if it had passed, so that only a certain drop remains.
        errors = {id for id in drop.ids if self.candidate.outcomes[id].status == "error"}
        granted = len(errors.difference(self.reference.passing)) if errors else 0
        allowed, threshold = float(drop.allowed + granted), threshold_of(drop)
        ids = [id for id in drop.ids if id not in errors]
        limits = allowed + threshold / 20, allowed + threshold / 4
        return Question(ids, *limits, is_suspect=drop.lost > drop.allowed, was_blocked=drop.key in self.blocked)

    def is_beyond_doubt(self, drop: Drop) -> bool:
        ids = set(drop.ids)
        broken, fixed = len(ids.intersection(self.plain.broken)), len(ids.intersection(self.plain.fixed))
        return drop.lost - 2 * sqrt(broken + fixed) > drop.allowed and chance_of_flips(broken, fixed) < _BEYOND_DOUBT

    def give_up_a_gone_anchor(self) -> None:
        """Go on without an anchor whose model or code no longer answers. A mere outage is a gap instead."""
        old = self.anchored.pair.old if self.anchored else None
        if not (old and old.has_failed and may_be_gone(old.result.side, self.candidate.side)):
            return
        causes = [cause for cause in dict.fromkeys(old.errors.values()) if cause.check == "reply"]
        if outages := [cause for cause in causes if cause.is_outage]:
            self.gaps = [
                gaps.unanswered("the best earlier version (the anchor) could not be asked again", cause)
                for cause in outages
            ]
        else:
            self.anchored, self.gaps, self.missing = None, [], []
            self.notes.append(gaps.no_anchor(causes[0].message))

    # Samples that could not be had

    def finding_of(self, drop: Drop, question: Question, pair: Pair) -> Sampling[Finding]:
        """Settle a question even if some samples are missing, since what earlier releases recorded must still do."""
        if question.finding != "unanswered":
            return question.finding
        errors, broken = pair.errors(question.ids), [id for id in self.plain.broken if id in question.ids]
        is_plain = drop.blocks and not self.varies()
        if pair is self.pair and all(cause.check != "reply" for cause in errors):
            if broken and (is_plain or pair.belief(question.ids).beyond(question.blocks_from) > 0.5):
                again = Question(question.ids, question.blocks_from, question.rules_out)
                yield from look_afresh(
                    pair, [(again, dict.fromkeys(broken, 1.0))], (pair.old.further, pair.new.further)
                )
                if again.is_real and (is_plain or pair.belief(question.ids).beyond(question.blocks_from) >= 0.8):
                    return "confirmed"
            was_blocked = drop.key in self.inquiry.blocked_before
            outcomes = (self.candidate.outcomes[id] for id in question.ids)
            if was_blocked and errors and not drop.blocks and any(one.overruled for one in outcomes):
                # The block may have rested on a reply that a person has passed since. Only samples can tell.
                self.gaps += [gaps.unanswered("a drop could not be ruled out", cause) for cause in errors]
                return "unanswered"
            if was_blocked or self.is_beyond_doubt(drop):
                return "confirmed"
        chance = pair.belief(question.ids).beyond(question.blocks_from)
        is_unsampled = drop.blocks and not all(map(pair.new.further.of, broken)) and chance > 0.02
        if is_plain or is_unsampled or chance >= 0.9:
            self.cannot_confirm(errors)
            return "unanswered"
        self.missing = self.missing or [gaps.unanswered("a drop could not be ruled out", cause) for cause in errors]
        return "undecided"

    def cannot_confirm(self, causes: list[Failure]) -> None:
        self.gaps += [gaps.unanswered("a drop could not be confirmed", cause) for cause in causes]

    def note_errors_of(self, ids: list[str]) -> None:
        what = "a closer look at the cases that flipped was not possible"
        self.missing = self.missing or [gaps.unanswered(what, cause) for cause in self.pair.errors(ids)]

    # What is reported

    def with_findings(self, findings: Mapping[ScopeKey, Finding]) -> Comparison:
        suspects = {drop.key for drop in self.plain.drops}
        shown = (drop for key, drop in self.scopes.items() if key in suspects or findings.get(key) == "confirmed")
        otherwise: Finding = "left" if "confirmed" in findings.values() else "dismissed"
        return self.plain.with_drops([drop._replace(finding=findings.get(drop.key, otherwise)) for drop in shown])

    def flaky(self, lost: set[str]) -> frozenset[str]:
        return frozenset(id for pair in self.pairs for id in pair.flaky() if id not in lost)

    def with_intervals(self, examined: Comparison, pair: Pair | None = None) -> Comparison:
        """Replace the exact intervals. A drop that they do not rule out is undecided, whatever ended its sampling."""
        assert examined.reference
        intervals, drops = dict(examined.intervals), {drop.key: drop for drop in examined.drops}
        for scope in scopes(examined.reference, self.candidate, self.rules):
            if ids := self.question(scope).ids:
                size, errors = len(scope.ids), len(scope.ids) - len(ids)
                least, largest = (pair or self.pair).belief(ids).interval()
                is_open = largest > max(float(scope.allowed), threshold_of(scope) / 4)
                low, high = max(-(largest + errors) / size, -1), min((errors - least) / size, 1)
                intervals[scope.name] = Interval(
                    low, high, float(scope.allowed / size), is_open and not examined.blocked
                )
                if (drop := drops.get(scope.key)) and drop.finding in ("dismissed", "undecided"):
                    drops[scope.key] = drop._replace(finding="undecided" if is_open else "dismissed")
        return examined.with_drops(list(drops.values()))._replace(intervals=intervals)

    def with_rechecks(self, examined: Comparison, pair: Pair) -> Comparison:
        shown = {*examined.broken, *examined.fixed, *pair.new.afresh.passes, *pair.flaky()}
        ids = (id for id in self.candidate.outcomes if id in shown and id in pair.old.result.outcomes)
        rechecks = {id: recheck for id in ids if (recheck := pair.recheck(id))}
        rechecks |= {id: rechecks[id]._replace(flaky=False) for id in examined.changes.faded if id in rechecks}
        examined = examined._replace(rechecks=rechecks)
        series = [one for side in (pair.old, pair.new) for one in (side.further, side.afresh)]
        if not any(one.passes for one in series):
            return examined
        have_varied = any(one.replies_varied for one in series)
        return examined._replace(fresh="reworded" if self.rules.reword else "varied" if have_varied else "identical")

    def finished(self, examined: Comparison) -> Comparison:
        examined = self.with_rechecks(examined, self.pair).with_notes(self.notes)
        if self.inquiry.anchor and not self.anchored:
            examined = examined.moving_anchor(True)
        if examined.blocked:
            return examined
        return gaps.with_new_rule_gaps(examined.with_gaps(self.gaps), [] if self.gaps else self.missing, since_format=3)
