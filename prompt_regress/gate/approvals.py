"""What an approval lets through, and which approval a verdict would need.

Approved cases no longer count for any threshold. Where the approval gives a score, they are held to that instead.
"""

from collections.abc import Container, Iterable, Iterator, Mapping
from fractions import Fraction
from math import floor
from typing import NamedTuple

from prompt_regress.domain import Result, Rules, tally
from prompt_regress.formats.amounts import percent
from prompt_regress.gate.anchor import compare_with_anchor
from prompt_regress.gate.compare import compare
from prompt_regress.gate.comparison import Breach, Comparison, Drop, Gap
from prompt_regress.gate.pairs.counting import net_loss, scopes_with

Losses = Mapping[str, Fraction | None]  # by name, the score that may be fallen to; None for any loss

REASON = ("--reason", "why this is intended")  # in the commands that reports offer


class Floor(NamedTuple):
    ids: list[str]
    score: Fraction
    breach: Breach

    def is_missed_by(self, result: Result) -> bool:
        own = tally(result.outcomes[id] for id in self.ids)
        return own.passed + own.errors < self.score * own.total


def with_approved(candidate: Result, losses: Losses, suite: str) -> Result:
    everything = ["overall", *candidate.outcomes, *candidate.categories] if suite in losses else []
    return candidate._replace(approved=frozenset([*losses, *everything]))


def floors(candidate: Result, losses: Losses, suite: str, rules: Rules) -> Iterator[Floor]:
    for name, score in losses.items():
        if score is not None and (ids := _cases_of(name, candidate, suite)):
            reason = f"{name} fell further than to the {percent(score)} that were approved"
            yield Floor(ids, score - rules.threshold_of(name), Breach(reason, "approve the new score", True, name))


def _cases_of(name: str, result: Result, suite: str) -> list[str]:
    return [id for id, one in result.outcomes.items() if name in ("overall", suite, one.case.category)]


def left_open(gaps: Iterable[Gap], losses: Losses, suite: str, category_of: Mapping[str, str]) -> list[Gap]:
    """Close the gaps whose names are all approved. A category or a suite without a score stands for its cases."""
    wholly = {name for name, score in losses.items() if score is None}

    def is_approved(name: str) -> bool:
        if name in category_of:
            return not wholly.isdisjoint((name, category_of[name], suite))
        return name in losses or (suite in wholly and (name == "overall" or name in category_of.values()))

    left = ((gap, tuple(name for name in gap.names if not is_approved(name))) for gap in gaps)
    return [gap._replace(names=names) for gap, names in left if names or not gap.names]


def needed(comparison: Comparison, rules: Rules, suite: str, taken: Container[str]) -> dict[str, Fraction | None]:
    """Return the names whose approval would lift the comparison's blocks, each category with its score.

    The names of the `taken` cases are needed for their changed checks, so their category has to stand for their loss.
    """
    names = [breach.name for breach in comparison.breaches if breach.name != "min_score"]
    if blocking := [drop for drop in comparison.drops if drop.blocks]:
        outcomes = comparison.candidate.outcomes
        scoped = (drop for drop in blocking if drop.scope != "overall")
        names += [
            outcomes[drop.name].case.category if drop.scope == "case" and drop.name in taken else drop.name
            for drop in scoped
        ]
        # The gate stops at the first block, so the first pass has to tell what else would.
        settled = {drop.key for drop in comparison.drops if drop.finding in ("dismissed", "undecided", "inherited")}
        for is_overall in (False, True):
            left = (drop for drop in _left(comparison, names, rules) if drop.key not in settled)
            names += [drop.name for drop in left if (drop.scope == "overall") == is_overall]
        names = names or ["overall"]
    return {name: _score(comparison, _cases_of(name, comparison.candidate, suite)) for name in names}


def _left(comparison: Comparison, names: Iterable[str], rules: Rules) -> list[Drop]:
    candidate = comparison.candidate._replace(approved=comparison.candidate.approved.union(names))
    plain = compare(comparison.reference, candidate, rules)
    drops = plain.drops + (scopes_with(comparison.preferences, plain, rules) if comparison.preferences else [])
    if comparison.anchor and comparison.anchor.reference:
        drops += compare_with_anchor(comparison.anchor.reference, candidate, rules).drops
    return [drop for drop in drops if drop.blocks]


def _score(comparison: Comparison, ids: list[str]) -> Fraction | None:
    """Return the lower of the first pass and what fresh samples showed, in whole percent. A case has no score."""
    if not ids:
        return None
    rechecks = {**(comparison.anchor.rechecks if comparison.anchor else {}), **comparison.rechecks}
    first = {id: Fraction(comparison.candidate.outcomes[id].status == "pass") for id in ids}
    sampled = [(first[id] + one.after) / (1 + one.samples) if (one := rechecks.get(id)) else first[id] for id in ids]
    judged = comparison.fresh_pairs
    again = sum(Fraction(sum(judged[id]), len(judged[id])) for id in ids if id in judged)
    worse = max(net_loss(comparison, comparison.preferences, ids), again, 0) if comparison.preferences else 0
    passes = min(sum(first.values()), sum(sampled)) - worse
    return Fraction(max(floor(100 * passes / len(ids)), 0), 100)
