"""How often the gate blocks on a noisy model, for one pair of prompts. Usage: python -m tests.benchmarks.noise [TRIALS]

Runs the product's own comparison and confirmation. Only the model is simulated: each case passes with its own chance.
"""

import random
import sys

from prompt_regress.domain import Case, Draw, LiveSide, Outcome, Reply, Rules, Target, Template, Version, result_of
from prompt_regress.errors import Place
from prompt_regress.gate.compare import compare
from prompt_regress.gate.sampling.confirmation import confirm
from prompt_regress.gate.sampling.examination import Inquiry

SIZES = {"ten": 10, "six": 6, "a": 6, "b": 6, "c": 8, "d": 4}
CRITICAL = Rules(critical=frozenset({"ten", "six"}))
MODEL = Target("model", "openai", {}, {})
OLD, NEW = (LiveSide(name, Version(name, Template.of(name)), MODEL, True) for name in ("old", "new"))


def make_cases(sizes):
    return [Case(f"{name}{n}", name, (), {}, (), "", Place()) for name, size in sizes.items() for n in range(size)]


def trial(rng, cases, before, after, rules=CRITICAL, drift=False):
    """The plain comparison, the confirmed one, and the calls that were made."""
    calls = 0
    candidate = NEW._replace(version=OLD.version) if drift else NEW

    def sampler(draws):
        nonlocal calls
        calls += len(draws)
        passes = (rng.random() < (before if side is OLD else after)[case.id] for side, case, *_ in draws)
        return [
            Outcome(draw.case, (Reply(str(passed)),), "pass" if passed else "fail")
            for draw, passed in zip(draws, passes, strict=True)
        ]

    first = [(side, sampler([Draw(side, case) for case in cases])) for side in (OLD, candidate)]
    plain = compare(*(result_of(*one, deterministic=False, recorded=True) for one in first), rules)
    sampling, outcomes = confirm(plain, Inquiry(rules, decides=True)), None
    try:
        while True:
            outcomes = sampler(sampling.send(outcomes))
    except StopIteration as end:
        return plain, end.value, calls


def measure(changed, trials, rules=CRITICAL, drift=False):
    """`changed` maps cases that always passed to their new chance. Gives the shares blocked, and the mean calls."""
    rng, cases = random.Random(1), make_cases(SIZES)
    plain_blocks = blocks = all_calls = 0
    for _ in range(trials):
        flaky = {case.id: rng.uniform(0.3, 0.9) for case in rng.sample(cases, len(cases) // 5)}
        before = {case.id: 1 if case.id in changed else flaky.get(case.id, 1) for case in cases}
        plain, confirmed, calls = trial(rng, cases, before, before | changed, rules, drift)
        plain_blocks += plain.blocked
        blocks += confirmed.blocked
        all_calls += calls
    return plain_blocks / trials, blocks / trials, all_calls / trials


ONE_BREAKS = {"six0": 0}
ALL_HALVE = {f"six{n}": 0.5 for n in range(6)}
ROWS = {
    "Harmless edit": ({}, {}),
    "One of the 6 goes from always passing to never": (ONE_BREAKS, {}),
    "All 6 go from always passing to half of the time": (ALL_HALVE, {}),
    "One of the 10 breaks, which the threshold allows": ({"ten0": 0}, {}),
    "Harmless edit, every category critical": ({}, {"rules": Rules()}),
    "`--refresh`, no drift": ({}, {"drift": True}),
    "`--refresh`, one of the 6 goes to never": (ONE_BREAKS, {"drift": True}),
    "`--refresh`, all 6 go to half of the time": (ALL_HALVE, {"drift": True}),
}

if __name__ == "__main__":
    print("| Situation | Plain rule blocks | Gate blocks | Mean calls |\n|---|---|---|---|")
    for name, (changed, options) in ROWS.items():
        plain, blocked, calls = measure(changed, int(sys.argv[1]) if sys.argv[1:] else 10_000, **options)
        print(f"| {name} | {plain:.1%} | {blocked:.2%} | {calls - 40 * ('drift' in options):.0f} |", flush=True)
