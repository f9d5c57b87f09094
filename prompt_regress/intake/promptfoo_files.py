"""Read promptfoo's tests, from its config or from the files that it refers to."""

import csv
import glob
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from prompt_regress.errors import UserError, located
from prompt_regress.files.tree import DiskTree
from prompt_regress.formats import json_document, yaml
from prompt_regress.formats.values import MAX_FILE_BYTES, as_list, verbatim, with_texts
from prompt_regress.intake.log_file import LogFile
from prompt_regress.intake.promptfoo_assertions import TYPES, NoEquivalent
from prompt_regress.providers.shapes import Body, mapping

_DOCUMENTS = (".yaml", ".yml", ".json")
_TEXTS = (".txt", ".md", ".html", ".xml", "")
_TYPE_IN_CELL = re.compile(r"((?:not-)?[a-z][a-z0-9-]*)(?:\(([0-9]*\.?[0-9]+)\))?(?::(.*))?", re.DOTALL)
_OWN_TYPES = (  # that have no equivalent here, and must not be taken for a text to equal
    *("javascript", "fn", "eval", "python", "ruby", "webhook", "grade", "factuality", "levenshtein", "latency", "cost"),
    *("classifier", "moderation", "perplexity", "bleu", "gleu", "meteor", "rouge-n", "g-eval", "pi", "guardrails"),
)
_OWN_FAMILIES = ("is-", "contains-", "context-", "model-graded-", "answer-", "select-", "trace-", "finish-", "word-")


class Test(NamedTuple):
    fields: Body
    folder: Path  # from which its references start
    name: str  # for the reader
    default_vars: Body


def is_promptfoo(path: Path) -> bool:
    if path.suffix.lower() in (".yaml", ".yml", ".csv"):
        return True
    _, first = next(LogFile(path).records(), (0, {}))
    has_only_variables = "vars" in first and "query" not in first
    return has_only_variables or bool(first.keys() & {"assert", "tests", "defaultTest", "scenarios"})


def read_tests(path: Path, notes: list[str]) -> list[Test]:
    """Return the tests, each with the config's `defaultTest` in it. Add what else the config has to `notes`."""
    document = _document(path)
    keys = mapping(document).keys()
    is_config = keys & {"tests", "scenarios", "defaultTest"} and "assert" not in keys
    config = document if is_config else {"tests": document}
    notes += [key for key in ("prompts", "providers", "scenarios", "extensions", "redteam") if config.get(key)]
    try:
        default = mapping(resolved(config.get("defaultTest"), path.parent))
        default = default | {"vars": variables_in(default.get("vars"), path.parent)}
    except NoEquivalent as what:
        raise UserError(f"defaultTest is {what}", "Write it out in the config.", file=str(path)) from None
    tests = list(_tests(config.get("tests") or [], path, notes, (path.resolve(),)))
    if not tests:
        raise UserError("found no test of promptfoo", "A log must be JSON Lines or JSON.", file=str(path))
    defaults = {folder: _moved(default, path.parent, folder) for folder in {test.folder for test in tests}}
    return [
        test._replace(
            fields=_with_default(test.fields, defaults[test.folder]), default_vars=defaults[test.folder]["vars"]
        )
        for test in tests
    ]


def _moved(default: Body, old: Path, new: Path) -> Body:
    """Make the references of `defaultTest` start from a test's folder."""

    def moved(text: str) -> str:
        if old == new or not text.startswith("file://"):
            return text
        path = os.path.relpath((old / text.removeprefix("file://")).resolve(), new.resolve())
        return f"file://{Path(path).as_posix()}"

    return mapping(with_texts(default, moved))


def variables_in(given: Any, folder: Path) -> Body:
    """Return a test's `vars`, which may name a file."""
    return mapping(resolved(f"file://{given.removeprefix('file://')}", folder) if isinstance(given, str) else given)


