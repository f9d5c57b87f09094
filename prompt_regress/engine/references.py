"""Accepted results as references: stored replies, judged by today's checks."""

from itertools import count
from typing import Literal, NamedTuple

from prompt_regress.domain import (
    SIMULATOR,
    AcceptedSide,
    Case,
    CaseState,
    Code,
    Draw,
    Outcome,
    PromptFunction,
    Reply,
    Result,
    Side,
    Step,
    Transcript,
    can_be_asked,
    replies_in,
)
from prompt_regress.engine.conversations import next_job
from prompt_regress.engine.runner import Runner
from prompt_regress.project.cases.late_fields import LATE_FIELDS
from prompt_regress.project.config.targets import stored_target
from prompt_regress.project.prompts.requests import fits, missing_variables, used_variables
from prompt_regress.store.accepted import (
    Accepted,
    AcceptedCase,
    AllAccepted,
    accepted_targets,
    load_accepted,
    load_shipping_target,
)
from prompt_regress.store.anchors import Anchor, load_anchor
from prompt_regress.store.keys import input_digest

_ALL = {"*"}  # code may read any variable


Reason = Literal["formerly_shipping", "former_target", "own", "other_branch"]


class Reference(NamedTuple):
    """A side that a version is compared with, and why."""

    side: Side
    reason: Reason


def first_of(references: list[Reference], *reasons: Reason) -> Side | None:
    return next((one.side for reason in reasons for one in references if one.reason == reason), None)


