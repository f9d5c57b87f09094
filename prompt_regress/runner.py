"""From a project's cases and sides to checked results."""

from prompt_regress.checks import apply_checks
from prompt_regress.errors import raise_all
from prompt_regress.files.code import UserCode
from prompt_regress.model import Case, Outcome, Reply, Request, Result, Side, Usage
from prompt_regress.project.load import Project
from prompt_regress.project.prompts import build_request, missing_variables
from prompt_regress.targets.caller import Caller, Progress
from prompt_regress.targets.simulator import simulate, simulator_file


class Runner:
    def __init__(self, project: Project, progress: Progress) -> None:
        self.project = project
        self.progress = progress
        self.callers: dict[str, Caller] = {}

    def run(self, sides: list[Side], cases: list[Case]) -> list[Result]:
        raise_all([error for side in sides for error in missing_variables(side.prompt, cases)])
        results = []
        for side in sides:
            replies = self._answer(side, [build_request(side.prompt, case) for case in cases])
            outcomes = {}
            for case, reply in zip(cases, replies, strict=True):
                status, failures = apply_checks(case.turns[0].checks, reply)
                outcomes[case.id] = Outcome(case, (reply,), status, tuple(failures))
            results.append(Result(side, outcomes))
        return results

    def usage(self) -> list[Usage]:
        return [caller.usage() for caller in self.callers.values()]

    def close(self) -> None:
        for caller in self.callers.values():
            caller.close()

    def _answer(self, side: Side, requests: list[Request]) -> list[Reply]:
        tree = self.project.tree
        if side.target.simulated:
            return simulate(UserCode(tree, simulator_file(tree, side.prompt.version)), requests)
        if side.target.name not in self.callers:
            self.callers[side.target.name] = Caller(side.target, self.progress)
        return self.callers[side.target.name].answer(requests)
