"""The gate's own time for one edit of a large set. Usage: python -m tests.benchmarks.gate_time [CASES]"""

import sys
import time

from prompt_regress.gate.sampling import posterior, samples

from .history_teams import InMemory
from .situations import harm, team_in


def seconds(world, team, done):
    """With nothing worked out before, as in a new process. The time for getting the replies does not count."""
    for module in posterior, samples:
        for value in vars(module).values():
            getattr(value, "cache_clear", int)()
    spent = 0

    def settle(sampling):
        nonlocal spent
        outcomes = None
        while True:
            started = time.process_time()
            try:
                draws = sampling.send(outcomes)
            except StopIteration as end:
                return end.value
            finally:
                spent += time.process_time() - started
            outcomes = [InMemory._draw(team, draw) for draw in draws]

    team._settle = settle
    return team.commit(world.edited(team.shipped, done)), spent


if __name__ == "__main__":
    for name in "flaky", "tau":
        for category, points in (None, 0), ("six", 20), (None, 10):
            world, team = team_in(name, int(sys.argv[1]) if sys.argv[1:] else 1000, 2000)
            verdict, spent = seconds(world, team, harm(world, team, category, points))
            print(f"{name}, {points} points lost in {category or 'all cases'}: {verdict} in {spent:.2f} s")
