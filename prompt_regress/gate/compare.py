"""Compare two results under the project's rules. Pure: no file, no call."""

from collections import Counter
from fractions import Fraction

from prompt_regress.gate import gaps
from prompt_regress.gate.comparison import CategoryChange, Comparison, Drop, Scope
from prompt_regress.model import Outcome, Result, Rules, natural_order, tally

Pair = tuple[Outcome, Outcome]  # one case, before and after


def compare(reference: Result | None, candidate: Result, rules: Rules) -> Comparison:
    earlier = reference.outcomes if reference else {}
    pairs = [(earlier[id], after) for id, after in candidate.outcomes.items() if id in earlier]
    groups: dict[str, list[Pair]] = {}
    for pair in pairs:
        groups.setdefault(pair[1].case.category, []).append(pair)
    categories = [_category(name, groups[name], rules) for name in groups]
    categories.sort(key=lambda category: (not category.critical, natural_order(category.name)))
    broken = _flipped(pairs, "pass", "fail")

    drops = [_drop("category", c.name, groups[c.name], c.threshold) for c in categories if c.critical]
    drops.append(_drop("overall", "overall", pairs, rules.threshold))
    if rules.strict:
        drops += [Drop("case", id, [id], Fraction(0), 1) for id in broken]

    overall = candidate.overall
    under_floor = rules.min_score is not None and overall.passed + overall.errors < rules.min_score * overall.total
    before, after = tally([before for before, _ in pairs]), tally([after for _, after in pairs])
    found = gaps.errors([*earlier.values(), *candidate.outcomes.values()])
    if reference:
        found += gaps.nothing_passes(before, after, categories, rules)
    return Comparison(
        reference,
        candidate,
        before,
        after,
        categories,
        broken,
        fixed=_flipped(pairs, "fail", "pass"),
        new=[id for id in candidate.outcomes if reference and id not in earlier],
        drops=[drop for drop in drops if drop],
        missed_floor=rules.min_score if under_floor else None,
        gaps=found,
    )


def _flipped(pairs: list[Pair], was: str, now: str) -> list[str]:
    return [after.case.id for before, after in pairs if before.status == was and after.status == now]


def _lost(pairs: list[Pair]) -> int:
    """An error counts as the candidate would like it to, so only a certain drop remains."""
    return sum((before.status == "pass") - (after.status != "fail") for before, after in pairs)


def _drop(scope: Scope, name: str, pairs: list[Pair], threshold: Fraction) -> Drop | None:
    allowed = threshold * len(pairs)
    if len(_flipped(pairs, "pass", "fail")) <= allowed:
        return None
    return Drop(scope, name, [after.case.id for _, after in pairs], allowed, _lost(pairs))


def _category(name: str, pairs: list[Pair], rules: Rules) -> CategoryChange:
    before, after = tally([before for before, _ in pairs]), tally([after for _, after in pairs])
    threshold = rules.thresholds.get(name, rules.threshold)
    listed = name in rules.known_failures
    failing = listed or (gaps.always_fails(before, after) and name not in (rules.critical or ()))
    modes = Counter(new.case.failure_mode for old, new in pairs if (old.status, new.status) == ("pass", "fail"))
    return CategoryChange(
        name,
        before,
        after,
        critical=rules.critical is None or name in rules.critical,
        threshold=threshold,
        dropped=_lost(pairs) > threshold * len(pairs),
        known="fixed" if listed and after.passed == after.total else "failure" if failing else "",
        known_reason=rules.known_failures.get(name, ""),
        failure_modes=[mode for mode, _ in modes.most_common() if mode],
    )
