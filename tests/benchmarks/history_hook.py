"""Whether the hook grows with a project's history. Usage: python -m tests.benchmarks.history_hook [EDITS] [CASES]"""

import json
import random
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from prompt_regress.domain import Rules
from prompt_regress.engine.options import Options
from prompt_regress.workflows.accept import open_for_accepting
from prompt_regress.workflows.stage import stage

from .history_teams import SILENT, InGit
from .history_worlds import CRITICAL, World
from .measure import ENVIRONMENT, REPOSITORY, medians

ROUNDS = 9
# A process starts out with its parent's peak memory, so a small one stands between.
MEASURE = "import sys, measure; print(list(measure.process([*measure.TOOL, 'run', '--staged'], sys.argv[1])))"


def hook(folder):
    command = [sys.executable, "-c", MEASURE, folder]
    return json.loads(subprocess.check_output(command, cwd=REPOSITORY / "tests/benchmarks", env=ENVIRONMENT))


def staged_copy(world, team, folder):
    """With one more edit that is staged, but not committed."""
    shutil.copytree(team.folder, folder)
    (folder / "prompts/v1.txt").write_text(world.edited(team.shipped).prompt, encoding="utf-8")
    assert not stage(open_for_accepting(Options(folder), SILENT), Options(folder), SILENT)[0].refusal
    subprocess.run(["git", "add", "prompts"], cwd=folder, check=True)
    return folder


def main(edits=200, size=200):
    world = World("flaky", random.Random(1000))
    with InGit.start(world, Rules(critical=frozenset(CRITICAL))) as team, TemporaryDirectory() as copies:
        team.commit(world.first(size))
        first = staged_copy(world, team, Path(copies, "first"))
        verdicts = [team.commit(world.edited(team.shipped)) for _ in range(edits - 1)]
        last = staged_copy(world, team, Path(copies, "last"))
        print(f"{len(verdicts) - verdicts.count('pass')} of {len(verdicts)} harmless commits were refused")
        figures = medians([partial(hook, first), partial(hook, last)], ROUNDS)
        for number, folder, (seconds, megabytes) in zip((1, edits), (first, last), figures, strict=True):
            stored = sum(path.stat().st_size for path in (folder / ".prompt-regress").rglob("*") if path.is_file())
            print(f"Edit {number}: the hook takes {seconds:.2f} s and {megabytes:.1f} MB; {stored // 1000} kB stored")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
