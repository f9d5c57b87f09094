"""A team's month of pull requests under `run --against`. Usage: python -m tests.benchmarks.team_month --help

Five pull requests are open at a time. Each is checked when it is opened, and squashed into a main that has moved on
since, where the push is checked too. Only CI has the key. docs/against.md has the figures.
"""

import argparse
import json
import random
import re
import shutil
import sys
import threading
from collections import Counter, deque
from itertools import product
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tests.support.apps import CLIENT, KEY
from tests.support.project import Project
from tests.support.pull_requests import CASES, offered_approval
from tests.support.server import Server, refusal
from tests.support.team import CONFIG, PROMPT

from .history_worlds import CRITICAL, THRESHOLD, WORLDS, World

OPEN = 5
LINES = 8  # of the prompt; open pull requests edit different ones, as their own conflicts are not the subject
EVENTS = {"wording": 45, "case": 12, "revert": 8, "no request": 12, "readme": 5, "harm": 18}  # weights
HARM = list(product((*CRITICAL, None), ("outright", "halved"), (2, 3, 4)))  # category, shape, size in thresholds
SOURCE = "shop/main.py"
APP = '''
from shop.llm import ask

RULES = """{prompt}"""

MODEL = "{model}"

def answer(query):
    return ask(RULES, query, model=MODEL)
'''


class PullRequest(NamedTuple):
    branch: str
    kind: str
    place: str  # what it edits
    is_green: bool


class Check(NamedTuple):
    kind: str
    is_green: bool
    calls: int
    is_harmful: bool  # what would ship is truly past the threshold


class Model:
    """The world behind a server. Harm belongs to a line of the prompt, so that it survives a merge."""

    def __init__(self, world):
        self.world, self.harm_of_line, self.lock = world, {}, threading.Lock()

    def harm(self, text):
        kept = {}
        for wording in re.findall(r"wording-\d+", text):
            for id, share in self.harm_of_line.get(wording, {}).items():
                kept[id] = kept.get(id, 1) * share
        return kept

    def __call__(self, call):
        if call.headers["Authorization"] != f"Bearer {KEY}":
            return refusal(401)
        with self.lock:
            self.world.harm[call.system, call.body["model"]] = self.harm(call.system)
            return "ok" if self.world.passes(call.system, call.body["model"], call.query) else "wrong"