class References:
    def __init__(self, runner: Runner, cases: list[Case]) -> None:
        self.runner = runner
        self.suite = runner.suite
        self.cases = cases
        self._on_target: dict[str, AllAccepted] = {}
        self._results: dict[str, Result] = {}  # by file
        self._anchors: dict[str, Anchor | None] = {}
        self._today: dict[str, Result] = {}

    def note_today(self, results: list[Result]) -> None:
        """Remember today's results, so that an accepted reply that was given again is not checked twice."""
        self._today = {result.side.version.name: result for result in results}

    def on(self, target_name: str) -> AllAccepted:
        if target_name not in self._on_target:
            self._on_target[target_name] = load_accepted(self.suite.store, target_name)
        return self._on_target[target_name]

    def stored(self, side: AcceptedSide) -> Accepted:
        for anchor in filter(None, self._anchors.values()):
            if anchor.accepted.version.file == side.version.file:
                return anchor.accepted
        everything, name = self.on(side.target.name), side.version.name
        other = everything.of_other_branch.get(name)
        return other if other and other.version.file == side.version.file else everything.versions[name]

    def side(self, name: str, now: Side) -> AcceptedSide | None:
        """Return the version of that name, as it was accepted on the target of `now`."""
        accepted = self.on(now.target.name).versions.get(name)
        return self._side(accepted, f"{name} as accepted", now.target.name, now) if accepted else None

    def of(self, now: Side, ships: bool) -> list[Reference]:
        """Return all of the version's references. The one that `ships` also answers for what shipped before."""
        name, here = now.version.name, self.on(now.target.name)
        found: dict[Reason, Side | None] = {}
        if ships and here.ships and here.ships != name:
            is_there = here.ships in self.suite.versions
            live = self.suite.side(here.ships, self.runner.responders.options.target) if is_there else None
            found["formerly_shipping"] = self.side(here.ships, now) or live
        if ships:
            found["former_target"] = self._on_former_target(now)
        found["own"] = self.side(name, now)
        if theirs := here.of_other_branch.get(name):
            found["other_branch"] = self._side(theirs, f"{name} as accepted on the other branch", now.target.name, now)
        return [Reference(side, reason) for reason, side in found.items() if side]

    def _on_former_target(self, now: Side) -> AcceptedSide | None:
        """Return what shipped, if the default target was another model then. A simulator says nothing of a model."""
        name = self._shipping_target(now.target.name) if now.on_default_target else None
        if name is None or name in (now.target.name, SIMULATOR.name):
            return None
        everything = self.on(name)
        accepted = everything.versions.get(everything.ships or "")
        return self._side(accepted, f"{everything.ships} as accepted on {name}", name, now) if accepted else None

    def anchor(self, target_name: str, now: Side) -> AcceptedSide | None:
        """Return the anchor of what ships on a target, unless that is its own anchor."""
        if target_name not in self._anchors:
            self._anchors[target_name] = load_anchor(self.suite.store, target_name)
        if not (anchor := self._anchors[target_name]):
            return None
        side = self._side(anchor.accepted, "the anchor", anchor.target_name, now)
        return side if can_be_asked(side) else None

    def has_shipped(self, side: Side) -> bool:
        return isinstance(side, AcceptedSide) and self.on(side.target.name).ships == side.version.name

    def all_sides(self, now: Side) -> list[AcceptedSide]:
        """Return every accepted side and every anchor, on every target."""
        names = dict.fromkeys([now.target.name, *accepted_targets(self.suite.store)])
        return [
            self._side(accepted, accepted.version.name, name, now)
            for name in names
            for accepted in (*self.on(name).versions.values(), *self.on(name).of_other_branch.values())
        ] + [anchor for name in names if (anchor := self.anchor(name, now))]

    def find(self, name: str, now: Side) -> Result | None:
        side = self.side(name, now)
        return self.result(side) if side else None

    def result(self, side: Side) -> Result:
        """Return the side's result on the selected cases."""
        if not isinstance(side, AcceptedSide):
            return self.runner.run([side], self.cases)[0]
        if side.version.file not in self._results:
            self._results[side.version.file] = self.result_on(side, self.cases)
        return self._results[side.version.file]

    def result_on(self, side: AcceptedSide, cases: list[Case]) -> Result:
        """Grade no more stored samples than today's run takes, so that the same replies give the same result."""
        evidence = self._evidence(side, cases)
        answered = [
            (Draw(side, case, number), transcript)
            for case in cases
            if case.id in evidence
            for number, transcript in enumerate(evidence[case.id].samples[: self.runner.repeat])
        ]
        known = [self._checked_today(*one) for one in answered]
        graded = iter(self.runner.grade([one for one, outcome in zip(answered, known, strict=True) if not outcome]))
        result = self.runner.result(side, [outcome or next(graded) for outcome in known])
        # Rewording a lost case does not undo its loss.
        states: dict[str, CaseState] = {
            id: "lost" for id, case in self.stored(side).cases.items() if case.state == "lost"
        }
        return result._replace(states=states | {id: case.state for id, case in evidence.items() if case.state})

    def with_usage(self, result: Result) -> Result:
        """Add each reply's tokens and time, which only the recordings hold."""
        if not result.recorded or not can_be_asked(result.side) or isinstance(result.side.version.subject, Code):
            return result
        from prompt_regress.store.format_1 import possible_keys

        stores = self.runner.responders.recorders.committed(result.side.target.name)
        keys = possible_keys(result.side.target)

        def counted(draw: Draw, earlier: Transcript, steps: tuple[Step, ...], reply: Reply) -> Reply:
            if reply.seconds is not None:
                return reply
            wanted = keys(next_job(draw, earlier, steps))
            found = next((store.replies[key] for key in wanted for store in stores if key in store.replies), None)
            if not isinstance(found, Reply) or found.text != reply.text:
                return reply
            return reply.measured_as(found)

        def with_steps(draw: Draw, earlier: Transcript, reply: Reply) -> Reply:
            if not reply.steps:
                return counted(draw, earlier, (), reply)
            steps = tuple(
                step._replace(reply=counted(draw, earlier, reply.steps[:n], step.reply))
                for n, step in enumerate(reply.steps)
            )
            return counted(draw, earlier, steps, reply)._replace(steps=steps)

        def completed(outcome: Outcome, sample: int) -> Outcome:
            transcript: Transcript = ()
            for reply in replies_in(outcome.transcript):
                transcript += (with_steps(Draw(result.side, outcome.case, sample), transcript, reply),)
            return outcome._replace(transcript=transcript)

        all_fit = not missing_variables(result.side, [one.case for one in result.outcomes.values()])
        outcomes = {
            id: one._replace(repeats=tuple(map(completed, one.repeats, count()))) if one.repeats else completed(one, 0)
            for id, one in result.outcomes.items()
            if all_fit or fits(result.side, one.case)
        }
        return result._replace(outcomes=result.outcomes | outcomes)

    def left_behind(self, side: AcceptedSide) -> dict[str, str]:
        """Return the category of each accepted case that matches no current case, by id or by input."""
        active = [case for case in self.suite.cases if not case.skip]
        ids = {case.id for case in active}
        stored = self.stored(side).cases
        if ids >= stored.keys():
            return {}
        used = _variables_of(side)
        renamed = {input_of(case, used) for case in active if case.id not in stored}
        return {id: case.category for id, case in stored.items() if id not in ids and case.input_digest not in renamed}

    def _evidence(self, side: AcceptedSide, cases: list[Case]) -> dict[str, AcceptedCase]:
        """Find the accepted cases by today's ids. A renamed case is the same case; one with a changed input is not."""
        stored, used = self.stored(side).cases, _variables_of(side)
        by_input = {case.input_digest: case for case in stored.values()}
        evidence = {}
        for case in cases:
            wanted, own = input_of(case, used), stored.get(case.id)
            if found := own if own and own.input_digest == wanted else by_input.get(wanted):
                evidence[case.id] = found
        return evidence

    def _side(self, accepted: Accepted, label: str, target_name: str, now: Side) -> AcceptedSide:
        target = now.target
        if target_name == target.name and target.sources not in ("", accepted.target_sources):
            old_keys = self.runner.responders.recorders.of_model(target).format_1
            if old_keys and old_keys.is_format_2 and old_keys.is_todays_target(accepted.target_identity):
                accepted = accepted._replace(target_identity=target.identity)
        if target_name == SIMULATOR.name:
            target = SIMULATOR
        elif (target_name, accepted.target_identity) != (target.name, target.identity):
            # Results that were stored without their target's table make do with today's.
            target = self.suite.config.targets.get(target_name, target._replace(name=target_name))
            if accepted.target_table:
                stored = stored_target(target_name, accepted.target_table, accepted.version.file)
                target = self.suite.former_target(stored._replace(sources=accepted.target_sources))
        identity = accepted.target_identity
        if accepted.format == 1 and identity != target.identity:
            former_keys = self.runner.responders.recorders.of_model(target).format_1
            identity = target.identity if former_keys and former_keys.is_todays_target(identity) else identity
        version = accepted.version
        if version.template.syntax == "jinja":
            from prompt_regress.project.prompts.jinja import with_interpreter

            ready = with_interpreter(version.template, self.suite.tree, self.suite.config.source.python)
            subject = version.subject
            version = version._replace(
                subject=subject._replace(template=ready) if isinstance(subject, PromptFunction) else ready
            )
        return AcceptedSide(label, version, target, now.on_default_target, identity, accepted.format)

    def _shipping_target(self, default: str) -> str | None:
        if name := load_shipping_target(self.suite.store):
            return name
        if self.on(default).versions or default == SIMULATOR.name:
            return None
        others = set(accepted_targets(self.suite.store)) - {SIMULATOR.name}
        return others.pop() if len(others) == 1 else None  # the only model on which something ships

    def _checked_today(self, draw: Draw, transcript: Transcript) -> Outcome | None:
        today = self._today.get(draw.side.version.name)
        if today and today.side.version.subject == draw.side.version.subject and draw.case.id in today.outcomes:
            outcome = today.outcomes[draw.case.id].samples[draw.sample]
            if _content(outcome.transcript) == _content(transcript):
                return outcome._replace(transcript=transcript)
        return None


def _content(transcript: Transcript) -> list[object]:
    return [
        (reply.prose, reply.flaw, reply.all_calls, [step.sent for step in reply.steps])
        if isinstance(reply, Reply)
        else reply
        for reply in transcript
    ]


def _variables_of(side: Side) -> set[str]:
    if isinstance(side.version.subject, Code):
        return _ALL
    return used_variables(side.version.template) | (side.target.body_variables or set())


def inputs_of(result: Result) -> dict[str, str]:
    used = _variables_of(result.side)
    return {id: input_of(outcome.case, used) for id, outcome in result.outcomes.items()}


def input_of(case: Case, used: set[str]) -> str:
    """Hash the input without the stray fields that the side ignores, or a new note would cost a case its protection."""
    if not case.strays:
        return case.input_digest
    unused = set(case.strays) & LATE_FIELDS if used is _ALL else set(case.strays) - used
    if case.tool_results is not None:
        unused -= {"tool_results", "max_steps"}
    variables = {name: case.vars[name] for name in case.vars.keys() - unused}
    return input_digest(case.turns, variables, case.history, case.workspace)
