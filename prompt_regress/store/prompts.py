"""A prompt as it is stored. Its code, if it has any, is stored by `accepted`."""

from typing import Any

from prompt_regress.domain import SYNTAXES, Message, Prompt
from prompt_regress.formats import template
from prompt_regress.store.jsonl import Row, has


def prompt_row(prompt: Prompt) -> Row:
    """A prompt of format 1's shape has that format's keys alone."""
    later = {
        "examples": [message.as_json() for message in prompt.messages[1:-1]],
        "tools": prompt.tools,
        "syntax": None if prompt.syntax == "braces" else prompt.syntax,
        "includes": prompt.includes,
    }
    row = {"system": prompt.system, "user": prompt.user, "params": prompt.params}
    return row | {key: value for key, value in later.items() if value}


def read_prompt(row: Any) -> Prompt | None:
    """None if the row is damaged."""
    if not has(row, system=str, user=str, params=dict) or row.get("syntax", "braces") not in SYNTAXES:
        return None
    prompt = Prompt.of(row["system"], row["user"], row["params"])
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
