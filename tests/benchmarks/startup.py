"""Start-up, the hook and the YAML parser. Usage: python -m tests.benchmarks.startup"""

import sys
import tempfile
import time
from pathlib import Path

import yaml as pyyaml

from prompt_regress.formats import yaml
from tests.benchmarks.measure import TOOL, golden_yaml, medians, process


def example(folder):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test"]
    for command in (
        [*TOOL, "init", "--example"],
        [*git, "init", "-q"],
        [*git, "add", "."],
        [*git, "commit", "-qm", "start"],
    ):
        process(command, folder)
    process([*TOOL, "hook", "install"], folder)

    def commit(*flags):
        with open(folder / "prompts/v1.yaml", "a", encoding="utf-8") as prompt:
            prompt.write("# an edit\n")
        return process(["sh", "-c", 'exec "$@" 2>/dev/null', "-", *git, "commit", "-qam", "edit", *flags], folder)

    contenders = [lambda: process([sys.executable, "-c", "pass"], folder), lambda: process([*TOOL, "run"], folder)]
    python, run, hooked, bare = (seconds for seconds, _ in medians([*contenders, commit, lambda: commit("-n")], 21))
    print(f"python -c pass: {python * 1000:.0f} ms")
    print(f"run on the example: {run * 1000:.0f} ms, {run / python:.1f} times that")
    print(f"the hook adds: {(hooked - bare) * 1000:.0f} ms, {(hooked - bare) / python:.1f} times that")


def parser():
    text = "".join(golden_yaml(10_000))

    def timed(load):
        started = time.perf_counter()
        assert len(load(text)) == 10_000
        return (time.perf_counter() - started,)

    (ours,), (theirs,) = medians(
        [lambda: timed(yaml.loads), lambda: timed(lambda t: pyyaml.load(t, pyyaml.CSafeLoader))], 3
    )
    print(f"10,000 YAML cases ({len(text) / 1e6:.1f} MB): {ours:.2f} s, {ours / theirs:.2f} times PyYAML's C loader")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        example(Path(temporary))
    parser()
