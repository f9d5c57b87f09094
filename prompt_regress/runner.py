"""From a project's cases and sides to checked results."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from prompt_regress.checks import apply_checks
from prompt_regress.errors import raise_all
from prompt_regress.files.code import UserCode
from prompt_regress.files.tree import Tree
from prompt_regress.model import Case, Failure, Outcome, Reply, Result, Side, Status, Target, Usage, digest
from prompt_regress.project.load import Project
from prompt_regress.project.prompts import build_request, missing_variables
from prompt_regress.targets.caller import Caller, Job, Policy
from prompt_regress.targets.simulator import simulate, simulator_file


class Draw(NamedTuple):
    """One sample of one case on one side."""

    side: Side
    case: Case
    sample: int = 0


class Runner:
    def __init__(self, project: Project, policy: Policy, repeat: int = 1) -> None:
        self.repeat = repeat
        self.project = project
        self.policy = policy
        self.trees: dict[str, Tree] = {"": project.tree}  # by git revision
        self.callers: dict[str, Caller] = {}
        self.simulators: dict[tuple[str, str], UserCode] = {}
        self.only_marking = False

    def add_revision(self, name: str, tree: Tree, target: Target) -> None:
        self.trees[name] = tree
        if not target.simulated:
            self._caller(target).also_replay_from(tree)

    def run(self, sides: list[Side], cases: list[Case]) -> list[Result]:
        samples = self.draw(self._plan(sides, cases))
        outcomes = (self.combine(samples[n : n + self.repeat]) for n in range(0, len(samples), self.repeat))
        return [Result(side, {case.id: next(outcomes) for case in cases}) for side in sides]

    def record_share(self, sides: list[Side], cases: list[Case], share: int, shares: int) -> list[Outcome]:
        """A request's share follows from its key alone, so it is the same on every machine and in every order."""

        def is_ours(draw: Draw) -> bool:
            key = self._caller(draw.side.target).key(build_request(draw.side.prompt, draw.case), draw.sample)
            return int(digest(key), 16) % shares == share

        return self.draw(list(filter(is_ours, self._plan(sides, cases))))

    def combine(self, samples: list[Outcome]) -> Outcome:
        """One outcome for several samples of a case. It is an error only if the errors could have tipped it."""
        if len(samples) == 1:
            return samples[0]
        statuses = [sample.status for sample in samples]
        needed = self.project.config.rules.pass_rate * len(samples)
        status: Status = "fail" if len(samples) - statuses.count("fail") < needed else "error"
        typical = statuses.index("pass" if statuses.count("pass") >= needed else status)
        return replace(samples[typical], repeats=tuple(samples))

    def draw(self, draws: list[Draw]) -> list[Outcome]:
        """Answer and check. Conversations advance together, a turn at a time."""
        replies: list[tuple[Reply, ...]] = [()] * len(draws)
        going: Sequence[int] = range(len(draws))
        while going:
            groups: dict[tuple[str, ...], list[int]] = {}
            for n in going:
                side = draws[n].side
                who = (side.revision, side.prompt.version) if side.target.simulated else (side.target.name,)
                groups.setdefault(who, []).append(n)
            for members in groups.values():
                jobs = [
                    Job(build_request(side.prompt, case, replies[n]), sample, case.id)
                    for n in members
                    for side, case, sample in [draws[n]]
                ]
                for n, reply in zip(members, self._answer(draws[members[0]].side, jobs), strict=True):
                    replies[n] += (reply,)
            going = [n for n in going if len(replies[n]) < len(draws[n].case.turns) and _can_go_on(replies[n][-1])]
        return self.check([(draw.case, own) for draw, own in zip(draws, replies, strict=True)])

    def check(self, answered: list[tuple[Case, tuple[Reply, ...]]]) -> list[Outcome]:
        return [_check(case, replies) for case, replies in answered]

    @contextmanager
    def marking(self) -> Iterator[None]:
        """Inside, nothing is called: recordings are only marked as in use."""
        self.only_marking = True
        try:
            yield
        finally:
            self.only_marking = False

    def prune(self) -> int:
        return sum(caller.prune() for caller in self.callers.values())

    def usage(self) -> list[Usage]:
        return [caller.usage() for caller in self.callers.values()]

    def close(self) -> None:
        for caller in self.callers.values():
            caller.close()

    def _plan(self, sides: list[Side], cases: list[Case]) -> list[Draw]:
        raise_all([error for side in sides for error in missing_variables(side, cases)])
        return [Draw(side, case, n) for side in sides for case in cases for n in range(self.repeat)]

    def _answer(self, side: Side, jobs: list[Job]) -> list[Reply]:
        if not side.target.simulated:
            return self._ask(side.target, jobs)
        tree = self.trees[side.revision]
        key = (side.revision, simulator_file(tree, side.prompt.version))
        if key not in self.simulators:
            self.simulators[key] = UserCode(tree, key[1])
        return simulate(self.simulators[key], [job.request for job in jobs])

    def _ask(self, target: Target, jobs: list[Job]) -> list[Reply]:
        caller = self._caller(target)
        return caller.keep(jobs) if self.only_marking else caller.answer(jobs)

    def _caller(self, target: Target) -> Caller:
        if target.name not in self.callers:
            self.callers[target.name] = Caller(target, self.project.tree, self.policy)
        return self.callers[target.name]


def _can_go_on(reply: Reply) -> bool:
    """After no reply, or one that fails whatever it says, later turns could change nothing."""
    return bool(reply.text.strip()) and not reply.flaw


def _check(case: Case, replies: tuple[Reply, ...]) -> Outcome:
    status: Status = "pass"
    failures: list[Failure] = []
    for number, (turn, reply) in enumerate(zip(case.turns, replies, strict=False), 1):
        turn_status, found = apply_checks(turn.checks, reply)
        if len(case.turns) > 1 and turn_status == "fail":
            found = [Failure(failure.check, f"in turn {number}, {failure.message}") for failure in found]
        failures += found
        status = turn_status if status == "pass" else status
    return Outcome(case, replies, status, tuple(failures))
