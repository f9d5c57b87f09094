"""Add a case, such as a bug from production, to the golden set. The file keeps its comments and layout.

The case goes to the file that has its category, and takes that file's defaults.

examples:
  prompt-regress add "Which plans lack an SLA?" --category negation --intent negation_check
  prompt-regress add "Reset my key" --pattern settings --must-not-contain sorry --field expected_query_type=simple
"""

import re
from argparse import ArgumentParser, Namespace
from collections import Counter
from itertools import count
from pathlib import Path
from typing import Any

from prompt_regress.checks import LATE_CHECKS
from prompt_regress.checks.answer import fold
from prompt_regress.cli import console, flags
from prompt_regress.domain import Case, digest
from prompt_regress.engine.options import Options
from prompt_regress.engine.work import open_for_new_cases
from prompt_regress.errors import UserError
from prompt_regress.files.writing import file_name, write_atomically
from prompt_regress.formats.amounts import listed
from prompt_regress.formats.values import as_list
from prompt_regress.project.cases.appending import APPENDERS, named_file, with_cases
from prompt_regress.project.cases.entries import NoCheck
from prompt_regress.project.cases.golden import GoldenReader, duplicate_error
from prompt_regress.project.folders import suffix
from prompt_regress.project.load import Suite


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("text", nargs="?", metavar="QUERY", help="what the user asked")
    parser.add_argument("--query", help="the same, for a query that starts with '-'")
    parser.add_argument("--id", help="default: derived from the case, after the prefix of the file's ids")
    flags.add_suite(parser, "the suite that gets the case, if there are several")
    parser.add_argument("--category", metavar="NAME")
    parser.add_argument("--file", metavar="FILE", help="a YAML, JSON or JSON Lines file in golden/")
    parser.add_argument("--failure-mode", metavar="NAME")
    parser.add_argument("--intent", dest="expected_intent", metavar="NAME", help="the intent that is expected")
    parser.add_argument("--must-pass", action="store_true", help="once it has passed, its loss always blocks")
    group = parser.add_argument_group("each of these can be repeated")
    for flag, field, help in (
        ("--pattern", "expected_patterns", "text that the reply must contain"),
        ("--must-not-contain", "must_not_contain", "text that it must not"),
        ("--schema-key", "expected_schema_keys", "a key that its JSON must have"),
        ("--tag", "tags", "a tag"),
    ):
        group.add_argument(flag, dest=field, action="append", metavar="TEXT", help=help)
    group.add_argument(
        "--var", action="append", type=flags.assignment, metavar="NAME=VALUE", help="a template variable"
    )
    group.add_argument("--field", action="append", type=flags.assignment, metavar="NAME=VALUE", help="any other field")


def execute(options: Options, arguments: Namespace) -> int:
    if bool(arguments.text) == bool(arguments.query):
        raise UserError("give the query once", 'For example: prompt-regress add "Where is my order?" --intent status')
    suite, options = open_for_new_cases(options, console.LISTENER)
    known = {fold(case.category): case.category for case in suite.cases}
    arguments.category = arguments.category and known.get(fold(arguments.category), arguments.category)
    file = _choose_file(suite, arguments)
    named = ("expected_intent", "expected_patterns", "must_not_contain", "expected_schema_keys", "failure_mode", "tags")
    fields: dict[str, Any] = {
        "id": arguments.id,
        "query": arguments.text or arguments.query,
        **{name: getattr(arguments, name) for name in named},
        "must_pass": arguments.must_pass,
        "vars": dict(arguments.var or ()),
    }
    for name, value in arguments.field or ():
        fields[name] = [*as_list(fields[name]), value] if fields.get(name) else value
    fields["id"] = fields["id"] or _new_id(suite.cases, file, arguments.category, fields)
    fields = {name: value for name, value in fields.items() if value}

    content, case = _with_case(suite, file, fields)
    if arguments.category and case.category != arguments.category:
        content, case = _with_case(suite, file, fields | {"category": arguments.category})
    if first := next((other for other in suite.cases if other.id == case.id), None):
        raise duplicate_error(case, first)
    if twin := next((other for other in suite.cases if other.input_digest == case.input_digest), None):
        console.warn(f"{twin.id} at {twin.place} has the same input")

    write_atomically(suite.tree.root / file, [content])
    checks = dict.fromkeys(
        [*(check.name for check in case.checks), *(name for name in LATE_CHECKS if name in case.strays)]
    )
    console.say(f"Added {case.id} to {case.place}, in the category {case.category}, with the checks {listed(checks)}.")
    console.say(f"Try it: {options.command('run', '--case', case.id)}")
    return 0


def _choose_file(suite: Suite, arguments: Namespace) -> str:
    golden = suite.config.layout.golden
    if arguments.file:
        return named_file(suite, arguments.file, Path.cwd())
    files = Counter(case.place.file for case in suite.cases if arguments.category in (None, case.category))
    writable = [file for file, _ in files.most_common() if suffix(file) in APPENDERS and _has_our_shape(suite, file)]
    if writable and (arguments.category or len(files) == 1):
        return writable[0]
    return named_file(suite, f"{golden}/{file_name(arguments.category or 'added')}.yaml", suite.tree.root)


def _has_our_shape(suite: Suite, file: str) -> bool:
    """Tell whether the file is in our shape. Another tool that reads its own would stumble over our fields."""
    reader = GoldenReader(suite.tree, suite.config)
    reader.document(file, suite.tree.text(file))
    return file not in reader.foreign


def _new_id(cases: list[Case], file: str, category: str | None, fields: dict[str, Any]) -> str | None:
    """Make an id of the file's prefix and a digest. The next number may be a deleted case's or another branch's."""
    ids = [case.id for case in cases if case.place.file == file and category in (None, case.category)]
    first = re.fullmatch(r"([^0-9]+)[0-9]{1,9}", ids[0]) if ids else None
    if not first or not all(id.startswith(first[1]) for id in ids):
        return None
    taken = {case.id for case in cases}
    return next(id for attempt in count() if (id := first[1] + digest(ascii([file, fields, attempt]), 8)) not in taken)


def _with_case(suite: Suite, file: str, fields: dict[str, Any]) -> tuple[bytes, Case]:
    try:
        content, (case,) = with_cases(suite, file, [fields])
    except NoCheck as error:
        raise UserError(error.message, "Add --intent, --pattern or --must-not-contain.") from None
    return content, case
