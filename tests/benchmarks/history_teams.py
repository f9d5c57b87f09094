"""Two ways to land a commit: through `stage`, git and the hook, or through the gate alone, which is much faster."""

import json
import os
import subprocess
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from prompt_regress.domain import (
    AcceptedSide,
    Case,
    Draw,
    LiveSide,
    Outcome,
    Reply,
    Request,
    Target,
    Template,
    Version,
    result_of,
    sides_differ,
)
from prompt_regress.engine.options import Listener, Options
from prompt_regress.errors import Place
from prompt_regress.gate import losses, retries
from prompt_regress.gate.compare import compare
from prompt_regress.gate.rules import apply_rules
from prompt_regress.gate.sampling.confirmation import confirm
from prompt_regress.gate.sampling.examination import Inquiry
from prompt_regress.gate.sampling.single_cases import passing_at_times
from prompt_regress.net.client import CallFailed
from prompt_regress.store.keys import first_afresh, side_key
from prompt_regress.targets.rewording import reworded
from prompt_regress.workflows.accept import open_for_accepting
from prompt_regress.workflows.run import report_on_run
from prompt_regress.workflows.stage import stage

SILENT = Listener(*[lambda *_: None] * 3)
REPLIES = {True: (Reply("ok"),), False: (Reply("wrong"),)}


class ScriptedApi:
    secrets = ()

    def __init__(self, world, target):
        self.world, self.model = world, target.settings["model"]

    def send(self, request):
        if self.model in self.world.retired:
            raise CallFailed("HTTP 404: no such model", "stop")
        if self.world.outages and self.world.rng.random() < self.world.outages:
            raise CallFailed("HTTP 503", "retry", wait=0.001)
        *variant, prompt = request.system.splitlines()
        return REPLIES[self.world.passes(prompt, self.model, request.query, "".join(variant))][0]

    def close(self):
        pass


class InGit:
    """The product's own `stage` and hook, in this process, on a real repository."""

    def __init__(self, folder, world, rules):
        self.folder, self.world, self.rules, self.shipped = folder, world, rules, None
        self.git("init", "-b", "main")
        for name in ("prompts", "golden"):
            (folder / name).mkdir()

    @classmethod
    @contextmanager
    def start(cls, world, rules):
        scripted = patch("prompt_regress.targets.remote.connect", lambda target, _: ScriptedApi(world, target))
        own_git = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        own_git |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        with TemporaryDirectory() as folder, scripted, patch.dict(os.environ, own_git, clear=True):
            yield cls(Path(folder).resolve(), world, rules)

    def commit(self, snapshot):
        """Gives "pass", or the verdict that refused it. Then the edit is taken back."""
        self.write(snapshot)
        verdict = stage(open_for_accepting(Options(self.folder), SILENT), Options(self.folder), SILENT)[0].refusal
        verdict = verdict or report_on_run(Options(self.folder, staged=True), SILENT).verdict
        if verdict == "pass":
            self.shipped = snapshot
        else:
            self.write(self.shipped)
        self.git("commit", "--allow-empty", "-m", verdict)
        return verdict

    def merge(self, theirs, ours, merged):
        base = self.shipped
        self.git("checkout", "-B", "other")
        yield self.commit(theirs)
        self.git("checkout", "main")
        self.shipped = base
        yield self.commit(ours)
        before = self.shipped
        self.git("merge", "--no-commit", "other", check=False)
        yield self.commit(merged)
        if self.shipped is before:
            self.git("reset", "--hard", "HEAD^")

    def write(self, snapshot):
        critical = f"critical = {json.dumps(sorted(self.rules.critical))}" if self.rules.critical else ""
        cases = [
            {"id": id, "category": case.category, "query": case.query, self.world.check: "ok"}
            for id, case in snapshot.cases.items()
        ]
        files = {
            "prompt-regress.toml": f'target = "m"\n{critical}\nreword = {json.dumps(self.rules.reword)}\n[targets.m]\n'
            f'api = "openai"\nbase_url = "http://model.invalid"\nmodel = "{snapshot.model}"\nconcurrency = 1\n',
            "prompts/v1.txt": snapshot.prompt,
            "golden/cases.json": json.dumps(cases, indent=0),
        }
        for path, text in files.items():
            (self.folder / path).write_text(text, encoding="utf-8")
        self.git("add", *files)

    def git(self, *arguments, check=True):
        settings = ("-c", "user.name=Team", "-c", "user.email=team@example.invalid", "-c", "gc.auto=0")
        subprocess.run(["git", *settings, *arguments], cwd=self.folder, check=check, capture_output=True)


