"""Measure the traits of answered cases."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise

from prompt_regress.domain import MEANS, SHARES, Outcome, Reply, Target, Trait
from prompt_regress.gate.shifts import wording

Values = Sequence[float]  # one for each case


class Measured:
    """Some outcomes of one side, each with an answer. The work is done by trait, which is faster than by case."""

    def __init__(self, outcomes: Iterable[Outcome], target: Target) -> None:
        self.target = target
        self.outcomes = list(outcomes)
        self.samples = [sample for one in self.outcomes for sample in one.repeats or (one,)]
        self.replies = [reply for one in self.samples for reply in one.transcript if isinstance(reply, Reply)]
        self.is_plain = len(self.replies) == len(self.samples) == len(self.outcomes)

    def of(self, trait: Trait) -> Values | None:
        """Return the trait's value for each case, or None if the target does not tell it for every reply."""
        values = self._of_replies(trait)
        if values is None or self.is_plain:
            return values
        ends = accumulate((len(one.transcript) for one in self.samples), initial=0)
        by_sample = [sum(values[a:b]) / (b - a if trait in SHARES else 1) for a, b in pairwise(ends)]
        ends = accumulate((len(one.samples) for one in self.outcomes), initial=0)
        return [sum(by_sample[a:b]) / (b - a) for a, b in pairwise(ends)]

    def _of_replies(self, trait: Trait) -> Values | None:
        replies = self.replies
        match trait:
            case "length":
                return [len(reply.text if reply.calls else reply.prose) for reply in replies]
            case "steps":
                return [len(reply.steps) + _is_a_call(reply) if reply.steps else 1 for reply in replies]
            case "tool_call":
                return [bool(reply.calls or (reply.steps and reply.all_calls)) for reply in replies]
            case "other_script":
                queries = (turn.query for one in self.samples for turn in one.case.turns[: len(one.transcript)])
                return list(map(wording.in_other_script, [reply.prose for reply in replies], queries))
            case "refusal":
                return [reply.flaw == "filtered" or wording.is_refusal(reply.prose) for reply in replies]
        if trait not in MEANS:
            return list(map(_IN_TEXT[trait], [reply.prose for reply in replies]))
        if self.target.can.is_simulated or (trait == "cost" and not self.target.price):
            return None
        measure = self._cost if trait == "cost" else _SPENT[trait]
        values = [_in_total(reply, measure) if reply.steps else measure(reply) for reply in replies]
        known = [value for value in values if value is not None]
        return known if len(known) == len(values) else None

    def _cost(self, reply: Reply) -> float | None:
        return self.target.cost(
            reply.tokens_in, reply.tokens_out, reply.tokens_cached or 0, reply.tokens_cache_write or 0
        )


_IN_TEXT = {"json": wording.is_json, "code_fence": wording.has_fence, "markdown": wording.has_markdown}
_SPENT: dict[Trait, Callable[[Reply], float | None]] = {
    "tokens_in": lambda reply: reply.tokens_in,
    "tokens_out": lambda reply: reply.tokens_out,
    "latency": lambda reply: reply.seconds,
}


def _is_a_call(reply: Reply) -> bool:
    """An application's reply is no call of its own, and holds the sums of its steps already."""
    return not any(step.sent for step in reply.steps)


def _in_total(reply: Reply, measure: Callable[[Reply], float | None]) -> float | None:
    values = [measure(part) for part in (reply.parts if _is_a_call(reply) else (reply,))]
    return None if None in values else sum(filter(None, values))


def is_answered(outcome: Outcome) -> bool:
    if outcome.repeats:
        return all(sample.is_answered for sample in outcome.repeats)
    return outcome.is_answered
