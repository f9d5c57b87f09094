"""The texts that stand in a file, each with its lines and with how much it looks like a prompt."""

import ast
import json
import re
import tomllib
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any, Literal, NamedTuple

from prompt_regress.errors import UserError
from prompt_regress.formats import javascript, yaml
from prompt_regress.formats import prompt_likeness as likeness
from prompt_regress.formats.front_matter import settings_for_a_model, without_front_matter

Kind = Literal["prompt", "unsure", "text", "document"]
HOLE = "\0"  # It stands where a value is filled in.

_PARSERS: dict[str, Callable[[str], Any]] = {
    ".yaml": yaml.loads,
    ".yml": yaml.loads,
    ".json": json.loads,
    ".toml": tomllib.loads,
}
_TEMPLATE_FILES = (*likeness.JINJA_FILES, ".prompt", ".prompty")
_SUFFIXES = (".py", *javascript.SUFFIXES, *_PARSERS, *_TEMPLATE_FILES, ".txt", ".md")
_BLOCK_TAG = re.compile(r"\{%.*?%\}|\{#.*?#\}|\{\{\s*(?:[#/^]|else\b).*?\}\}", re.DOTALL)
_PLACEHOLDER = re.compile(
    r"\{\{(?!\s*[\"'])[^{}]*\}\}|\$?\{[^{}\s\"]*\}|\$[A-Za-z_]\w*|%(?:\(\w+\))?[sdr]\b"
    r"|<[A-Z_]+>|\[[A-Z_]+\]|__[A-Z_]+__"
)
# These are matched with the words of a name, so `systemPrompt` is "system prompt".
_FOR_A_MODEL = re.compile(r"prompt|instruction|\bpersonas?\b|\bsystem( message| msg| text)?$|\brole$|few shot")
_FOR_PEOPLE = re.compile(
    r"\b(e?mail|html|css|sql|url|help|usage|label|title|placeholder|tooltip|toast|class name|epilog|issue|readme)\b"
)
_SHOWS_OR_LOGS = re.compile(
    r"\b(log|logger|logging|console|print|echo|secho|warn|warning|toast|alert|confirm|input|getpass|exit|error|exception"
    r"|typer|click|argparse|add argument|gettext|st|inquirer|questionary)\b|^(re|_|t)( |$)"
)
_MAKES_A_MESSAGE = re.compile(r"\b(system|human|ai|tool) message$|prompt template|\bfrom (template|messages)$")
_APPENDED = "augmented assignment"  # It stands in the place of a call for the text after `+=`.
_DESCRIBES = re.compile(r"\b(description|describe)$")


class Line(NamedTuple):
    """A line of text, or its stretch between two tags such as `{% if %}`."""

    number: int  # in its file; 0 if that is not known
    text: str
    run: int  # Lines with the same number are always sent together.

    @property
    def shown(self) -> str:
        return self.text.replace(HOLE, "{}")


class Passage(NamedTuple):
    file: str
    name: str  # as a pointer has it after the colon
    owner: str  # the constant, value or file that it is a part of
    kind: Kind
    lines: tuple[Line, ...]

    @property
    def pointer(self) -> str:
        return f"{self.file}:{self.name}" if self.name else self.file


class _Literal(NamedTuple):
    text: str
    first_line: int


def is_readable(path: str) -> bool:
    return path.lower().endswith(_SUFFIXES) and not likeness.NO_PROMPTS.search(path.lower())


def passages(path: str, source: str) -> list[Passage]:
    """List a file's texts, without its comments and what it logs or shows. A file that does not parse has none."""
    suffix, file = PurePosixPath(path).suffix.lower(), _File(path, source)
    try:
        if suffix == ".py":
            with warnings.catch_warnings(action="ignore"):  # about the application's escapes
                found = list(_in_python(file, ast.parse(source), (), False))
        elif suffix in javascript.SUFFIXES:
            found = list(_in_javascript(file))
        elif suffix in _PARSERS:
            found = list(_in_data(file, _PARSERS[suffix](source), ()))
        else:
            found = list(_in_text(file, suffix))
    except (UserError, ValueError, SyntaxError, RecursionError):
        return []
    if not likeness.may_hold_prompts(path) or likeness.is_for_developers(path):
        return [one._replace(kind="document") for one in found]
    if likeness.is_aside(path):
        return [one._replace(kind="unsure") if one.kind == "prompt" else one for one in found]
    return found


def prompt_passage(path: str, source: str, name: str, texts: Iterable[str]) -> Passage:
    """Make a passage of texts that are known to be a prompt, and find their lines in the source."""
    return _File(path, source).passage([name], name, "prompt", [_Literal(text, 1) for text in texts])


