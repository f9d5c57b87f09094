"""A prompt: what is sent for each case, before it is filled in."""

from typing import Any, NamedTuple

from prompt_regress.domain.messages import Message, said
from prompt_regress.domain.names import property_order
from prompt_regress.domain.subjects import Code

SYNTAXES = ("braces", "format", "jinja", "none")


class Prompt(NamedTuple):
    """Templates for what is sent. Two prompts are equal if they make the same requests."""

    messages: tuple[Message, ...]  # the system message, any example turns, and the user's message
    tools: tuple[dict[str, Any], ...]
    params: dict[str, Any]
    code: Code | None = None  # if the application's code makes the requests
    syntax: str = "braces"
    includes: tuple[tuple[str, str, str], ...] = ()  # of Jinja: each template's name, file and text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Prompt) and tuple(self) == tuple(other) and self.order == other.order

    def __ne__(self, other: object) -> bool:
        return not self == other

    @classmethod
    def of(cls, system: str, user: str = "{{query}}", params: dict[str, Any] | None = None) -> "Prompt":
        return cls((said("system", system), said("user", user)), (), params or {})

    @property
    def system(self) -> str:
        return self.messages[0].text

    @property
    def order(self) -> list[list[str]]:
        return property_order([self.params, self.tools])

    @property
    def user(self) -> str:
        return self.messages[-1].text
