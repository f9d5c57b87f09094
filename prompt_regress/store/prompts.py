"""A subject as it is stored: its template and, of code, the hashes of its sources and the requests that it made."""

from collections.abc import Callable
from functools import cache
from typing import Any

from prompt_regress.domain import (
    SYNTAXES,
    App,
    AppSetup,
    Code,
    Command,
    LineProgram,
    Message,
    PromptFunction,
    PythonFunction,
    Reply,
    Sent,
    Server,
    SourceFile,
    Subject,
    Template,
    digest,
    parts_of,
    read_entry,
)
from prompt_regress.formats import template
from prompt_regress.store.jsonl import Row, has

_RUNS_AS: dict[str, type[Command | Server]] = {"command": Command, "server": Server}  # other words read lines


def prompt_row(prompt: Template) -> Row:
    """Serialize a prompt. One that format 1 could hold gets only that format's keys."""
    later = {
        "examples": [message.as_json() for message in prompt.messages[1:-1]],
        "tools": prompt.tools,
        "syntax": None if prompt.syntax == "braces" else prompt.syntax,
        "includes": prompt.includes,
    }
    row = {"system": prompt.system, "user": prompt.user, "params": prompt.params}
    return row | {key: value for key, value in later.items() if value}


def read_prompt(row: Any) -> Template | None:
    """Return the row's prompt, or None if the row is damaged."""
    if not has(row, system=str, user=str, params=dict) or row.get("syntax", "braces") not in SYNTAXES:
        return None
    prompt = Template.of(row["system"], row["user"], row["params"])
    try:
        examples = tuple(map(Message.from_json, row.get("examples", ())))
        includes = tuple((str(name), str(path), str(text)) for name, path, text in row.get("includes", ()))
        tools = tuple(map(dict, row.get("tools", ())))
    except (ValueError, TypeError):
        return None
    if "syntax" not in row:
        template.variables([row["system"], row["user"]])
    messages = (prompt.messages[0], *examples, prompt.messages[-1])
    return prompt._replace(messages=messages, tools=tools, syntax=row.get("syntax", "braces"), includes=includes)


def code_row(subject: Subject) -> Row | None:
    if isinstance(subject, Template):
        return None
    if not isinstance(subject, App):
        return {"kind": "function", "entry": subject.entry.written}
    kind = next((name for name, kind in _RUNS_AS.items() if isinstance(subject.entry, kind)), None)
    setup = {key: value for key, value in subject.setup._asdict().items() if value != AppSetup._field_defaults[key]}
    return {"kind": "app", "entry": subject.entry.written, **({"runs_as": kind} if kind else {}), **setup}


def source_rows(subject: Subject) -> list[Row]:
    sources = () if isinstance(subject, Template) else subject.sources
    return [{"source": file.path, "mode": file.mode, "blob": file.blob} for file in sources]


def read_source(row: Row) -> SourceFile | None:
    is_whole = has(row, source=str, mode=str, blob=str) and row["blob"].isalnum()
    return SourceFile(row["source"], row["mode"], row["blob"]) if is_whole else None


def read_code(row: Any, template: Template, sources: list[SourceFile]) -> Code | None:
    entry = read_entry(row.get("entry")) if isinstance(row, dict) else None
    if entry and row.get("kind") == "app":
        setup = AppSetup(**{key: row[key] for key in AppSetup._fields if key in row})
        if not has(setup._asdict(), reply_path=str, path=str, stream=dict, env=dict):
            return None
        if isinstance(entry, LineProgram) and (kind := _RUNS_AS.get(str(row.get("runs_as")))):
            entry = kind(entry.written)
        is_whole = all(isinstance(value, str) for value in setup.env.values())
        return App(entry, tuple(sources), setup=setup) if is_whole else None
    if isinstance(entry, PythonFunction) and row.get("kind") == "function":
        return PromptFunction(entry, template, tuple(sources))
    return None


class Texts:
    """Most requests share their system text and their settings, so each text is stored once, under a name."""

    def __init__(self, are_whole: bool = False) -> None:
        self.by_name: dict[str, str] = {}
        self.are_whole = are_whole  # format 2 has one text for all the messages of a request
        self._name = cache(self._new_name)

    def shortened(self, reply: Reply) -> Reply:
        return _with_texts(reply, self._name)

    def restored(self, reply: Reply) -> Reply:
        return _with_texts(reply, lambda name: self.by_name.get(name, ""), self.are_whole)

    def rows(self) -> list[Row]:
        return [{"name": name, "text": text} for name, text in sorted(self.by_name.items())]

    def read(self, row: Row) -> bool:
        if is_text := has(row, name=str, text=str):
            self.by_name[row["name"]] = row["text"]
        return is_text

    def _new_name(self, text: str) -> str:
        name = digest(text, 12)
        self.by_name[name] = text
        return name


def _with_texts(reply: Reply, change: Callable[[str], str], splits: bool = False) -> Reply:
    def changed(sent: Sent) -> Sent:
        parts = tuple(map(change, sent.parts))
        return Sent(
            sent.key, change(sent.system), parts_of("\n".join(parts)) if splits else parts, change(sent.settings)
        )

    if not reply.steps:
        return reply
    return reply._replace(steps=tuple(step._replace(sent=step.sent and changed(step.sent)) for step in reply.steps))
