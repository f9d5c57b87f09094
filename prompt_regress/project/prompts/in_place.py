"""Read the prompt that the config's `prompt` points at, as `FILE`, `FILE:a.b`, `FILE.py:NAME` or `FILE.ts:NAME`."""

import json
import posixpath
import re
import subprocess
import tomllib
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from prompt_regress.domain import Message, PromptFunction, PythonFunction, Subject, Template, Version, said
from prompt_regress.errors import UserError, closest, located
from prompt_regress.files.tree import Tree
from prompt_regress.formats import javascript, json_document, yaml
from prompt_regress.formats.amounts import listed
from prompt_regress.formats.front_matter import without_front_matter
from prompt_regress.formats.values import ABSENT, dig, plain
from prompt_regress.project.config.source import Source
from prompt_regress.project.config.targets import check_params
from prompt_regress.project.folders import suffix
from prompt_regress.project.prompts import model_settings, prompty, syntaxes
from prompt_regress.project.prompts.parts import in_order, mcp_tools, read_messages, read_tools

_DATA_FILES = (".yaml", ".yml", ".json", ".toml")
_SECONDS_TO_IMPORT = 120

_JINJA_FILES = (".j2", ".jinja", ".jinja2", ".prompty")
_POINTER = re.compile(r"[^\s{}:]+\.(py|txt|md|prompt|j2|jinja2?|ya?ml|json|toml|[cm]?[jt]s|[jt]sx)(:[^\s{}]+)?")
_PLACEHOLDERS = {"braces": "{{%s}}", "format": "{%s}", "jinja": "{{ %s }}"}


class _Pointed(NamedTuple):
    file: str
    source: str
    value: Any = None  # None for a function
    is_computed: bool = False  # the file had to be run


def _follow(pointer: str, tree: Tree, python: str | None, syntax: str) -> _Pointed:
    path, _, name = pointer.replace("\\", "/").partition(":")
    file = posixpath.normpath(path)
    if not tree.is_file(file):
        raise UserError(f"there is no file {path}", "Give its path from the project's folder.")
    source = tree.text(file)
    with located(file):
        if suffix(file) == ".py":
            return _in_python(file, source, name, tree, python)
        if suffix(file) in javascript.SUFFIXES:
            return _in_javascript(file, source, name, syntax)
        if suffix(file) in _DATA_FILES:
            return _Pointed(file, source, _in_data(_parsed(file, source), name))
        if name:
            raise UserError(f"a text file has no key {name!r}", f"Name the file alone: {path}")
        return _Pointed(file, source, without_front_matter(source))


def _nothing_at(name: str, names: list[str]) -> UserError:
    meant = closest(name, names) if name else None
    hint = f"The names that are there: {listed(names, 40) or 'none'}."
    message = f"there is no {name!r}" if name else "name the prompt in this file, as in FILE:NAME"
    return UserError(message, f"Did you mean {meant!r}? {hint}" if meant else hint)


def _key_names(value: Any, path: str = "") -> Iterator[str]:
    for key, item in value.items() if isinstance(value, dict) else ():
        yield from _key_names(item, f"{path}{key}.") if isinstance(item, dict) else [f"{path}{key}"]


def _parsed(file: str, source: str) -> Any:
    if suffix(file) != ".toml":
        return plain(json_document.loads(source) if suffix(file) == ".json" else yaml.loads_located(source))
    try:
        return json.loads(json.dumps(tomllib.loads(source), default=str))
    except (ValueError, RecursionError) as error:
        raise UserError(f"not valid TOML: {error}", "Mend the file.") from None


def _in_data(document: Any, name: str) -> Any:
    if document is None:
        raise UserError("the file is empty", "Write the prompt into it.")
    value = dig(document, name) if name else document
    if value is ABSENT or value is None:
        raise _nothing_at(name, list(_key_names(document)))
    return value


def _in_python(file: str, source: str, name: str, tree: Tree, python: str | None) -> _Pointed:
    from prompt_regress.formats.python_constants import Constants, NotLiteral

    constants = Constants(source)
    if constants.is_function(name):
        return _Pointed(file, source)
    if not name or not constants.may_have(name):
        raise _nothing_at(name, constants.names())
    try:
        return _Pointed(file, source, constants.value(name) or "")
    except (NotLiteral, RecursionError):
        answer = _run(file, name, tree, python)
    if answer.get("missing"):
        raise _nothing_at(name, constants.names())
    if "error" in answer:
        raise UserError(f"{name} is not a literal, and running the file failed: {answer['error']}", "Mend the code.")
    return _Pointed(file, source, (answer["value"] or "") if "value" in answer else None, is_computed=True)


def _in_javascript(file: str, source: str, name: str, syntax: str) -> _Pointed:
    """Read a literal, in which `${name}` becomes the placeholder of the suite's syntax."""
    from prompt_regress.formats.javascript.constants import Constants, NoSuchName
    from prompt_regress.formats.javascript.tokens import Tokens

    def placeholder(variable: str) -> str:
        if syntax not in _PLACEHOLDERS:
            hint = "Set `syntax` to braces, or test the code that builds the prompt with `app`."
            raise UserError(f"${{{variable}}} is a variable, and this text can have none", hint)
        return _PLACEHOLDERS[syntax] % variable

    constants = Constants(Tokens(source, javascript.may_have_jsx(file)), placeholder)
    try:
        value = constants.value(name)
    except NoSuchName:
        raise _nothing_at(name, constants.names()) from None
    return _Pointed(file, constants.source_as_read(), value or "")


