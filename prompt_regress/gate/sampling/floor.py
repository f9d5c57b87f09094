"""Hold a score against a floor, such as `min_score`, on more than one sample of each case."""

from collections.abc import Collection
from fractions import Fraction
from math import isqrt, sqrt

from prompt_regress.domain import sides_differ
from prompt_regress.gate.comparison import Breach, Comparison
from prompt_regress.gate.gaps import unanswered
from prompt_regress.gate.rules import under_min_score
from prompt_regress.gate.sampling.samples import Sampling, Series, take_each

_ROUNDS = (1, 2, 4, 7, 11)  # further samples of each case, in total
_DECISIVE = 2.5  # standard errors


def with_sampled_floor(comparison: Comparison, floor: Fraction, reword: bool) -> Sampling[Comparison]:
    result, reference = comparison.candidate, comparison.reference
    is_edited = reference and sides_differ(reference.side, result.side)
    flaky = sum(state == "flaky" for state in reference.states.values()) if reference and is_edited else 0
    return held_to_floor(comparison, result.outcomes, floor, under_min_score(comparison, floor), flaky, reword)


def held_to_floor(
    comparison: Comparison, ids: Collection[str], floor: Fraction, breach: Breach, flaky: int, reword: bool
) -> Sampling[Comparison]:
    """Sample these cases if their first pass is under the floor, or within the luck of the flaky ones above it."""
    result, least = comparison.candidate, float(floor * len(ids))
    statuses = [result.outcomes[id].status for id in ids]
    if "error" in statuses or statuses.count("pass") >= floor * len(ids) + isqrt(flaky):
        return comparison
    others = [one for one in comparison.breaches if one != breach]
    series = Series(result, 1, reword)
    for count in _ROUNDS:
        yield from take_each(ids, count, series)
        if series.errors:
            # Where samples are only not recorded, as by an earlier release, the first pass stands.
            causes = {cause for cause in series.errors.values() if cause.check not in ("recording", "staging")}
            found = [unanswered(f"the score could not be compared with {breach.name}", one) for one in sorted(causes)]
            return comparison._replace(breaches=others).with_gaps(found) if found else comparison
        shares = [(result.outcomes[id].passes + sum(series.of(id))) / (count + 1) for id in ids]
        if abs(sum(shares) - least) >= _DECISIVE * sqrt(sum(share * (1 - share) for share in shares) / count):
            break
    return comparison._replace(breaches=[*others, breach] if sum(shares) < least - 1e-9 else others)