class _File:
    def __init__(self, path: str, source: str) -> None:
        self.path = path
        self.source = source
        self.rows = [" ".join(row.split()) for row in source.split("\n")]
        self.is_of_prompts = bool(re.search(r"(?i)\bprompts?/|prompt[^/]*$", path)) and not path.endswith("sx")

    def passage(self, names: Sequence[str], owner: str, kind: Kind, literals: list[_Literal]) -> Passage:
        lines: list[Line] = []
        for text, start in literals:
            for stretch in _BLOCK_TAG.split(text):
                run = len(lines)
                for row in stretch.split("\n"):
                    if re.search(r"\w", row := " ".join(_PLACEHOLDER.sub(HOLE, row).split())):
                        number = self._number_of(row, start)
                        lines.append(Line(number or (start if start > 1 else 0), row, run))
                        start = number or start
        return Passage(self.path, ".".join(names), owner, kind, tuple(lines))

    def _number_of(self, row: str, start: int) -> int:
        piece = max(re.split(r"[\0\"'`\\{}]", row), key=len).strip()
        rows = range(start - 1, len(self.rows))
        return next((n + 1 for wanted in (piece, piece[:20]) for n in rows if wanted in self.rows[n]), 0)

    def in_code(self, names: Sequence[str], call: str, owner: str, literals: list[_Literal]) -> Iterator[Passage]:
        text, name, call = " ".join(one.text for one in literals), _words(" ".join(names[-2:])), _words(call)
        last = _words(names[-1]) if names else ""
        if " " not in text.strip() and text.isascii():
            return
        if not _MAKES_A_MESSAGE.search(call) and (_SHOWS_OR_LOGS.search(call) or _FOR_PEOPLE.search(last)):
            return
        kind: Kind = "text"
        if call == _APPENDED and _FOR_A_MODEL.search(last) and len(re.findall(r"[^\W\d]{2,}", text)) >= 3:
            kind = "prompt"  # What a branch adds to a prompt is often too short to look like one.
        elif likeness.is_prose(text + " "):
            is_named = _FOR_A_MODEL.search(last) or (_FOR_A_MODEL.search(name) and "error" not in last)
            is_template = re.search(r"\btemplates?\b", name) and not _FOR_PEOPLE.search(name)
            is_description = _DESCRIBES.search(last) or _DESCRIBES.search(call)
            is_of_a_tool = re.search(r"\b(tools?|actions?|functions?)\b", _words(f"{self.path} {name}"))
            starts_like_one = likeness.PROMPT_START.match(text) and len(text) > 60
            if (
                is_named
                or is_template
                or starts_like_one
                or _MAKES_A_MESSAGE.search(call)
                or self.is_of_prompts
                or (is_description and is_of_a_tool and not self.path.endswith("sx"))
            ):
                kind = "prompt"
            elif call.endswith(("describe", "field")) or last == "content" or likeness.PROMPT_START.match(text):
                kind = "unsure"
        yield self.passage(names, owner, kind, literals)


def _words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]?[a-z0-9]+|[A-Z0-9]+(?![a-z])|^_$", name)).lower()


def _in_python(file: _File, scope: ast.AST, names: tuple[str, ...], is_tool: bool) -> Iterator[Passage]:
    for node in ast.iter_child_nodes(scope):
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                marks = " ".join(map(ast.unparse, node.decorator_list))
                yield from _in_python(file, node, (*names, node.name), "tool" in _words(marks).split())
            case ast.Expr(value=ast.Constant(value=text)):  # Of all docstrings, a model gets only a tool's.
                if is_tool and isinstance(text, str):
                    summary = re.split(r"\n\s*(?:\n|Args:|:param)", text.strip())[0]
                    yield file.passage(names, ".".join(names), "prompt", [_Literal(summary, node.lineno)])
            case ast.Raise() | ast.Assert():
                pass
            case ast.Assign(targets=[target, *_]) | ast.AnnAssign(target=target) | ast.AugAssign(target=target):
                own = (*names, ast.unparse(target).removeprefix("self."))
                call = _APPENDED if isinstance(node, ast.AugAssign) else ""
                yield from _in_expression(file, node.value, own, ".".join(own), call)
            case ast.expr():
                yield from _in_expression(file, node, names, f"line {node.lineno}")
            case _:
                yield from _in_python(file, node, names, False)


