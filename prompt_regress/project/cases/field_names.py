"""Tell a case's own fields from typos of them. A misspelt check must never become a silent variable."""

import re
from functools import lru_cache

from prompt_regress.checks import KINDS
from prompt_regress.errors import UserError

FIELDS = ("id", "query", "turns", "category", "failure_mode", "tags", "name", "metadata", "skip", "vars", "history")
KNOWN = frozenset((*FIELDS, *KINDS))
EVALUATORS = ("evaluators", "report_evaluators")  # code of Pydantic Evals, named at the top of its files
IMPORT_HINT = "Keep the file outside golden/, and turn it into cases with `prompt-regress import FILE`."

_OTHER_TOOLS = {
    **dict.fromkeys(
        ("expected", "expect", "ideal", "expectedresult"), "expected_output, expected_intent or expected_patterns"
    ),
    **dict.fromkeys(
        ("expectedcontains", "contains", "icontains", "containsall", "mustcontain", "shouldcontain", "mustinclude"),
        "expected_patterns",
    ),
    **dict.fromkeys(
        ("notcontains", "noticontains", "expectednotcontains", "shouldnotcontain", "mustnotinclude", "forbidden"),
        "must_not_contain",
    ),
    **dict.fromkeys(("expectedkeys", "requiredkeys", "expectedschema", "schemakeys"), "expected_schema_keys"),
    **dict.fromkeys(("assert", "asserts", "assertions", "checks", "evaluators"), "checks such as expected_patterns"),
    **dict.fromkeys(("regex", "expectedmatch", "mustmatch"), "expected_regex"),
    **dict.fromkeys(("llmrubric", "rubric", "criteria"), "judge"),
    "containsany": "expected_any",
    "similar": "expected_similar",
    "jsonschema": "expected_json_schema",
    "variables": "vars",
}


class FieldError(UserError):
    """An error whose message already names its field."""


@lru_cache(maxsize=1024)
def meant_field(name: str) -> str | None:
    """Return the field that `name` was probably meant to be, if it is not one itself."""
    if name in KNOWN:
        return None
    bare = _bare(name)
    if bare in _OTHER_TOOLS:
        return _OTHER_TOOLS[bare]
    for known in sorted(KNOWN, key=lambda known: (_bare(known) != bare, known)):
        # Long shared prefixes say nothing: expected_content is no typo of expected_intent.
        prefix = "expected" if name.startswith("expected_") and known.startswith("expected_") else ""
        if _is_typo(bare.removeprefix(prefix), _bare(known).removeprefix(prefix)):
            return known
    head, key = re.match(r"([A-Za-z]*)[-_ ]*(.*)", name.strip(), re.DOTALL).groups()  # type: ignore[union-attr]
    if key and not name.startswith("expected_") and (head.lower() == "expect" or _is_typo(head.lower(), "expected")):
        return f"expected_{key}"
    return None


def is_assertion_column(name: str) -> bool:
    return bool(re.fullmatch("_+expected_?[0-9]*", name.strip().lower()))


def refuse_typo(name: str) -> None:
    if name.startswith("_") and is_assertion_column(name):
        raise FieldError(f"{name!r} holds assertions of promptfoo, which would never run", IMPORT_HINT)
    if meant := meant_field(name):
        hint = f"Did you mean {meant}? A variable of this name goes under 'vars'."
        if name == "assert":
            hint += " For promptfoo's tests there is `prompt-regress import FILE`."
        elif _bare(name) in _OTHER_TOOLS:
            hint += " The config's [columns] can map it."
        raise FieldError(f"unknown field {name!r}", hint)


def _bare(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.lower())


def _is_typo(word: str, known: str) -> bool:
    if word.removesuffix("s") == known.removesuffix("s"):
        return True
    # `game`, `terms` and `nudge` are words of their own, but `nmae` is not.
    if len(known) <= 4 or known in ("turns", "judge"):
        return sorted(word) == sorted(known) and _within(word, known, 1)
    return _within(word, known, 1 if len(known) < 10 else 2)


def _within(a: str, b: str, edits: int) -> bool:
    """Tell whether so many insertions, deletions, changes or swaps turn one word into the other."""
    if abs(len(a) - len(b)) > edits:
        return False
    while a and b and a[0] == b[0]:
        a, b = a[1:], b[1:]
    if not a or not b or not edits:
        return len(a) + len(b) <= edits
    rests = [(a[1:], b), (a, b[1:]), (a[1:], b[1:]), *([(a[2:], b[2:])] if a[:2] == b[1::-1] else [])]
    return any(_within(x, y, edits - 1) for x, y in rests)
