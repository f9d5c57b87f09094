"""What `blame` costs on a flaky and on a steady model, and how often it is right.

Usage: python -m tests.benchmarks.blame [TRIALS [FIRST_SEED [ROW...]]]

Runs the product's own engine, with recordings. Only the model is scripted: each case passes with its own chance.
"""

import json
import random
import sys
from collections import Counter
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

from prompt_regress.analysis.blame.search import blame
from prompt_regress.domain import Reply
from prompt_regress.engine.addresses import open_on_sides, pair_at
from prompt_regress.engine.options import Listener, Options
from prompt_regress.engine.work import open_one

RULES = [f"Rule {n:02} applies." for n in range(32)]
HARMED = [f"harmed{n}" for n in range(10)]
OTHERS = [f"{category}{n}" for category in "abc" for n in range(10)]
FLAKY = 8  # of the others
CONFIG = 'target = "model"\n[targets.model]\napi = "command"\ncommand = ["unused"]\nconcurrency = 1\n'
SILENT = Listener(lambda _: None, lambda _: None, lambda *_: None)
FIRST_REPORTED_SEED = 1000  # the constants were chosen on lower ones


class Row(NamedTuple):
    title: str
    causes: int
    usual: float = 1  # the chance of the ten cases without a guilty line
    confirm: bool = True
    steady: bool = False  # a guilty line always breaks the ten cases, and the others always pass
    changes: int = len(RULES)


ROWS = {
    "one": Row("One cause", 1),
    "two": Row("Two causes, of 5 cases each", 2),
    "noise": Row("Noise only, blocked under `--no-confirm`", 0, usual=0.7, confirm=False),
    "passed": Row("Noise only, not blocked", 0, usual=0.7),
    "steady-one": Row("Steady model, one suspect", 1, steady=True, changes=1),
    "steady-32": Row("Steady model, one line among 32", 1, steady=True),
}


class Model:
    def __init__(self, seed, row):
        rng = random.Random(seed)
        self.seed, self.asked, self.secrets = seed, Counter(), []
        self.guilty = rng.sample(RULES[: row.changes], row.causes)
        self.when_harmed = 0 if row.steady else 0.5
        self.culprits = {id: self.guilty[n % row.causes] for n, id in enumerate(HARMED) if row.causes}
        self.chances = dict.fromkeys(HARMED, row.usual) | {
            id: rng.uniform(0.3, 0.9) for id in rng.sample(OTHERS, 0 if row.steady else FLAKY)
        }

    def send(self, request):
        id, key = request.query, (request.system, request.query)
        self.asked[key] += 1
        is_harmed = id in self.culprits and self.culprits[id] in request.system
        luck = random.Random(f"{self.seed} {key} {self.asked[key]}").random()
        return Reply("ok" if luck < (self.when_harmed if is_harmed else self.chances.get(id, 1)) else "wrong")

    def close(self):
        pass


class Trial(NamedTuple):
    right: bool
    innocent: bool  # a line that does no harm was named
    calls: int
    with_diff: int


def write_project(root, changes):
    cases = [{"id": id, "category": id[:-1], "query": id, "expected_patterns": "ok"} for id in HARMED + OTHERS]
    files = {
        "prompt-regress.toml": CONFIG,
        "golden/cases.json": json.dumps(cases),
        "prompts/v1.txt": "Answer.",
        "prompts/v2.txt": "\n".join(["Answer.", *RULES[:changes]]),
    }
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)


def trial(seed, row):
    """None if the diff did not end as the row supposes."""
    model = Model(seed, row)
    with TemporaryDirectory() as folder, patch("prompt_regress.targets.remote.connect", lambda *_: model):
        write_project(Path(folder), row.changes)
        options = Options(Path(folder), sides=("v1", "v2"), no_confirm=not row.confirm)
        engine, addresses = open_on_sides(open_one(options, SILENT), SILENT, with_holdout=False)
        with engine:
            comparison = engine.diff(*pair_at(addresses, engine))
            if comparison.blocked != (row.causes > 0 or not row.confirm):
                return None
            of_diff = model.asked.total()
            found = blame(comparison, engine)
    named = {change.text for cause in found.causes.values() for group in cause.culprits for change in group}
    right = named == set(model.guilty) and (found.complete or not row.confirm)
    return Trial(right, bool(named - set(model.guilty)), model.asked.total() - of_diff, model.asked.total())


def measure(row, count, first_seed):
    trials, seed = [], first_seed
    while len(trials) < count:
        trials += filter(None, [trial(seed, row)])
        seed += 1
    calls = sorted(one.calls for one in trials)
    return [
        row.title,
        f"{sum(one.right for one in trials)} of {count}",
        str(sum(one.innocent for one in trials)),
        f"{mean(calls):.0f}",
        str(calls[count * 95 // 100]),
        f"{mean(one <= 250 for one in calls):.1%}",
        f"{mean(one.with_diff for one in trials):.0f}",
    ]


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 300
    first_seed = int(sys.argv[2]) if sys.argv[2:] else FIRST_REPORTED_SEED
    print(
        "| Situation | Right | Innocent line named | Mean calls | 95th percentile | At most 250 | Mean with the diff |"
    )
    print("|---" * 7 + "|")
    for name in sys.argv[3:] or ROWS:
        print(f"| {' | '.join(measure(ROWS[name], count, first_seed))} |", flush=True)
