"""Let a drop on a real model block only if it holds up in fresh samples. docs/noise.md explains the method."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from math import ceil, sqrt

from prompt_regress.gate import gaps
from prompt_regress.gate.comparison import Comparison, Drop, Finding, Recheck
from prompt_regress.gate.statistics import Evidence, chance_of_drop, chance_of_flips
from prompt_regress.model import Case, Draw, Failure, Outcome, Side

Sampler = Callable[[list[Draw]], list[Outcome]]

# Fresh samples for each case and side, in total after each round.
_ROUNDS = (1, 2, 4, 6, 9, 12, 16, 22, 30)
_ROUNDS_AGAINST_ACCEPTED = (1, 2, 4, 7, 10)
_SAMPLES_FOR_DRIFT = 6
_CONVINCING = 0.002  # a p-value; small, since every round looks again
_BEYOND_DOUBT = 1e-6
_SUGGESTIVE = 0.1
_HOPELESS = {9: 0.3, 12: 0.15, 16: 0.05, 22: 0.02}  # p-values from which the last round is out of reach
_WIDENING_BUDGET = 6  # the cases that did not flip share the samples of this many cases, but get one at least


@dataclass
class _Suspect:
    drop: Drop
    broken: list[str]
    fixed: list[str]
    steady: list[str]  # did not flip
    repeated: list[Evidence]  # of the first pass, under --repeat
    widened: bool = False

    @property
    def flipped(self) -> list[str]:
        return self.broken + self.fixed

    @property
    def allowed(self) -> Fraction:
        """With what the first pass granted the candidate for errors."""
        return self.drop.allowed + len(self.broken) - len(self.fixed) - self.drop.lost


class _Samples:
    """Fresh passes and failures of both sides, by case."""

    def __init__(self, sides: list[Side], cases: dict[str, Case], sampler: Sampler, first: int) -> None:
        self.sides = sides
        self.cases = cases
        self.sampler = sampler
        self.first = first
        self.passes: dict[str, list[list[bool]]] = {}
        self.errors: dict[str, Failure] = {}

    def top_up(self, wanted: list[tuple[str, int]]) -> None:
        """Bring each case up to the largest number of samples that is wanted for it."""
        places, draws = [], []
        for id, count in dict(sorted(wanted)).items():
            for side, passes in zip(self.sides, self.passes.setdefault(id, [[] for _ in self.sides]), strict=True):
                for number in range(len(passes), count):
                    places.append(passes)
                    draws.append(Draw(side, self.cases[id], self.first + number))
        for passes, outcome in zip(places, self.sampler(draws), strict=True):
            passes.append(outcome.status == "pass")
            if outcome.status == "error":
                self.errors[outcome.case.id] = outcome.failures[-1]

    def evidence(self, ids: list[str]) -> list[Evidence]:
        return [Evidence(sum(before), sum(after), len(after)) for before, after in map(self.passes.__getitem__, ids)]


def confirm(comparison: Comparison, sampler: Sampler, first_sample: int = 1) -> Comparison:
    """`first_sample` is the lowest sample number that the comparison has not used."""
    reference, candidate = comparison.reference, comparison.candidate
    if not reference or not comparison.drops:
        return comparison
    against_accepted = _cannot_resample(reference.side, candidate.side)
    cases = {id: outcome.case for id, outcome in candidate.outcomes.items()}
    sides = [candidate.side] if against_accepted else [reference.side, candidate.side]
    samples = _Samples(sides, cases, sampler, first_sample)

    suspects = []
    for drop in comparison.drops:
        moves: dict[tuple[str, str], list[str]] = {(a, b): [] for a in ("pass", "fail") for b in ("pass", "fail")}
        for id in drop.ids:
            moves.get((reference.outcomes[id].status, candidate.outcomes[id].status), []).append(id)
        steady = moves["pass", "pass"] + moves["fail", "fail"]
        repeated = _repeated([(reference.outcomes[id], candidate.outcomes[id]) for id in drop.ids])
        suspects.append(_Suspect(drop, moves["pass", "fail"], moves["fail", "pass"], steady, repeated))

    findings = [_at_first_sight(suspect) for suspect in suspects]
    for count in _ROUNDS_AGAINST_ACCEPTED if against_accepted else _ROUNDS:
        wants = {n: _wanted(suspects[n], count, samples) for n, finding in enumerate(findings) if not finding}
        if not wants:
            break
        samples.top_up([item for want in wants.values() for item in want.items()])
        for n, want in wants.items():
            if not samples.errors.keys().isdisjoint(want):
                findings[n] = "undecided"
            else:
                findings[n] = (_held_against_accepted if against_accepted else _held)(suspects[n], samples, count)

    lost: list[str] = []
    if reference.side.accepted_on and not against_accepted:
        dismissed = (suspect for suspect, finding in zip(suspects, findings, strict=True) if finding == "dismissed")
        lost = [id for suspect in dismissed for id in _lost_on_both_sides(suspect, samples)]
    unanswered = [gaps.unanswered("a drop could not be confirmed", cause) for cause in samples.errors.values()]
    return replace(
        comparison,
        drops=[replace(drop, finding=finding) for drop, finding in zip(comparison.drops, findings, strict=True)],
        rechecks=_rechecks(comparison, samples),
    ).with_gaps(unanswered or gaps.drifted(lost, candidate.side))


def _cannot_resample(old: Side, new: Side) -> bool:
    """Sampling the old side again tells nothing if it is the new one, or if its model is no longer there."""
    same_request = old.prompt == new.prompt and old.target == new.target
    return same_request or old.accepted_on not in ("", old.target.identity)


def _repeated(pairs: list[tuple[Outcome, Outcome]]) -> list[Evidence]:
    return [
        Evidence(before.passes, after.passes, len(after.repeats))
        for before, after in pairs
        if len(before.repeats) == len(after.repeats) > 0
        and all(sample.status != "error" for sample in before.repeats + after.repeats)
    ]


def _at_first_sight(suspect: _Suspect) -> Finding:
    """A large suite, or a repeated one, can be evidence enough by itself."""
    if sum(case.drop for case in suspect.repeated) > suspect.allowed and _is_convincing(
        suspect.repeated, suspect.allowed
    ):
        return "confirmed"
    margin = sqrt(len(suspect.flipped))
    net = len(suspect.broken) - len(suspect.fixed)
    if net - 2 * margin > suspect.allowed and chance_of_flips(len(suspect.broken), len(suspect.fixed)) < _BEYOND_DOUBT:
        return "confirmed"
    return "dismissed" if net + 3 * margin <= suspect.allowed or len(suspect.broken) <= suspect.allowed else ""


def _wanted(suspect: _Suspect, count: int, samples: _Samples) -> dict[str, int]:
    if len(samples.sides) == 1:  # a case that has once answered as accepted needs no more samples
        return dict.fromkeys(_never(suspect.broken, True, samples) + _never(suspect.fixed, False, samples), count)
    share = ceil(count * min(1, _WIDENING_BUDGET / max(len(suspect.steady), 1)))
    return dict.fromkeys(suspect.steady if suspect.widened else (), share) | dict.fromkeys(suspect.flipped, count)


def _held(suspect: _Suspect, samples: _Samples, count: int) -> Finding:
    flipped = samples.evidence(suspect.flipped)
    cases = flipped + samples.evidence(suspect.steady if suspect.widened else [])
    estimate, allowed = sum(case.drop for case in cases), suspect.allowed
    clear = [case for case in cases if _is_clear(case)]
    if len(clear) == len(cases):  # as on a model that always answers the same
        return "confirmed" if estimate > allowed else "dismissed"
    if estimate > allowed and sum(case.drop for case in clear) > allowed:
        return "confirmed"

    is_last = count == _ROUNDS[-1]
    variance = sum(case.variance for case in cases)
    if estimate - (0 if is_last else sqrt(variance)) > allowed and _is_convincing(cases, allowed):
        return "confirmed"
    if is_last or (count in _HOPELESS and chance_of_drop(cases) > _HOPELESS[count]):
        return "dismissed"
    # If the flipped cases only got flakier, others of their kind may have, and passed the first time by luck.
    flakier = chance_of_drop(case for case in flipped if abs(case.drop) < 1) < _SUGGESTIVE
    if flakier and suspect.steady and not suspect.widened and count >= 4:
        suspect.widened = True
        return ""
    # A few samples that all agree understate the doubt.
    variance += sum(0.5 / case.samples**2 for case in flipped)
    return "dismissed" if count >= 4 and estimate + 1.5 * sqrt(variance) <= allowed else ""


def _is_convincing(cases: list[Evidence], allowed: Fraction) -> bool:
    """The worst cases that the threshold can bear are left out, or they would vouch for their flaky neighbours."""
    return chance_of_drop(sorted(cases, key=lambda case: -case.drop)[int(allowed) :]) < _CONVINCING


def _is_clear(case: Evidence) -> bool:
    """Whether the case's own samples prove that it changed, in either direction."""
    low, high = sorted((case.before, case.after))
    return abs(case.drop) >= 0.75 and chance_of_drop([Evidence(high, low, case.samples)]) < _CONVINCING


