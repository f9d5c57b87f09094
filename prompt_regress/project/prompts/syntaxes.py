"""The syntaxes of templates: ours, Python's `str.format`, Jinja, and none."""

import re
from collections.abc import Mapping
from string import Formatter
from typing import Any

from prompt_regress.domain import Template
from prompt_regress.errors import UserError
from prompt_regress.files.tree import Tree
from prompt_regress.formats import template
from prompt_regress.project.prompts import prompty

_ONLY_THE_QUERY = Template.of("").user  # in every syntax
_JINJA_TAG = r"\{\{.*?\}\}|\{%.*?%\}"
_JINJA_SILENT = r"\{#.*?#\}|\{%[-+]?\s*raw\b.*?endraw\s*[-+]?%\}"
_JINJA_OWN_QUERY = r"\{%[-+]?\s*for\s[\w\s,]*\bquery\b[\w\s,]*?\sin\s.*?endfor\s*[-+]?%\}"  # a loop's variable
_JINJA_NO_VALUE = r"""\{%[-+]?\s*(?:el)?if\b.*|"[^"]*"|'[^']*'|\bif\b.*?(?=\belse\b|\Z)"""  # tests and strings


def fill(text: str, values: Mapping[str, Any], prompt: Template, is_user: bool = False) -> str:
    if "{" not in text and "}" not in text:
        return text
    if _takes_braces(text, prompt.syntax, is_user):
        return template.fill(text, values)
    if prompt.syntax == "format":
        return _formatted(text, values)
    if prompt.syntax == "jinja" and "{" in text:
        from prompt_regress.project.prompts.jinja import render

        return render(text.replace(prompty.MARK, prompty.RENDERED_MARK), values, prompt)
    return text


def variables(text: str, syntax: str, is_user: bool = False) -> set[str]:
    """Return the names that a template reads. For Jinja, that is every name in a tag."""
    if _takes_braces(text, syntax, is_user):
        return template.variables(text)
    if syntax == "format":
        return {re.split(r"[.\[]", field)[0] for field in _fields(text)}
    tags = re.findall(_JINJA_TAG, text, re.DOTALL) if syntax == "jinja" else []
    return {name for tag in tags for name in re.findall(r"(?<![\w.])[^\W\d]\w*", tag)}


def writes_query(text: str, syntax: str) -> bool:
    """Tell whether a template writes the query. To test it, as `{% if query %}` does, sends nothing of it."""
    if syntax == "braces":
        return "query" in template.written(text)
    if syntax != "jinja":
        return syntax == "format" and "query" in variables(text, syntax)
    tags = re.findall(_JINJA_TAG, re.sub(f"(?s){_JINJA_SILENT}|{_JINJA_OWN_QUERY}", "", text), re.DOTALL)
    return any(re.search(r"(?<![\w.])query\b", re.sub(f"(?s){_JINJA_NO_VALUE}", "", tag)) for tag in tags)


def always_writes_query(text: str, syntax: str, is_user: bool) -> bool:
    """Tell whether a template writes the query whatever the variables are."""
    if _takes_braces(text, syntax, is_user):
        return "query" in template.written(text, always=True)
    if syntax == "jinja":
        text = re.sub(r"(?s)\{%.*%\}|\{\{[^{}]*\bif\b.*?\}\}", "", re.sub(f"(?s){_JINJA_SILENT}", "", text))
    return writes_query(text, syntax)


def literal_texts(prompt: Template) -> list[str]:
    """Return what each of the prompt's templates sends as it stands."""

    def literal(text: str, is_user: bool = False) -> str:
        if _takes_braces(text, prompt.syntax, is_user):
            return template.without_tags(text)
        if prompt.syntax == "format":
            return "".join(part + " " * (field is not None) for part, field, _, _ in Formatter().parse(text))
        return re.sub(f"(?s){_JINJA_SILENT}|{_JINJA_TAG}", "", text) if prompt.syntax == "jinja" else text

    others = [*(text for _, _, text in prompt.includes), *(message.text for message in prompt.messages[:-1])]
    return [*map(literal, others), literal(prompt.user, is_user=True)]


def _takes_braces(text: str, syntax: str, is_user: bool) -> bool:
    """Tell whether `{{name}}` is filled in. Under `none` it still is in the user's message, for the query."""
    return syntax == "braces" or text == _ONLY_THE_QUERY or (is_user and syntax == "none")


def made_ready(prompt: Template, tree: Tree, file: str, python: str | None) -> Template:
    """Check a prompt's templates or, for Jinja, add its interpreter and the templates that it includes."""
    if prompt.syntax == "jinja":
        from prompt_regress.project.prompts.jinja import included, with_interpreter

        return with_interpreter(prompt._replace(includes=included(prompt, tree, file)), tree, python)
    for message in prompt.messages:
        try:
            variables(message.text, prompt.syntax, is_user=message is prompt.messages[-1])
        except UserError as error:
            raise UserError(error.message, f"{error.hint} If the text has another syntax, set `syntax`.") from None
    return prompt


def _fields(text: str) -> list[str]:
    hint = "Under str.format, a brace that is text is written twice."
    try:
        fields = [field for _, field, _, _ in Formatter().parse(text) if field is not None]
    except ValueError as error:
        raise UserError(f"this is not a template for str.format: {error}", hint) from None
    for field in fields:
        if not re.split(r"[.\[]", field)[0].isidentifier():
            raise UserError(f"{{{field}}} names no variable", hint)
    return fields


def _formatted(text: str, values: Mapping[str, Any]) -> str:
    try:
        return text.format_map(
            {name: _Fields(value) if isinstance(value, dict) else value for name, value in values.items()}
        )
    except KeyError as error:
        raise template.MissingVariable(str(error.args[0])) from None
    except (ValueError, TypeError, IndexError, AttributeError) as error:
        raise UserError(f"the template cannot be filled: {error}", "Check the case's variables.") from None


class _Fields(dict[str, Any]):
    """A mapping into which `{user.name}` reaches, as it does into the application's object."""

    def __getattr__(self, name: str) -> Any:
        return _Fields(self[name]) if isinstance(self[name], dict) else self[name]
