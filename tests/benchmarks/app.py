"""Replaying an application on the OpenAI SDK, against its own time with a model that answers at once.

Usage: python -m tests.benchmarks.app APP_PYTHON, where that Python has openai.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.measure import TOOL, cases, golden_yaml, medians, process

COUNT = 1000
LIMIT = 1.3
APP = """\
import json

import openai

SYSTEM = "Classify the query for the support search, and reply with one JSON object. " * 6
client = openai.OpenAI()
with open({starts!r}, "a") as starts:
    starts.write(".")


def answer(query):
    messages = [dict(role="system", content=SYSTEM), dict(role="user", content=query)]
    return client.chat.completions.create(model="m", messages=messages).choices[0].message.content


if __name__ == "__main__":
    with open("queries.json") as queries:
        for query in json.load(queries):
            answer(query)
"""
CONFIG = """\
app = "app.py:answer"
python = {python}
min_score = 1
target = "t"
targets.t = {{api = "openai", base_url = "{url}", concurrency = 2}}
"""


def timed(command, folder):
    """Seconds, and CPU seconds of all its processes, which a busy machine disturbs less."""
    before = os.times()
    seconds, _ = process(command, folder)
    after = os.times()
    return seconds, after.children_user + after.children_system - before.children_user - before.children_system


def race(root, url, python):
    folder, starts = root / "project", root / "starts"
    (folder / "golden").mkdir(parents=True)
    files = {
        "app.py": APP.format(starts=str(starts)),
        "queries.json": json.dumps([case["query"] for case in cases(COUNT)]),
        "golden/cases.yaml": "".join(golden_yaml(COUNT)),
        "prompt-regress.toml": CONFIG.format(python=json.dumps(python), url=url),
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    process([*TOOL, "run"], folder)

    def alone():
        return timed(["env", f"OPENAI_BASE_URL={url}", "OPENAI_API_KEY=none", python, "app.py"], folder)

    def replayed():
        starts.unlink()
        figures = timed([*TOOL, "run", "--offline"], folder)
        assert starts.stat().st_size == 1, "the application was started more than once"
        return figures

    (own, own_cpu), (ours, our_cpu) = medians([alone, replayed], 5)
    print(f"{COUNT:,} cases, the application alone: {own:.2f} s")
    print(f"replayed, with one start: {ours:.2f} s, {ours / own:.2f} times that (at most {LIMIT})")
    print(f"CPU time, without the model's: {own_cpu:.2f} s and {our_cpu:.2f} s, {our_cpu / own_cpu:.2f} times that")
    return ours / own


if __name__ == "__main__":
    mock = subprocess.Popen([sys.executable, Path(__file__).with_name("mock_model.py")], stdout=subprocess.PIPE)
    try:
        with tempfile.TemporaryDirectory() as temporary:
            url = f"http://127.0.0.1:{int(mock.stdout.readline())}/0"
            ratio = race(Path(temporary), url, os.path.abspath(sys.argv[1]))
    finally:
        mock.kill()
    sys.exit(ratio > LIMIT)
