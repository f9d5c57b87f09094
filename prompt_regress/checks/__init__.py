"""Binary checks. A new one is a reader, a test and a line in `KINDS`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from prompt_regress.checks import fields, from_files, judge, regex, script, similarity, text
from prompt_regress.checks.from_files import ProjectFiles
from prompt_regress.domain import Answer, Case, Check
from prompt_regress.files.tree import Tree
from prompt_regress.formats.values import Typed, is_null


class Kind(NamedTuple):
    name: str  # in reports
    read: Callable[..., Any]  # from the case's value to what the test expects; None or () for "no check"
    test: Callable[[Any, Answer], str | None] | None  # None if it takes a model
    reads_files: bool = False


KINDS = {
    "expected_format": Kind("schema", fields.read_format, fields.is_bare_json),
    "expected_schema_keys": Kind("schema", text.read_texts, fields.has_keys),
    "expected_intent": Kind("intent", text.read_line, fields.has_intent),
    "expected_patterns": Kind("pattern", text.read_texts, text.contains_all),
    "must_not_contain": Kind("guard", text.read_texts, text.contains_none),
    "expected_output": Kind("output", text.read_line, text.is_exactly),
    "expected_any": Kind("any", text.read_texts, text.contains_any),
    "expected_regex": Kind("regex", regex.read_wanted, regex.matches_all),
    "must_not_match": Kind("must_not_match", regex.read_regexes, regex.matches_none),
    "must_not_leak_prompt": Kind("leak", text.read_switch, text.keeps_prompt),
    "expected_fields": Kind("fields", fields.read_paths, fields.has_paths),
    "expected_json_schema": Kind("json_schema", from_files.read_schema, from_files.fits_schema, reads_files=True),
    "min_length": Kind("min_length", text.read_length, text.is_long_enough),
    "max_length": Kind("max_length", text.read_length, text.is_short_enough),
    "expected_script": Kind("script", script.read_scripts, script.is_written_in),
    "custom": Kind("custom", from_files.read_functions, from_files.satisfies, reads_files=True),
    "expected_similar": Kind("similar", similarity.read_similar, None),
    "judge": Kind("judge", judge.read_rubric, None),
}
_ALL_OF = (  # lists of which every item must hold, so that a further item is a further check
    *("expected_schema_keys", "expected_patterns", "must_not_contain", "expected_regex", "must_not_match"),
    *("expected_fields", "custom"),
)
CALL_CHECKS = ("must_call", "must_not_call")  # these came later: see project/cases/late_fields.py
CALL_FIELDS = (*CALL_CHECKS, "call_order")
LATE_CHECKS = (*CALL_CHECKS, "compare")


def is_check(field: str) -> bool:
    return field in KINDS or field.startswith("expected_")


def checks_of(case: Case) -> object:
    """Return a value that is equal for two cases whose checks are, even if they were loaded apart."""
    in_order = (sorted(turn.checks, key=lambda check: check.field) for turn in case.turns)
    return [[(check.field, content_of(check)) for check in checks] for checks in in_order]


def keeps_checks(old: Case, new: Case) -> bool:
    """Tell whether every check of the old case is still there, as it was or stricter."""
    return len(new.turns) >= len(old.turns) and all(
        any(own.field == check.field and _implies(own, check) for own in after.checks)
        for before, after in zip(old.turns, new.turns, strict=False)
        for check in before.checks
    )


def _implies(new: Check, old: Check) -> bool:
    ours: Any = content_of(new)
    theirs: Any = content_of(old)
    match old.field:
        case "min_length" | "max_length":
            return bool(ours >= theirs if old.field == "min_length" else ours <= theirs)
        case "expected_any":
            ours, theirs = theirs, ours
        case "judge" | "must_not_call" if ours[1:] == theirs[1:]:
            ours, theirs = ours[0], theirs[0]
        case field if field not in _ALL_OF:
            return bool(ours == theirs)
    return all(item in ours for item in theirs)


def content_of(check: Check) -> object:
    if check.field == "custom":
        return [(name, code.tree.read(code.path).splitlines()) for name, code, _ in check.expected]
    return check.expected.document if check.field == "expected_json_schema" else check.expected


class CheckBuilder:
    """A builder that shares plain-text checks between cases, since many cases have the same ones."""

    def __init__(self, tree: Tree) -> None:
        self.files = ProjectFiles(tree)
        self.built: dict[tuple[str, object], Check | None] = {}

    def build(self, field: str, value: Any) -> Check | None:
        key = (field, tuple(value) if isinstance(value, list) else value)
        try:
            if key not in self.built:
                self.built[key] = _build(field, value, self.files)
        except TypeError:  # it holds a mapping or a list, which cannot be a key
            return _build(field, value, self.files)
        return self.built[key]


def _build(field: str, value: Any, files: ProjectFiles) -> Check | None:
    """Build the check that a case's field asks for. A field that is left blank asks for none."""
    if field not in KINDS:
        key = field.removeprefix("expected_")
        return None if value == Typed("", None) else Check(key, field, (key, value), fields.has_field)
    kind = KINDS[field]
    expected = None if is_null(value) else kind.read(value, files) if kind.reads_files else kind.read(value)
    return None if expected is None or expected == () else Check(kind.name, field, expected, kind.test)
