"""The base of a change as a suite's reference: its results, those of its anchor, and what was approved."""

from fractions import Fraction
from functools import cached_property

from prompt_regress.domain import BaseSide, Case, Outcome, Result, Rules, Side, result_of, sides_differ
from prompt_regress.engine.anchors import NO_ANCHOR, Anchored, alters_a_request
from prompt_regress.engine.base import Base
from prompt_regress.engine.git_anchor import History, history_of
from prompt_regress.engine.new_cases import Completed, completed
from prompt_regress.engine.responders import Responders
from prompt_regress.engine.runner import Runner
from prompt_regress.gate import approvals, gaps
from prompt_regress.gate.comparison import Comparison, Gap
from prompt_regress.gate.relaxation import successors
from prompt_regress.gate.sampling.floor import held_to_floor
from prompt_regress.project.prompts.requests import fits


class BaseReference:
    """The base of one suite. The runner that a method is given decides whose cases and checks count."""

    def __init__(self, base: Base, responders: Responders) -> None:
        self.base = base
        self.responders = responders
        self.suite = responders.suite  # today's
        self.target_name = responders.options.target
        # Where a category has the suite's name, an approval means the category.
        self.whole = "" if any(case.category == self.suite.name for case in self.suite.cases) else self.suite.name
        self.loosened: set[str] = set()  # cases whose approval is about their checks, so that today's still count

    @property
    def losses(self) -> dict[str, Fraction | None]:
        return self.base.approvals.losses(self.suite.name)

    def side(self, version: str | None = None, target_name: str | None = None) -> BaseSide | None:
        if then := self.base.former(self.suite):
            self.responders.add_past(self.base.commit, self.base.tree, then.config)
        return self.base.side(self.suite, target_name or self.target_name, version)

    def results(self, old: BaseSide, new: Side, cases: list[Case], runner: Runner) -> tuple[Completed, Result]:
        """Run both sides. Under --refresh the base keeps its earlier replies, or a drift could not show."""
        known = runner.result(old, [])
        if self.responders.options.refresh and not known.deterministic:
            (known,) = Runner(runner.suite, self.responders.before_refresh).run([old], cases)
            known = runner.result(old, [one for one in known.outcomes.values() if one.status != "error"])
        (candidate,) = runner.run([new], cases)
        candidate = approvals.with_approved(candidate, self.losses, self.whole)
        if runner.suite is self.suite and self.whole not in self.losses:
            candidate = candidate._replace(approved=candidate.approved - self.loosened)
        if candidate.overall.errors == candidate.overall.total:
            return Completed(known, [], []), candidate
        if sides_differ(old, new) or (self.responders.options.refresh and not known.deterministic):
            return completed(known, self._for_former_prompt(candidate, old), runner), candidate
        return Completed(runner.run([old], cases)[0], [], []), candidate

    def _for_former_prompt(self, candidate: Result, old: Side) -> Result:
        """Lend the cases the variables that the change has renamed or removed."""
        lacking = [one.case for one in candidate.outcomes.values() if not fits(old, one.case)]
        if not (lacking and (then := self.base.former(self.suite))):
            return candidate
        lent = {
            new.id: candidate.outcomes[new.id]._replace(case=new._replace(vars=former.vars | new.vars))
            for former, new in successors(then.cases, lacking)
            if new
        }
        return candidate._replace(outcomes=candidate.outcomes | lent)

    def floors(self, candidate: Result, rules: Rules) -> list[approvals.Floor]:
        return list(approvals.floors(candidate, self.losses, self.whole, rules)) if candidate.approved else []

    def held_to_approved_scores(self, comparison: Comparison, runner: Runner, rules: Rules) -> Comparison:
        result = comparison.candidate
        for floor in self.floors(result, rules):
            if floor.breach in comparison.breaches:  # `compare` has found that already.
                continue
            if floor.is_missed_by(result):
                comparison = comparison._replace(breaches=[*comparison.breaches, floor.breach])
            if rules.confirm and not result.deterministic and runner.repeat == 1:
                flaky = len(floor.ids) if comparison.flaky or comparison.changes.flaky else 0
                comparison = runner.settle(held_to_floor(comparison, *floor, flaky, rules.reword))
        return comparison.with_drops(comparison.drops)

    @cached_property
    def history(self) -> History | None:
        then = self.base.former(self.suite)
        return history_of(self.base, self.suite, then, self.target_name) if then else None

    def anchor(self, reference: Result, candidate: Result, runner: Runner, rules: Rules, rule: str) -> Anchored:
        """Return the anchor's result. What it cannot answer is only a note, unless a fault of today is the cause."""
        old = reference.side
        is_base = isinstance(old, BaseSide) and old.revision == self.base.commit
        if not (is_base and alters_a_request(reference, candidate) and (history := self.history)):
            return NO_ANCHOR
        states = {id: history.state_for(one.case, rules, self.whole, rule) for id, one in reference.outcomes.items()}
        sides: dict[str, Side] = {}
        outcomes: dict[str, Outcome] = {}
        earlier, faults = list[Side](), list[Gap]()
        notes = [gaps.no_anchor("the clone is shallow. Fetch the whole history")] if history.is_cut_short else []
        for commit, state in {state.commit.id: state for state in states.values()}.items():
            self.responders.add_past(commit, state.tree, state.config)
            wanted = {id: candidate.outcomes[id] for id in states if states[id] is state}
            if same := next((one for one in (reference, candidate) if not sides_differ(state.side, one.side)), None):
                outcomes |= {id: same.outcomes[id] for id in wanted}
                sides |= dict.fromkeys(wanted, same.side)
                continue
            asked = self._for_former_prompt(candidate._replace(outcomes=wanted), state.side)
            found = completed(runner.result(state.side, []), asked, runner)
            outcomes |= found.reference.outcomes
            sides |= dict.fromkeys(wanted, state.side)
            earlier += [state.side] if found.reference.outcomes else []
            faults += [gap for gap in found.unanswered if gap.kind == "error"]
            notes += [gaps.no_anchor(gap.problem) for gap in found.impossible + found.unanswered if gap not in faults]
        if not earlier:
            return Anchored(None, faults, notes)
        anchor = runner.result(earlier[0], [])
        own = [outcomes[id] for id in states if id in outcomes and outcomes[id].status != "error"]
        anchor = result_of(anchor.side, own, deterministic=anchor.deterministic, recorded=anchor.recorded)
        return Anchored(anchor._replace(other_sides=sides), faults, notes)
