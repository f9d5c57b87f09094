"""How fair is `compare`? Usage: python -m tests.benchmarks.compare [EDITS] [COMMANDS]

The judges err as GPT-4 and ChatGPT did on LLMBar's 100 pairs, where they could not say "same". Between equally good
replies they say it half of the time or never, and otherwise follow a whim. docs/compare.md has the figures.
"""

import random
import re
import sys
from collections import Counter
from functools import cache, partial
from itertools import product
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

from prompt_regress.checks.preference import Choice
from prompt_regress.domain import Rules, result_of
from prompt_regress.engine.pairs import verdict_of
from prompt_regress.gate.compare import compare
from prompt_regress.gate.pairs.findings import held_to_preferences
from prompt_regress.gate.pairs.sampled import Pairs
from tests.support.gate_records import V1, V2, V3, outcome
from tests.support.project import Project
from tests.support.prose import is_judge, prose, serve
from tests.support.server import Server
from tests.support.shared_data import rows
from tests.support.team import PROMPT, edit

CASES = 40
OUTCOMES = [outcome(f"c{n}", "p", "abcd"[n % 4]) for n in range(CASES)]
ANCHOR, OLD, NEW = (result_of(side, OUTCOMES, deterministic=False, recorded=True) for side in (V1, V2, V3))
JUDGES = [("GPT-4", 0.5), ("GPT-4", 0), ("ChatGPT", 0.5), ("ChatGPT", 0), ("long", 0)]


class Said(NamedTuple):
    quality: int
    length: int


def say(rng, varies, is_harmed):
    return Said(0 if is_harmed else rng.choice((1, 2, 2, 2, 3)) if varies else 2, rng.randrange(50, 10**4))


class Judge:
    def __init__(self, name, ties):
        self.name, self.ties, self.calls = name, ties, 0
        self.rows = [row["picked_better"]["GPT-4" if name == "long" else name] for row in rows("llmbar-natural.jsonl")]

    def pick(self, first, second):
        """The same two replies always get the same answer."""
        self.calls += 1
        rng = random.Random(hash(tuple(sorted((first, second)))))
        row, is_tie = rng.choice(self.rows), first.quality == second.quality
        if self.name == "long" and (is_tie or rng.random() < 0.3):
            return "first" if first.length > second.length else "second"
        if is_tie and rng.random() < self.ties:
            return "same"
        better = rng.choice(sorted((first, second))) if is_tie else max(first, second)
        is_right = row["when_first" if better is first else "when_second"]
        return "first" if is_right == (better is first) else "second"

    def judged(self, old, new):
        first = Choice(self.pick(old, new), "")
        return verdict_of(first, first if first.better == "same" else Choice(self.pick(new, old), ""), *OUTCOMES[:2])


def verdict(judge, rng, varies, harmed, harmed_before=frozenset()):
    """Judge one edit against what ships and against an unharmed anchor."""
    harm = {"v1": (), "v2": harmed_before, "v3": harmed}
    said = {name: {id: say(rng, varies, id in own) for id in NEW.outcomes} for name, own in harm.items()}

    @cache
    def first(old, new, id):  # A verdict is recorded, and so paid for once.
        return judge.judged(said[old][id], said[new][id])

    def pairs(reference, candidate, ids):
        old, new = reference.side.label, candidate.side.label

        def fresh(wanted):
            return [judge.judged(*(say(rng, varies, id in harm[one]) for one in (old, new))) for id, _ in wanted]

        return Pairs(reference, candidate, [(id, first(old, new, id)) for id in NEW.outcomes if id in ids], fresh)

    plain = compare(OLD, NEW, Rules())
    return held_to_preferences(plain, pairs(OLD, NEW, NEW.outcomes), partial(pairs, ANCHOR), [], Rules()).verdict


def decline(judge, rng, varies):
    """Each edit makes one more reply worse. Return how many of them landed."""
    order = rng.sample(list(NEW.outcomes), CASES)
    return next(
        n for n in range(CASES + 1) if n == CASES or verdict(judge, rng, varies, order[: n + 1], order[:n]) != "pass"
    )


def at_the_gate(edits):
    print("| Judge | Model | Harmless refused | Judge calls a case | A third worse, caught | Small steps that land |")
    for (name, ties), varies in product(JUDGES, (True, False)):
        judge, rng = Judge(name, ties), random.Random(f"untuned {name} {ties} {varies}")
        harmless = Counter(verdict(judge, rng, varies, ()) for _ in range(edits))
        calls = judge.calls / edits / CASES
        harm = [verdict(judge, rng, varies, rng.sample(list(NEW.outcomes), 13)) for _ in range(edits // 2)]
        caught = harm.count("regression")
        steps = sorted(decline(judge, rng, varies) for _ in range(edits // 20))
        print(
            f"| {name}, same {ties:.0%} | {'varies' if varies else 'steady'} | {edits - harmless['pass']} of {edits} | "
            f"{calls:.1f} | {caught} of {len(harm)} | mean {mean(steps):.1f}, most {steps[-1]} |",
            flush=True,
        )


def through_the_command(seed, ties):
    """Return whether a harmless edit passed, whether harm was blocked, whether blame named it, and blame's calls."""
    rng, judge = random.Random(seed), Judge("GPT-4", ties)
    harmed = {f"q{n}" for n in rng.sample(range(CASES), 13)}

    def write(call):
        return "{} answer {}".format(*say(rng, seed % 2, call.query in harmed and "Be curt." in call.system))

    def pick(asked):
        return judge.pick(*(Said(*map(int, re.findall(r"\d+", asked[n]))) for n in ("first", "second")))

    with TemporaryDirectory() as folder, Server() as server:
        project = prose(Project(Path(folder)), server, CASES, categories="abcd").repository()
        serve(server, write, pick)
        project("stage").expect(0)
        passed = edit(project, "Please.")("stage").code == 0
        lines = [f"Rule {n}." for n in range(7)]
        lines.insert(rng.randrange(8), "Be curt.")
        blocked = project.write(PROMPT, project.read(PROMPT) + "\n".join(lines))("run").code == 1
        server.calls.clear()
        project("blame", "--fix")
        named = project.read(PROMPT).count("Rule") == 7 and "curt" not in project.read(PROMPT)
        return passed, blocked, named, sum(map(is_judge, server.calls))


def main(edits="1000", commands="10"):
    at_the_gate(int(edits))
    for ties in (0.5, 0):
        passed, blocked, named, calls = zip(*(through_the_command(n, ties) for n in range(int(commands))), strict=True)
        print(
            f"GPT-4, same {ties:.0%}, of {commands} through the command: {sum(passed)} harmless passed, {sum(blocked)} "
            f"blocked, {sum(named)} fixed by undoing just the guilty line of 8, in {mean(calls):,.0f} judge calls"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
