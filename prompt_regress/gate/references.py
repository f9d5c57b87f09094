"""What each version is compared with: its own accepted results, the baseline, or the version that shipped before."""

from dataclasses import replace
from typing import NamedTuple

from prompt_regress.gate import gaps
from prompt_regress.gate.accepted import AllAccepted, load_accepted
from prompt_regress.gate.compare import compare
from prompt_regress.gate.comparison import Comparison, Gap, Verdict, worst
from prompt_regress.model import Prompt, Result, Rules, Side
from prompt_regress.project.prompts import fits, missing_variables
from prompt_regress.project.selection import Selection
from prompt_regress.runner import Runner


class Standing(NamedTuple):
    """How one version stands."""

    vs_reference: Comparison  # decides the exit code
    vs_baseline: Comparison
    is_accepted: bool  # with this very prompt
    unprotected: list[str]  # cases that pass, but not in the accepted results

    @property
    def result(self) -> Result:
        return self.vs_reference.candidate


class Run(NamedTuple):
    baseline: Result
    versions: dict[str, Standing]

    @property
    def deciding(self) -> Comparison:
        return worst([standing.vs_reference for standing in self.versions.values()])

    @property
    def verdict(self) -> Verdict:
        return self.deciding.verdict


class Gate:
    """Runs sides on a selection of cases, and compares them."""

    def __init__(self, runner: Runner, selection: Selection, rules: Rules) -> None:
        self.runner = runner
        self.project = runner.project
        self.selection = selection
        self.rules = rules
        self._stored: dict[str, AllAccepted] = {}
        self._accepted: dict[tuple[str, str], Result] = {}

    def accepted(self, side: Side) -> AllAccepted:
        if side.target.name not in self._stored:
            self._stored[side.target.name] = load_accepted(self.project.tree, side.target)
        return self._stored[side.target.name]

    def diff(self, old: Side, new: Side) -> Comparison:
        if old.accepted_on and (reference := self._accepted_result(old.prompt.version, old)):
            (candidate,) = self.runner.run([new], self.selection.cases)
        else:
            reference, candidate = self.runner.run([old, new], self.selection.cases)
        return self.compare(reference, candidate).with_gaps(self._blind(reference, candidate))

    def run(self, sides: list[Side], baseline: Side, replaced: dict[str, Prompt] | None = None) -> Run:
        """All sides are on one target. For a commit, `replaced` holds the prompts that it edits, as they were."""
        needed = {side.prompt.version: side for side in (baseline, *sides)}
        results = dict(zip(needed, self.runner.run(list(needed.values()), self.selection.cases), strict=True))
        shipping = results[baseline.prompt.version]
        versions = [side.prompt.version for side in sides]
        return Run(shipping, {version: self._standing(results[version], shipping, replaced) for version in versions})

    def compare(self, reference: Result | None, candidate: Result) -> Comparison:
        comparison = compare(reference, candidate, self.rules)
        if (
            self.rules.confirm
            and reference
            and not (reference.side.target.simulated and candidate.side.target.simulated)
        ):
            from prompt_regress.gate.noise import confirm  # the hook on a simulator never pays for it

            comparison = confirm(comparison, self.runner.draw, self.runner.repeat)
        if reference and reference.side.accepted_on:
            comparison = comparison.with_gaps(gaps.gone(self._gone(reference.side), candidate.side))
        return comparison

    def _standing(self, result: Result, shipping: Result, replaced: dict[str, Prompt] | None) -> Standing:
        side, ships = result.side, result is shipping
        own = self._accepted_result(side.prompt.version, side)
        former = self._former_shipping(side) if ships else None
        is_accepted = own is not None and own.side.prompt == side.prompt
        vs_baseline = self.compare(None if ships else shipping, result).with_gaps(self._blind(shipping, result))

        # A filter that picks only new cases leaves nothing to compare, which is no gap.
        references = [one for one in (former, own) if one and (one.outcomes or not self.selection.filter)]
        vs_reference = worst([self.compare(reference, result) for reference in references] or [vs_baseline])
        vs_reference = vs_reference.with_gaps(self._blind_to_new_prompt(result, replaced or {}))
        if is_accepted and not ships and vs_reference.reference is own:
            vs_reference = _as_history(vs_reference)
        if ships and self.accepted(side).versions and not self.accepted(side).ships:
            vs_reference = vs_reference.with_gaps([gaps.shipping_unknown(side)])

        protector = own or former or self._accepted_result(shipping.side.prompt.version, side)
        protected = set(_passing(protector)) if protector else set()
        unprotected = [id for id in _passing(result) if id not in protected]
        if replaced is not None and not protector:
            vs_reference = vs_reference.with_gaps([gaps.nothing_accepted(shipping.side)])
        elif replaced is not None and not vs_reference.blocked:
            vs_reference = vs_reference.with_gaps(gaps.unprotected(unprotected, side))
        return Standing(vs_reference, vs_baseline, is_accepted, unprotected)

    def _blind(self, old: Result, new: Result) -> list[Gap]:
        found = gaps.blind_target(old, new)
        if not (found and self.selection.filter and new.side.target.simulated):
            return found
        # The simulator may well react to the edit, only not on the selected cases.
        cases = [case for case in self.project.cases if not case.skip and fits(old.side, case) and fits(new.side, case)]
        if old.side.accepted_on:
            old = self.accepted(old.side).versions[old.side.prompt.version].result(old.side, cases, self.runner)
        else:
            (old,) = self.runner.run([old.side], cases)
        return gaps.blind_target(old, *self.runner.run([new.side], cases))

    def _former_shipping(self, side: Side) -> Result | None:
        former = self.accepted(side).ships
        if former is None or former == side.prompt.version:
            return None
        if (accepted := self._accepted_result(former, side)) or former not in self.project.prompts:
            return accepted
        live = Side(former, self.project.prompts[former], side.target, side.on_default_target)
        return self.runner.run([live], self.selection.cases)[0]

    def _blind_to_new_prompt(self, result: Result, replaced: dict[str, Prompt]) -> list[Gap]:
        """Replies that are those of another, accepted prompt show that the target missed the difference."""
        side = result.side
        accepted = self.accepted(side).versions
        can_be_blind = side.target.simulated or side.target.body_variables is not None
        if not can_be_blind or any(one.prompt == side.prompt for one in accepted.values()):
            return []
        own_first = sorted(accepted, key=lambda version: version != side.prompt.version)
        others = list(filter(None, (self._accepted_result(version, side) for version in own_first)))
        # An earlier edit that passed without being accepted must not vouch for this one.
        last = replace(side, label=f"HEAD:{side.label}", prompt=replaced.get(side.prompt.version, side.prompt))
        if side.target.simulated and last.prompt != side.prompt and not missing_variables(last, self.selection.cases):
            others += self.runner.run([last], self.selection.cases)
        return next(filter(None, (self._blind(other, result) for other in others)), [])

    def _accepted_result(self, version: str, now: Side) -> Result | None:
        accepted = self.accepted(now).versions.get(version)
        key = (now.target.name, version)
        if accepted and key not in self._accepted:
            self._accepted[key] = accepted.result(now, self.selection.cases, self.runner)
        return self._accepted.get(key)

    def _gone(self, side: Side) -> list[str]:
        wanted = self.selection.filter
        if wanted.tags:  # the tags of a case that is gone are not known
            return []
        active = {case.id for case in self.project.cases if not case.skip}
        accepted = self.accepted(side).versions[side.prompt.version].cases
        return [id for id, case in accepted.items() if id not in active and wanted.admits(id, case.category)]


def _passing(result: Result) -> list[str]:
    return [id for id, outcome in result.outcomes.items() if outcome.status == "pass"]


def _as_history(comparison: Comparison) -> Comparison:
    """A version that was accepted as it is, and does not ship, answers for getting worse but not for being bad."""
    return replace(comparison, missed_floor=None, gaps=[gap for gap in comparison.gaps if gap.kind != "nothing_passes"])
