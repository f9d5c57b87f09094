"""Tell a true loss of quality from a model's luck and a judge's whims. docs/compare.md explains the method."""

from collections.abc import Callable, Iterable, Sequence
from math import exp, log, sqrt
from statistics import fmean, variance
from typing import NamedTuple

from prompt_regress.domain import Failure, Preference, Result, digest, may_be_gone
from prompt_regress.gate.comparison import Finding
from prompt_regress.gate.sampling.statistics import CONVINCING, chance_of_flips

Judged = Preference | Failure | None  # None if there was nothing to ask the judge
Fresh = Callable[[list[tuple[str, int]]], list[Judged]]  # judges these cases' fresh pairs of these numbers

_HARM = (0.7, 0.8, 0.95)  # how often a harmed reply may lose, where the judge prefers one
_REAL = 1000  # an edit that harms nothing ever reaches these odds once in as many times
_HOPELESS = 0.3
_MOST_ROUNDS = 14
_MOST_FOLLOWED = 40  # cases of one question in one round
_MOST_TO_MEASURE = 4  # fresh pairs of every case


class Question(NamedTuple):
    """Have these cases lost more than is allowed?"""

    ids: list[str]
    allowed: float
    is_urgent: bool = True  # no later edit will ask again, so even a first pass near the limit is followed up


class Answer(NamedTuple):
    finding: Finding
    loss: float  # in cases
    error: float  # its standard error


