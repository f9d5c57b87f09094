"""Take a logged request apart into what the prompt gave and what the user did, so that nothing is sent twice."""

from contextlib import suppress
from typing import Any

from prompt_regress.domain import Message, Template
from prompt_regress.errors import UserError
from prompt_regress.project.prompts import syntaxes

_MARK = "\ue000"  # around a variable's name; a character for private use


class TemplateMatcher:
    def __init__(self, prompt: Template) -> None:
        self.system = _pieces(prompt.system, prompt, is_user=False)
        self.user = _pieces(prompt.user, prompt, is_user=True)
        self.examples = [(message.role, message.text) for message in prompt.messages[1:-1]]

    def without_examples(self, messages: list[Message]) -> list[Message]:
        start = [(message.role, message.text) for message in messages[: len(self.examples)]]
        return messages[len(self.examples) :] if start == self.examples else messages

    def query(self, message: str) -> str:
        """Return the query inside a message, or the whole message if it does not fit the template."""
        return _values(self.user, message).get("query", message)

    def variables(self, system: str, message: str) -> dict[str, Any]:
        values = _values(self.system, system) | _values(self.user, message)
        return {name: value for name, value in values.items() if name != "query"}


def _pieces(template: str, prompt: Template, is_user: bool) -> list[str]:
    """Split a template into text, a variable's name, text, and so on."""
    with suppress(UserError):  # it does more with a variable than write it
        names = syntaxes.variables(template, prompt.syntax, is_user)
        marks = {name: f"{_MARK}{name}{_MARK}" for name in names}
        return syntaxes.fill(template, marks, prompt, is_user).strip().split(_MARK)
    return [""]


def _values(pieces: list[str], text: str) -> dict[str, str]:
    text, first, last = text.strip(), pieces[0], pieces[-1]
    if len(pieces) == 1 or not (text.startswith(first) and text[len(first) :].endswith(last)):
        return {}
    rest, values = text[len(first) : len(text) - len(last)], {}
    for name, following in zip(pieces[1:-2:2], pieces[2:-1:2], strict=True):
        if not following or following not in rest:
            return {}
        values[name], _, rest = rest.partition(following)
    return values | {pieces[-2]: rest}
