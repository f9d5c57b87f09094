"""The hook on an application: after `stage`, with a forgotten `stage`, and in a repository of 50,000 files.

Usage: python -m tests.benchmarks.hook [ROUNDS] [PART...], where a part is receipt, forgotten or large.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.measure import ENVIRONMENT, TOOL, golden_yaml, medians
from tests.support.apps import CLIENT

FILES = 50_000
START_UP = 3  # seconds that the slow app sleeps on import
APP = """\
import time

from llm import ask

time.sleep({start_up})
SYSTEM = "Classify the query."


def answer(query):
    while True:
        try:
            return ask(SYSTEM, query)
        except Exception:
            time.sleep(0.5)
"""
CONFIG = 'app = "app.py:answer"\ntarget = "t"\ntargets.t = {{api = "openai", base_url = "{url}"}}\n'
GIT = ["git", "-c", "user.name=test", "-c", "user.email=test", "-c", "gc.auto=0", "-c", "maintenance.auto=false"]


class Repository:
    def __init__(self, root, url):
        self.root, self.config = root, CONFIG.format(url=url)
        self.write("llm.py", CLIENT)
        self.write("golden/cases.yaml", "".join(golden_yaml(20)))
        self.write("README.md", "About.\n")
        self.run(*GIT, "init", "-q")

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text, encoding="utf-8")

    def run(self, *command, code=0, says=""):
        started = time.perf_counter()
        done = subprocess.run(command, cwd=self.root, env=ENVIRONMENT, capture_output=True, text=True, timeout=600)
        assert done.returncode == code and says in done.stdout, (command, done.stdout, done.stderr)
        return (time.perf_counter() - started,)

    def gate(self, start_up, settings=""):
        self.write("app.py", APP.format(start_up=start_up))
        self.write("prompt-regress.toml", settings + self.config)
        self.run(*GIT, "add", "-A")
        self.run(*GIT, "commit", "-qm", "app")
        self.run(*TOOL, "stage")
        self.run(*GIT, "commit", "-qm", "results")

    def edit(self, path, text):
        self.write(path, (self.root / path).read_text(encoding="utf-8") + text)
        self.run(*GIT, "add", path)

    def hook(self, **expected):
        return self.run(*TOOL, "run", "--staged", **expected)

    def python(self, code="pass"):
        return self.run(sys.executable, "-B", "-c", code)

    def forget_receipt(self):
        for file in self.root.glob(".git/prompt-regress/receipt-*"):
            file.unlink()


def receipt(repository, rounds):
    repository.gate(START_UP)
    repository.edit("app.py", "SYSTEM += ' Be brief.'\n")
    repository.run(*TOOL, "stage")
    (python,), (hook,) = medians([repository.python, lambda: repository.hook(says="PASS")], rounds)
    print(f"after stage: {hook:.3f} s, {hook / python:.1f} times `python -c pass` (at most 15)")
    return hook / python <= 15


def forgotten(repository, rounds):
    repository.gate(START_UP)
    repository.edit("app.py", "SYSTEM += ' Be brief.'\n")
    contenders = [lambda: repository.python("import app"), lambda: repository.hook(code=3, says="stage")]
    (own,), (hook,) = medians(contenders, rounds)
    print(f"a forgotten stage: {hook:.2f} s, {hook / (own + 1):.2f} times the app's start-up and a second (at most 1)")
    return hook <= own + 1


def large(repository, rounds):
    for number in range(FILES):
        repository.write(f"packages/p{number // 100}/m{number}.py", f"VALUE = {number % 997}\n")

    def measure(name, hook):
        (status,), (seconds,) = medians([lambda: repository.run(*GIT, "status"), hook], rounds)
        print(f"{FILES:,} files, {name}: {seconds:.2f} s (under 1), {seconds / status:.1f} times `git status`")
        repository.run(*GIT, "commit", "-qm", name)
        return seconds < 1

    def without_receipt():
        repository.forget_receipt()
        return repository.hook(says="PASS")

    repository.gate(0, 'sources = ["app.py", "llm.py"]\n')
    repository.edit("README.md", "More.\n")
    results = [measure("the README, with two sources", repository.hook)]
    repository.edit("app.py", "# The requests stay the same.\n")
    results.append(measure("the app, with two sources and no receipt", without_receipt))
    repository.gate(0)
    repository.edit("README.md", "More.\n")
    return all([*results, measure("the README, with every file a source", repository.hook)])


if __name__ == "__main__":
    parts = [part for part in (receipt, forgotten, large) if part.__name__ in sys.argv[2:] or not sys.argv[2:]]
    rounds = int(sys.argv[1]) if sys.argv[1:] else 7
    mock = subprocess.Popen([sys.executable, Path(__file__).with_name("mock_model.py")], stdout=subprocess.PIPE)
    try:
        url = f"http://127.0.0.1:{int(mock.stdout.readline())}/0"
        with tempfile.TemporaryDirectory() as temporary:
            met = [part(Repository(Path(temporary, part.__name__), url), rounds) for part in parts]
    finally:
        mock.kill()
    sys.exit(not all(met))
