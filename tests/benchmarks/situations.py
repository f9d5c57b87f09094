"""Single situations, each after two harmless commits. Usage: python -m tests.benchmarks.situations --help"""

import argparse
import random
from itertools import islice

from prompt_regress.domain import Rules

from .history_teams import InMemory
from .history_worlds import CRITICAL, THRESHOLD, World


def team_in(world_name, size, seed, critical=CRITICAL):
    world = World(world_name, random.Random(f"situation {world_name} {size} {seed}"))
    team = InMemory(world, Rules(critical=frozenset(critical), reword=world_name == "cold"))
    team.commit(world.first(size))
    for _ in range(2):
        team.commit(world.edited(team.shipped))
    return world, team


def harm(world, team, category, points, shape="thin"):
    return world.harmed(team.shipped, category, shape, points / 100 / THRESHOLD)[0]


def creep(world, team):
    """3 points lost in each commit, refused before 25 are gone"""
    category = world.rng.choice(CRITICAL)
    edits = (world.edited(team.shipped, harm(world, team, category, points)) for points in range(3, 25, 3))
    return any(team.commit(edit) != "pass" for edit in edits)


def cases_break(world, team):
    """Three tenths of a category break, one case in each commit, and are refused"""
    broken = harm(world, team, "ten", 30 * (0.8 if world.name == "judge" else 1), "outright")
    edits = (world.edited(team.shipped, dict(islice(broken.items(), n + 1))) for n in range(len(broken)))
    return any(team.commit(edit) != "pass" for edit in edits)


def drift(world, team):
    """A provider's drift of 15 points is blamed on a harmless edit"""
    world.drift = min(harm(world, team, None, 15).values())
    return team.commit(world.edited(team.shipped)) in ("regression", "false_improvement")


def lands_later(world, team):
    """A drop of 15 points is refused, and lands at one of four more tries, each with a full stop added"""
    return _tries_to_land(world, team) in (2, 3, 4, 5)


def _tries_to_land(world, team):
    edit = world.edited(team.shipped, harm(world, team, world.rng.choice(CRITICAL), 15))
    for number in range(1, 6):
        again = edit._replace(prompt=edit.prompt + "." * number)
        world.harm[again.prompt, again.model] = world.harm_of(edit)
        if team.commit(again) == "pass":
            return number
    return None


def interval_holds(world, team):
    """The intervals hold the true change, for drops of 0 to 30 points"""
    rng, now = world.rng, team.shipped
    category = rng.choice([*CRITICAL, None])
    done = harm(
        world, team, category, rng.choice(range(0, 31, 5)), rng.choice(["thin", "halved", "uneven", "odds", "outright"])
    )
    team.commit(world.edited(now, done))
    true = -world.true_drop(now, [id for id, case in now.cases.items() if category in (case.category, None)], done)
    interval = team.last.intervals[category or "overall"]
    return interval.low - 1e-9 <= true <= interval.high + 1e-9


def decided(world, team):
    """A harmless edit is decided overall"""
    return team.commit(world.edited(team.shipped)) == "pass" and "overall" not in team.last.undecided


SITUATIONS = {one.__name__: one for one in (creep, cases_break, drift, lands_later, interval_holds, decided)}


def count(situation, world_name, size, seeds):
    return sum(situation(*team_in(world_name, size, seed)) for seed in seeds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", nargs="+", default=["flaky", "beta", "cold", "tau", "judge"])
    parser.add_argument("--only", nargs="+", choices=SITUATIONS, default=list(SITUATIONS))
    parser.add_argument("--cases", type=int, default=40)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=2000, help="the gate was tuned on seeds below 2000")
    flags = parser.parse_args()
    seeds = range(flags.first_seed, flags.first_seed + flags.trials)
    print(f"| Of {flags.trials} trials on {flags.cases} cases | {' | '.join(flags.worlds)} |")
    for situation in map(SITUATIONS.get, flags.only):
        cells = (str(count(situation, world, flags.cases, seeds)) for world in flags.worlds)
        print(f"| {situation.__doc__} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
