"""Find what looks like a prompt in a repository, without running any of it."""

import ast
import json
import re
import tomllib
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from prompt_regress.errors import UserError
from prompt_regress.files.listing import listing
from prompt_regress.files.tree import Tree
from prompt_regress.formats import yaml

_LARGEST_FILE = 1_000_000  # bytes
_MIN_WORDS = 5
_SKIPPED = re.compile(r"(^|/)(\.[^/]*|tests?|docs?|golden|simulators|node_modules|migrations)/|(^|/)test_[^/]*$")
_PROMPT_NAME = re.compile(r"prompt|instruction|system|persona|template|messages", re.IGNORECASE)
_PROMPT_START = re.compile(r"\s*(You are|You're|Your (task|job|role)|Act as|你是)", re.IGNORECASE)
_NO_PROSE = re.compile(
    r"\s*(<!doctype|<html|<div|select\b.*\bfrom\b|create table|#!|import \w+$)", re.IGNORECASE | re.MULTILINE
)
_IMPORTS_JINJA = re.compile(r"^\s*(from jinja2\b|import (.*, *)?jinja2\b)", re.MULTILINE)
_JINJA_FILES = (".j2", ".jinja", ".jinja2")
_OWN_FORMATS = (".prompty", ".prompt.yml", ".prompt.yaml")
_PARSERS: dict[str, Callable[[str], Any]] = {
    ".yaml": yaml.loads,
    ".yml": yaml.loads,
    ".json": json.loads,
    ".toml": tomllib.loads,
}
_STOP_WORDS = {"prompt", "prompts", "template", "templates", "system", "default", "message", "messages", "build", "get"}


class Found(NamedTuple):
    pointer: str  # as `prompt` takes it
    syntax: str | None  # None where the file's kind settles it
    start: str  # of its text


def scan(tree: Tree) -> list[Found]:
    found: list[Found] = []
    for path in sorted(listing(tree)):
        if not _SKIPPED.search(path) and tree.is_file(path) and (tree.root / path).stat().st_size <= _LARGEST_FILE:
            with suppress(UserError, ValueError, SyntaxError, RecursionError):  # it is no text, or does not parse
                found += _in_file(path, tree)
    return found


def suite_names(found: list[Found], taken: set[str]) -> list[str]:
    """Give each prompt a short and distinct name: `ROUTER_PROMPT` becomes `router`."""
    names: list[str] = []
    for one in found:
        file, _, inner = one.pointer.partition(":")
        path = PurePosixPath(file)
        own = _keywords(inner)
        of_file = _keywords(path.name.partition(".")[0]) or _keywords(path.parent.name)
        both = list(dict.fromkeys(of_file + own))
        choices = ["-".join(words) for words in (own, of_file, both) if words] or ["prompt"]
        choices += [f"{choices[-1]}-{n}" for n in range(2, len(found) + len(taken) + 2)]
        names.append(next(name for name in choices if name not in taken and name not in names))
    return names


def _keywords(name: str) -> list[str]:
    return [word for word in map(str.lower, re.findall("[A-Z]?[a-z0-9]+|[A-Z0-9]+", name)) if word not in _STOP_WORDS]


def _in_file(path: str, tree: Tree) -> Iterator[Found]:
    name, suffix = path.lower(), PurePosixPath(path).suffix.lower()
    if name.endswith(_OWN_FORMATS):
        yield Found(path, None, "")
    elif suffix == ".py":
        with warnings.catch_warnings(action="ignore"):  # about the application's escapes
            module = ast.parse(tree.text(path))
        has_jinja = bool(_IMPORTS_JINJA.search(tree.text(path)))
        for found in _in_python(path, module.body, ""):
            yield found._replace(syntax="jinja") if has_jinja and found.syntax == "braces" else found
    elif suffix in _PARSERS and not name.endswith(("prompt-regress.toml", "lock.json", "lock.yaml")):
        yield from _in_data(path, _PARSERS[suffix](tree.text(path)), "")
    elif suffix in (*_JINJA_FILES, ".txt", ".md", ".prompt") and "readme" not in name and ".html" not in name:
        text = tree.text(path)
        if _looks_like_a_prompt("prompt" if suffix in _JINJA_FILES else path, text):
            yield Found(path, "jinja" if suffix in _JINJA_FILES else syntax_of(text), text)


def _in_python(path: str, body: list[ast.stmt], owner: str) -> Iterator[Found]:
    for node in body:
        match node:
            case ast.ClassDef(name=name):
                yield from _in_python(path, node.body, f"{owner}{name}.")
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ):
                text = _text_in(value)
                if _looks_like_a_prompt(name, text):
                    yield Found(f"{path}:{owner}{name}", syntax_of(text), text)
            case ast.FunctionDef(name=name) if not owner and re.search("prompt|messages", name):
                statements = node.body[1:] if ast.get_docstring(node) else node.body
                texts = (_text_in(inner) for one in statements for inner in ast.walk(one) if _holds_a_prompt(inner))
                if _looks_like_a_prompt(name, text := max(texts, key=len, default="")):
                    yield Found(f"{path}:{name}", None, text)


def _holds_a_prompt(node: ast.AST) -> bool:
    return isinstance(node, ast.Return | ast.Assign | ast.Dict)


def _text_in(node: ast.AST) -> str:
    """Join the literal pieces of an expression that gives a text, such as `dedent("...").strip() + OTHER`."""
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.Return(value=ast.expr() as value) | ast.Assign(value=value):
            return _text_in(value)
        case ast.JoinedStr(values=parts):
            return "".join(map(_text_in, parts))
        case ast.BinOp(left=left, right=right):
            return _text_in(left) + _text_in(right)
        case ast.Dict(keys=keys, values=values) if "content" in map(_text_in, filter(None, keys)):
            return max(map(_text_in, values), key=len)
        case ast.List(elts=[ast.Dict(), *_] as messages):
            return "\n".join(map(_text_in, messages))
        case ast.Call(func=ast.Name(id="dedent") | ast.Attribute(attr="dedent" | "cleandoc"), args=[argument]):
            return _text_in(argument)
        case ast.Call(func=ast.Attribute(attr="strip" | "lstrip" | "rstrip", value=value)):
            return _text_in(value)
    return ""


def _in_data(path: str, value: Any, key: str) -> Iterator[Found]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _in_data(path, item, f"{key}.{name}" if key else str(name))
    elif key and _looks_like_a_prompt(f"{path} {key}", text := _text_of_value(value)):
        yield Found(f"{path}:{key}", syntax_of(text), text)


def _text_of_value(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, dict) and "role" in item for item in value):
        return "\n".join(str(item.get("content", "")) for item in value)
    return value if isinstance(value, str) else ""


def _looks_like_a_prompt(name: str, text: str) -> bool:
    is_prose = len(re.findall(r"[^\W\d]{2,}\s|[\u4e00-\u9fff]", text)) >= _MIN_WORDS and not _NO_PROSE.match(text)
    return is_prose and bool(_PROMPT_NAME.search(name) or _PROMPT_START.match(text))


def syntax_of(text: str) -> str:
    """Guess a template's syntax. Beside `{name}`, or before a key of JSON, `{{` is an escape of `str.format`."""
    if re.search(r"\{%|\{\{[^{}\"]*[|(\[][^{}]*\}\}", text):
        return "jinja"
    if re.search(r"(?<![{$])\{[^\W\d][\w.]*(![rs]|:[^\s{}]+)?\}(?!\})", text) or re.search(r'\{\{\s*"\w+":', text):
        return "format"
    return "braces" if re.search(r"\{\{ *(#if +)?[^\W\d][\w.-]* *\}\}", text) else "none"
