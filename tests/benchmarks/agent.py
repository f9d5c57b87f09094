"""The stored size and the memory of an agent with 5 and with 50 steps. Usage: python -m tests.benchmarks.agent"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.measure import TOOL, process
from tests.support.apps import CLIENT

AGENT = """
def answer(query, steps):
    messages = [{"role": "system", "content": "A rule of the agent. " * 100}, {"role": "user", "content": query}]
    for step in range(steps):
        reply = post("/chat/completions", {"model": "own", "messages": messages})["choices"][0]["message"]
        messages += [reply, {"role": "user", "content": f"Line {step} of the result for {query}. " * 50}]
    return "ok"
"""


def measure(folder, port, steps):
    (folder / "golden").mkdir(parents=True)
    cases = [{"query": f"q{n}", "vars": {"steps": steps}, "min_length": 1} for n in range(10)]
    target = f'{{api = "openai", base_url = "http://127.0.0.1:{port}/0", concurrency = 2}}'
    (folder / "golden/cases.json").write_text(json.dumps(cases))
    (folder / "app.py").write_text(CLIENT + AGENT)
    (folder / "prompt-regress.toml").write_text(f'app = "app.py:answer"\ntarget = "t"\ntargets.t = {target}')
    _, megabytes = process([*TOOL, "accept"], folder)
    return sum(file.stat().st_size for file in (folder / ".prompt-regress").rglob("*.jsonl")) / 1e6, megabytes


if __name__ == "__main__":
    mock = subprocess.Popen([sys.executable, Path(__file__).with_name("mock_model.py")], stdout=subprocess.PIPE)
    try:
        with tempfile.TemporaryDirectory() as temporary:
            port = int(mock.stdout.readline())
            few, many = (measure(Path(temporary, str(steps)), port, steps) for steps in (5, 50))
    finally:
        mock.kill()
    for name, small, large in zip(("stored", "memory"), few, many, strict=True):
        print(f"{name}: {small:.2f} MB and {large:.2f} MB, {large / small:.1f} times (at most 12)")
