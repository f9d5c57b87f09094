"""Find what looks like a prompt in a repository, without running any of it."""

import ast
import json
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from math import log2
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from prompt_regress.analysis.scan.sources import UNREADABLE, Sources
from prompt_regress.errors import UserError
from prompt_regress.formats import javascript, yaml
from prompt_regress.formats.front_matter import without_front_matter
from prompt_regress.formats.javascript.constants import Constants, NoSuchName
from prompt_regress.formats.javascript.literals import literals
from prompt_regress.formats.javascript.tokens import Kind
from prompt_regress.formats.prompt_likeness import (
    AGENT_FILES,
    JINJA_FILES,
    NO_PROMPTS,
    PROMPT_START,
    is_aside,
    is_for_developers,
    is_prose,
)
from prompt_regress.formats.values import dig
from prompt_regress.project.prompts import syntaxes
from prompt_regress.project.prompts.parts import mcp_tools, read_messages

_MIN_WHOLE = 150  # characters
_MIN_BUILT = 80  # characters of a literal that code makes into a prompt
_SURE_NAME = re.compile(r"prompt|instruction|persona|system", re.IGNORECASE)
_INSTRUCTING = re.compile(r"\b(you|your|must|should|do not|never|always|respond|answer|only)\b|[你请]", re.IGNORECASE)
_VARIABLE = "\0"  # It stands around the name of a `${name}` while the syntax is guessed
_PROMPT_NAME = re.compile(r"prompt|instruction|system|persona|template|messages|_role$", re.IGNORECASE)
_IMPORTS_JINJA = re.compile(r"^\s*(from jinja2\b|import (.*, *)?jinja2\b)", re.MULTILINE)
_OWN_FORMATS = (".prompty", ".prompt.yml", ".prompt.yaml")
_PARSERS: dict[str, Callable[[str], Any]] = {
    ".yaml": yaml.loads,
    ".yml": yaml.loads,
    ".json": json.loads,
    ".toml": tomllib.loads,
}
_STOP_WORDS = {"prompt", "prompts", "template", "templates", "system", "default", "message", "messages", "build", "get"}
_STOP_WORDS |= {"instruction", "instructions"}


class Found(NamedTuple):
    pointer: str  # as `prompt` takes it
    syntax: str | None  # None where the file's kind settles it
    text: str


class Built(NamedTuple):
    """A prompt that code puts together. No pointer can read it, so only `app` guards it."""

    place: str
    text: str


def find_prompts(sources: Sources) -> tuple[list[Found], list[Built]]:
    """Return the prompts that a pointer can read and those that it cannot, in the order of their files."""
    everything: list[Found | Built] = []
    for path in sources.paths:
        with suppress(*UNREADABLE):
            everything += list(_in_file(path, sources))
    found = [one for one in everything if isinstance(one, Found)]
    return found, [one for one in everything if isinstance(one, Built)]


def promise(found: Found) -> float:
    """Rate how likely this is a prompt that matters: named like one, long, full of instructions, and shipped."""
    file, _, name = found.pointer.partition(":")
    return (
        log2(min(len(found.text), 4000) + 1)
        + min(len(_INSTRUCTING.findall(found.text)), 4)
        + 3 * bool(PROMPT_START.match(found.text))
        + 3 * bool(_SURE_NAME.search(name or file) or not found.syntax)
        + ("system" in found.pointer.lower())
        - 8 * (is_aside(file) or is_for_developers(file))
    )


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


def _in_file(path: str, sources: Sources) -> Iterator[Found | Built]:
    name, suffix = path.lower(), PurePosixPath(path).suffix.lower()
    if name.endswith(_OWN_FORMATS):
        yield Found(path, None, sources.text(path))
    elif suffix == ".py":
        has_jinja = bool(_IMPORTS_JINJA.search(sources.text(path)))
        for found in _in_python(path, sources.module(path).body, ""):
            yield found._replace(syntax="jinja") if has_jinja and found.syntax == "braces" else found
    elif suffix in javascript.SUFFIXES:
        yield from _in_javascript(path, sources)
    elif suffix in _PARSERS and not NO_PROMPTS.search(name):
        document = _PARSERS[suffix](sources.text(path))
        for found in _in_data(path, document, ""):
            if not (key := found.pointer.partition(":")[2]) or dig(document, key, None):  # Dots in keys can hide it.
                yield found
    elif PurePosixPath(name).name in AGENT_FILES:
        if (text := without_front_matter(sources.text(path))).strip():
            yield Found(path, "none", text)
    elif suffix in (*JINJA_FILES, ".txt", ".md", ".prompt") and "readme" not in name and ".html" not in name:
        text = without_front_matter(sources.text(path))
        if _looks_like_a_prompt("prompt" if suffix in JINJA_FILES else path, text):
            yield Found(path, "jinja" if suffix in JINJA_FILES else syntax_of(text), text)


