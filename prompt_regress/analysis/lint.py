"""Weak spots of a project that show without a call, and how large a drop its categories can show."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from math import sqrt
from typing import Any

from prompt_regress.checks.answer import fold, quote, spelling
from prompt_regress.checks.fields import has_field
from prompt_regress.domain import Case, CaseState, Rules, Turn, digest
from prompt_regress.errors import Place
from prompt_regress.formats.amounts import percent
from prompt_regress.project.cases.late_fields import LATE_FIELDS
from prompt_regress.project.load import Suite, sent_as_text, variables_in_use
from prompt_regress.project.prompts.requests import missing_variables, used_variables
from prompt_regress.store.accepted import load_accepted

_SHORTEST_LEAK = 12  # bytes; a query such as "Help" is in any prompt by chance

# A drop shows about 19 times in 20 if it passes the threshold by a margin. The margin's square, in cases, grows by so
# much for each case. Fitted to tests/benchmarks/history.py.
_OUTRIGHT_FOR_A_FLAKY_CASE = 0.3
_FLAKIER_FOR_A_FLAKY_CASE = 0.6
_FLAKIER_FOR_ANY_CASE = 0.1
_FLAKIER_WITH_ONE_LOOK = 3  # cases; until a case is known to be flaky, the first pass alone must show a failure
_FLAKY_IF_UNKNOWN = 0.2  # a share of the cases


@dataclass(frozen=True)
class Weakness:
    kind: str
    place: Place
    message: str
    hint: str


@dataclass(frozen=True)
class DetectableDrop:
    """The least drops that block, as shares of a category's cases, or None if too few of them pass."""

    cases: int
    flaky: int | None  # None without accepted states
    outright: float | None
    flakier: float | None


def detectable_drops(suite: Suite) -> dict[str, DetectableDrop]:
    """Estimate the least drop that each critical category shows. For a simulator the thresholds say it all."""
    target, rules = suite.config.target, suite.config.rules
    if target.can.is_simulated:
        return {}
    accepted = load_accepted(suite.store, target.name)
    in_use = accepted.versions.get(accepted.ships or suite.baseline)
    states = {id: case.state for id, case in in_use.cases.items()} if in_use else {}
    by_category: dict[str, list[CaseState | None]] = {}
    for case in suite.cases:
        if not case.skip and rules.is_critical(case.category):
            by_category.setdefault(case.category, []).append(states.get(case.id))
    looks_again = "flaky" in states.values() or not any(states.values())
    return {name: detectable_drop(name, by_category[name], rules, looks_again) for name in sorted(by_category)}


def detectable_drop(name: str, states: list[CaseState | None], rules: Rules, looks_again: bool) -> DetectableDrop:
    size, counts = len(states), Counter(states)
    allowed = max(float(rules.threshold_of(name) * size) - counts["lost"], 0)
    flaky = counts["flaky"] + _FLAKY_IF_UNKNOWN * counts[None]
    outright = max(int(allowed) + 1, allowed + sqrt(_OUTRIGHT_FOR_A_FLAKY_CASE * flaky))
    margin = sqrt(_FLAKIER_FOR_ANY_CASE * size + _FLAKIER_FOR_A_FLAKY_CASE * flaky)
    flakier = max(outright, allowed + margin, 0 if looks_again else _FLAKIER_WITH_ONE_LOOK)
    if rules.strict:
        outright = 1
    elif rules.max_broken is not None:
        outright = min(outright, max(rules.max_broken - counts["lost"], 0) + 1)

    def share(cases: float) -> float | None:
        return round(cases / size, 3) if cases <= size - counts["fails"] - counts["lost"] else None

    return DetectableDrop(size, counts["flaky"] if any(states) else None, share(outright), share(flakier))


def lint(suite: Suite) -> list[Weakness]:
    cases = [case for case in suite.cases if not case.skip]
    foreign = (Weakness("foreign_syntax", one.place, one.message, one.hint) for one in sent_as_text(suite))
    of_cases = [*_leaks(suite, cases), *_conflicts(cases), *_impossible_cases(cases)]
    return [*of_cases, *_variables(suite, cases), *foreign, *_large_categories(suite.config.rules, cases)]


