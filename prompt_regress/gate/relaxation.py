"""How the gate itself became more lenient between a revision and now."""

from collections import Counter
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import NamedTuple

from prompt_regress.domain import DERIVED_ID, Case, CaseState, Rules
from prompt_regress.formats.amounts import listed, percent
from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.rules import RULES

_NEARLY = 0.8  # the share of their characters that two queries have in common
_MOST_TO_MATCH = 100_000  # pairs of cases


class Relaxed(NamedTuple):
    names: tuple[str, ...]  # the config's key, or the cases
    how: str

    @classmethod
    def key(cls, key: str, how: str) -> "Relaxed":
        return cls((key,), how)


class Relaxation(NamedTuple):
    revision: str
    deleted: list[str]  # or skipped
    changed_checks: list[str]  # or moved out of a critical category
    relaxed: list[Relaxed]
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
    deleted, changed, unpinned, unwatched, written_off, tolerated = [], [], [], [], [], []
    for old, new in successors(then.cases, now.cases):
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
        if new.no_model and not old.no_model:
            unwatched.append(new.id)
    categories = {case.category for case in today.values()} & {case.category for case in then.cases}
    relaxed = _relaxed(then.rules, now.rules, sorted(categories))
    if unpinned:
        relaxed.append(Relaxed(tuple(unpinned), f"must_pass is gone from {listed(unpinned, 5)}"))
    if unwatched:
        relaxed.append(Relaxed(tuple(unwatched), f"no_model is new on {listed(unwatched, 5)}"))
    fallen = _fallen(list(today.values()), now) if tolerated else set()
    warned = [id for id in tolerated if today[id].category in fallen]
    return Relaxation(revision, deleted, changed, relaxed, written_off, tolerated, warned)


def successors(then: list[Case], now: list[Case]) -> list[tuple[Case, Case | None]]:
    """Pair each former case with today's of the same id or, failing that, the same input or nearly its query."""
    today, former_ids = {case.id: case for case in now if not case.skip}, {case.id for case in then}
    renamed: dict[str, list[Case]] = {}
    for case in reversed([case for case in today.values() if case.id not in former_ids]):
        renamed.setdefault(case.input_digest, []).append(case)

    def successor(old: Case) -> Case | None:
        heirs = renamed.get(old.input_digest)
        return today.get(old.id) or (heirs.pop() if heirs else None)

    pairs = [(old, successor(old)) for old in then if not old.skip]
    left = [case for cases in renamed.values() for case in cases]

    def reworded(old: Case) -> Case | None:
        """A case without an id of its own gets another one when a typo in its query is mended."""
        others = {case.query: case for case in left if case.category == old.category and old.id.startswith(DERIVED_ID)}
        for query in get_close_matches(old.query, others, 1, _NEARLY):
            left.remove(others[query])
            return others[query]
        return None

    is_few = len(left) * sum(new is None for _, new in pairs) <= _MOST_TO_MATCH
    return [(old, new or (reworded(old) if is_few else None)) for old, new in pairs]


def is_demoted(old: Case, new: Case, then: Rules, now: Rules) -> bool:
    """Tell whether a case has moved from a critical category to one that is guarded less."""
    if old.category == new.category or not then.is_critical(old.category):
        return False
    return not now.is_critical(new.category) or now.threshold_of(new.category) > then.threshold_of(old.category)


def _fallen(cases: list[Case], now: Gatekeeping) -> set[str]:
    """Return the categories that are not critical, and have lost more than their threshold."""
    sizes = Counter(case.category for case in cases)
    lost = Counter(case.category for case in cases if now.states.get(case.id) == "lost")
    past = (name for name, count in lost.items() if count / sizes[name] > now.rules.threshold_of(name))
    return {name for name in past if not now.rules.is_critical(name)}


def _relaxed(old: Rules, new: Rules, categories: list[str]) -> list[Relaxed]:
    found = []
    if new.threshold > old.threshold:
        found.append(("threshold", f"threshold rose from {percent(old.threshold)} to {percent(new.threshold)}"))
    for name in sorted({*old.thresholds, *new.thresholds}.intersection(categories)):
        before, after = old.threshold_of(name), new.threshold_of(name)
        if after > before:
            found.append(("thresholds", f"the threshold of {name} rose from {percent(before)} to {percent(after)}"))
    if names := [name for name in categories if old.is_critical(name) and not new.is_critical(name)]:
        found.append(("critical", f"no longer critical: {listed(names, 5)}"))
    if names := [name for name in new.known_failures if name not in old.known_failures]:
        found.append(("known_failures", f"newly among known_failures: {listed(names, 5)}"))
    if names := [name for name in new.ignore_unsent if name not in old.ignore_unsent]:
        found.append(("ignore_unsent", f"newly under ignore_unsent: {listed(names, 5)}"))
    for rule in RULES:
        if rule.relaxed and (how := rule.relaxed(getattr(old, rule.key), getattr(new, rule.key))):
            found.append((rule.key, f"{rule.key} {how}"))
    return [Relaxed.key(*one) for one in found]
