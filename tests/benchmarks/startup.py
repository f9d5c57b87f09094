"""Start-up, the hook and the YAML parser. Usage: python -m tests.benchmarks.startup"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import yaml as pyyaml

from prompt_regress.formats import yaml
from tests.benchmarks.measure import TOOL, golden_yaml, medians, process


def hooked(folder, start, edited):
    """Contenders that commit an edit with the hook, and without it."""
    git = ["git", "-c", "user.name=test", "-c", "user.email=test"]
    for command in (
        start,
        [*git, "init", "-q"],
        [*git, "add", "."],
        [*git, "commit", "-qm", "start"],
    ):
        process(command, folder)
    process([*TOOL, "hook", "install"], folder)

    def commit(*flags):
        with open(folder / edited, "a", encoding="utf-8") as prompt:
            prompt.write("# an edit\n")
        return process(["sh", "-c", 'exec "$@" 2>/dev/null', "-", *git, "commit", "-qam", "edit", *flags], folder)

    return commit, lambda: commit("-n")


def with_constant(folder):
    """The example, with its first prompt as a constant of an application."""
    process([*TOOL, "init", "--example"], folder)
    system = yaml.loads((folder / "prompts/v1.yaml").read_text(encoding="utf-8"))["system"]
    for name in ("prompts", ".prompt-regress"):
        shutil.rmtree(folder / name)
    (folder / "app.py").write_text(f"PROMPT = {system!r}\n", encoding="utf-8")
    (folder / "prompt-regress.toml").write_text('prompt = "app.py:PROMPT"\nsyntax = "none"\n', encoding="utf-8")
    return hooked(folder, [*TOOL, "accept"], "app.py")


def example(folder, other):
    contenders = [lambda: process([sys.executable, "-c", "pass"], folder), lambda: process([*TOOL, "run"], folder)]
    contenders += [*hooked(folder, [*TOOL, "init", "--example"], "prompts/v1.yaml"), *with_constant(other)]
    python, run, *commits = (seconds for seconds, _ in medians(contenders, 21))
    print(f"python -c pass: {python * 1000:.0f} ms")
    print(f"run on the example: {run * 1000:.0f} ms, {run / python:.1f} times that")
    for name, added in (("the example", commits[0] - commits[1]), ("a constant", commits[2] - commits[3])):
        print(f"the hook adds on {name}: {added * 1000:.0f} ms, {added / python:.1f} times that")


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
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        example(Path(first), Path(second))
    parser()
