"""Add cases to a golden file without touching the rest of it."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from prompt_regress.domain import Case
from prompt_regress.errors import UserError
from prompt_regress.files.writing import saved_like
from prompt_regress.formats import json_document, yaml
from prompt_regress.formats.amounts import listed
from prompt_regress.formats.values import Map, decode
from prompt_regress.formats.yaml.writing import field_lines
from prompt_regress.project.cases.golden import GoldenReader, case_list
from prompt_regress.project.folders import is_ignored, suffix
from prompt_regress.project.load import Suite

Entry = dict[str, Any]  # a case's fields


def with_cases(suite: Suite, file: str, entries: list[Entry]) -> tuple[bytes, list[Case]]:
    """Return the file's new content and the new cases. Reading it back proves that nothing else changed."""
    refusal = UserError(f"cannot add to {file} and keep its layout", "Add the case by hand, or name another --file.")
    old = suite.tree.read(file) if suite.tree.is_file(file) else b""
    text = decode(old)
    longer = APPENDERS[suffix(file)](text, entries)
    reader = GoldenReader(suite.tree, suite.config)
    try:
        before, after = reader.document(file, text) if text else [], reader.document(file, longer)
    except UserError:
        raise refusal from None
    if reader.errors:
        raise type(reader.errors[0])(reader.errors[0].message, reader.errors[0].hint)
    inputs = [[(case.id, case.input_digest) for case in cases[: len(before)]] for cases in (before, after)]
    if len(after) != len(before) + len(entries) or inputs[0] != inputs[1]:
        raise refusal
    return saved_like(old, longer), after[len(before) :]


def named_file(suite: Suite, name: str, start: Path) -> str:
    """Find the golden file that a flag names: from the folder `start`, from the project's, or from golden/."""
    root, golden = suite.tree.root, suite.config.layout.golden
    for path in (Path(os.path.abspath(folder / name)) for folder in (start.resolve(), root, root / golden)):
        if path.is_relative_to(root / golden) and suffix(path.name) in APPENDERS:
            file = path.relative_to(root).as_posix()
            if is_ignored(file) or "/." in file:
                raise UserError(f"{file} would not be read", "Name another with --file.")
            return file
    raise UserError(f"cannot add to {name}", f"Name a file in {golden}/ that ends in {listed(APPENDERS)}.")


def _append_yaml(text: str, entries: list[Entry]) -> str:
    document = yaml.loads_located(text)
    lines = text.removesuffix("\n").split("\n") if text else []
    start, end = 0, next((n for n, line in enumerate(lines) if line.rstrip() == "..."), len(lines))
    if isinstance(document, Map):
        start = document.lines[case_list(document)] - 1
        end = min((line - 1 for line in document.lines.values() if line - 1 > start), default=end)
        # Comments above the next key belong to it.
        while end < len(lines) and end - 1 > start and lines[end - 1][:1] in ("", "#"):
            end -= 1
    dashes = [(n, dash) for n in range(start, end) if (dash := re.match(r"( *)-( +(?=\S)|\s*$)", lines[n]))]
    if dashes:
        indent, gap = dashes[0][1][1], dashes[0][1][2] or " "
    else:
        indent, gap = "  " if isinstance(document, Map) else "", " "
        lines[start:end] = [re.sub(r" ?\[ *\](?= *(#|$))", "", line) for line in lines[start:end]]
    items = [n for n, dash in dashes if dash[1] == indent]
    spaced = len(items) > 1 and not lines[items[-1] - 1].strip() and lines[end - 1].strip()
    added = []
    for fields in entries:
        own = [line for key, value in fields.items() for line in field_lines(key, value)]
        added += [""] if spaced else []
        added += [f"{indent}{' ' if n else '-'}{gap}{line}" for n, line in enumerate(own)]
    lines[end:end] = added
    return "\n".join(lines) + "\n"


def _append_json_line(text: str, entries: list[Entry]) -> str:
    if text and not text.endswith("\n"):
        text += "\n"
    return text + "".join(json.dumps(fields, ensure_ascii=False) + "\n" for fields in entries)


def _append_json(text: str, entries: list[Entry]) -> str:
    if json_document.is_lines(text):
        return _append_json_line(text, entries)
    text = text or "[\n]\n"
    opener = re.search(r'\A\s*(?=\[)|"(?:test_)?cases"\s*:\s*(?=\[)', text)
    if not opener:
        return text
    cases, end = json.JSONDecoder().raw_decode(text, opener.end())
    last = len(text[: end - 1].rstrip())
    gap = re.compile(r"\s*").match(text, opener.end() + 1)[0] if cases else "\n  "  # type: ignore[index]
    added = ",".join(f"{gap or ' '}{json.dumps(fields, ensure_ascii=False)}" for fields in entries)
    return f"{text[:last]}{',' if cases else ''}{added}{text[last:]}"


APPENDERS: dict[str, Callable[[str, list[Entry]], str]] = {
    ".yaml": _append_yaml,
    ".yml": _append_yaml,
    ".jsonl": _append_json_line,
    ".json": _append_json,
}