def _in_expression(
    file: _File, value: ast.AST | None, names: tuple[str, ...], owner: str, outer: str = ""
) -> Iterator[Passage]:
    found: dict[tuple[tuple[str, ...], str], list[_Literal]] = {}

    def visit(node: ast.AST, names: tuple[str, ...], call: str) -> None:
        match node:
            case ast.Constant(value=str(text)):
                found.setdefault((names, call), []).append(_Literal(text, node.lineno))
            case ast.JoinedStr(values=parts):
                text = "".join(str(part.value) if isinstance(part, ast.Constant) else HOLE for part in parts)
                found.setdefault((names, call), []).append(_Literal(text, node.lineno))
                for part in parts:
                    if isinstance(part, ast.FormattedValue):
                        visit(part.value, names, call)
            case ast.Dict(keys=keys, values=values):
                labels = [str(key.value) if isinstance(key, ast.Constant) else "" for key in keys]
                for label, item in zip(labels, values, strict=True):
                    is_message = label == "content" and "role" in labels
                    visit(item, (*names, label) if label else names, "SystemMessage" if is_message else call)
            case ast.Call(func=function, args=arguments, keywords=keywords):
                visit(function, names, call)
                callee = ".".join(re.findall(r"\w+", ast.unparse(function))[-2:])
                if getattr(function, "attr", "") in ("replace", "split", "startswith", "endswith", "get", "getenv"):
                    arguments = arguments[1:]  # The first is looked for, and not written.
                inner = call if _SHOWS_OR_LOGS.search(_words(call)) or _is_text_method(function) else callee
                for argument in arguments:
                    visit(argument, names, inner)
                for keyword in keywords:
                    visit(keyword.value, (*names, keyword.arg or ""), inner)
            case ast.Compare():
                pass
            case _:
                for child in ast.iter_child_nodes(node):
                    visit(child, names, call)

    if value:
        visit(value, names, outer)
    for (inner, call), literals in found.items():
        yield from file.in_code(inner, call, owner, literals)


def _is_text_method(function: ast.expr) -> bool:
    return getattr(function, "attr", getattr(function, "id", "")) in ("join", "format", "dedent", "cleandoc", "replace")


def _in_javascript(file: _File) -> Iterator[Passage]:
    from prompt_regress.formats.javascript.literals import literals
    from prompt_regress.formats.javascript.tokens import Kind as Token
    from prompt_regress.formats.javascript.tokens import Tokens

    groups: list[tuple[tuple[str, ...], str, list[_Literal]]] = []
    end = 0
    for one in literals(Tokens(file.source, javascript.may_have_jsx(file.path))):
        if one.kind not in (Token.STRING, Token.TEMPLATE_TEXT):
            continue
        before = file.source[max(one.start - 80, 0) : one.start]
        is_message = re.search(r"""(role:[^{}]*content:|\[\s*["'](system|user|human|assistant)["'],)\s*$""", before)
        if is_message or not groups or file.source[end : one.start].strip() not in ("+", ","):
            groups.append((one.names, "SystemMessage" if is_message else one.call, []))
        groups[-1][2].append(_Literal(HOLE.join(part.text for part in one.parts), one.first_line))
        end = one.end
    for names, call, texts in groups:
        owner = names[0] if names and names[0].isupper() else f"line {texts[0].first_line}"
        yield from file.in_code(names, call, owner, texts)


def _in_data(file: _File, value: Any, keys: tuple[str, ...], call: str = "") -> Iterator[Passage]:
    if isinstance(value, dict):
        for key, item in value.items():
            is_message = key == "content" and "role" in value
            if file.is_of_prompts and not keys and key in ("name", "description"):
                continue  # They tell people what the file is for.
            yield from _in_data(file, item, (*keys, str(key)), "SystemMessage" if is_message else "")
    elif isinstance(value, list):
        for item in value:
            yield from _in_data(file, item, keys)
    elif isinstance(value, str) and keys:
        start = max(file.source.find(keys[-1]), 0)
        literal = _Literal(value, file.source.count("\n", 0, start) + 1)
        yield from file.in_code(keys, call, ".".join(keys), [literal])


def _in_text(file: _File, suffix: str) -> Iterator[Passage]:
    path, body = file.path.lower(), without_front_matter(file.source)
    name = PurePosixPath(path).name
    is_named = name in likeness.AGENT_FILES or _FOR_A_MODEL.search(_words(path.removesuffix(suffix)))
    is_template = suffix in _TEMPLATE_FILES and not _FOR_PEOPLE.search(_words(path))
    is_prompt = likeness.is_prose(body) and (is_named or is_template or likeness.PROMPT_START.match(body))
    kind: Kind = "prompt" if is_prompt and "readme" not in name else "document"
    start = file.source.count("\n", 0, len(file.source) - len(body)) + 1
    yield file.passage([], "", kind, [_Literal(re.sub(r"(?s)<!--.*?-->", "{##}", body), start)])
    for key, text in settings_for_a_model(file.path, file.source).items():
        yield file.passage([key], key, kind, [_Literal(text, 1)])
