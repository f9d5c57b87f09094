"""How large a drop is, given how often each case passed on two sides.

Each case has a chance to pass. An edit changes nothing, or it moves the chances of some share of the cases in one way.
Bayes' rule weighs these kinds of edit, and within each kind the drop is taken to be normal.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache
from math import ceil, erfc, exp, log, sqrt
from operator import mul
from typing import NamedTuple

Counts = tuple[int, int]  # passes, and samples
Seen = tuple[Counts, Counts, Counts]  # of one case: on the old side, on the new side, and on an ancestor of the old one
Prior = tuple[float, float]  # a set's score as log odds, and its share of flaky cases

_FLAKY = (0.25, 0.55, 0.9)
_CHANCES = (0.003, *((n + 0.5) / 10 for n in range(10)), 0.997)
_LIKE_ITS_ANCESTOR = 0.97

# A chance becomes scale * chance + lift. In two more ways, each case takes a loss of its own or an unrelated chance.
_LOSSES = ((0.02, 0), (0.25, 0), (0.5, 0), (0.65, 0), (0.77, 0), (0.88, 0))
_MOVES = (*_LOSSES, (0.5, 0.5), (0.85, 0.15))
_WAYS = (2, 1, 1, 0.7, 0.7, 0.7, 1, 1, 1.5, 1)  # how common each is
_SHARES = (0.03, 0.08, 0.16, 0.3, 0.55, 1)
_KINDS = [(way, share) for way in range(len(_WAYS)) for share in _SHARES]
_UNCHANGED = 0.6  # before any sample
_UNCHANGED_TO_A_SCEPTIC = 0.1
_SHARED_ERROR = 0.004  # a prior that does not fit misjudges all cases alike
_BETWEEN_MOVES = 0.12  # how far, as a share of the drop, a true move may lie from the nearest listed one
_TINY = 1e-300


@cache
def _prior(log_odds: float, flaky: float) -> tuple[float, ...]:
    """Return the weights of the chances in a set with this score and this share of flaky cases."""
    score = 1 / (1 + exp(-log_odds))
    flaky = min(flaky, 5 * score, 5 * (1 - score))
    always = min(max((score - flaky * (0.2 + 0.6 * score)) / (1 - flaky), score / 2), (1 + score) / 2)
    centre, narrowness = (score - (1 - flaky) * always) / flaky, 2 + 3 * flaky
    hump = [p ** (centre * narrowness - 1) * (1 - p) ** ((1 - centre) * narrowness - 1) for p in _CHANCES[1:-1]]
    return ((1 - flaky) * (1 - always), *(flaky * one / sum(hump) for one in hump), (1 - flaky) * always)


def _dot(ones: Iterable[float], others: Iterable[float]) -> float:
    total: float = sum(map(mul, ones, others))
    return total


@lru_cache(maxsize=50_000)
def _likelihoods(counts: Counts, scale: float = 1, lift: float = 0) -> tuple[float, ...]:
    passes, samples = counts
    return tuple((scale * p + lift) ** passes * (1 - scale * p - lift) ** (samples - passes) for p in _CHANCES)


def _updated(weights: Sequence[float], counts: Counts) -> tuple[list[float], float]:
    joint = list(map(mul, weights, _likelihoods(counts)))
    total = sum(joint)
    return [one / total for one in joint], total


@lru_cache(maxsize=50_000)
def _old_chance(prior: Prior, old: Counts, ancestor: Counts) -> tuple[list[float], float]:
    """Return the weights of the case's chances on the old side, and the log likelihood of what was seen there."""
    inherited, first = _updated(_prior(*prior), ancestor)
    mixed = [
        _LIKE_ITS_ANCESTOR * a + (1 - _LIKE_ITS_ANCESTOR) * b for a, b in zip(inherited, _prior(*prior), strict=True)
    ]
    weights, second = _updated(mixed, old)
    return weights, log(first) + log(second)


@lru_cache(maxsize=50_000)
def _fits(log_odds: float, seen: Seen) -> list[float]:
    """Return how well each share of flaky cases explains the case, which an edit may have changed."""
    old, new, ancestor = seen
    likelihoods, fits = _likelihoods(new), []
    for flaky in _FLAKY:
        weights, fit = _old_chance((log_odds, flaky), old, ancestor)
        fits.append(fit + log(0.9 * _dot(weights, likelihoods) + 0.1 * _dot(_prior(log_odds, flaky), likelihoods)))
    return fits


def _fitting_prior(counted: Counter[Seen]) -> Prior:
    """Fit the prior to the old side, or each case that passed there by luck would look like a drop."""
    passes = sum(n * (old[0] + earlier[0]) / (old[1] + earlier[1] or 1) for (old, _, earlier), n in counted.items())
    steps = ceil(sqrt(counted.total()) / 3)  # Few enough for what was worked out to serve again.
    log_odds = round(log((passes + 1) / (counted.total() - passes + 1)) * steps) / steps
    fits = _totals((_fits(log_odds, seen), count) for seen, count in counted.items())
    return log_odds, _FLAKY[fits.index(max(fits))]


def _moments(weights: Iterable[float], values: Sequence[float]) -> tuple[float, float, float]:
    kept = list(weights)
    scaled = list(map(mul, kept, values))
    return sum(kept), sum(scaled), _dot(scaled, values)


_DROPS = [[p - scale * p - lift for p in _CHANCES] for scale, lift in _MOVES]