class InMemory:
    """The gate's part of `stage`, with its recordings and accepted results in dictionaries."""

    def __init__(self, world, rules):
        self.world, self.rules, self.shipped = world, rules, None
        self.accepted, self.anchor, self.blocks, self.recorded, self.cases = [], None, [], {}, {}
        self.last = None  # comparison

    @classmethod
    @contextmanager
    def start(cls, world, rules):
        yield cls(world, rules)

    def commit(self, snapshot):
        cases = [self._case(id, entry) for id, entry in snapshot.cases.items()]
        version, target = Version("v1", Template.of(snapshot.prompt)), Target("m", "", {"model": snapshot.model}, {})
        result = self._result(LiveSide(snapshot.prompt, version, target, True), cases)
        comparisons = [self._compare(accepted, result, cases) for accepted in self.accepted]
        if refusal := next((one.verdict for one in comparisons if one.verdict != "pass"), None):
            return refusal
        failing = losses.unexplained_failures(result, comparisons)
        at_times = self._settle(passing_at_times(failing, result, 1, self.rules.reword))
        states = losses.states_to_remember(result, comparisons, at_times, write_off=False)
        if comparisons and sides_differ(self.accepted[0][0], result.side):
            self.anchor = None if comparisons[0].changes.moves_anchor else self.anchor or self.accepted[0]
            self.blocks = [block for block in self.blocks if block[0] is self.accepted[0]]
        self.shipped, self.accepted = snapshot, [(AcceptedSide(*result.side, target.identity), snapshot, states)]
        return "pass"

    def merge(self, theirs, ours, merged):
        base = self.shipped, self.accepted, self.anchor
        yield self.commit(theirs)
        other, (self.shipped, self.accepted, self.anchor) = self.accepted, base
        yield self.commit(ours)
        self.accepted = self.accepted + other
        yield self.commit(merged)
        self.accepted = self.accepted[:1]

    def _compare(self, accepted, result, cases):
        is_edited = sides_differ(accepted[0], result.side)
        reference = self._reference(*accepted, cases, is_edited)
        known_by, changes = retries.changes_of(reference, result)
        alike = [block for block in self.blocks if retries.keeps(block[1], changes)]
        inquiry = Inquiry(
            self.rules,
            first_afresh=first_afresh(side_key(result.side)),
            decides=True,
            protects=True,
            anchor=self._reference(*self.anchor, cases, True) if self.anchor and is_edited else None,
            keeps_evidence=True,
            blocked_alike=frozenset(key for block in alike for key in block[2]),
            has_varied=any(block[3] for block in alike),
        )
        comparison = self._settle(confirm(compare(reference, result, self.rules), inquiry))
        if blocking := {drop.key for drop in comparison.drops if drop.blocks}:
            self.blocks.append((accepted, known_by, blocking, bool(comparison.flaky)))
        self.last = apply_rules(comparison, self.rules, after_sampling=True)
        return self.last

    def _reference(self, side, snapshot, states, cases, is_edited):
        same = [case for case in cases if case.id in states and snapshot.cases[case.id].query == case.input_digest]
        kept = {id: "lost" for id in states if states[id] == "lost"} | {case.id: states[case.id] for case in same}
        return self._result(side, cases if is_edited else same)._replace(states=kept)

    def _case(self, id, entry):
        if entry.query not in self.cases:
            self.cases[entry.query] = Case(id, entry.category, (), {}, (), entry.query, Place())
        return self.cases[entry.query]

    def _result(self, side, cases):
        return result_of(side, [self._draw(Draw(side, case)) for case in cases], deterministic=False, recorded=True)

    def _draw(self, draw):
        asked = draw.side.label, draw.side.target.settings["model"], draw.case.input_digest
        key = *asked, draw.sample, draw.reworded
        if key not in self.recorded:
            self.recorded[key] = self.world.passes(*asked, _variant(draw.sample) if draw.reworded else "")
        return Outcome(draw.case, REPLIES[self.recorded[key]], "pass" if self.recorded[key] else "fail")

    def _settle(self, sampling):
        outcomes = None
        try:
            while True:
                outcomes = list(map(self._draw, sampling.send(outcomes)))
        except StopIteration as end:
            return end.value


@cache
def _variant(number):
    return reworded(Request.of("", "", {}), number).system.strip()
