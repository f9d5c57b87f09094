"""How many samples comparisons may take beyond their first pass, told without a call."""

from collections.abc import Iterable
from typing import NamedTuple

from prompt_regress.domain import Rules, Side, is_kept, sides_differ
from prompt_regress.engine.references import References
from prompt_regress.gate.verdict import Judgement


class Further(NamedTuple):
    """Samples that come on top of the least."""

    usual: int = 0
    most: int = 0


def in_total(parts: Iterable[Further]) -> Further:
    return Further(*map(sum, zip(*parts, strict=True)))


def to_confirm(old: Side, new: Side, references: References, rules: Rules) -> Further:
    responders, cases = references.runner.responders, references.cases
    is_simulated = old.target.can.is_simulated and new.target.can.is_simulated
    if responders.options.no_confirm or is_simulated or not sides_differ(old, new):
        return Further()
    from prompt_regress.gate.sampling.effort import extra_samples

    scopes = len({case.category for case in cases if rules.is_critical(case.category)})
    has_samples = references.anchor(old.target.name, new) is not None
    usual, most = extra_samples(len(cases), scopes, is_kept(old), has_samples)
    accepted = (one for side in (old, new) for one in references.on(side.target.name).versions.values())
    flaky = {id for one in accepted for id, case in one.cases.items() if case.state == "flaky"}
    further = Further(usual if any(case.id in flaky for case in cases) else 0, most)
    if not rules.max_change:
        return further
    from prompt_regress.gate.shifts.samples import extra_samples as for_limits

    return in_total([further, Further(*for_limits(len(cases), scopes, "latency" in rules.max_change))])


def to_confirm_all(judgement: Judgement, references: References, rules: Rules) -> Further:
    comparisons = (one for each in judgement.standings.values() for one in (each.vs_baseline, *each.vs_references))
    pairs = [(one.reference.side, one.candidate.side) for one in comparisons if one.reference]
    distinct = {(old.label, new.label): (old, new) for old, new in pairs}
    return in_total(to_confirm(old, new, references, rules) for old, new in distinct.values())
