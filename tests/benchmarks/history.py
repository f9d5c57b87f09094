"""How the gate does over a team's history. Usage: python -m tests.benchmarks.history --help

Plays seeded histories of 100 commits on scripted models. A refused commit is taken back, and harm that lands is
mended by the next commit. docs/noise.md has the figures.
"""

import argparse
import random
from collections import Counter, defaultdict
from itertools import islice
from math import ceil
from statistics import mean
from typing import NamedTuple

from prompt_regress.domain import Rules

from .history_teams import InGit, InMemory
from .history_worlds import CRITICAL, WORLDS, World

COMMITS = 100
EVENTS = {"edit": 30, "cases": 8, "model": 3, "merge": 2, "harm": 20, "steps": 3, "worse model": 2}  # weights
SHAPES = {
    "outright": "Cases break",
    "halved": "Cases halve",
    "thin": "All get a little flakier",
    "uneven": "Cases lose unevenly",
    "odds": "All odds fall alike",
}
SIZES_OF_HARM = (0.5, 1.5, 2, 2, 3, 4)  # in thresholds
BANDS = {"up to 1": 0, "1 to 2": 1.001, "2 to 3": 2, "3 to 4": 3, "4 and more": 4}  # each with its least size
STEPS = 4  # to twice the threshold


class Trial(NamedTuple):
    """A commit, or all the steps of one harm."""

    kind: str
    verdict: str
    size: float = 0  # of the harm, in thresholds
    extra_calls: int = 0  # beyond one for each case


def play(world_name, size, seed, way=InMemory, commits=COMMITS, all_critical=False, reword=True, rough=False):
    world = World(world_name, random.Random(f"{world_name} {size} {seed}"))
    rules = Rules(critical=None if all_critical else frozenset(CRITICAL), reword=reword and world_name == "cold")
    world.outages = 0.001 if rough else 0
    with way.start(world, rules) as team:
        assert team.commit(world.first(size)) == "pass"
        return [trial for trial in islice(_commits(world, team), commits) if trial]


def _commits(world, team):
    """Gives a trial for each commit, or None for a step that is not the last."""
    rng = world.rng

    def attempt(kind, snapshot, size=0):
        calls = world.calls
        return Trial(kind, team.commit(snapshot), size, world.calls - calls - len(snapshot.cases))

    while True:
        now, category = team.shipped, rng.choice(CRITICAL)
        match "repair" if world.harm_of(now) else rng.choices(list(EVENTS), list(EVENTS.values()))[0]:
            case "repair":
                yield attempt("repair", world.edited(now, {}))
            case "edit":
                yield attempt("edit", world.edited(now))
            case "cases":
                if world.outages:
                    world.check = "expected_output" if world.check == "expected_intent" else "expected_intent"
                changed = rng.choice([world.with_new_case, world.with_reworded_cases])(now)
                yield attempt("cases", world.edited(changed) if rng.random() < 1 / 2 else changed)
            case "model":
                if world.outages and rng.random() < 1 / 2:
                    world.retired.add(now.model)
                yield attempt("model", world.edited(now, new_model=True))
                world.retired.discard(team.shipped.model)
            case "merge":
                yield from [Trial("merge", verdict) for verdict in team.merge(*(world.edited(now) for _ in range(3)))]
            case "harm":
                shape = "outright" if world.name == "steady" else rng.choice(list(SHAPES))
                harm, size = world.harmed(now, category, shape, rng.choice(SIZES_OF_HARM))
                changed = world.with_reworded_cases(now) if rng.random() < 1 / 5 else now
                yield attempt(shape, world.edited(changed, harm), size)
            case "worse model":
                harm, size = world.harmed(now, category, "halved", float("inf"))
                yield attempt("worse model", world.edited(now, harm, new_model=True), size)
            case "steps":
                shape = rng.choice(["outright", "halved"])
                harm, size = world.harmed(now, category, shape, 2)
                for count in sorted({ceil(len(harm) * step / STEPS) for step in range(1, STEPS + 1)}):
                    trial = attempt(f"{shape} in steps", world.edited(now, dict(islice(harm.items(), count))), size)
                    if trial.verdict != "pass" or count == len(harm):
                        break
                    yield None
                yield trial


def _refused(trials):
    return f"{sum(trial.verdict != 'pass' for trial in trials):,} of {len(trials):,}"


def _band(trial):
    return [name for name, least in BANDS.items() if trial.size >= least][-1]


def summary(trials):
    kinds = defaultdict(list)
    for trial in trials:
        kinds[trial.kind].append(trial)
    harmless = [trial for trial in trials if not trial.size]
    refusals = Counter(f"{trial.kind}: {trial.verdict}" for trial in harmless if trial.verdict != "pass")
    yield f"Harmless commits refused: {_refused(harmless)} {dict(refusals) or ''}"
    yield f"Mean extra calls of a harmless edit: {mean([trial.extra_calls for trial in kinds['edit']] or [0]):,.0f}"
    for kind in ("outright in steps", "halved in steps", "worse model"):
        yield f"Caught, {kind}: {_refused([trial for trial in kinds[kind] if trial.size >= 2])}"
    yield f"| Caught, by the harm in thresholds | {' | '.join(BANDS)} |"
    for shape, name in SHAPES.items():
        cells = (_refused([trial for trial in kinds[shape] if _band(trial) == band]) for band in BANDS)
        yield f"| {name} | {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", nargs="+", choices=WORLDS, default=list(WORLDS))
    parser.add_argument("--cases", nargs="+", type=int, default=[40, 200, 1000])
    parser.add_argument("--histories", nargs="+", type=int, default=[1], help="for all sizes, or for each")
    parser.add_argument("--first-seed", type=int, default=2000, help="the gate was tuned on seeds below 2000")
    parser.add_argument("--commits", type=int, default=COMMITS)
    parser.add_argument("--gate-only", action="store_true", help="without files and git")
    parser.add_argument("--all-critical", action="store_true")
    parser.add_argument("--no-reword", action="store_true", help="at temperature 0; the other worlds never use it")
    parser.add_argument(
        "--rough", action="store_true", help="with git: also outages, retired models and changed checks"
    )
    flags = parser.parse_args()
    how = InMemory if flags.gate_only else InGit, flags.commits, flags.all_critical, not flags.no_reword
    how += (flags.rough,)
    for size, histories in zip(flags.cases, flags.histories * len(flags.cases), strict=False):
        for world in flags.worlds:
            seeds = range(flags.first_seed, flags.first_seed + histories)
            trials = [trial for seed in seeds for trial in play(world, size, seed, *how)]
            print(f"\n## {WORLDS[world]}, {size:,} cases", *summary(trials), sep="\n", flush=True)


if __name__ == "__main__":
    main()
