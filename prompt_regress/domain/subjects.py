"""The subject is what a suite puts under test: a prompt's template, a function that builds one, or an application."""

import re
from typing import Any, NamedTuple

from prompt_regress.domain.messages import Message, said
from prompt_regress.domain.names import property_order

SYNTAXES = ("braces", "format", "jinja", "none")
PORT = re.compile(r"\{\{[ \t]*port[ \t]*\}\}")


class Template(NamedTuple):
    """A prompt before it is filled in for a case. Two are equal if they make the same requests."""

    messages: tuple[Message, ...]  # the system message, any example turns, and the user's message
    tools: tuple[dict[str, Any], ...]
    params: dict[str, Any]
    syntax: str = "braces"
    includes: tuple[tuple[str, str, str], ...] = ()  # of Jinja: each template's name, file and text

    def __eq__(self, other: object) -> bool:
        if other is self:
            return True
        return isinstance(other, Template) and tuple(self) == tuple(other) and self.order == other.order

    def __ne__(self, other: object) -> bool:
        return not self == other

    @classmethod
    def of(cls, system: str, user: str = "{{query}}", params: dict[str, Any] | None = None) -> "Template":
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

    @property
    def template(self) -> "Template":
        return self


PLAIN = Template.of("")  # sends the case's own words, and nothing else


class SourceFile(NamedTuple):
    path: str
    mode: str  # as git has them
    blob: str


class Rewrite(NamedTuple):
    """A change to one line of the requests, on their way to the model."""

    old: str | None  # the line to take out; None to add one
    new: str | None  # the line to put in; None to leave one out
    after: str | None = None  # where to add it; None for the start of the system text
    param: str | None = None  # if it is this param that is changed; then `new` is JSON


class PythonFunction(NamedTuple):
    file: str
    name: str

    @property
    def written(self) -> str:
        return f"{self.file}:{self.name}"


class NodeFunction(NamedTuple):
    """A function that a file of JavaScript or TypeScript exports."""

    file: str
    name: str

    @property
    def written(self) -> str:
        return f"{self.file}:{self.name}"


class LineProgram(NamedTuple):
    """A program that reads a line of JSON for each case, and writes one."""

    written: tuple[str, ...]


class Command(NamedTuple):
    """A program that runs once for each case, with the case's values in its words."""

    written: tuple[str, ...]


class Server(NamedTuple):
    """A program that serves HTTP on the port that it is given."""

    written: tuple[str, ...]


Entry = PythonFunction | NodeFunction | LineProgram | Command | Server


def read_entry(written: object) -> Entry | None:
    """Return the entry that is spelled this way. Words are a `LineProgram` until their context tells otherwise."""
    match written:
        case str() if found := re.fullmatch(r"(.+\.py):([^:/\\]+)", written):
            return PythonFunction(*found.groups())
        case str() if found := re.fullmatch(r"(.+\.(?:[cm]?[jt]s|[jt]sx)):([^:/\\]+)", written):
            return NodeFunction(*found.groups())
        case [_, *_] if all(isinstance(word, str) for word in written):
            return LineProgram(tuple(map(str, written)))
    return None


class AppSetup(NamedTuple):
    """The config's keys that say how an app is called. Their templates and `${NAME}` stand as they were written."""

    input: Any = None
    reply_path: str = ""
    path: str = ""
    stream: dict[str, Any] = {}  # noqa: RUF012
    env: dict[str, str] = {}  # noqa: RUF012


class PromptFunction(NamedTuple):
    """A function of the application that returns the request, which we then send."""

    entry: PythonFunction
    template: Template  # the config's user message, tools and params, which go with it
    sources: tuple[SourceFile, ...] = ()
    rewrites: tuple[Rewrite, ...] = ()


class App(NamedTuple):
    """An application that calls its model itself, through the relay."""

    entry: Entry
    sources: tuple[SourceFile, ...] = ()
    rewrites: tuple[Rewrite, ...] = ()
    setup: AppSetup = AppSetup()

    @property
    def templates(self) -> list[Any]:
        """Return what is filled in for each case: a command's arguments, and the input."""
        arguments = self.entry.written[1:] if isinstance(self.entry, Command) else ()
        return [*arguments, *([] if self.setup.input is None else [self.setup.input])]

    @property
    def template(self) -> Template:
        return PLAIN


Code = PromptFunction | App
Subject = Template | Code
