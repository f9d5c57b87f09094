"""How the gate itself became more lenient between a revision and now."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

from prompt_regress.domain import Case, CaseState, Rules
from prompt_regress.formats.amounts import listed, percent
from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.rules import RULES


class Relaxation(NamedTuple):
    revision: str
    deleted: list[str]  # or skipped
    changed_checks: list[str]  # or moved out of a critical category
    relaxed: list[str]  # the rules, each with how
    written_off: list[str]
    tolerated: list[str]  # newly lost, without a block
    warned: list[str]  # those of them whose category fell past its threshold, but is not critical
    former: Comparison | None = None  # under the cases and rules of that revision, if they differ

    @property
    def is_lenient(self) -> bool:
        return bool(self.deleted or self.changed_checks or self.relaxed)


class Gatekeeping(NamedTuple):
    """What guards a project at one time."""

    cases: list[Case]
    rules: Rules
    states: Mapping[str, CaseState]


def relaxation_since(
    revision: str, then: Gatekeeping, now: Gatekeeping, checks_of: Callable[[Case], object]
) -> Relaxation:
    """Find what became more lenient. `checks_of` must return equal values for cases with equal checks."""
    today = {case.id: case for case in now.cases if not case.skip}
    former_ids = {case.id for case in then.cases}
    renamed = {case.input_digest: case for case in today.values() if case.id not in former_ids}
    deleted, changed, unpinned, written_off, tolerated = [], [], [], [], []
    for old in (case for case in then.cases if not case.skip):
        new = today.get(old.id) or renamed.get(old.input_digest)
        if not new:
            deleted.append(old.id)
            continue
        was, state = then.states.get(old.id), now.states.get(new.id)
        left_critical = then.rules.is_critical(old.category) and new.category != old.category
        if new is not old and (left_critical or checks_of(old) != checks_of(new)):
            changed.append(old.id)
        elif state == "fails" and was not in (None, "fails"):
            written_off.append(new.id)
        if state == "lost" and was != "lost":
            tolerated.append(new.id)
        if old.must_pass and not new.must_pass:
            unpinned.append(new.id)
    relaxed = _relaxed(then.rules, now.rules, sorted({case.category for case in today.values()}))
    if unpinned:
        relaxed.append(f"must_pass is gone from {listed(unpinned, 5)}")
    fallen = _fallen(list(today.values()), now) if tolerated else set()
    warned = [id for id in tolerated if today[id].category in fallen]
    return Relaxation(revision, deleted, changed, relaxed, written_off, tolerated, warned)


def _fallen(cases: list[Case], now: Gatekeeping) -> set[str]:
    """Return the categories that are not critical, and have lost more than their threshold."""
    sizes = Counter(case.category for case in cases)
    lost = Counter(case.category for case in cases if now.states.get(case.id) == "lost")
    past = (name for name, count in lost.items() if count / sizes[name] > now.rules.threshold_of(name))
    return {name for name in past if not now.rules.is_critical(name)}


def _relaxed(old: Rules, new: Rules, categories: list[str]) -> list[str]:
    found = []
    if new.threshold > old.threshold:
        found.append(f"threshold rose from {percent(old.threshold)} to {percent(new.threshold)}")
    for name in sorted({*old.thresholds, *new.thresholds}.intersection(categories)):
        before, after = old.threshold_of(name), new.threshold_of(name)
        if after > before:
            found.append(f"the threshold of {name} rose from {percent(before)} to {percent(after)}")
    if names := [name for name in categories if old.is_critical(name) and not new.is_critical(name)]:
        found.append(f"no longer critical: {listed(names, 5)}")
    if names := [name for name in new.known_failures if name not in old.known_failures]:
        found.append(f"newly among known_failures: {listed(names, 5)}")
    if names := [name for name in new.ignore_unsent if name not in old.ignore_unsent]:
        found.append(f"newly under ignore_unsent: {listed(names, 5)}")
    for rule in RULES:
        if rule.relaxed and (how := rule.relaxed(getattr(old, rule.key), getattr(new, rule.key))):
            found.append(f"{rule.key} {how}")
    return found
