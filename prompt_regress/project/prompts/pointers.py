"""Find what `FILE`, `FILE:a.b` or `FILE.py:NAME` points at."""

import json
import posixpath
import subprocess
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

from prompt_regress.errors import UserError, closest, located
from prompt_regress.files.tree import Tree
from prompt_regress.formats import json_document, yaml
from prompt_regress.formats.amounts import listed
from prompt_regress.formats.front_matter import without_front_matter
from prompt_regress.formats.values import dig, plain
from prompt_regress.project.folders import suffix

DATA_FILES = (".yaml", ".yml", ".json", ".toml")
_SECONDS_TO_IMPORT = 120
_ABSENT = object()


class Pointed(NamedTuple):
    file: str
    source: str
    value: Any = None  # None for a function
    is_computed: bool = False  # the file had to be run


def follow(pointer: str, tree: Tree, python: str | None) -> Pointed:
    path, _, name = pointer.replace("\\", "/").partition(":")
    file = posixpath.normpath(path)
    if not tree.is_file(file):
        raise UserError(f"there is no file {path}", "Give its path from the project's folder.")
    source = tree.text(file)
    with located(file):
        if suffix(file) == ".py":
            return _in_python(file, source, name, tree, python)
        if suffix(file) in DATA_FILES:
            return Pointed(file, source, _in_data(_parsed(file, source), name))
        if name:
            raise UserError(f"a text file has no key {name!r}", f"Name the file alone: {path}")
        return Pointed(file, source, without_front_matter(source))


def nothing_at(name: str, names: list[str]) -> UserError:
    meant = closest(name, names) if name else None
    hint = f"The names that are there: {listed(names, 40) or 'none'}."
    message = f"there is no {name!r}" if name else "the pointer needs a name after a colon"
    return UserError(message, f"Did you mean {meant!r}? {hint}" if meant else hint)


def key_names(value: Any, path: str = "") -> Iterator[str]:
    for key, item in value.items() if isinstance(value, dict) else ():
        yield from key_names(item, f"{path}{key}.") if isinstance(item, dict) else [f"{path}{key}"]


def _parsed(file: str, source: str) -> Any:
    if suffix(file) != ".toml":
        return plain(json_document.loads(source) if suffix(file) == ".json" else yaml.loads_located(source))
    try:
        return json.loads(json.dumps(tomllib.loads(source), default=str))
    except (ValueError, RecursionError) as error:
        raise UserError(f"not valid TOML: {error}", "Mend the file.") from None


def _in_data(document: Any, name: str) -> Any:
    value = dig(document, name, _ABSENT) if name else document
    if value is _ABSENT or value is None:
        raise nothing_at(name, list(key_names(document)))
    return value


def _in_python(file: str, source: str, name: str, tree: Tree, python: str | None) -> Pointed:
    from prompt_regress.formats.python_constants import Constants, NotLiteral

    constants = Constants(source)
    if constants.is_function(name):
        return Pointed(file, source)
    if not name or not constants.may_have(name):
        raise nothing_at(name, constants.names())
    try:
        return Pointed(file, source, constants.value(name) or "")
    except (NotLiteral, RecursionError):
        answer = _run(file, name, tree, python)
    if answer.get("missing"):
        raise nothing_at(name, constants.names())
    if "error" in answer:
        raise UserError(f"{name} is no literal, and running the file failed: {answer['error']}", "Mend the code.")
    return Pointed(file, source, (answer["value"] or "") if "value" in answer else None, is_computed=True)


def _run(file: str, name: str, tree: Tree, python: str | None) -> dict[str, Any]:
    from prompt_regress.app.runtime import WORKER, environment_for
    from prompt_regress.files.checkout import on_disk
    from prompt_regress.files.interpreter import find_python

    with on_disk(tree) as folder:
        words = [find_python(tree.root, python), "-B", str(WORKER), file, name, str(tree.root)]
        try:
            done = subprocess.run(
                words,
                cwd=folder,
                env=environment_for(folder, ()),
                input=b"",
                capture_output=True,
                timeout=_SECONDS_TO_IMPORT,
            )
            answer: dict[str, Any] = json.loads(done.stdout.partition(b"\n")[0])
        except (OSError, subprocess.TimeoutExpired, ValueError):
            return {"error": f"{words[0]} gave no answer"}
    if stray := [path for path in answer["from_work_tree"] if tree.is_file(path)]:
        return {"error": f"it imported {stray[0]} from the work tree, not from the code that is judged"}
    return answer
