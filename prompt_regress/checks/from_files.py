"""Checks whose rules stand in a file of the project: a JSON Schema, or the user's own function."""

import posixpath
from collections.abc import Callable
from typing import Any, NamedTuple

from prompt_regress.checks.answer import CheckBroke, quote, whole_value
from prompt_regress.checks.text import read_texts
from prompt_regress.domain import Answer, Attachment
from prompt_regress.errors import UserError, located
from prompt_regress.files.tree import Tree
from prompt_regress.files.user_code import UserCode, is_failed_assertion
from prompt_regress.formats import json_document, yaml
from prompt_regress.formats.json_in_prose import NOT_JSON
from prompt_regress.formats.values import plain

Function = tuple[str, UserCode, Callable[..., Any]]


class Validate(NamedTuple):
    document: Any
    first_problem: Callable[[Any], str | None]


class ProjectFiles:
    """A cache that reads each file once, however many cases name it."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.schemas: dict[str, Validate] = {}
        self.code: dict[str, UserCode] = {}
        self.attachments: dict[str, Attachment] = {}

    def find(self, name: str) -> str:
        path = posixpath.normpath(name.strip().replace("\\", "/"))
        if not self.tree.is_file(path):
            raise UserError(f"there is no file {name}", "Give its path from the project's folder, outside golden/.")
        return path


def read_schema(value: Any, files: ProjectFiles) -> Validate:
    if not isinstance(value, str):
        return _validator(value)
    path = files.find(value)
    if path not in files.schemas:
        with located(path, 1):
            parse = json_document.loads if path.lower().endswith(".json") else yaml.loads_located
            files.schemas[path] = _validator(parse(files.tree.text(path)))
    return files.schemas[path]


def _validator(document: Any) -> Validate:
    from prompt_regress.formats.json_schema import first_problem, load_schema  # most projects never pay for it

    schema = load_schema(plain(document))
    return Validate(plain(document), lambda value: first_problem(schema, value))


def fits_schema(validate: Validate, answer: Answer) -> str | None:
    value = whole_value(answer.body)
    if value is NOT_JSON and answer.value is None:
        return f"expected JSON, got {quote(answer.body)}"
    return validate.first_problem(answer.value if value is NOT_JSON else value)


class CustomReply(str):
    """What a custom check gets: the trimmed reply, without reasoning, and these attributes."""

    text: str
    fields: dict[str, Any] | None
    query: str
    vars: dict[str, Any]


def read_functions(value: Any, files: ProjectFiles) -> tuple[Function, ...]:
    functions = []
    for reference in read_texts(value):
        file, _, name = reference.strip().rpartition(":")
        if not file.endswith(".py"):
            hint = "For example: custom: checks.py:is_polite"
            raise UserError(f"expected file.py:function, found {reference!r}", hint)
        path = files.find(file)
        if path not in files.code:
            files.code[path] = UserCode(files.tree, path)
        functions.append((name, files.code[path], files.code[path].function(name, "(reply)")))
    return tuple(functions)


def satisfies(functions: tuple[Function, ...], answer: Answer) -> str | None:
    for name, code, function in functions:
        reply, request = CustomReply(answer.body), answer.request()
        reply.text, reply.query = answer.text, request.query
        reply.fields, reply.vars = plain(answer.fields), plain(request.vars)
        try:
            with code.running():
                result = function(reply)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            if not is_failed_assertion(error):
                raise CheckBroke(f"the custom check failed at {code.describe(error)}") from None
            result = str(error) or False
        if result is False or (isinstance(result, str) and result):
            return f"{name}: {result or 'expected it to hold'}; got {quote(answer.body)}"
        if result is not True:
            raise CheckBroke(
                f"{code.path}:{name} returned {type(result).__name__}, not True, False or a reason to fail"
            )
    return None