def _in_javascript(path: str, sources: Sources) -> Iterator[Found | Built]:
    if not re.search(r"(?i)prompt|instruction|system|persona|inputSchema|You are|你是", path + sources.text(path)):
        return
    tokens = sources.tokens(path)
    constants = Constants(tokens, lambda name: f"{_VARIABLE}{name}{_VARIABLE}")
    read: list[str] = []
    for name in constants.names():
        with suppress(UserError, NoSuchName):
            value = constants.value(name)
            text = _text_of_value(value)
            if (tools := mcp_tools(value)) and "\\u0000" not in json.dumps(tools):
                yield _tool_list(f"{path}:{name}", tools)
            # A short text in a file of prompts is mostly a piece of one, so it needs a telling name of its own.
            elif _is_prompt_in_code(f"{path} {name}" if len(text) >= _MIN_WHOLE else name.rpartition(".")[2], text):
                syntax = syntax_of(text.replace(_VARIABLE, ""))
                if _VARIABLE in text and syntax == "none":
                    syntax = "braces"
                    syntaxes.variables(text, syntax)
                read.append(text)
                yield Found(f"{path}:{name}", syntax, re.sub("\0(.*?)\0", r"${\1}", text))
    owners = set()
    for literal in literals(tokens):
        text = " ".join(part.text for part in literal.parts)
        longest_line = max((line.strip() for part in literal.parts for line in part.text.split("\n")), key=len)
        is_new = literal.names[:1] not in owners and not any(longest_line in one for one in read)
        is_long = len(text) >= _MIN_BUILT and literal.kind in (Kind.STRING, Kind.TEMPLATE_TEXT)
        if is_new and is_long and _is_prompt_in_code(" ".join(literal.names), text):
            owners.add(literal.names[:1])
            yield Built(f"{path}:{literal.first_line}", text)


def _is_prompt_in_code(name: str, text: str) -> bool:
    """Tell a prompt from a text for people, which front ends also name `messages` or `template`."""
    return _looks_like_a_prompt("prompt" if _SURE_NAME.search(name) else "", text)


def _tool_list(pointer: str, tools: list[Any]) -> Found:
    return Found(pointer, None, " ".join(f"{tool['name']}: {tool['description']}" for tool in tools))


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
    if tools := mcp_tools(value):
        yield _tool_list(f"{path}:{key}" if key else path, tools)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _in_data(path, item, f"{key}.{name}" if key else str(name))
    elif key and _looks_like_a_prompt(f"{path} {key}", text := _text_of_value(value)):
        yield Found(f"{path}:{key}", syntax_of(text), text)


def _text_of_value(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, dict) and "role" in item for item in value):
        with suppress(UserError):
            return "\n".join(message.text for message in read_messages(value))
    return value if isinstance(value, str) else ""


def _looks_like_a_prompt(name: str, text: str) -> bool:
    return is_prose(text) and bool(_PROMPT_NAME.search(name) or PROMPT_START.match(text))


def syntax_of(text: str) -> str:
    """Return the syntax that a template seems to have, if it loads under it, and else `none`."""
    try:
        syntaxes.variables(text, syntax := _likely_syntax(text))
    except UserError:
        return "none"
    return syntax


def _likely_syntax(text: str) -> str:
    """Guess a template's syntax. Beside `{name}`, or before a key of JSON, `{{` is an escape of `str.format`."""
    if re.search(r"\{%|\{\{[^{}\"]*[|(\[][^{}]*\}\}", text):
        return "jinja"
    if re.search(r"(?<![{$])\{[^\W\d][\w.]*(![rs]|:[^\s{}]+)?\}(?!\})", text) or re.search(r'\{\{\s*"\w+":', text):
        return "format"
    return "braces" if re.search(r"\{\{ *(#if +)?[^\W\d][\w.-]* *\}\}", text) else "none"