def _words(text: str) -> str:
    """Reduce a text to its words, since case, spacing and punctuation make no other query."""
    return " ".join(re.findall(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+", fold(text)))


def _leaks(suite: Suite, cases: list[Case]) -> Iterator[Weakness]:
    queries = [(case, [_words(turn.query) for turn in case.turns]) for case in cases]
    for version in suite.versions.values():
        text = f" {' | '.join(_words(message.text) for message in version.template.messages)} "
        lines = [f" {_words(line)} " for line in version.source.split("\n")]
        for case, turns in queries:
            if leaked := next((f" {q} " for q in turns if len(q.encode()) >= _SHORTEST_LEAK and f" {q} " in text), ""):
                place = Place(version.file, next((n for n, line in enumerate(lines, 1) if leaked in line), 0))
                hint = "The case now tests the model's memory. Use another example in the prompt."
                yield Weakness("leak", place, f"the query of {case.id} has leaked into this prompt", hint)


def _conflicts(cases: list[Case]) -> Iterator[Weakness]:
    by_input: dict[str, list[Case]] = {}
    for case in cases:
        queries = [" ".join(fold(turn.query).split()).rstrip("?!.。") for turn in case.turns]
        by_input.setdefault(digest([queries, case.vars, case.history]), []).append(case)
    for group in by_input.values():
        for number, case in enumerate(group[1:], 1):
            for other in group[max(0, number - 20) : number]:
                if clash := next(filter(None, map(_clash, other.turns, case.turns)), None):
                    message = f"{case.id} and {other.id} have the same query with conflicting expectations"
                    message = _detailed(message, clash, case, other)
                    yield Weakness("conflict", case.place, message, "Keep the right one.")
                    break


def _impossible_cases(cases: list[Case]) -> Iterator[Weakness]:
    for case in cases:
        if clash := next(filter(None, map(_clash, case.turns, case.turns)), None):
            message = _detailed(f"{case.id} can never pass", clash, case)
            yield Weakness("impossible", case.place, message, "Mend one of the checks.")


def _detailed(message: str, detail: str, *cases: Case) -> str:
    return message if any(case.held_out for case in cases) else f"{message}: {detail}"


def _clash(one: Turn, other: Turn) -> str | None:
    """Say why no reply can pass the checks of both turns, if none can."""
    first, second = _exact_values(one), _exact_values(other)
    for name in sorted(first.keys() & second.keys()):
        if first[name] != second[name]:
            return f"{name} must be {quote(first[name])} and {quote(second[name])}"
    for wanting, forbidding in ((one, other), (other, one)):
        wants, bans = ({check.field: check.expected for check in turn.checks} for turn in (wanting, forbidding))
        for text in (*wants.get("expected_patterns", ()), *_exact_values(wanting).values()):
            if guard := _forbids(bans, text):
                return f"it needs {quote(text)}, which the guard {quote(guard)} forbids"
        if "expected_any" in wants and all(_forbids(bans, text) for text in wants["expected_any"]):
            return "its guards forbid everything in expected_any"
        if wants.get("min_length", 0) > bans.get("max_length", float("inf")):
            return "min_length is above max_length"
    return None


def _exact_values(turn: Turn) -> dict[str, str]:
    values = {}
    for check in turn.checks:
        if check.field in ("expected_intent", "expected_output"):
            values[check.name] = check.expected
        elif check.test is has_field and not isinstance(check.expected[1], dict | list):
            values[check.name] = spelling(check.expected[1])
    return values


def _forbids(checks: dict[str, Any], text: str) -> str | None:
    literal = (guard for guard in checks.get("must_not_contain", ()) if fold(guard) in fold(text))
    # With text around it, since an anchored expression forbids the pattern only in one place.
    regex = (
        guard.pattern
        for guard in checks.get("must_not_match", ())
        if guard.search(text) and guard.search(f"\0{text}\0")
    )
    return next(literal, None) or next(regex, None)


def _variables(suite: Suite, cases: list[Case]) -> Iterator[Weakness]:
    target = suite.config.target
    for version in suite.versions.values():
        for error in missing_variables(suite.side(version.name, None), cases):
            yield Weakness("missing_variable", error.place, error.message, error.hint)
        if "query" not in used_variables(version.template) and "query" not in (target.body_variables or ()):
            message = "the prompt never uses {{query}}, so a model does not see it"
            yield Weakness("unused_variable", Place(version.file), message, "Put {{query}} into 'user'.")
    first_places = {name: case.place for case in reversed(cases) for name in case.vars}
    for name in sorted(first_places.keys() - variables_in_use(suite) - suite.variables_in_checks - LATE_FIELDS):
        hint = "Remove it, or move it under 'metadata', unless your own code reads it."
        yield Weakness("unused_variable", first_places[name], f"no prompt uses the variable {name!r}", hint)


def _large_categories(rules: Rules, cases: list[Case]) -> Iterator[Weakness]:
    first_places = {case.category: case.place for case in reversed(cases)}
    for name, size in sorted(Counter(case.category for case in cases).items()):
        threshold = rules.threshold_of(name)
        if not rules.strict and (room := int(threshold * size)) > 1:
            message = f"{room:,} of {size:,} cases in {name} can break within its threshold of {percent(threshold)}"
            hint = "Split the category, lower its entry in thresholds, or set strict = true."
            yield Weakness("large_category", first_places[name], message, hint)
