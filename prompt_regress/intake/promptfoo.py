"""Turn promptfoo's tests into new cases."""

import re
from collections.abc import Iterator
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from prompt_regress.checks.answer import spelling
from prompt_regress.domain import digest
from prompt_regress.errors import UserError
from prompt_regress.formats import template
from prompt_regress.formats.values import as_list, with_texts
from prompt_regress.intake.entries import LeftOut
from prompt_regress.intake.importing import MAX_CASES
from prompt_regress.intake.new_cases import NewCases
from prompt_regress.intake.promptfoo_assertions import NoEquivalent, add_check
from prompt_regress.intake.promptfoo_files import Test, read_tests, resolved, variables_in
from prompt_regress.providers.shapes import Body, mapping

_USUAL_QUERIES = ("query", "question", "input", "user_input", "message", "prompt", "text")
_HARMLESS_KEYS = ("description", "vars", "assert", "metadata", "options")
_HARMLESS_OPTIONS = ("disableVarExpansion", "disableDefaultAsserts", "runSerially", "provider")

Losses = dict[str, list[str]]  # for each thing that was not carried over, the tests that have it


def import_tests(path: Path, query_name: str | None, category: str | None, new: NewCases) -> Losses:
    """Offer the tests to `new`. One that loses anything is skipped, so it never seems to check more than it does."""
    notes: list[str] = []
    losses: Losses = {}
    for test in read_tests(path, notes):
        try:
            for variables in _expanded(test):
                fields, lacking = _as_case(test, variables, query_name, new)
                for what in lacking:
                    losses.setdefault(what, []).append(test.name)
                try:
                    new.offer(fields | ({"category": category} if category else {}), may_repeat_an_input=True)
                except LeftOut as reason:
                    losses.setdefault(f"a test {reason}", []).append(test.name)
        except NoEquivalent as what:
            losses.setdefault(str(what), []).append(test.name)
    return losses | {note: [] for note in notes}


def _expanded(test: Test) -> Iterator[Body]:
    """Yield the test's variables, once for each choice among its lists of texts."""
    given = test.default_vars | variables_in(test.fields["vars"], test.folder)
    expands = not test.fields["options"].get("disableVarExpansion")
    choices = {
        name: value if expands and isinstance(value, list) and value and isinstance(value[0], str) else [value]
        for name, value in given.items()
    }
    if prod(map(len, choices.values())) > MAX_CASES:
        raise NoEquivalent(f"lists that make more than {MAX_CASES:,} tests")
    for values in product(*choices.values()):
        yield {name: resolved(value, test.folder) for name, value in zip(choices, values, strict=True)}


def _as_case(test: Test, variables: Body, query_name: str | None, new: NewCases) -> tuple[Body, list[str]]:
    name = query_name or next((name for name in (*_USUAL_QUERIES, *variables) if name in variables), "")
    if not spelling(variables.get(name) or "").strip():
        raise NoEquivalent("a test without a variable for the query (--map query=NAME names it)")
    lacking = [f"a test's {key}" for key in test.fields if key not in _HARMLESS_KEYS]
    lacking += [f"the option {key}" for key in test.fields["options"] if key not in _HARMLESS_OPTIONS]
    try:
        variables = {name: _variable(name, variables, ()) for name in variables}
    except NoEquivalent as what:
        lacking.append(str(what))
    checks: Body = {}
    for assertion in _assertions(test.fields["assert"]):
        try:
            value = with_texts(resolved(assertion.get("value"), test.folder), lambda text: _filled(text, variables))
            add_check(checks, assertion | {"value": value}, new.suite.config)
        except NoEquivalent as what:
            lacking.append(str(what))
    if not (checks or lacking or new.maker.has_checks or new.maker.compares):
        lacking.append("a test without an assertion")
    is_kept = name != "query" and name in new.maker.variables
    fields = {
        "id": f"promptfoo-{digest([variables, test.fields['assert'], lacking], 10)}",
        "name": test.fields.get("description"),
        "query": spelling(variables[name]),
        "vars": {key: value for key, value in variables.items() if key != "query" and (key != name or is_kept)},
        **checks,
        "metadata": test.fields["metadata"],
        "skip": lacking and f"no equivalent of promptfoo's {'; '.join(dict.fromkeys(lacking))}",
    }
    return {key: value for key, value in fields.items() if value}, list(dict.fromkeys(lacking))


def _assertions(given: Any) -> Iterator[Body]:
    """Yield the assertions that can fail, which one with a weight of 0 cannot."""
    for assertion in map(mapping, as_list(given)):
        if assertion.get("type") == "assert-set" and "threshold" not in assertion:
            yield from _assertions(assertion.get("assert", []))
        elif assertion.get("weight") != 0:
            yield {"type": "$ref"} | assertion


def _variable(name: str, variables: Body, users: tuple[str, ...]) -> Any:
    """Return a variable with the others that it uses filled in."""
    if not isinstance(value := variables[name], str) or "{{" not in value:
        return value
    if name in users or len(users) > 10:
        raise NoEquivalent("variables that use each other")
    used = set(re.findall(r"\{\{\s*([\w-]+)", value))
    if not used:  # such as JSON with braces in a row
        return value
    return _filled(value, {one: _variable(one, variables, (*users, name)) for one in used & variables.keys()})


def _filled(text: str, variables: Body) -> str:
    try:
        if not re.search(r"\{[{%]", template.without_tags(text)):
            return template.fill(text, variables)
    except UserError:
        pass
    raise NoEquivalent("a template with more than variables")
