"""What every command that runs cases works with: the suite, the selection, the rules and a runner."""

import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Literal, Self

from prompt_regress.domain import (
    AcceptedSide,
    BaseSide,
    Case,
    Code,
    LiveSide,
    Result,
    Rules,
    Selection,
    Side,
    Usage,
    is_kept,
)
from prompt_regress.engine.anchors import NO_ANCHOR, Anchored, anchor_for, edits_since_anchor
from prompt_regress.engine.findings import Findings
from prompt_regress.engine.forecast import Further, to_confirm_all
from prompt_regress.engine.new_cases import Completed, completed
from prompt_regress.engine.options import Listener, Options
from prompt_regress.engine.references import References
from prompt_regress.engine.responders import Responders
from prompt_regress.engine.runner import Runner
from prompt_regress.errors import UserError
from prompt_regress.files.tree import Tree
from prompt_regress.gate import gaps
from prompt_regress.gate.anchor import held_to_anchor
from prompt_regress.gate.compare import compare
from prompt_regress.gate.comparison import Comparison, Gap
from prompt_regress.gate.rules import apply_rules
from prompt_regress.gate.verdict import Judgement
from prompt_regress.project.cases.selection import select
from prompt_regress.project.load import Suite
from prompt_regress.project.prompts.requests import fits
from prompt_regress.store.lists import load_unguarded

if TYPE_CHECKING:
    from prompt_regress.engine.base_reference import BaseReference
    from prompt_regress.gate.relaxation import Relaxation

# What a comparison is for: only to be shown, to give a verdict, or also to find the gains that want protecting.
Purpose = Literal["show", "decide", "protect"]


