"""Which instructions of a prompt some case would miss. docs/coverage.md explains the search."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import ceil, comb, sqrt
from typing import Literal

from prompt_regress.analysis.blame.edit import Change
from prompt_regress.analysis.blame.harmed_cases import MIN_DROP
from prompt_regress.analysis.coverage.instructions import instructions_of
from prompt_regress.analysis.trials import NoEvidence, Steps, Trials
from prompt_regress.domain import Case, Result, Side
from prompt_regress.engine.engine import Engine
from prompt_regress.engine.forecast import Further
from prompt_regress.gate import gaps
from prompt_regress.gate.comparison import Gap
from prompt_regress.gate.sampling.statistics import CONVINCING, chance_of_drop
from prompt_regress.targets.estimates import estimate_tokens

Status = Literal["guarded", "harmful", "unguarded", "unchecked", "unsent"]
WHOLE: Steps = frozenset()
_ROUNDS = (2, 4, 6, 10, 16)  # fresh samples on each side, in total after each look
_ENOUGH_FOR_A_FLAKY_CASE = 6
_LIKELY = 0.02  # a p-value, for naming one of the cases that convinced together


@dataclass(frozen=True)
class Line:
    """An instruction, and what happens without it."""

    change: Change
    status: Status
    broken: list[str] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.change.text)


@dataclass(frozen=True)
class Coverage:
    result: Result  # of the whole prompt
    lines: list[Line]
    gaps: list[Gap]

    def having(self, status: Status) -> list[Line]:
        return [line for line in self.lines if line.status == status]


def open_trials(engine: Engine, side: Side) -> tuple[Result, Trials]:
    (result,) = engine.runner.run([side], engine.selection.cases)
    return result, Trials(engine.runner, side, instructions_of(result, engine.suite.tree), engine.rules.reword)


def coverage(result: Result, trials: Trials) -> Coverage:
    changes = [step[0] for step in trials.edit.steps]
    if unanswered := gaps.errors(result.outcomes.values()):
        return Coverage(result, [Line(change, "unchecked") for change in changes], unanswered)
    search = _Search(trials, [outcome.case for outcome in result.outcomes.values()])
    lines = [line for block in _blocks(len(changes), trials.deterministic) for line in search.lines_of(block)]
    return Coverage(result, lines, list(search.gaps))


def samples_needed(result: Result, trials: Trials) -> tuple[int, Further]:
    """Return the samples of the blocks, and those on top. The usual is that each case guards one line."""
    cases, lines = len(result.outcomes), len(trials.edit.steps)
    blocks = list(_blocks(lines, trials.deterministic))
    if trials.deterministic or not blocks:
        return cases * len(blocks), Further()
    usual = (len(blocks[0]) if lines > 1 else 0) + 2 * _ENOUGH_FOR_A_FLAKY_CASE
    most = lines + (lines + 1) * _ROUNDS[-1] + len(blocks) * _ROUNDS[0]
    return cases * len(blocks), Further(cases * usual, cases * most)


def _blocks(count: int, is_free: bool) -> Iterator[range]:
    """Split the lines into blocks. Most matter to few cases, so a block's run tells which to try on its lines."""
    size = 1 if is_free else ceil(sqrt(count)) or 1
    return (range(start, min(start + size, count)) for start in range(0, count, size))


class _Search:
    def __init__(self, trials: Trials, cases: list[Case]) -> None:
        self.trials = trials
        self.cases = cases
        self.gaps: dict[Gap, None] = {}

    def lines_of(self, block: range) -> Iterator[Line]:
        try:
            losing, gaining = self._flipped(frozenset(block), self.cases, self.cases)
            if len(block) > 1:
                losing = self._without_luck(WHOLE, frozenset(block), losing)
                gaining = self._without_luck(frozenset(block), WHOLE, gaining)
        except NoEvidence:  # perhaps only one of its lines cannot be left out
            losing, gaining = self.cases, self.cases
        for step in block:
            yield self._line(step, losing, gaining)

    def _line(self, step: int, losing: list[Case], gaining: list[Case]) -> Line:
        change, without = self.trials.edit.steps[step][0], frozenset({step})
        try:
            losing, gaining = self._flipped(without, losing, gaining)
            broken = falling(self.trials, WHOLE, without, losing)
            fixed = [] if broken else falling(self.trials, without, WHOLE, gaining)
        except NoEvidence as error:
            if error.failure:
                self.gaps[gaps.unanswered("some lines could not be tried", error.failure)] = None
            return Line(change, "unchecked")
        status: Status = "guarded" if broken else "harmful" if fixed else "unguarded"
        return Line(change, status, [case.id for case in broken], [case.id for case in fixed])

    def _without_luck(self, better: Steps, worse: Steps, cases: list[Case]) -> list[Case]:
        """Drop the cases that are flaky anyway, unless they never pass on the worse side."""
        fresh = [self.trials.runner.repeat + n for n in range(_ROUNDS[0])]
        on_whole = [self.trials.passes(WHOLE, [(case, number) for case in cases]) for number in (0, *fresh)]
        flaky = [case for case, *passes in zip(cases, *on_whole, strict=True) if len(set(passes)) > 1]
        lucky = {case.id for case in flaky if better != WHOLE}
        for number in fresh:
            doubtful = [case for case in flaky if case.id not in lucky]
            passes = self.trials.passes(worse, [(case, number) for case in doubtful])
            lucky |= {case.id for case, passed in zip(doubtful, passes, strict=True) if passed}
        return [case for case in cases if case.id not in lucky]

    def _flipped(self, without: Steps, losing: list[Case], gaining: list[Case]) -> tuple[list[Case], list[Case]]:
        """Return the cases of `losing` that may have broken in a first sample, and of `gaining` that may be fixed."""
        cases = list({case.id: case for case in (*losing, *gaining)}.values())
        samples = [(case, 0) for case in cases]
        before, now = (
            dict(zip((c.id for c in cases), self.trials.passes(one, samples), strict=True)) for one in (WHOLE, without)
        )
        # One unlucky sample of the whole prompt must not hide what a case guards.
        unlucky = [case for case in losing if not (before[case.id] or now[case.id] or self.trials.deterministic)]
        again = self.trials.passes(WHOLE, [(case, self.trials.runner.repeat) for case in unlucky])
        may_pass = before | dict(zip((case.id for case in unlucky), again, strict=True))
        return (
            [case for case in losing if may_pass[case.id] and not now[case.id]],
            [case for case in gaining if now[case.id] and not before[case.id]],
        )


def falling(trials: Trials, better: Steps, worse: Steps, cases: list[Case]) -> list[Case]:
    """Return those of the cases that flipped once which do worse on the second prompt beyond chance."""
    if trials.deterministic:
        return cases
    suspects = len(cases)
    for count in _ROUNDS:
        evidence = trials.evidence(better, worse, cases, trials.runner.repeat, count)
        kept = [(case, seen) for case, seen in zip(cases, evidence, strict=True) if seen.drop >= MIN_DROP]
        if not (cases := [case for case, _ in kept]):
            break
        # Picking the worst cases costs a factor for the choice.
        is_convincing = chance_of_drop(seen for _, seen in kept) * comb(suspects, len(kept)) < CONVINCING
        if is_convincing and (count >= _ENOUGH_FOR_A_FLAKY_CASE or all(seen.drop == 1 for _, seen in kept)):
            return [case for case, seen in kept if chance_of_drop([seen]) < _LIKELY] or cases
    return []
