"""Read the prompt that the config's `prompt` points at."""

import re
from typing import Any

from prompt_regress.domain import Message, PromptFunction, PythonFunction, Subject, Template, Version, said
from prompt_regress.errors import UserError, located
from prompt_regress.files.tree import Tree
from prompt_regress.project.config.source import Source
from prompt_regress.project.folders import suffix
from prompt_regress.project.prompts import syntaxes
from prompt_regress.project.prompts.parts import in_order, read_messages, read_tools
from prompt_regress.project.prompts.pointers import Pointed, follow, key_names, nothing_at

_JINJA_FILES = (".j2", ".jinja", ".jinja2", ".prompty")
_POINTER = re.compile(r"[^\s{}:]+\.(py|txt|md|prompt|j2|jinja2?|ya?ml|json|toml)(:[^\s{}]+)?")
_ROLE_LINE = re.compile(r"^[ \t]*#?[ \t]*(system|user|assistant)[ \t]*:[ \t]*$", re.MULTILINE | re.IGNORECASE)


def read_in_place(name: str, tree: Tree, source: Source) -> Version:
    assert source.prompt
    main, others = follow(source.prompt, tree, source.python), []
    user: Any = source.user
    tools: Any = source.tools
    if user and _POINTER.fullmatch(user):
        others.append(follow(user, tree, source.python))
        if not isinstance(user := _text_of(others[-1]), str):
            raise UserError("user: expected a text", "Point at a text, a key or a constant.")
    if isinstance(tools, str):
        others.append(follow(tools, tree, source.python))
        tools = others[-1].value

    syntax = source.syntax or ("jinja" if suffix(main.file) in _JINJA_FILES else "braces")
    with located(main.file):
        messages = in_order([], user) if main.value is None else _messages(main, user, syntax, tree)
        prompt = Template(messages, read_tools(tools) if source.tools else (), source.params or {}, syntax)
        prompt = syntaxes.made_ready(prompt, tree, main.file, source.python)
    other_sources = (
        *((one.file, one.source) for one in others if one.file != main.file),
        *(one[1:] for one in prompt.includes),
    )
    is_computed = any(one.is_computed for one in (main, *others))
    subject: Subject = prompt
    if main.value is None:
        subject = PromptFunction(PythonFunction(main.file, source.prompt.partition(":")[2]), prompt)
    return Version(
        name, subject, main.file, main.source, other_sources=other_sources, is_computed=is_computed, is_in_place=True
    )


def _text_of(pointed: Pointed) -> Any:
    """Return the value, without the last line break of a whole file, which is the editor's."""
    is_whole_file = (
        isinstance(pointed.value, str) and pointed.source.endswith(pointed.value) and suffix(pointed.file) != ".py"
    )
    return pointed.value.rstrip("\n") if is_whole_file else pointed.value


def _messages(pointed: Pointed, user: str | None, syntax: str, tree: Tree) -> tuple[Message, ...]:
    value = _text_of(pointed)
    if isinstance(value, dict):
        if "messages" not in value:
            raise nothing_at("", list(key_names(value)))
        value = value["messages"]  # as in a .prompt.yml
    if isinstance(value, list):
        return in_order(read_messages(value), user)
    if not isinstance(value, str) or not value.strip():
        raise UserError("expected a text or a list of messages", "Point at the prompt itself.")
    if suffix(pointed.file) == ".prompty" and _ROLE_LINE.search(value):
        first, *rest = _ROLE_LINE.split(value)
        turns = [("system", first), *zip(rest[::2], rest[1::2], strict=True)]
        return in_order([said(role.lower(), text.strip()) for role, text in turns if text.strip()], user)
    texts = [value]
    if syntax == "jinja":
        from prompt_regress.project.prompts.jinja import included

        texts += [text for _, _, text in included(Template.of(value), tree, pointed.file)]
    is_the_users = not user and any(syntaxes.writes_query(text, syntax) for text in texts)
    return in_order([said("user" if is_the_users else "system", value)], user)
