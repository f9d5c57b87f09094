"""Add a case to the text of a golden file without touching the rest of it."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from prompt_regress.errors import UserError
from prompt_regress.formats import yaml
from prompt_regress.formats.values import Map
from prompt_regress.project.golden import case_list


def _yaml_value(value: Any) -> str:
    """Without quotes wherever any YAML reader takes that for the same text."""
    if isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, list):
        return f"[{', '.join(_yaml_scalar(item, '[{}]') for item in value)}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml_scalar(k, '[{}]')}: {_yaml_scalar(v, '[{}]')}" for k, v in value.items()) + "}"
    return _yaml_scalar(value, "- {}")


def _yaml_scalar(text: str, context: str) -> str:
    with suppress(UserError):
        is_word = text[:1].isalpha() and text.isprintable() and text.lower() not in ("yes", "no", "on", "off", "y", "n")
        if is_word and yaml.loads(context.format(text)) == [text]:
            return text
    return json.dumps(text, ensure_ascii=False)


def _append_yaml(text: str, fields: dict[str, Any]) -> str:
    document = yaml.loads_located(text)
    lines = text.removesuffix("\n").split("\n") if text else []
    start, end = 0, next((n for n, line in enumerate(lines) if line.rstrip() == "..."), len(lines))
    if isinstance(document, Map):
        start = document.lines[case_list(document)] - 1
        end = min((line - 1 for line in document.lines.values() if line - 1 > start), default=end)
        # Comments above the next key belong to it.
        while end < len(lines) and end - 1 > start and lines[end - 1][:1] in ("", "#"):
            end -= 1
    dashes = [(n, dash) for n in range(start, end) if (dash := re.match(r"( *)-( +(?=\S)|\s*$)", lines[n]))]
    if dashes:
        indent, gap = dashes[0][1][1], dashes[0][1][2] or " "
    else:
        indent, gap = "  " if isinstance(document, Map) else "", " "
        lines[start:end] = [re.sub(r" ?\[ *\](?= *(#|$))", "", line) for line in lines[start:end]]
    items = [n for n, dash in dashes if dash[1] == indent]
    spaced = len(items) > 1 and not lines[items[-1] - 1].strip() and lines[end - 1].strip()
    pairs = [f"{_yaml_scalar(key, '- {}')}: {_yaml_value(value)}" for key, value in fields.items()]
    added = [f"{indent}{' ' if n else '-'}{gap}{pair}" for n, pair in enumerate(pairs)]
    lines[end:end] = ["", *added] if spaced else added
    return "\n".join(lines) + "\n"


def _append_json_line(text: str, fields: dict[str, Any]) -> str:
    if text and not text.endswith("\n"):
        text += "\n"
    return text + json.dumps(fields, ensure_ascii=False) + "\n"


def _append_json(text: str, fields: dict[str, Any]) -> str:
    text = text or "[\n]\n"
    opener = re.search(r'\A\s*(?=\[)|"(?:test_)?cases"\s*:\s*(?=\[)', text)
    if not opener:
        return text
    cases, end = json.JSONDecoder().raw_decode(text, opener.end())
    last = len(text[: end - 1].rstrip())
    gap = re.compile(r"\s*").match(text, opener.end() + 1)[0] if cases else "\n  "  # type: ignore[index]
    return f"{text[:last]}{',' if cases else ''}{gap or ' '}{json.dumps(fields, ensure_ascii=False)}{text[last:]}"


APPENDERS: dict[str, Callable[[str, dict[str, Any]], str]] = {
    ".yaml": _append_yaml,
    ".yml": _append_yaml,
    ".jsonl": _append_json_line,
    ".json": _append_json,
}
