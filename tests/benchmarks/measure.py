"""What the benchmarks share: golden sets, and the time and memory of whole processes (Linux and macOS)."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
TOOL = [sys.executable, "-m", "prompt_regress"]
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
ENVIRONMENT.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed tool has its bytecode
ENVIRONMENT["PYTHONPATH"] = str(REPOSITORY)


def cases(count):
    for n in range(count):
        yield {
            "id": f"case_{n:06}",
            "category": f"category_{n % 8}",
            "query": f"Which of the plans on invoice number {n} come without phone support on weekends?",
            "expected_intent": "negation_check",
            "expected_schema_keys": ["intent", "confidence", "query_type", "rewritten_query"],
            "expected_patterns": ["without", "phone"],
            "must_not_contain": ["as an AI", "I cannot"],
            "failure_mode": "instruction_conflict",
        }


def golden_yaml(count):
    for case in cases(count):
        lines = (
            f"{key}: [{', '.join(value)}]" if isinstance(value, list) else f"{key}: {value}"
            for key, value in case.items()
        )
        yield "- " + "\n  ".join(lines) + "\n"


def process(command, folder):
    """Seconds and peak megabytes."""
    started = time.perf_counter()
    child = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, command
    return time.perf_counter() - started, usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)


def medians(contenders, rounds):
    """Contenders take turns, so that a busy moment hits all alike. Each gives a tuple of figures."""
    results = [[contender() for contender in contenders] for _ in range(rounds)]
    return [[statistics.median(figures) for figures in zip(*own, strict=True)] for own in zip(*results, strict=True)]
