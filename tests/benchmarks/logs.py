"""What `import` makes of large and skewed logs: python -m tests.benchmarks.logs [size|variety]"""

import gzip
import json
import random
import statistics
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.measure import TOOL, process
from tests.support.logs import bare, call, imported, lines
from tests.support.project import Project
from tests.support.shared_data import rows

CASES, SEEDS = 100, 5


def skewed(rng, count, exponent):
    """The nth commonest intent has 1 / n ** exponent of the first one's traffic."""
    by_intent = {}
    for row in rows("clinc150-test.jsonl"):
        by_intent.setdefault(row["intent"], []).append(row)
    intents = rng.sample(sorted(by_intent.keys() - {"oos"}), 150)
    drawn = rng.choices(intents, [1 / n**exponent for n in range(1, 151)], k=count)
    return [rng.choice(by_intent[intent]) for intent in drawn]


def size():
    for count, context, name in ((1_000_000, "", "a.jsonl"), (60_000, "Some retrieved text. " * 2500, "a.jsonl.gz")):
        with tempfile.TemporaryDirectory() as folder:
            project, written = bare(Project(Path(folder))), 0
            with gzip.open(project.root / name, "wb", 1) if context else open(project.root / name, "wb") as log:
                for n, row in enumerate(skewed(random.Random(1), count, 1)):
                    reply = json.dumps({"intent": row["intent"]})
                    written += log.write(lines(call(f"{context}{row['text']} (ticket {n})", reply)))
            seconds, megabytes = process([*TOOL, "import", name, "--sample", "100", "--expect", "intent"], folder)
            assert len(imported(project)) == CASES
        print(f"{name}: {count:,} lines, {written / 1e9:.1f} GB: {seconds:.0f} s, {megabytes:.0f} MB", flush=True)


def covered(log, seed, with_labels):
    """Each line has a number of its own, so that dropping exact repeats does not help."""
    with tempfile.TemporaryDirectory() as folder:
        project = bare(Project(Path(folder)), "[defaults]\nmin_length = 1")
        project.write("a.jsonl", lines(*(call(f"{row['text']} #{n}", row["intent"]) for n, row in enumerate(log))))
        flags = ["--sample", str(CASES), "--seed", str(seed), *(["--expect", "intent"] if with_labels else [])]
        process([*TOOL, "import", "a.jsonl", *flags], folder)
        return len({log[int(case["query"].rpartition("#")[2])]["intent"] for case in imported(project)})


def variety():
    for count, exponent in ((20_000, 1), (20_000, 1.5), (1_000, 1), (1_000, 1.5)):
        results = []
        for seed in range(SEEDS):
            rng = random.Random(seed)
            log = skewed(rng, count, exponent)
            uniform = statistics.mean(len({row["intent"] for row in rng.sample(log, CASES)}) for _ in range(50))
            results.append((uniform, covered(log, seed, False), covered(log, seed, True)))
        uniform, plain, labelled = map(statistics.mean, zip(*results, strict=True))
        print(
            f"{count:,} lines, exponent {exponent}: uniform {uniform:.0f} intents, by words {plain:.0f} "
            f"({plain / uniform:.2f} times), with labels {labelled:.0f} ({labelled / uniform:.2f} times)",
            flush=True,
        )


if __name__ == "__main__":
    for part in (variety, size):
        if sys.argv[1:] in ([], [part.__name__]):
            part()