def resolved(value: Any, folder: Path) -> Any:
    """Return what a `file://` reference stands for, and any other value as it is."""
    if not (isinstance(value, str) and value.startswith("file://")):
        return value
    path = folder / value.removeprefix("file://")
    if path.suffix.lower() not in (*_DOCUMENTS, *_TEXTS) or "*" in value:
        raise NoEquivalent(f"a reference to {path.name}")
    return _document(path) if path.suffix.lower() in _DOCUMENTS else _text(path).strip()


def _tests(value: Any, file: Path, notes: list[str], reading: tuple[Path, ...]) -> Iterator[Test]:
    for number, item in enumerate(as_list(value), 1):
        if isinstance(item, dict) and item.keys() & {"vars", "assert", "description", "$ref"}:
            yield Test(item, file.parent, f"{file.name}, test {number}", {})
            continue
        pattern = item.removeprefix("file://") if isinstance(item, str) else ""
        if Path(pattern).suffix.lower() not in (*_DOCUMENTS, ".jsonl", ".csv") or "://" in pattern:
            notes.append(f"test {number} of {file.name}, which is generated or is not a test")
            continue
        if not (names := sorted(glob.glob(pattern, root_dir=file.parent, recursive=True))):
            raise UserError(f"there is no file {pattern}", "Check the path.", file=str(file))
        for path in (file.parent / name for name in names):
            if path.resolve() not in reading:
                yield from _tests(_document(path), path, notes, (*reading, path.resolve()))


def _with_default(test: Body, default: Body) -> Body:
    options = mapping(default.get("options")) | mapping(test.get("options"))
    shared = [] if options.get("disableDefaultAsserts") else as_list(default.get("assert") or [])
    joined = {"options": options, "assert": [*shared, *as_list(test.get("assert") or [])]}
    if not isinstance(test.get("metadata"), str):
        joined["metadata"] = mapping(default.get("metadata")) | mapping(test.get("metadata"))
    return {key: value for key, value in default.items() if key != "description"} | test | joined


def _text(path: Path) -> str:
    with located(str(path)):
        return DiskTree(Path()).text(str(path))


def _document(path: Path) -> Any:
    text, suffix = _text(path), path.suffix.lower()
    with located(str(path)):
        if suffix == ".csv":
            return _rows(text)
        if suffix == ".jsonl":
            return verbatim(json_document.loads_lines(text))
        return verbatim(json_document.loads_either(text) if suffix == ".json" else yaml.loads_located(text))


def _rows(text: str) -> list[Body]:
    csv.field_size_limit(MAX_FILE_BYTES)
    header = text.partition("\n")[0]
    reader = csv.DictReader(io.StringIO(text), delimiter=max(",;\t", key=header.count), restval="", strict=True)
    try:
        rows = [row for row in reader if any(row.values())]
    except csv.Error:
        raise UserError("a quoted cell does not end", "Close its quote.", line=reader.line_num + 1) from None
    if any(None in row for row in rows):
        raise UserError("a row has more cells than the header", "Put quotes around a cell that holds the separator.")
    return list(map(_row_as_test, rows))


def _row_as_test(row: dict[str, str]) -> Body:
    test: Body = {"vars": {}, "assert": [], "metadata": {}, "options": {}}
    for column, cell in ((column.strip(), cell) for column, cell in row.items()):
        if not column.startswith("__"):
            test["vars"][column] = cell
        elif not cell.strip() or column == "__metric":
            continue
        elif column.startswith("__expected"):
            test["assert"].append(_cell_as_assertion(cell.strip()))
        elif column.startswith("__metadata:"):
            test["metadata"][column.removeprefix("__metadata:")] = cell
        else:
            test["description" if column == "__description" else column] = cell
    return test


def _cell_as_assertion(cell: str) -> Body:
    parts = _TYPE_IN_CELL.fullmatch(cell)
    kind = parts[1].removeprefix("not-") if parts else ""
    if not parts or not (kind in (*TYPES, *_OWN_TYPES) or kind.startswith(_OWN_FAMILIES)):
        return {"type": "equals", "value": cell}
    threshold = {"threshold": float(parts[2])} if parts[2] else {}
    return {"type": parts[1], "value": (parts[3] or "").strip(), **threshold}