class Month:
    def __init__(self, folder, server, world, size, is_app, keeps_cache):
        self.world, self.is_app, self.keeps_cache = world, is_app, keeps_cache
        self.first = self.latest = world.first(size)
        self.model = server.respond = Model(world)
        self.prompt, self.cache = SOURCE if is_app else PROMPT, folder / "cache"
        self.open, self.revertible = deque(), {}  # for each place, the commit that edited it last
        self.checks, self.pushes, self.counts = [], [], Counter()
        self.laptop, self.host, self.ci = (Project(folder / name) for name in ("laptop", "host", "ci"))
        self.laptop.git("init", "-qb", "main", "--bare", folder / "origin")
        for clone in (self.laptop, self.host, self.ci):
            clone.git("clone", "-q", folder / "origin", ".")
        self.ci.env["MY_KEY"] = KEY
        self._write_project(server)
        self._push("main")
        self._check("night", "origin/main", "HEAD", "--refresh")

    def play(self, count):
        for number in range(count):
            (kind,) = self.world.rng.choices(list(EVENTS), list(EVENTS.values()))
            self._open(f"change-{number}", "model" if number == count // 2 else kind)
            if len(self.open) == OPEN:
                self._close(self.open.popleft())
        while self.open:
            self._close(self.open.popleft())
        return self

    def _write_project(self, server):
        lines = (f"You must follow rule {n}: {self._wording()}.\n" for n in range(LINES))
        prompt, model = "\n".join(lines), self.first.model
        app = f'app = "{SOURCE}:answer"\npython = {json.dumps(sys.executable)}\n' if self.is_app else ""
        self.laptop.config(
            f'target = "prod"\nagainst = "main"\ncritical = {json.dumps(CRITICAL)}\n{app}[targets.prod]\n'
            f'api = "openai"\nbase_url = "{server.url}/v1"\napi_key_env = "MY_KEY"\nconcurrency = 1\n'
            + ("" if self.is_app else f'model = "{model}"\n')
        )
        self.laptop.write(self.prompt, APP.format(prompt=prompt, model=model) if self.is_app else prompt)
        if self.is_app:
            self.laptop.write("shop/__init__.py", "").write("shop/llm.py", CLIENT)
        self.laptop.write(CASES, [self._case(id) for id in self.first.cases])

    def _wording(self):
        return self.world.edited(self.first).prompt

    def _case(self, id):
        entry = self.latest.cases[id]
        return {"id": id, "category": entry.category, "query": entry.query, "expected_intent": "ok"}

    def _open(self, branch, kind):
        self.laptop.git("fetch", "-q")
        self.laptop.git("checkout", "-qb", branch, "origin/main")
        kind, place = self._edit(branch, kind)
        self._push(branch)
        check, done = self._check(kind, f"origin/{branch}", "origin/main")
        self.checks.append(check)
        if not (check.is_green or check.is_harmful or kind == "harm"):
            print(f"{branch} ({kind}) was refused:\n{done.text}", file=sys.stderr)
            if "prompt-regress approve" in done.text:
                self.counts["extra commands"] += 1
                self.laptop(*offered_approval(done)).expect(0)
                self._push(branch)
                check, _ = self._check(kind, f"origin/{branch}", "origin/main")
        self.open.append(PullRequest(branch, kind, place, check.is_green))

    def _edit(self, branch, kind):
        """Returns the kind of edit that could be made, and its place."""
        laptop, rng, taken = self.laptop, self.world.rng, {one.place for one in self.open}
        if kind == "revert" and (places := sorted(self.revertible.keys() - taken)):
            place = rng.choice(places)
            laptop.git("revert", "--no-commit", self.revertible[place])
            return kind, place
        if kind == "model":
            new = self.world.edited(self.first, new_model=True).model
            laptop.replace(SOURCE if self.is_app else CONFIG, f'"{self.first.model}"', f'"{new}"')
            return kind, "model"
        if kind == "case":
            self.latest = self.world.with_new_case(self.latest)
            laptop.write(f"golden/{branch}.json", [self._case(list(self.latest.cases)[-1])])
            return kind, branch
        if kind == "readme":
            laptop.write(f"docs/{branch}.md", "How to ask for a refund.\n")
            return kind, branch
        if kind == "no request" and kind not in taken:
            if self.is_app:
                laptop.write("shop/llm.py", f"{laptop.read('shop/llm.py')}# Tidied in {branch}.\n")
            else:
                cases = json.loads(laptop.read(CASES))
                rng.choice(cases).setdefault("must_not_contain", []).append(branch)
                laptop.write(CASES, cases)
            return kind, kind
        place = rng.choice([f"rule {n}" for n in range(LINES) if f"rule {n}" not in taken])
        wording = self._wording()
        if kind == "harm":
            self.model.harm_of_line[wording], _ = self.world.harmed(self._snapshot(laptop), *rng.choice(HARM))
        laptop.write(self.prompt, re.sub(rf"{place}: wording-\d+", f"{place}: {wording}", laptop.read(self.prompt)))
        return "harm" if kind == "harm" else "wording", place

    def _push(self, branch):
        self.laptop.commit_all().expect(0)
        self.laptop.git("push", "-q", "origin", f"HEAD:refs/heads/{branch}")

    def _close(self, request):
        """Press the merge button if the check is green, or else give the pull request up."""
        if not request.is_green:
            return
        host = self.host
        host.git("fetch", "-q")
        host.git("checkout", "-qfB", "main", "origin/main")
        if host.call("git", "merge", "-q", "--squash", f"origin/{request.branch}").code:
            for path in host.git("diff", "--name-only", "--diff-filter=U").splitlines():
                self.counts["our conflicts" if path.startswith(".prompt-regress/") else "other conflicts"] += 1
            return
        host.commit().expect(0)
        host.git("push", "-q", "origin", "main")
        if request.kind in ("wording", "model", "harm"):
            self.revertible[request.place] = host.git("rev-parse", "HEAD").strip()
        else:
            self.revertible.pop(request.place, None)
        check, done = self._check(request.kind, "origin/main", "HEAD~")
        self.pushes.append(check)
        if not (check.is_green or check.is_harmful):
            print(f"The push of {request.branch} ({request.kind}) is red:\n{done.text}", file=sys.stderr)

    def _check(self, kind, revision, base, *flags):
        self.ci.git("fetch", "-q")
        self.ci.git("checkout", "-qf", "--detach", revision)
        if not self.keeps_cache:
            shutil.rmtree(self.cache, ignore_errors=True)
        before = self.world.calls
        done = self.ci("run", "--against", base, "--cache", str(self.cache), *flags)
        assert done.code in (0, 1, 3), done.text
        self.counts["files written"] += len(self.ci.git("clean", "-fdx").splitlines())
        return Check(kind, done.code == 0, self.world.calls - before, self._is_harmful(self.ci)), done

    def _snapshot(self, clone):
        files = sorted((clone.root / "golden").iterdir())
        ids = [case["id"] for file in files for case in json.loads(file.read_bytes())]
        return self.first._replace(cases={id: self.latest.cases[id] for id in ids})

    def _is_harmful(self, clone):
        now, harm = self._snapshot(clone), self.model.harm(clone.read(self.prompt))
        groups = ([id for id, case in now.cases.items() if name in (case.category, None)] for name in (*CRITICAL, None))
        return any(self.world.true_drop(now, ids, harm) > THRESHOLD + 1e-9 for ids in groups)


def play(world_name, is_app, keeps_cache, pull_requests=100, size=40, seed=2000):
    world = World(world_name, random.Random(f"{world_name} {size} {seed}"))
    with TemporaryDirectory() as folder, Server() as server:
        return Month(Path(folder).resolve(), server, world, size, is_app, keeps_cache).play(pull_requests)


def _red(checks):
    return f"{sum(not check.is_green for check in checks)} of {len(checks)}"


def _calls(checks):
    return f"{mean([check.calls for check in checks] or [0]):,.0f}"


def summary(month):
    counts, harmless = month.counts, [check for check in month.checks if check.kind != "harm"]
    rightly = [check for check in harmless if check.is_harmful and not check.is_green]
    quiet = [check for check in month.checks + month.pushes if check.kind in ("no request", "readme")]
    yield f"Pull requests: {dict(Counter(check.kind for check in month.checks))}"
    yield f"Conflicts in files of ours: {counts['our conflicts']}; in others: {counts['other conflicts']}"
    yield f"Files that a check left in the work tree: {counts['files written']}"
    yield f"Extra commands for harmless changes: {counts['extra commands']}"
    yield f"Harmless refused: {_red([check for check in harmless if check not in rightly])}"
    yield f"Rightly refused, for harm that had landed before: {len(rightly)}"
    yield f"Planted harm refused: {_red([check for check in month.checks if check.kind == 'harm'])}"
    yield f"Red pushes to main: {_red(month.pushes)}; with harm: {_red([p for p in month.pushes if p.is_harmful])}"
    yield f"Mean calls for a pull request: {_calls(month.checks)}; harmless: {_calls(harmless)}"
    yield f"Mean calls for a push: {_calls(month.pushes)}"
    yield f"Calls in {len(quiet)} checks of changes that alter no request: {sum(check.calls for check in quiet)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", nargs="+", choices=WORLDS, default=["steady", "flaky"])
    parser.add_argument("--subjects", nargs="+", choices=["prompt", "app"], default=["prompt", "app"])
    parser.add_argument("--cache", nargs="+", choices=["kept", "deleted"], default=["kept", "deleted"])
    parser.add_argument("--pull-requests", type=int, default=100)
    parser.add_argument("--cases", type=int, default=40)
    parser.add_argument("--seed", type=int, default=2000)
    flags = parser.parse_args()
    for subject, world, cache in product(flags.subjects, flags.worlds, flags.cache):
        month = play(world, subject == "app", cache == "kept", flags.pull_requests, flags.cases, flags.seed)
        print(f"\n## {subject}, {WORLDS[world]}, cache {cache}", *summary(month), sep="\n", flush=True)


if __name__ == "__main__":
    main()
