"""What `run` compares each version with."""

from dataclasses import dataclass

from prompt_regress.gate.compare import compare
from prompt_regress.gate.comparison import Comparison, Verdict, worst
from prompt_regress.model import Result, Rules


@dataclass(frozen=True)
class Standing:
    """How one version stands."""

    vs_reference: Comparison  # decides the exit code
    vs_baseline: Comparison

    @property
    def result(self) -> Result:
        return self.vs_reference.candidate


@dataclass(frozen=True)
class Run:
    baseline: Result
    versions: dict[str, Standing]

    @property
    def deciding(self) -> Comparison:
        return worst([standing.vs_reference for standing in self.versions.values()])

    @property
    def verdict(self) -> Verdict:
        return self.deciding.verdict


def judge_run(results: list[Result], baseline: Result, rules: Rules) -> Run:
    standings = {}
    for result in results:
        comparison = compare(None if result is baseline else baseline, result, rules)
        standings[result.side.prompt.version] = Standing(comparison, comparison)
    return Run(baseline, standings)
