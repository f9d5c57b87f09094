"""Replaying 10,000 cases, against an earlier release. Usage: python -m tests.benchmarks.replay CHECKOUT"""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.measure import REPOSITORY, TOOL, medians, process
from tests.benchmarks.speed import HERE, prepare


def race(folder, port, checkout):
    def run(code, *flags):
        return process(["env", f"PYTHONPATH={code}", *TOOL, "run", *flags], folder)

    prepare(folder, port, 10_000, 1, 0)
    run(checkout)
    then, now = medians([lambda code=code: run(code, "--offline") for code in (checkout, REPOSITORY)], 9)
    print(
        f"then: {then[0]:.2f} s, {then[1]:.0f} MB; now: {now[0]:.2f} s, {now[1]:.0f} MB, {now[0] / then[0]:.2f} times"
    )


if __name__ == "__main__":
    server = subprocess.Popen([sys.executable, HERE / "mock_model.py"], stdout=subprocess.PIPE, text=True)
    try:
        with tempfile.TemporaryDirectory() as temporary:
            race(Path(temporary), server.stdout.readline().strip(), Path(sys.argv[1]).resolve())
    finally:
        server.kill()
