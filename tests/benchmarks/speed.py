"""This tool, with recording on, against pydantic-evals and a bare http.client.

Usage: python -m tests.benchmarks.speed PEER_PYTHON, where that Python has pydantic-evals, httpx and aiohttp.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.measure import TOOL, cases, golden_yaml, medians, process

HERE = Path(__file__).parent
SYSTEM = "Classify the query for the support search, and reply with one JSON object. " * 6


def prepare(folder, port, count, prompts, delay):
    """Writes piece by piece: a child's peak memory starts from ours."""
    for name in ("golden", "prompts"):
        (folder / name).mkdir(parents=True)
    with open(folder / "golden/cases.yaml", "w", encoding="utf-8") as file:
        file.writelines(golden_yaml(count))
    with open(folder / "cases.json", "w", encoding="utf-8") as file:
        file.writelines(("," if n else "[") + json.dumps(case) for n, case in enumerate(cases(count)))
        file.write("]")
    systems = [f"{SYSTEM}{n}" for n in range(prompts)]
    for n, system in enumerate(systems):
        (folder / f"prompts/v{n}.txt").write_text(system, encoding="utf-8")
    target = f'api = "openai"\nmodel = "m"\nconcurrency = 32\nbase_url = "http://127.0.0.1:{port}/{delay}"'
    (folder / "prompt-regress.toml").write_text(f'min_score = 1\ntarget = "t"\n[targets.t]\n{target}', encoding="utf-8")
    return [port, f"/{delay}/chat/completions", *systems]


def race(folder, port, peer_python, count, prompts, delay):
    arguments = prepare(folder, port, count, prompts, delay)

    def ours():
        shutil.rmtree(folder / ".prompt-regress", ignore_errors=True)
        return process([*TOOL, "run"], folder)

    contenders = [
        ours,
        lambda: process([peer_python, HERE / "peer.py", "httpx", *arguments], folder),
        lambda: process([peer_python, HERE / "peer.py", "aiohttp", *arguments], folder),
        lambda: process([sys.executable, HERE / "floor.py", *arguments], folder),
    ]
    results = medians(contenders, 11 if count < 100 else 3)
    figures = (f"{seconds:.2f} s, {megabytes:.0f} MB ({seconds / results[0][0]:.2f})" for seconds, megabytes in results)
    print(f"| {count:,} cases x {prompts}, {delay} ms | {' | '.join(figures)} |", flush=True)


def replay(root, port):
    for count in (10_000, 100_000):
        prepare(root / str(count), port, count, 1, 0)
        process([*TOOL, "run"], root / str(count))
    contenders = [
        lambda count=count: process([*TOOL, "run", "--offline"], root / count) for count in ("10000", "100000")
    ]
    small, large = medians(contenders, 3)
    print(f"Replaying 10,000 cases: {small[0]:.2f} s, {small[1]:.0f} MB. 100,000: {large[0]:.1f} s, {large[1]:.0f} MB.")
    print(f"That is {large[0] / small[0]:.1f} times the time and {large[1] / small[1]:.1f} times the memory.")


if __name__ == "__main__":
    server = subprocess.Popen([sys.executable, HERE / "mock_model.py"], stdout=subprocess.PIPE, text=True)
    try:
        with tempfile.TemporaryDirectory() as temporary:
            port = server.stdout.readline().strip()
            print("| Work | prompt-regress | pydantic-evals, httpx | pydantic-evals, aiohttp | Floor |")
            for number, work in enumerate([(40, 2, 0), (1000, 1, 200), (10_000, 1, 0)]):
                race(Path(temporary, f"race{number}"), port, sys.argv[1], *work)
            replay(Path(temporary), port)
    finally:
        server.kill()
