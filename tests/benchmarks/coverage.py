"""The calls and marks of `coverage` on a scripted model: python -m tests.benchmarks.coverage [TRIALS]

The prompt has 20 lines. Three of them each keep one to four cases from failing.
"""

import random
import sys
from types import SimpleNamespace

from prompt_regress.analysis.coverage.instructions import instructions_of
from prompt_regress.analysis.coverage.search import coverage
from prompt_regress.analysis.trials import Trials
from prompt_regress.domain import Outcome, Reply, Template, Version, result_of
from tests.benchmarks.noise import OLD, make_cases

LINES = [f"Rule {n}." for n in range(20)]
SIDE = OLD._replace(version=Version("v1", Template.of("\n".join(LINES))))


def trial(rng, size, flaky_share, chance_without):
    """The lines with the right mark, those of the three, and the calls."""
    cases, answers = make_cases({"all": size}), {}
    chances = {case.id: rng.uniform(0.3, 0.9) for case in rng.sample(cases, int(size * flaky_share))}
    needs = {line: {case.id for case in rng.sample(cases, rng.randint(1, 4))} for line in rng.sample(LINES, 3)}

    def answer(side, case, sample, *_):
        system = side.version.template.system
        is_hit = any(case.id in ids and line not in system for line, ids in needs.items())
        passes = rng.random() < chances.get(case.id, 1) * (chance_without if is_hit else 1)
        return Outcome(case, (Reply(),), "pass" if answers.setdefault((system, case.id, sample), passes) else "fail")

    responders = SimpleNamespace(of_side=lambda side: SimpleNamespace(deterministic=False))
    runner = SimpleNamespace(repeat=1, responders=responders, draw=lambda draws: [answer(*draw) for draw in draws])
    result = result_of(SIDE, [answer(SIDE, case, 0) for case in cases], deterministic=False, recorded=True)
    found = coverage(result, Trials(runner, SIDE, instructions_of(result, None), reword=False))
    right = [one for one in found.lines if one.status == ("guarded" if one.change.text in needs else "unguarded")]
    return len(right), sum(one.status == "guarded" for one in right), len(answers)


def measure(trials, size, flaky_share, chance_without=0):
    rng = random.Random(1)
    right, found, calls = zip(*(trial(rng, size, flaky_share, chance_without) for _ in range(trials)), strict=True)
    return sum(right) / trials / 20, sum(found) / trials / 3, sum(calls) / trials / (20 * size)


if __name__ == "__main__":
    for name, *world in (
        ("Steady, 12 cases", 12, 0),
        ("Steady, 40 cases", 40, 0),
        ("Steady, 200 cases", 200, 0),
        ("A fifth flaky, 40 cases", 40, 0.2),
        ("The same, but a missing line only halves its cases' chances", 40, 0.2, 0.5),
    ):
        figures = measure(int(sys.argv[1]) if sys.argv[1:] else 500, *world)
        print(f"| {name} | {' | '.join(f'{figure:.1%}' for figure in figures)} |", flush=True)