class Engine:
    """Runs sides on a selection of cases, and compares them. Use it in a `with` block."""

    def __init__(self, runner: Runner, selection: Selection, rules: Rules, base: "BaseReference | None" = None) -> None:
        self.runner = runner
        self.selection = selection
        self.rules = rules
        self.base = base  # in place of the accepted results
        self.suite = runner.suite
        self.options = runner.responders.options
        self.listener = runner.responders.listener
        self.references = References(runner, selection.cases)
        self.started = time.monotonic()

    @classmethod
    def open(
        cls,
        suite: Suite,
        options: Options,
        listener: Listener,
        past: Mapping[str, Tree] | None = None,
        with_holdout: bool = True,
    ) -> Self:
        rules = suite.config.rules
        selection = select(suite.cases, options.filter, rules.critical, with_holdout)
        responders, base = Responders(suite, past or {}, options, listener), None
        if options.base:
            from prompt_regress.engine.base_reference import BaseReference

            base = BaseReference(options.base, responders)
            with suppress(UserError):  # Without a base, its recordings are missing and no more.
                responders.past = {options.base.commit: options.base.tree, **responders.past}
        return cls(Runner(suite, responders), selection, options.applied_to(rules), base)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.runner.responders.close()

    def side(self, version: str, target_name: str | None = None) -> LiveSide:
        return self.suite.side(version, target_name or self.options.target)

    @property
    def baseline(self) -> LiveSide:
        return self.side(self.suite.baseline)

    def usage(self) -> list[Usage]:
        return self.runner.responders.usage()

    def findings(self, judgement: Judgement, relaxation: "Relaxation | None" = None) -> Findings:
        names = {one.reference.side.version.name for one in judgement.comparisons if one.reference}
        unguarded = [text for name in sorted(names) for text in load_unguarded(self.suite.store, name)]
        further = to_confirm_all(judgement, self.references, self.rules) if self.options.dry_run else Further()
        seconds = time.monotonic() - self.started
        if self.base:
            history = self.base.history if judgement.deciding.anchor else None
            edits = [f"{commit.id} {commit.subject}" for commit in history.edits] if history else []
        else:
            edits = edits_since_anchor(judgement.deciding, self.references)
        return Findings(judgement, self.selection, self.usage(), seconds, relaxation, unguarded, edits, further)

    def diff(self, old: Side, new: Side) -> Comparison:
        if self.base and isinstance(old, BaseSide):
            return self._against_base(self.base, old, new)
        if isinstance(old, AcceptedSide):
            reference = self.references.with_usage(self.references.result(old))
            (candidate,) = self.runner.run([new], self.selection.cases)
        else:
            reference, candidate = self.runner.run([old, new], self.selection.cases)
        return self.compare(reference, candidate, "decide").with_gaps(self.blindness(reference, candidate))

    def _against_base(self, base: "BaseReference", old: BaseSide, new: Side) -> Comparison:
        whole, candidate = base.results(old, new, self.selection.cases, self.runner)
        reference, found = whole.reference, whole.unanswered + whole.impossible
        if not reference.outcomes:
            return self.compare(None, candidate, "decide").with_gaps(found)
        comparison = self.compare(reference, candidate, "decide").with_gaps(
            found + self.blindness(reference, candidate)
        )
        return base.held_to_approved_scores(comparison, self.runner, self.rules)

    def compare(
        self, reference: Result | None, candidate: Result, purpose: Purpose, known_elsewhere: Collection[str] = ()
    ) -> Comparison:
        if not reference:
            alone = self._with_floor(compare(None, candidate, self.rules)).with_gaps(self._unsent_query(candidate))
            return self._with_shifts(alone, purpose)
        whole, found = Completed(reference, [], []), self._unsent_query(candidate)
        if isinstance(reference.side, AcceptedSide):
            whole = completed(reference, candidate, self.runner, known_elsewhere)
            found += gaps.gone(self.references.left_behind(reference.side), self.selection.filter, candidate.side)
        comparison = compare(whole.reference, candidate, self.rules)
        is_certain = reference.deterministic and candidate.deterministic
        if isinstance(candidate.side.version.subject, Code):
            from prompt_regress.gate import sent_requests

            if comparison.broken or comparison.fixed:
                from prompt_regress.engine.unedited import unedited_lines

                comparison = comparison._replace(unedited=unedited_lines(whole.reference, candidate, self.suite))
            is_certain = is_certain or sent_requests.differ_by_code_alone(whole.reference, candidate)
            found += gaps.overridden_change(
                sent_requests.overridden_changes(whole.reference, candidate), candidate.side
            )
        comparison = self._weighed(self._with_floor(comparison), purpose, is_certain)
        comparison = apply_rules(comparison, self.rules, after_sampling=True).with_gaps(found + whole.impossible)
        comparison = self._with_shifts(comparison, purpose, is_certain)
        return gaps.with_new_rule_gaps(comparison, whole.unanswered, since_format=2)

    def _with_shifts(self, comparison: Comparison, purpose: Purpose, is_certain: bool = False) -> Comparison:
        rules = self.rules._replace(max_change={}) if purpose == "show" else self.rules
        if self.options.dry_run or (not rules.max_change and comparison.is_unchanged):
            return comparison
        from prompt_regress.engine.shifts import with_shifts

        anchor_of = partial(self._anchor, candidate=comparison.candidate, rule="max_change")
        return with_shifts(comparison, self.references, rules, anchor_of, is_certain)

    def _unsent_query(self, result: Result) -> list[Gap]:
        """Return a gap if queries never reach the target. A simulator, a command and an application always get them."""
        side = result.side
        if side.target.can.gets_query or (
            side.target.body_variables is None and side.version.template.user == "{{query}}"
        ):
            return []
        from prompt_regress.project.prompts.unsent_query import unsent_query

        cases, by_the_body, placeholder = unsent_query(result, [case for case in self.suite.cases if not case.skip])
        return [gaps.query_not_sent(side, len(cases), by_the_body, placeholder)] if cases else []

    def _weighed(self, plain: Comparison, purpose: Purpose, is_certain: bool) -> Comparison:
        """Tell harm from chance, and hold the candidate to the anchor."""
        assert plain.reference
        may_add_up = purpose != "show" and not self.options.dry_run
        anchor = self._anchor(plain.reference, plain.candidate) if may_add_up else NO_ANCHOR
        weighed = self._sampled(plain, anchor.result, purpose, is_certain)
        if any(case.compare for case in self.selection.cases):
            from prompt_regress.engine.pairs import with_preferences

            floors = self.base.floors(plain.candidate, self.rules) if self.base else []
            weighed = with_preferences(weighed, anchor.result, floors, self.rules, self.runner)
        return weighed.with_gaps(anchor.gaps).with_notes(anchor.notes)

    def _anchor(self, reference: Result, candidate: Result, rule: str = "") -> Anchored:
        if self.base:
            return self.base.anchor(reference, candidate, self.runner, self.rules, rule)
        return anchor_for(reference, candidate, self.references)

    def _sampled(self, plain: Comparison, anchor: Result | None, purpose: Purpose, is_certain: bool) -> Comparison:
        assert plain.reference
        if not is_certain:
            from prompt_regress.engine.confirming import confirmed
            from prompt_regress.gate.sampling.confirmation import unconfirmed
            from prompt_regress.gate.sampling.examination import Inquiry

            inquiry = Inquiry(
                self.rules,
                self.runner.repeat,
                decides=purpose != "show",
                protects=purpose == "protect",
                keeps_evidence=is_kept(plain.reference.side),
            )
            if self.rules.confirm:
                return confirmed(plain, inquiry._replace(anchor=anchor), self.runner)
            plain = unconfirmed(plain, inquiry)
        return held_to_anchor(plain, anchor, self.rules) if anchor else plain

    def _with_floor(self, comparison: Comparison) -> Comparison:
        floor, rules = self.rules.min_score, self.rules
        if floor is None or not rules.confirm or comparison.candidate.deterministic or self.runner.repeat > 1:
            return comparison
        from prompt_regress.gate.sampling.floor import with_sampled_floor

        return self.runner.settle(with_sampled_floor(comparison, floor, rules.reword))

    def blindness(self, old: Result, new: Result) -> list[Gap]:
        found = gaps.blind_target(old, new)
        if not (found and self.selection.filter and new.deterministic):
            return found
        # The simulator may well react to the edit, only not on the selected cases.
        cases = [case for case in self.suite.cases if not case.skip and fits(old.side, case) and fits(new.side, case)]
        return gaps.blind_target(self._result_on(old.side, cases), self._result_on(new.side, cases))

    def _result_on(self, side: Side, cases: list[Case]) -> Result:
        if isinstance(side, AcceptedSide):
            return self.references.result_on(side, cases)
        return self.runner.run([side], cases)[0]
