"""Count a reply that is worse in both orders as a broken case, and a better one as a fixed case."""

from collections.abc import Iterable, Mapping

from prompt_regress.domain import Preference, Rules, Tally
from prompt_regress.gate.compare import scopes
from prompt_regress.gate.comparison import CategoryChange, Comparison, Drop


def counted_in(comparison: Comparison, preferences: Mapping[str, Preference]) -> Comparison:
    """Add the preferences to the lists and the scores. They alter no outcome, which belongs to one side alone."""
    outcomes = comparison.candidate.outcomes
    losses: dict[str, list[int]] = {}
    for id in preferences:
        losses.setdefault(outcomes[id].case.category, []).append(net_loss(comparison, preferences, [id]))

    def category(change: CategoryChange) -> CategoryChange:
        own = losses.get(change.name, [])
        after = _less(change.after, sum(own))
        # Nothing confirms a mere warning, so each better reply also stands for one that is worse by chance.
        lost = change.before.passed - after.passed - after.errors - own.count(-1)
        return change._replace(after=after, dropped=change.dropped or lost > change.threshold * after.total)

    def with_those(ids: list[str], loss: int) -> list[str]:
        wanted = {*ids, *(id for id, one in preferences.items() if one.loss == loss)}
        if loss < 0:  # A case that is worse in one respect is not called fixed.
            wanted -= {*comparison.broken, *(id for id, one in preferences.items() if one.loss > 0)}
        return [id for id in outcomes if id in wanted]

    return comparison._replace(
        after=_less(comparison.after, net_loss(comparison, preferences, preferences)),
        categories=list(map(category, comparison.categories)),
        broken=with_those(comparison.broken, 1),
        fixed=with_those(comparison.fixed, -1),
        preferences=preferences,
    )


def _less(tally: Tally, loss: int) -> Tally:
    return tally._replace(passed=min(max(tally.passed - loss, 0), tally.total - tally.errors))


def net_loss(comparison: Comparison, preferences: Mapping[str, Preference], ids: Iterable[str]) -> int:
    """Count what the judge adds to the other checks. No case counts twice, and a better reply mends no broken one."""
    assert comparison.reference
    old, new, total = comparison.reference.outcomes, comparison.candidate.outcomes, 0
    for id in (id for id in ids if id in preferences):
        flip, loss = (old[id].status == "pass") - (new[id].status == "pass"), preferences[id].loss
        total += 0 if flip > 0 or flip == loss else loss
    return total


def scopes_with(preferences: Mapping[str, Preference], comparison: Comparison, rules: Rules) -> list[Drop]:
    """Return the sets of cases whose drop would block, each with all that it lost in the first pass."""
    assert comparison.reference
    every = scopes(comparison.reference, comparison.candidate, rules)
    return [drop._replace(lost=drop.lost + net_loss(comparison, preferences, drop.ids)) for drop in every]
