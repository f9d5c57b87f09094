"""Weigh the evidence on one drop. docs/noise.md explains the method."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from math import ceil, sqrt

from prompt_regress.domain import Outcome, Result
from prompt_regress.gate.comparison import Drop, Finding
from prompt_regress.gate.sampling.samples import Samples
from prompt_regress.gate.sampling.statistics import CONVINCING, Evidence, chance_of_drop, chance_of_flips

# Fresh samples for each case and side, in total after each round.
ROUNDS = (1, 2, 4, 6, 9, 12, 16, 22, 30)
ROUNDS_AGAINST_ACCEPTED = (1, 2, 4, 7, 10)

# P-values.
_BEYOND_DOUBT = 1e-6
_SUGGESTIVE = 0.1
_HOPELESS = {9: 0.3, 12: 0.15, 16: 0.05, 22: 0.02}  # by round: from there, the last round is out of reach

# Standard errors.
_CONFIRM_AT_FIRST_SIGHT = 2
_DISMISS_AT_FIRST_SIGHT = 3
_DISMISS_EARLY = 2.5
_DISMISS = 1.5

FEWEST_SAMPLES = 4  # before a drop is dismissed or widened
_DOUBT_IN_AGREEMENT = 0.5  # a few samples that all agree understate the variance
_CLEAR_CHANGE = 0.75  # in a case's share of passes
_WIDENING_BUDGET = 6  # the cases that did not flip share the samples of this many cases, but get one at least


@dataclass
class Suspect:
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


def suspect_of(drop: Drop, reference: Result, candidate: Result) -> Suspect:
    suspect = Suspect(drop, [], [], [], [])
    for id in drop.ids:
        before, after = reference.outcomes[id], candidate.outcomes[id]
        match before.status, after.status:
            case "pass", "fail":
                suspect.broken.append(id)
            case "fail", "pass":
                suspect.fixed.append(id)
            case ("pass", "pass") | ("fail", "fail"):
                suspect.steady.append(id)
        if _repeated_alike(before, after):
            suspect.repeated.append(Evidence(before.passes, after.passes, len(after.repeats)))
    return suspect


def _repeated_alike(before: Outcome, after: Outcome) -> bool:
    has_error = any(sample.status == "error" for sample in before.repeats + after.repeats)
    return len(before.repeats) == len(after.repeats) > 0 and not has_error


def at_first_sight(suspect: Suspect) -> Finding:
    """A large suite, or a repeated one, can be evidence enough by itself."""
    broken, fixed, allowed = len(suspect.broken), len(suspect.fixed), suspect.allowed
    if _total_drop(suspect.repeated) > allowed and _is_convincing(suspect.repeated, allowed):
        return "confirmed"
    error = sqrt(broken + fixed)
    if broken - fixed - _CONFIRM_AT_FIRST_SIGHT * error > allowed and chance_of_flips(broken, fixed) < _BEYOND_DOUBT:
        return "confirmed"
    is_far_short = broken - fixed + error <= allowed and not may_hide_harm(suspect)
    return "dismissed" if broken <= allowed or is_far_short else "open"


def may_hide_harm(suspect: Suspect) -> bool:
    """Whether the first pass leaves room for a drop of twice what is allowed."""
    broken, fixed = len(suspect.broken), len(suspect.fixed)
    return broken - fixed + _DISMISS_AT_FIRST_SIGHT * sqrt(max(broken + fixed, 1)) > 2 * suspect.allowed


# With fresh samples of both sides


def wanted_on_both_sides(suspect: Suspect, count: int) -> dict[str, int]:
    wanted = dict.fromkeys(suspect.flipped, count)
    if suspect.widened:
        share = ceil(count * min(1, _WIDENING_BUDGET / len(suspect.steady)))
        wanted |= dict.fromkeys(suspect.steady, share)
    return wanted


def weigh_both_sides(suspect: Suspect, samples: Samples, count: int) -> Finding:
    """Widens the suspect if the next round should look further."""
    flipped = samples.evidence(suspect.flipped)
    cases = flipped + samples.evidence(suspect.steady if suspect.widened else [])
    if holds_up(cases, suspect.allowed, is_last=count == ROUNDS[-1]):
        return "confirmed"
    if cannot_hold_up(cases, count):
        return "dismissed"
    if count < FEWEST_SAMPLES:
        return "dismissed" if is_far_short(cases, suspect.allowed) else "open"
    if suspect.steady and not suspect.widened and _got_flakier(flipped):
        suspect.widened = True
        return "open"
    return "dismissed" if largest_likely_drop(cases, flipped, _DISMISS) <= suspect.allowed else "open"


def holds_up(cases: list[Evidence], allowed: Fraction, is_last: bool) -> bool:
    estimate = _total_drop(cases)
    if estimate > allowed and _total_drop(filter(is_clear, cases)) > allowed:
        return True
    margin = 0 if is_last else sqrt(sum(case.variance for case in cases))
    return estimate - margin > allowed and _is_convincing(cases, allowed)


def cannot_hold_up(cases: list[Evidence], count: int) -> bool:
    """More samples would change nothing: all is clear, as on a model that repeats itself, or it is too late."""
    if count == ROUNDS[-1] or all(map(is_clear, cases)):
        return True
    return count in _HOPELESS and chance_of_drop(cases) > _HOPELESS[count]


def _got_flakier(flipped: list[Evidence]) -> bool:
    """Then others of their kind may have, and passed the first time by luck."""
    return chance_of_drop(case for case in flipped if abs(case.drop) < 1) < _SUGGESTIVE


def is_far_short(cases: list[Evidence], allowed: Fraction) -> bool:
    return largest_likely_drop(cases, cases, _DISMISS_EARLY) <= allowed


def largest_likely_drop(cases: list[Evidence], flipped: list[Evidence], errors: float) -> float:
    variance = sum(case.variance for case in cases) + sum(_DOUBT_IN_AGREEMENT / case.samples**2 for case in flipped)
    return _total_drop(cases) + errors * sqrt(variance)


def _total_drop(cases: Iterable[Evidence]) -> Fraction:
    return sum((case.drop for case in cases), Fraction(0))


def _is_convincing(cases: list[Evidence], allowed: Fraction) -> bool:
    """The worst cases that the threshold can bear are left out, or they would vouch for their flaky neighbours."""
    worst_first = sorted(cases, key=lambda case: case.drop, reverse=True)
    return chance_of_drop(worst_first[int(allowed) :]) < CONVINCING


def is_clear(case: Evidence) -> bool:
    """Whether the case's own samples prove that it changed, in either direction."""
    low, high = sorted((case.before, case.after))
    return abs(case.drop) >= _CLEAR_CHANGE and chance_of_drop([Evidence(high, low, case.samples)]) < CONVINCING


# With one stored reply for each case, where a case counts as changed only if it never answers as it did


def wanted_against_accepted(suspect: Suspect, samples: Samples, count: int) -> dict[str, int]:
    broken, fixed = _still_flipped(suspect, samples)
    return dict.fromkeys(broken + fixed, count)


def weigh_against_accepted(suspect: Suspect, samples: Samples, count: int) -> Finding:
    broken, fixed = _still_flipped(suspect, samples)
    is_last = count == ROUNDS_AGAINST_ACCEPTED[-1]
    is_one_sided = count == 1 and chance_of_flips(len(suspect.broken), len(suspect.fixed)) < CONVINCING
    if len(broken) - len(fixed) > suspect.allowed and (is_last or is_one_sided):
        return "confirmed"
    return "dismissed" if is_last or len(broken) <= suspect.allowed else "open"


def _still_flipped(suspect: Suspect, samples: Samples) -> tuple[list[str], list[str]]:
    broken = [id for id in suspect.broken if not any(samples.after.get(id, ()))]
    fixed = [id for id in suspect.fixed if all(samples.after.get(id, ()))]
    return broken, fixed
