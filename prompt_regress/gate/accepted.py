"""Accepted results. They hold replies and not verdicts, so that today's checks judge both sides."""

from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from prompt_regress.errors import UserError, located
from prompt_regress.files import stored
from prompt_regress.files.tree import Tree
from prompt_regress.formats import template
from prompt_regress.model import Case, Draw, Prompt, Reply, Result, Side, Target
from prompt_regress.project.cases import input_digest
from prompt_regress.project.prompts import used_variables
from prompt_regress.runner import Runner


class AcceptedCase(NamedTuple):
    input_digest: str
    category: str
    samples: list[tuple[Reply, ...]]  # each with a reply for every turn


class Accepted(NamedTuple):
    prompt: Prompt
    target_identity: str
    cases: dict[str, AcceptedCase]

    def side(self, now: Side) -> Side:
        label = f"{self.prompt.version} as accepted"
        return replace(now, label=label, prompt=self.prompt, revision="", accepted_on=self.target_identity)

    def _cases_among(self, cases: list[Case], side: Side) -> list[Case]:
        """A case whose input has changed is another case."""
        used = _variables_of(side)
        return [
            case
            for case in cases
            if case.id in self.cases and self.cases[case.id].input_digest == _input_of(case, used)
        ]

    def result(self, now: Side, cases: list[Case], runner: Runner) -> Result:
        """With no more samples than today's run takes, so that the same replies give the same result."""
        side = self.side(now)
        shared = self._cases_among(cases, side)
        answered = [
            (Draw(side, case, number), replies)
            for case in shared
            for number, replies in enumerate(self.cases[case.id].samples[: runner.repeat])
        ]
        by_case = groupby(runner.grader.grade(answered), lambda outcome: outcome.case.id)
        return Result(side, {id: runner.combine(list(samples)) for id, samples in by_case})


class AllAccepted(NamedTuple):
    """What has been accepted on one target."""

    versions: dict[str, Accepted]
    ships: str | None


def _variables_of(side: Side) -> set[str]:
    return used_variables(side.prompt) | (side.target.body_variables or set())


def _input_of(case: Case, used: set[str]) -> str:
    """Without the stray fields that the side does not use, or a new note would rob a case of its protection."""
    if not case.strays:
        return case.input_digest
    unused = set(case.strays) - used
    return input_digest(case.turns, {name: case.vars[name] for name in case.vars.keys() - unused}, case.history)


def _folder(target: Target) -> str:
    return f"{stored.FOLDER}/baselines/{stored.file_name(target.name)}"


def load_accepted(tree: Tree, target: Target) -> AllAccepted:
    files = tree.files(_folder(target))
    accepted = [_read_accepted(tree, path) for path in files if path.endswith(".jsonl")]
    ships = None
    if (path := f"{_folder(target)}/ships.json") in files:
        rows = [row for _, row in stored.lines(tree, path)]
        if len(rows) != 1 or not rows[0] or not stored.has(rows[0], format=int, version=str):
            raise _damaged(path, 1)
        ships = rows[0]["version"]
    return AllAccepted({one.prompt.version: one for one in accepted}, ships)


def save_accepted(root: Path, result: Result) -> None:
    prompt, target = result.side.prompt, result.side.target
    about = {"system": prompt.system, "user": prompt.user, "params": prompt.params}
    used = _variables_of(result.side)
    rows = (
        {
            "id": id,
            "category": outcome.case.category,
            "input": _input_of(outcome.case, used),
            "samples": [list(map(stored.reply_row, s.replies)) for s in outcome.samples if s.status != "error"],
        }
        for id, outcome in result.outcomes.items()
    )
    stored.write_atomically(
        root / _folder(target) / f"{stored.file_name(prompt.version)}.jsonl",
        [stored.header(version=prompt.version, target=target.identity, prompt=about), *map(stored.line, rows)],
    )


def save_ships(root: Path, target: Target, version: str) -> None:
    stored.write_atomically(root / _folder(target) / "ships.json", [stored.header(version=version)])


def _read_accepted(tree: Tree, path: str) -> Accepted:
    lines = stored.lines(tree, path)
    _, head = next(lines, (1, None))
    if not head or not stored.has(head, format=int, version=str, target=str, prompt=dict):
        raise _damaged(path, 1)
    about = head["prompt"]
    if not stored.has(about, system=str, user=str, params=dict):
        raise _damaged(path, 1)
    with located(path):
        template.parse(about["system"]), template.parse(about["user"])
    cases = {}
    for number, row in lines:
        if not row or not stored.has(row, id=str, category=str, input=str, samples=list):
            raise _damaged(path, number)
        samples = [_read_sample(sample) for sample in row["samples"]]
        if not samples or not all(samples):
            raise _damaged(path, number)
        cases[row["id"]] = AcceptedCase(row["input"], row["category"], samples)
    prompt = Prompt(about["system"], about["user"], about["params"], version=head["version"], file=path)
    return Accepted(prompt, head["target"], cases)


def _read_sample(rows: object) -> tuple[Reply, ...]:
    replies = [stored.read_reply(row) for row in rows] if isinstance(rows, list) else []
    return tuple(filter(None, replies)) if all(replies) else ()


def _damaged(path: str, line: int) -> UserError:
    hint = "After a merge conflict take either side's file, or restore it from git; then run `accept` again."
    return UserError("these accepted results are damaged", hint, file=path, line=line)
