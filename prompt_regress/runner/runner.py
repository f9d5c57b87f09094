"""Get each side's replies to the cases, and have them graded."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from prompt_regress.errors import raise_all
from prompt_regress.files.code import UserCode
from prompt_regress.files.tree import Tree
from prompt_regress.model import Case, Draw, Outcome, Reply, Result, Side, Status, Target, Usage, digest
from prompt_regress.project.load import Project
from prompt_regress.project.prompts import build_request, missing_variables
from prompt_regress.runner.grading import Grader
from prompt_regress.targets.caller import Caller, Job, Policy
from prompt_regress.targets.simulator import simulate, simulator_file


class Runner:
    def __init__(self, project: Project, policy: Policy, repeat: int = 1) -> None:
        self.repeat = repeat
        self.project = project
        self.policy = policy
        self.trees: dict[str, Tree] = {"": project.tree}  # by git revision
        self.callers: dict[tuple[str, str], Caller] = {}
        self.grader = Grader(project, self._ask, policy.dry_run)
        self.simulators: dict[tuple[str, str], UserCode] = {}
        self.only_marking = False

    def add_revision(self, name: str, tree: Tree, target: Target) -> None:
        self.trees[name] = tree
        for used in self._models(target):
            self._caller(used).also_replay_from(tree)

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
        return samples[typical]._replace(repeats=tuple(samples))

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
                jobs = [_job(draws[n], replies[n]) for n in members]
                for n, reply in zip(members, self._answer(draws[members[0]].side, jobs), strict=True):
                    replies[n] += (reply,)
            going = [n for n in going if len(replies[n]) < len(draws[n].case.turns) and _can_go_on(replies[n][-1])]
        return self.grader.grade(list(zip(draws, replies, strict=True)))

    @contextmanager
    def marking(self) -> Iterator[None]:
        """Inside, nothing is called: recordings are only marked as in use."""
        self.only_marking = True
        try:
            yield
        finally:
            self.only_marking = False

    def prune(self, target: Target) -> int:
        """Of the judge's and the embeddings' recordings, only those that were made for this target."""
        return sum(self._caller(used).prune(target.name) for used in self._models(target))

    def usage(self) -> list[Usage]:
        return [caller.usage() for caller in self.callers.values() if caller.answered]

    def close(self) -> None:
        for caller in self.callers.values():
            caller.close()

    def _models(self, target: Target) -> list[Target]:
        used = (target, self.project.config.judge, self.project.config.embeddings)
        return [one for one in used if one and not one.simulated]

    def _plan(self, sides: list[Side], cases: list[Case]) -> list[Draw]:
        raise_all([error for side in sides for error in missing_variables(side, cases)])
        self._warn_of_self_judging(sides, cases)
        return [Draw(side, case, n) for side in sides for case in cases for n in range(self.repeat)]

    def _warn_of_self_judging(self, sides: list[Side], cases: list[Case]) -> None:
        judge = self.project.config.judge
        if judge and any(check.field == "judge" for case in cases for check in case.checks):
            model = judge.settings.get("model")
            if any(side.target == judge or (model and side.target.settings.get("model") == model) for side in sides):
                self.policy.warn(f"the judge {judge.name} is the model under test, and models favour their own replies")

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
        key = (target.name, target.api)
        if key not in self.callers:
            self.callers[key] = Caller(target, self.project.tree, self.policy)
        return self.callers[key]


def _job(draw: Draw, earlier: tuple[Reply, ...]) -> Job:
    return Job(build_request(draw.side.prompt, draw.case, earlier), draw.sample, draw.case.id)


def _can_go_on(reply: Reply) -> bool:
    """After no reply, or one that fails whatever it says, later turns could change nothing."""
    return bool(reply.text.strip()) and not reply.flaw
