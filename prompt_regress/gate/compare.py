"""Compare two results under the project's rules, taking each outcome at its word."""

from collections import Counter
from fractions import Fraction
from typing import Literal

from prompt_regress.domain import Outcome, Result, Rules, Status, Tally, natural_order, tally
from prompt_regress.gate import gaps
from prompt_regress.gate.comparison import CategoryChange, Changes, Comparison, Drop, Interval, Scope
from prompt_regress.gate.losses import tolerated_losses
from prompt_regress.gate.rules import apply_rules

Pair = tuple[Outcome, Outcome]  # one case, before and after


def compare(reference: Result | None, candidate: Result, rules: Rules) -> Comparison:
    earlier = reference.outcomes if reference else {}
    pairs = _pairs(reference, candidate)
    tolerated = tolerated_losses(reference)
    categories = [_category(name, own, tolerated, rules) for name, own in _by_category(pairs).items()]
    categories.sort(key=lambda category: (not category.critical, natural_order(category.name)))
    broken, fixed = _flipped(pairs, "pass", "fail"), _flipped(pairs, "fail", "pass")

    every_scope, broke = scopes(reference, candidate, rules) if reference and pairs else [], set(broken)
    drops = [drop for drop in every_scope if broken and len(broke.intersection(drop.ids)) > drop.allowed]

    before, after = _tallies(pairs)
    found = gaps.errors([*earlier.values(), *candidate.outcomes.values()])
    if reference:
        # A category of flaky cases can fail a whole pass by chance.
        at_times = {new.case.category for _, new in pairs if reference.states.get(new.case.id) == "flaky"}
        if not (at_times and gaps.always_fails(before, after)):
            found += gaps.nothing_passes(before, after, [one for one in categories if one.name not in at_times], rules)
    comparison = Comparison(
        reference,
        candidate,
        before,
        after,
        categories,
        broken,
        fixed,
        new=[id for id in candidate.outcomes if id not in earlier] if reference else [],
        drops=[],
        breaches=[],
        gaps=found,
        rechecks={},
        changes=Changes(lost=frozenset(broken), gained=frozenset(fixed), moves_anchor=bool(fixed)),
        intervals={scope.name: _exact(scope, earlier, candidate.outcomes) for scope in every_scope},
    )
    return apply_rules(comparison.with_drops(drops), rules, after_sampling=False)


def scopes(reference: Result, candidate: Result, rules: Rules) -> list[Drop]:
    """Return the sets of cases whose drop would block: each critical category, and all cases together."""
    pairs, tolerated = _pairs(reference, candidate), tolerated_losses(reference)
    if candidate.approved:
        pairs = [pair for pair in pairs if candidate.counts(pair[1].case.id)]
    groups = _by_category(pairs)
    critical = sorted(filter(rules.is_critical, groups), key=natural_order)
    found = [_drop("category", name, groups[name], tolerated, rules.threshold_of(name)) for name in critical]
    if pairs and "overall" not in candidate.approved:
        found.append(_drop("overall", "overall", pairs, tolerated, rules.threshold))
    return found


def combine(samples: list[Outcome], pass_rate: Fraction) -> Outcome:
    """Combine a case's samples into one outcome. It is an error only if the errors could have tipped it."""
    if len(samples) == 1:
        return samples[0]
    statuses = [sample.status for sample in samples]
    passes, errors, needed = statuses.count("pass"), statuses.count("error"), pass_rate * len(samples)
    status: Status
    if passes >= needed:
        status = "pass"
    elif passes + errors >= needed:
        status = "error"
    else:
        status = "fail"
    return samples[statuses.index(status)]._replace(repeats=tuple(samples))


def _pairs(reference: Result | None, candidate: Result) -> list[Pair]:
    earlier = reference.outcomes if reference else {}
    return [(earlier[id], after) for id, after in candidate.outcomes.items() if id in earlier]


def _by_category(pairs: list[Pair]) -> dict[str, list[Pair]]:
    groups: dict[str, list[Pair]] = {}
    for pair in pairs:
        groups.setdefault(pair[1].case.category, []).append(pair)
    return groups


def _tallies(pairs: list[Pair]) -> tuple[Tally, Tally]:
    return tally(before for before, _ in pairs), tally(after for _, after in pairs)


def _flipped(pairs: list[Pair], was: Status, now: Status) -> list[str]:
    return [after.case.id for before, after in pairs if before.status == was and after.status == now]


def _lost(before: Tally, after: Tally) -> int:
    """Count the net loss of passes, with errors in the candidate's favour, so that only a certain drop remains."""
    return before.passed - after.passed - after.errors


def _drop(scope: Scope, name: str, pairs: list[Pair], tolerated: set[str], threshold: Fraction) -> Drop:
    """Measure the drop among these cases. Earlier losses use up the threshold, but never block by themselves."""
    ids = [after.case.id for _, after in pairs]
    owed = tuple(id for id in ids if id in tolerated)
    allowed = max(threshold * len(ids) - len(owed), Fraction(0))
    return Drop(scope, name, ids, allowed, _lost(*_tallies(pairs)), owed=owed)


def _exact(scope: Drop, earlier: dict[str, Outcome], later: dict[str, Outcome]) -> Interval:
    """Return the change that the outcomes show. Only errors leave room for doubt."""
    before, after = (tally(map(outcomes.__getitem__, scope.ids)) for outcomes in (earlier, later))
    change, size = after.passed - before.passed, after.total
    return Interval((change - before.errors) / size, (change + after.errors) / size, float(scope.allowed / size))


def _category(name: str, pairs: list[Pair], tolerated: set[str], rules: Rules) -> CategoryChange:
    before, after = _tallies(pairs)
    threshold = rules.threshold_of(name)
    modes = Counter(new.case.failure_mode for old, new in pairs if old.status == "pass" and new.status == "fail")
    return CategoryChange(
        name,
        before,
        after,
        critical=rules.is_critical(name),
        threshold=threshold,
        dropped=_drop("category", name, pairs, tolerated, threshold).blocks,
        known=_known(name, before, after, rules),
        known_reason=rules.known_failures.get(name, ""),
        failure_modes=[mode for mode, _ in modes.most_common() if mode],
    )


def _known(name: str, before: Tally, after: Tally, rules: Rules) -> Literal["no", "failure", "fixed"]:
    if name in rules.known_failures:
        return "fixed" if after.passed == after.total else "failure"
    if gaps.always_fails(before, after) and name not in (rules.critical or ()):
        return "failure"
    return "no"
