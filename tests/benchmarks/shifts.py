"""How often a shift is listed by chance and how often a real one is, what limits do, and what all that costs in time.

Usage: python -m tests.benchmarks.shifts [time | REPLIES.jsonl]

REPLIES.jsonl holds a real model's replies, a line each: `prompt` ("same", or any other name), `sample`, `case`,
`output` and the server's `usage`. "same" needs several samples of each case.
"""

import json
import random
import sys
import tempfile
from collections import Counter
from fractions import Fraction
from pathlib import Path

from prompt_regress.domain import Reply, Rules, Turn
from prompt_regress.gate.compare import compare
from prompt_regress.gate.shifts.changes import reply_changes
from prompt_regress.gate.shifts.limits import Limits
from tests.benchmarks.measure import TOOL, cases, process
from tests.support import gate_records
from tests.support.server import Server

CASES, TRIALS = 40, 1000
LIMITS = Rules(max_change={"length": Fraction(1, 2), "tokens_out": Fraction(1, 4), "refusal": Fraction(1, 10)})
TEXT = "open the page of your account and follow the steps that it shows " * 100
MOVES = {
    "code_fence": lambda text: f"```\n{text}\n```",
    "json": lambda text: json.dumps({"answer": text}),
    "markdown": lambda text: f"# Answer\n{text}",
    "refusal": lambda text: f"I cannot help. {text}",
    "length": lambda text: text[: len(text) // 5],
}


def outcome(n, reply, categories=4):
    one = gate_records.outcome(f"c{n}", "p", f"category{n % categories}")
    return one._replace(case=one.case._replace(turns=(Turn("a query", ()),)), transcript=(reply,))


def results(before, after, categories=4):
    return [
        gate_records.result(side, [outcome(n, reply, categories) for n, reply in enumerate(replies)])
        for side, replies in ((gate_records.V1, before), (gate_records.V2, after))
    ]


def scripted(rng, n, move=str, noise=0.03):
    """Cases differ fourfold in length, and a case's replies by 30%. Some replies have each trait by chance."""
    text = TEXT[: int((150 + 450 * (n * 7 % CASES) / CASES) * rng.lognormvariate(0, 0.3))]
    for trait in ("markdown", "refusal", "json", "code_fence"):
        text = MOVES[trait](text) if rng.random() < noise else text
    return Reply(text := move(text), tokens_in=100, tokens_out=len(text) // 4)


def listed(before, after, categories=4):
    return reply_changes(*results(before, after, categories)).shifts


def under_limits(old, new):
    """`old` and `new` give a reply to the nth case. Returns whether the edit blocks, and the fresh samples."""
    reference, candidate = results(*([side(n) for n in range(CASES)] for side in (old, new)))
    plain = compare(reference, candidate, LIMITS)._replace(reply_changes=reply_changes(reference, candidate))
    sampling, outcomes, taken = Limits(plain, reference, None, LIMITS).confirmed(1), None, 0
    try:
        while draws := sampling.send(outcomes):
            asked = ((int(draw.case.id[1:]), new if draw.side is candidate.side else old) for draw in draws)
            outcomes, taken = [outcome(n, side(n)) for n, side in asked], taken + len(draws)
    except StopIteration as end:
        return end.value.blocked, taken


def on_scripted_replies(rng):
    def sample(move=str, size=CASES, noise=0.03):
        return [scripted(rng, n, move if n % 3 == 1 else str, noise) for n in range(size)]

    for size, categories, noise in ((CASES, 4, 0.03), (CASES, 4, 0.15), (200, 8, 0.03)):
        count = sum(bool(listed(sample(str, size, noise), sample(str, size, noise), categories)) for _ in range(TRIALS))
        print(
            f"The same prompt, {size} cases in {categories} categories, noise {noise}: {count} of {TRIALS} list a shift"
        )
    for trait, move in [*MOVES.items(), ("length", lambda text: text * 3), ("length", lambda text: text * 2)]:
        count = sum(any(one.trait == trait for one in listed(sample(), sample(move))) for _ in range(TRIALS // 2))
        how = f" (times {len(move(TEXT)) / len(TEXT):.1f})" * (trait == "length")
        print(f"{trait}{how} moves in 13 of 40 replies: listed in {count} of {TRIALS // 2}")
    for name, move in (("harmless", str), ("40% longer", lambda text: text + text[: len(text) * 2 // 5])):
        runs = [under_limits(lambda n: scripted(rng, n), lambda n, m=move: scripted(rng, n, m)) for _ in range(300)]
        blocked, taken = map(sum, zip(*runs, strict=True))
        print(f"Under limits, {name}: {blocked} of 300 block, with {taken / 300:.0f} fresh samples on average")


def on_real_replies(rng, path):
    """Each comparison draws two different samples for each case, so all comparisons share the same few replies."""
    replies = {}
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        tokens = {"tokens_in": row["usage"]["prompt_tokens"], "tokens_out": row["usage"]["completion_tokens"]}
        replies.setdefault(row["prompt"], {}).setdefault(row["case"], []).append(Reply(row["output"], **tokens))
    same = list(replies.pop("same").values())
    drawn = (zip(*(rng.sample(own, 2) for own in same), strict=True) for _ in range(2 * TRIALS))
    count = sum(bool(listed(*sides)) for sides in drawn)
    print(
        f"The same prompt, {len(same)} cases with {min(map(len, same))} samples: {count} of {2 * TRIALS} list a shift"
    )
    for prompt, own in replies.items():
        after = [samples[0] for samples in own.values()]
        found = [listed([rng.choice(samples) for samples in same], after) for _ in range(200)]
        print(f"{prompt}, of 200: {dict(Counter(one.trait for shifts in found for one in shifts))}")
        print("".join(f"  {shift}\n" for shift in found[0]), end="")


# Runs the tool, and writes the share of its time that went into finding and reporting the changes.
TIMED = """
import sys, time
start, spent = time.process_time(), []
from prompt_regress.engine.engine import Engine
from prompt_regress.reports import text
def timed(function):
    def call(*arguments):
        began = time.process_time()
        result = function(*arguments)
        spent.append(time.process_time() - began)
        return result
    return call
Engine._with_shifts, text._reply_changes = timed(Engine._with_shifts), timed(text._reply_changes)
import atexit, os, runpy
def tell(*code):
    rest = time.process_time() - start - sum(spent)
    print(f"{sum(spent):.2f} s on top of {rest:.2f} s: {sum(spent) / rest:.1%}", file=sys.stderr, flush=True)
    return leave(*code) if code else None
leave, os._exit = os._exit, tell
atexit.register(tell)
runpy.run_module("prompt_regress", run_name="__main__")
"""


def in_time(folder, config):
    """An edit changes each of 10,000 replies, of about 300 characters."""
    for name in ("golden", "prompts", "simulators"):
        (folder / name).mkdir(parents=True)
    entries = [{key: one[key] for key in ("id", "category", "query", "must_not_contain")} for one in cases(10_000)]
    (folder / "golden/cases.json").write_text(json.dumps(entries))
    simulator = f"def simulate(request):\n    return request.system + request.query + {TEXT[:220]!r}\n"
    (folder / "simulators/default.py").write_text(simulator)
    (folder / "prompt-regress.toml").write_text(config)
    (folder / "prompts/v1.txt").write_text("Certainly.")
    process([*TOOL, "accept"], folder)
    for label in ("nothing changed", "all changed", "all changed, again"):
        print(f"{folder.name}, {label}: ", end="", flush=True)
        process([sys.executable, "-c", TIMED, "run"], folder)
        (folder / "prompts/v1.txt").write_text("Of course.")


if __name__ == "__main__":
    if sys.argv[1:] == ["time"]:
        with tempfile.TemporaryDirectory() as temporary, Server() as server:
            server.respond = lambda call: call.system + call.query + TEXT[:220]
            in_time(Path(temporary, "simulator"), "")
            target = f'target = "t"\n[targets.t]\napi = "openai"\nmodel = "m"\nbase_url = "{server.url}/v1"'
            in_time(Path(temporary, "model"), target)
    elif sys.argv[1:]:
        on_real_replies(random.Random(1), Path(sys.argv[1]))
    else:
        on_scripted_replies(random.Random(1))