class Pairs:
    """The judged pairs of two sides: those of the first pass, and fresh ones."""

    def __init__(
        self, reference: Result, candidate: Result, first: Iterable[tuple[str, Judged]], ask: Fresh | None
    ) -> None:
        """Without `ask`, the former side has only its stored replies."""
        self.reference, self.candidate, self.ask = reference, candidate, ask
        self.first: dict[str, list[Preference | None]] = {}
        self.fresh: dict[str, list[int]] = {}  # the losses
        self.errors: dict[str, Failure] = {}
        for id, judged in first:
            if isinstance(judged, Failure):
                self.errors[id] = judged
            else:
                self.first.setdefault(id, []).append(judged)
        self.first_errors = dict(self.errors)
        self.losses = {id: fmean(one.loss if one else 0 for one in own) for id, own in self.first.items()}
        self.preferences = {
            id: next((one for one in said if one.loss * self.losses[id] > 0), min(said, key=lambda p: abs(p.loss)))
            for id, own in self.first.items()
            if (said := list(filter(None, own)))
        }

    def at_first(self, ids: Iterable[str]) -> Answer:
        losses = [self.losses.get(id, 0) for id in ids]
        return Answer("open", sum(losses), sqrt(sum(loss * loss for loss in losses)))

    def chance_at_first(self, ids: Sequence[str]) -> float:
        losses = [self.losses.get(id, 0) for id in ids]
        return chance_of_flips(sum(loss > 0 for loss in losses), sum(loss < 0 for loss in losses))

    def answers(self, questions: list[Question]) -> list[Answer]:
        answers = [self.at_first(question.ids) for question in questions]
        suspects = [
            n
            for n, (question, (_, loss, error)) in enumerate(zip(questions, answers, strict=True))
            if loss > 0 and loss + (error / 3 if question.is_urgent else -error / 2) > question.allowed
        ]
        real = self._real_among({n: questions[n].ids for n in suspects}) if self.ask else []
        for n in suspects:
            question, first = questions[n], answers[n]
            if not self.ask:
                is_plain = first.loss > question.allowed and self.chance_at_first(question.ids) < CONVINCING
                answers[n] = first._replace(finding="confirmed" if is_plain else "undecided")
            elif n in real:
                answers[n] = self._measured(question)
            elif any(id in self.errors for id in question.ids):
                answers[n] = first._replace(finding="unanswered")
            else:
                answers[n] = Answer("dismissed", first.loss * self._lasting_share(question.ids), first.error)
        return answers

    def measure(self, ids: Iterable[str], count: int) -> Answer:
        """Take so many fresh pairs of every case, and add up their losses."""
        ids = self._open(ids)
        self._take(dict.fromkeys(ids, count))
        losses = [own for id in ids if (own := self.fresh.get(id, [])[:count])]
        spread = sum(variance(own) / len(own) if own[1:] else own[0] ** 2 for own in losses)
        return Answer("open", sum(map(fmean, losses)), sqrt(spread))

    def _real_among(self, suspects: dict[int, list[str]]) -> list[int]:
        """Follow the cases that look worse. Only fresh pairs count, so the choice of cases proves nothing."""
        real = []
        # What the first pass shows plainly is given up later.
        hopeless = {n: _HOPELESS * min(max(10 * self.chance_at_first(ids), 0.01), 1) for n, ids in suspects.items()}
        for _ in range(_MOST_ROUNDS):
            followed = {n: own for n, ids in suspects.items() if (own := self._looking_worse(ids))}
            self._take({id: len(self.fresh.get(id, ())) + 1 for own in followed.values() for id in own})
            if not self.ask:
                return []
            odds = {n: self._odds(suspects[n]) for n in followed}
            real += [n for n in odds if odds[n] >= _REAL]
            suspects = {n: suspects[n] for n in odds if hopeless[n] <= odds[n] < _REAL}
        return real

    def _looking_worse(self, ids: list[str]) -> list[str]:
        worse = (id for id in self._open(ids) if fmean([self.losses[id], *self.fresh.get(id, ())]) > 0.34)
        return sorted(worse, key=digest)[:_MOST_FOLLOWED]

    def _odds(self, ids: list[str]) -> float:
        """Return how much likelier the fresh pairs are with harm than if either side won as often."""
        losses = [loss for id in ids for loss in self.fresh.get(id, ())]
        worse, better = losses.count(1), losses.count(-1)
        return fmean(exp(min(worse * log(2 * p) + better * log(2 - 2 * p), 50)) for p in _HARM)

    def _lasting_share(self, ids: list[str]) -> float:
        again = [self.fresh[id][0] for id in ids if self.losses.get(id, 0) > 0 and self.fresh.get(id)]
        return max(fmean(again), 0) if again else 1

    def _measured(self, question: Question) -> Answer:
        """Measure a loss that is known to be real. That takes all cases, since some replies may be better."""
        found = self.at_first(question.ids)
        if found.loss - 2 * found.error > question.allowed:
            return found._replace(finding="confirmed")
        for count in range(1, _MOST_TO_MEASURE + 1):
            found = self.measure(question.ids, count)
            if abs(found.loss - question.allowed) > 1.5 * found.error:
                break
        if found.loss > question.allowed + 1e-9:
            return found._replace(finding="confirmed")
        return found._replace(finding="unanswered" if any(id in self.errors for id in question.ids) else "dismissed")

    def _open(self, ids: Iterable[str]) -> list[str]:
        """Return the cases that can be sampled: those without an error, and that no person has overruled."""
        overruled = {id for id, one in self.preferences.items() if one.verdict == "overruled"}
        return [id for id in ids if id in self.losses and id not in self.errors and id not in overruled]

    def _take(self, counts: dict[str, int]) -> None:
        wanted = [(id, n) for id, count in counts.items() for n in range(len(self.fresh.get(id, ())), count)]
        if not (wanted and self.ask):
            return
        for (id, _), judged in zip(wanted, self.ask(wanted), strict=True):
            if isinstance(judged, Failure):
                self.errors.setdefault(id, judged)
            elif id not in self.errors:
                self.fresh.setdefault(id, []).append(judged.loss if judged else 0)
        causes = [self.errors.get(id) for id in counts]
        is_silent = all(cause and cause.is_lasting for cause in causes)
        if is_silent and not self.fresh and may_be_gone(self.reference.side, self.candidate.side):
            self.ask, self.errors = None, dict(self.first_errors)