def _run(file: str, name: str, tree: Tree, python: str | None) -> dict[str, Any]:
    from prompt_regress.app.entries import WORKER, with_bytecode_rule
    from prompt_regress.app.runtime import environment_for
    from prompt_regress.files.checkout import on_disk
    from prompt_regress.files.interpreter import find_python

    with on_disk(tree) as folder:
        words = [find_python(tree.root, python), "-B", str(WORKER), file, name, str(tree.root)]
        try:
            done = subprocess.run(
                words,
                cwd=folder,
                env=with_bytecode_rule(environment_for(folder, ())),
                input=b"",
                capture_output=True,
                timeout=_SECONDS_TO_IMPORT,
            )
            answer: dict[str, Any] = json.loads(done.stdout.partition(b"\n")[0])
        except (OSError, subprocess.TimeoutExpired, ValueError):
            return {"error": f"{words[0]} gave no answer"}
    if stray := [path for path in answer["from_work_tree"] if tree.is_file(path)]:
        return {"error": f"it imported {stray[0]} from the work tree, not from the version under test"}
    return answer


def read_in_place(name: str, tree: Tree, source: Source) -> Version:
    assert source.prompt
    syntax = source.syntax or ("jinja" if suffix(source.prompt.partition(":")[0]) in _JINJA_FILES else "braces")
    main, others = _follow(source.prompt, tree, source.python, syntax), []
    user: Any = source.user
    tools: Any = source.tools
    if user and _POINTER.fullmatch(user):
        others.append(_follow(user, tree, source.python, "braces" if syntax == "none" else syntax))
        if not isinstance(user := _text_of(others[-1]), str):
            raise UserError("user: expected a text", "Point at a text, a key or a constant.")
    if isinstance(tools, str):
        others.append(_follow(tools, tree, source.python, "none"))
        tools = others[-1].value
    is_tool_list = not source.tools and bool(tools := mcp_tools(main.value))

    with located(main.file):
        messages = in_order([], user) if main.value is None or is_tool_list else _messages(main, user, syntax, tree)
        own = _own_params(main, tree, others)
        own_tools = own.pop("tools", None) or []
        params = check_params(model_settings.under(source.params or {}, own))
        prompt = Template(messages, read_tools(tools if source.tools or is_tool_list else own_tools), params, syntax)
        prompt = syntaxes.made_ready(prompt, tree, main.file, source.python)
    other_sources = (
        *((one.file, one.source) for one in others if (one.file, one.source) != (main.file, main.source)),
        *(one[1:] for one in prompt.includes),
    )
    is_computed = any(one.is_computed for one in (main, *others))
    subject: Subject = prompt
    if main.value is None:
        subject = PromptFunction(PythonFunction(main.file, source.prompt.partition(":")[2]), prompt)
    return Version(
        name, subject, main.file, main.source, other_sources=other_sources, is_computed=is_computed, is_in_place=True
    )


def _own_params(main: _Pointed, tree: Tree, others: list[_Pointed]) -> dict[str, Any]:
    """Return the params that the prompt's file sets, and add the files that it refers to to `others`."""

    def read_file(path: str) -> Any:
        others.append(_follow(posixpath.join(posixpath.dirname(main.file), path), tree, None, "none"))
        return others[-1].value

    if suffix(main.file) == ".prompty":
        return model_settings.of_prompty(main.source, cache(read_file))
    return model_settings.of_prompt_yml(main.value) if isinstance(main.value, dict) else {}


def _text_of(pointed: _Pointed) -> Any:
    """Return the value, without the last line break of a whole file, which is the editor's."""
    is_code = suffix(pointed.file) in (".py", *javascript.SUFFIXES)
    is_whole_file = isinstance(pointed.value, str) and pointed.source.endswith(pointed.value) and not is_code
    return pointed.value.rstrip("\n") if is_whole_file else pointed.value


def _messages(pointed: _Pointed, user: str | None, syntax: str, tree: Tree) -> tuple[Message, ...]:
    value = _text_of(pointed)
    if isinstance(value, dict):
        if "messages" not in value:
            raise _nothing_at("", list(_key_names(value)))
        value = value["messages"]  # as in a .prompt.yml
    if isinstance(value, list):
        return in_order(read_messages(value), user)
    if not isinstance(value, str) or not value.strip():
        raise UserError("expected a text or a list of messages", "Point at the prompt itself.")
    if suffix(pointed.file) == ".prompty" and (turns := prompty.read_turns(value, syntax == "jinja")):
        return in_order(turns, user)
    texts = [value]
    if syntax == "jinja":
        from prompt_regress.project.prompts.jinja import included

        texts += [text for _, _, text in included(Template.of(value), tree, pointed.file)]
    is_the_users = not user and any(syntaxes.writes_query(text, syntax) for text in texts)
    return in_order([said("user" if is_the_users else "system", value)], user)