@lru_cache(maxsize=20_000)
def _case(prior: Prior, seen: Seen) -> list[float]:
    """For each kind of edit, give its log odds against no change; then the case's mean drops; then their variances."""
    old, new, ancestor = seen
    weights, _ = _old_chance(prior, old, ancestor)
    same = max(_dot(weights, _likelihoods(new)), _TINY)
    ways = [
        _moments(map(mul, weights, _likelihoods(new, *move)), drops) for move, drops in zip(_MOVES, _DROPS, strict=True)
    ]
    mass, first, second = (sum(column) / len(_LOSSES) for column in zip(*ways[: len(_LOSSES)], strict=True))
    ways.append((mass, first, second))
    _, a, aa = _moments(weights, _CHANCES)
    mass, b, bb = _moments(map(mul, _prior(*prior), _likelihoods(new)), _CHANCES)
    ways.append((mass, a * mass - b, aa * mass - 2 * a * b + bb))
    odds, means, variances = [], [], []
    for way, share in _KINDS:
        mass, first, second = ways[way]
        total = max((1 - share) * same + share * mass, _TINY)
        odds.append(log(total / same))
        means.append(mean := share * first / total)
        variances.append(max(share * second / total - mean * mean, 0))
    return odds + means + variances


def _noise(counts: Counts, more: Counts = (0, 0)) -> float:
    """Return the variance of a plain share of passes."""
    passes, samples = counts[0] + more[0] + 0.3, counts[1] + more[1] + 0.6
    return passes * (samples - passes) / samples**2 / (samples + 1)


def _totals(rows: Iterable[tuple[list[float], int]]) -> list[float]:
    weighted = (row if count == 1 else [value * count for value in row] for row, count in rows)
    return list(map(sum, zip(*weighted, strict=True)))


class _Kind(NamedTuple):
    number: int
    weight: float
    drop: float
    spread: float

    def beyond(self, drop: float) -> float:
        return self.weight * erfc((drop - self.drop) / self.spread / sqrt(2)) / 2


class Belief:
    """What is known of the drop of some cases. A drop is counted in cases: two that halve their chance make 1."""

    def __init__(self, cases: Iterable[Seen]) -> None:
        counted = Counter(cases)
        self.size = counted.total()
        self._prior = _fitting_prior(counted)
        self._totals = _totals((_case(self._prior, seen), count) for seen, count in counted.items())
        self._noise = sum(
            count * (_noise(old, ancestor) + _noise(new)) for (old, new, ancestor), count in counted.items()
        )
        self._kinds = self._weighed(_UNCHANGED)

    def beyond(self, drop: float, as_a_sceptic: bool = False) -> float:
        """Return the probability of a larger drop than this. A sceptic expects that the edit has changed something."""
        kinds = self._sceptics if as_a_sceptic else self._kinds
        changed = sum(kind.weight for kind in kinds)
        return sum(kind.beyond(drop) for kind in kinds) + (1 - changed if drop < 0 else 0)

    @property
    def drop(self) -> float:
        return sum(kind.weight * kind.drop for kind in self._kinds)

    def interval(self) -> tuple[float, float]:
        """Return the least and the largest drop of a sceptic's 95% interval."""
        return self._passed_with(0.975), self._passed_with(0.025)

    def drop_of(self, seen: Seen) -> float:
        row = _case(self._prior, seen)
        return sum(kind.weight * row[len(_KINDS) + kind.number] for kind in self._kinds)

    def doubts(self, cases: Iterable[Seen], drop: float) -> dict[Seen, float]:
        """Say how uncertain each case's own drop is, among the kinds of edit that would lose more than `drop`."""
        weights = [0.0] * len(_KINDS)
        for kind in self._kinds:
            weights[kind.number] = kind.beyond(drop)
        return {seen: _dot(weights, _case(self._prior, seen)[-len(_KINDS) :]) for seen in set(cases)}

    @cached_property
    def _sceptics(self) -> list[_Kind]:
        return self._weighed(_UNCHANGED_TO_A_SCEPTIC)

    def _weighed(self, unchanged: float) -> list[_Kind]:
        count = len(_KINDS)
        odds, drops, variances = (self._totals[start : start + count] for start in (0, count, 2 * count))
        possible = [n for n, (_, share) in enumerate(_KINDS) if share * self.size >= 0.6]
        best = max(0.0, *(odds[n] for n in possible))
        scale = (1 - unchanged) / sum(_WAYS[_KINDS[n][0]] for n in possible)
        weights = {n: scale * _WAYS[_KINDS[n][0]] * exp(odds[n] - best) for n in possible}
        total, widening = sum(weights.values()) + unchanged * exp(-best), 1 + _SHARED_ERROR * self.size

        def spread(n: int) -> float:
            # To break is exact. Any other move stands for its neighbours too, until the samples tell them apart.
            between = 1 / (1 / self._noise + 1 / ((_BETWEEN_MOVES * drops[n]) ** 2 + 1e-9)) if _KINDS[n][0] else 0
            return sqrt(variances[n] * widening + 2 * between + 1e-6)

        return [_Kind(n, weight / total, drops[n], spread(n)) for n, weight in weights.items() if weight > 1e-7 * total]

    def _passed_with(self, probability: float) -> float:
        low, high = -float(self.size), float(self.size)
        for _ in range(12):
            middle = (low + high) / 2
            low, high = (middle, high) if self.beyond(middle, as_a_sceptic=True) > probability else (low, middle)
        return high if probability < 0.5 else low
