"""Count a reply that is worse in both orders as a broken case, and a better one as a fixed case."""

from collections.abc import Iterable, Mapping

from prompt_regress.domain import Preference, Rules, Tally
from prompt_regress.gate.compare import scopes
from prompt_regress.gate.comparison import CategoryChange, Comparison, Drop


def counted_in(comparison: Comparison, preferences: Mapping[str, Preference]) -> Comparison:
    """Add the preferences to the lists and the scores. They alter no outcome, which belongs to one side alone."""
    outcomes = comparison.candidate.outcomes
    losses: dict[str, list[int]] = {}
    for id, one in preferences.items():
        losses.setdefault(outcomes[id].case.category, []).append(one.loss)

    def category(change: CategoryChange) -> CategoryChange:
        own = losses.get(change.name, [])
        after = _less(change.after, sum(own))
        # Nothing confirms a mere warning, so each better reply also stands for one that is worse by chance.
        lost = change.before.passed - after.passed - after.errors - own.count(-1)
        return change._replace(after=after, dropped=change.dropped or lost > change.threshold * after.total)

    def with_those(ids: list[str], loss: int) -> list[str]:
        wanted = {*ids, *(id for id, one in preferences.items() if one.loss == loss)}
        return [id for id in outcomes if id in wanted]

    return comparison._replace(
        after=_less(comparison.after, net_loss(preferences, preferences)),
        categories=list(map(category, comparison.categories)),
        broken=with_those(comparison.broken, 1),
        fixed=with_those(comparison.fixed, -1),
        preferences=preferences,
    )


def _less(tally: Tally, loss: int) -> Tally:
    return tally._replace(passed=min(max(tally.passed - loss, 0), tally.total - tally.errors))


def net_loss(preferences: Mapping[str, Preference], ids: Iterable[str]) -> int:
    return sum(preferences[id].loss for id in ids if id in preferences)


def scopes_with(preferences: Mapping[str, Preference], comparison: Comparison, rules: Rules) -> list[Drop]:
    """Return the sets of cases whose drop would block, each with all that it lost in the first pass."""
    assert comparison.reference
    every = scopes(comparison.reference, comparison.candidate, rules)
    return [drop._replace(lost=drop.lost + net_loss(preferences, drop.ids)) for drop in every]
