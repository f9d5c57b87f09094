"""Whole runs at the default settings against a token bucket: python -m tests.benchmarks.rate_limit"""

import json
import math
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from tests.benchmarks.measure import TOOL, process
from tests.support.project import Project
from tests.support.rate_limit import Bucket
from tests.support.server import Server, refusal

BUCKETS = [(100, 5, 5), (100, 5, 1), (400, 20, 20)]  # cases, calls a second, and the bucket's size
HINTS = {
    "exact": lambda wait: {"retry-after-ms": wait * 1000},
    "none": lambda wait: {},
    "whole seconds": lambda wait: {"retry-after": math.ceil(wait)},
}


def measure(number, cases, rate, size, hints):
    time.sleep(number)  # so that the runs do not all start up at once
    bucket = Bucket(rate, size)

    def respond(call):
        with server.lock:
            wait = bucket.wait(time.monotonic())
        return refusal(429, headers=HINTS[hints](wait)) if wait else "ok"

    with Server() as server, tempfile.TemporaryDirectory() as folder:
        server.respond = respond
        project = Project(Path(folder)).model(server, cases=cases)
        seconds, _ = process([*TOOL, "run", "-o", "out.json"], folder)
        assert json.loads(project.read("out.json"))["versions"]["v1"]["passed"] == cases
    ratios = f"{seconds / ((cases - size) / rate):.2f} times the bucket's time, {len(server.calls) / cases:.2f} calls"
    return f"{cases} cases, {rate} a second, bucket of {size}, hints {hints}: {ratios} a case"


if __name__ == "__main__":
    runs = [(number, *bucket, hints) for number, (bucket, hints) in enumerate(product(BUCKETS, HINTS))]
    with ThreadPoolExecutor(len(runs)) as pool:
        print("\n".join(pool.map(lambda run: measure(*run), runs)))