def _held_against_accepted(suspect: _Suspect, samples: _Samples, count: int) -> Finding:
    """With one old reply for each case, a case counts as changed only if it never answers as it did."""
    broken, fixed = _never(suspect.broken, True, samples), _never(suspect.fixed, False, samples)
    one_sided = count == 1 and chance_of_flips(len(suspect.broken), len(suspect.fixed)) < _CONVINCING
    if one_sided and len(broken) - len(fixed) > suspect.allowed:
        return "confirmed"
    if len(broken) <= suspect.allowed:
        return "dismissed"
    if count < _ROUNDS_AGAINST_ACCEPTED[-1]:
        return ""
    return "confirmed" if len(broken) - len(fixed) > suspect.allowed else "dismissed"


def _lost_on_both_sides(suspect: _Suspect, samples: _Samples) -> list[str]:
    """Too many accepted passes that not even the accepted prompt repeats. Then the model has changed."""

    def lost() -> list[str]:
        ids = [id for id in suspect.broken if id in samples.passes and not any(map(any, samples.passes[id]))]
        return ids if len(ids) - len(suspect.fixed) > suspect.allowed else []

    samples.top_up([(id, _SAMPLES_FOR_DRIFT) for id in lost()])
    return lost()


def _never(ids: list[str], passed: bool, samples: _Samples) -> list[str]:
    return [id for id in ids if id not in samples.passes or passed not in samples.passes[id][-1]]


def _rechecks(comparison: Comparison, samples: _Samples) -> dict[str, Recheck]:
    assert comparison.reference
    results = [comparison.reference, comparison.candidate][-len(samples.sides) :]
    rechecks = {}
    for id in comparison.candidate.outcomes:
        if id in samples.passes and id not in samples.errors:
            fresh = samples.passes[id]
            seen = [
                {*passes, result.outcomes[id].status == "pass"} for passes, result in zip(fresh, results, strict=True)
            ]
            before = sum(fresh[0]) if len(fresh) == 2 else None
            rechecks[id] = Recheck(before, sum(fresh[-1]), len(fresh[-1]), flaky=any(len(side) > 1 for side in seen))
    return rechecks
