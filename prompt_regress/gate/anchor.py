"""The anchor is the best state since the last loss that someone took on purpose. Against it, small losses add up."""

from collections.abc import Mapping

from prompt_regress.domain import Result, Rules
from prompt_regress.gate.compare import compare, scopes
from prompt_regress.gate.comparison import Comparison, Drop, Finding, ScopeKey


def compare_with_anchor(anchor: Result, candidate: Result, rules: Rules) -> Comparison:
    """Compare by the thresholds alone. Earlier losses are part of the drop, so they are not owed again."""
    comparison = compare(anchor._replace(states={}), candidate, rules)._replace(breaches=[], gaps=[])
    return comparison.with_drops([drop for drop in comparison.drops if drop.scope in ("category", "overall")])


def plain_findings(comparison: Comparison, since_anchor: Comparison, rules: Rules) -> dict[ScopeKey, Finding]:
    """Tell, for each drop since the anchor that is past its threshold, whether this edit adds to it."""
    assert comparison.reference
    lost = {drop.key: drop.lost for drop in scopes(comparison.reference, comparison.candidate, rules)}
    past = (drop.key for drop in since_anchor.drops if drop.blocks and not comparison.blocked)
    return {key: "added_up" if lost.get(key, 0) > 0 else "inherited" for key in past}


def with_findings(
    comparison: Comparison, since_anchor: Comparison, findings: Mapping[ScopeKey, Finding], rules: Rules
) -> Comparison:
    """Add the drops that are past a threshold only together with earlier edits."""
    if not findings:
        return comparison
    assert comparison.reference and since_anchor.reference

    def found(reference: Result) -> list[Drop]:
        every = scopes(reference, comparison.candidate, rules)
        return [drop._replace(finding=findings[drop.key]) for drop in every if drop.key in findings]

    # What has added up for this edit is a plain drop from the anchor's point of view.
    since = [one._replace(finding="confirmed") if one.blocks else one for one in found(since_anchor.reference)]
    others = [drop for drop in comparison.drops if drop.key not in findings]
    comparison = comparison.with_drops([*others, *found(comparison.reference)])
    return comparison._replace(anchor=since_anchor.with_drops(since)).moving_anchor(False)


def held_to_anchor(comparison: Comparison, anchor: Result, rules: Rules) -> Comparison:
    """Hold a comparison to the anchor where no outcome is chance."""
    since_anchor = compare_with_anchor(anchor, comparison.candidate, rules)
    return with_findings(comparison, since_anchor, plain_findings(comparison, since_anchor, rules), rules)
