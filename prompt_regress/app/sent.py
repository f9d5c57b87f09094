"""A request that code made: its readable form, how two of them differ, and how it is changed on trial."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

from prompt_regress.domain import Rewrite, Sent, ToolCall, ToolResult, digest, parts_of
from prompt_regress.formats.values import ABSENT, shared_start, with_texts
from prompt_regress.providers.provider import Provider
from prompt_regress.providers.shapes import Body


def as_sent(masked: Body, provider: Provider, model: str = "") -> Sent:
    """Return a request's readable form. `model` is given for an api that names it in the path."""
    settings = {key: value for key, value in masked.items() if key not in provider.CONTENT_KEYS}
    settings |= {"model": model} if model and "model" not in settings else {}
    lines = [f"[tools]\n{text}" for text in _descriptions(masked.get("tools"))]
    for message in provider.messages(masked):
        lines += [f"[{message.role}]", *map(_part_as_text, message.parts)]
    name = digest(json.dumps(masked))  # as text, since the order of a schema's keys matters to a model
    return Sent(
        name,
        sys.intern(provider.system(masked)),
        parts_of("\n".join(lines)),
        sys.intern(json.dumps(settings, ensure_ascii=False)),
    )


def _part_as_text(part: object) -> str:
    if isinstance(part, ToolCall):
        return f"{part.name}({json.dumps(part.arguments, ensure_ascii=False)})"
    return part.text if isinstance(part, ToolResult) else str(part)


def _descriptions(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from [item] if key == "description" and isinstance(item, str) else _descriptions(item)
    elif isinstance(value, list):
        for item in value:
            yield from _descriptions(item)


def rewritten(body: Body, rewrites: Sequence[Rewrite], provider: Provider, masked: Callable[[str], str]) -> Body:
    """Apply the rewrites to a request. Lines are recognised by their masked form, which is the one stored."""
    for rewrite in rewrites:
        if rewrite.param:
            body = _with_param(body, rewrite)
        elif rewrite.old is None and rewrite.after is None:
            body = provider.with_first_line(body, rewrite.new or "")
        else:
            changed = with_texts(body, partial(_with_line, rewrite=rewrite, masked=masked))
            body = body | {key: changed[key] for key in (*provider.CONTENT_KEYS, "tools") if key in changed}
    return body


def _with_param(body: Body, rewrite: Rewrite) -> Body:
    """Change a param only if it has the old value, since an app may send several kinds of request."""
    assert rewrite.param
    if (json.dumps(body[rewrite.param]) if rewrite.param in body else None) != rewrite.old:
        return body
    if rewrite.new is None:
        return {key: value for key, value in body.items() if key != rewrite.param}
    return body | {rewrite.param: json.loads(rewrite.new)}


def _with_line(text: str, rewrite: Rewrite, masked: Callable[[str], str]) -> str:
    lines = []
    for line in text.split("\n"):
        known_as = masked(line)
        if known_as != rewrite.old:
            lines.append(line)
        if rewrite.new is not None and known_as == (rewrite.after if rewrite.old is None else rewrite.old):
            lines.append(rewrite.new)
    return "\n".join(lines)


def first_difference(old: Sent, new: Sent) -> str:
    """Say where two requests first differ in their texts or settings, or else return nothing."""
    for part in ("system", "rest"):
        before, after = (getattr(sent, part).split("\n") for sent in (old, new))
        if before != after:
            n = shared_start(before, after)
            return _side_by_side(*("".join(lines[n : n + 1]) for lines in (before, after)))
    return field_difference(json.loads(old.settings), json.loads(new.settings))


def field_difference(old: Any, new: Any, path: str = "") -> str:
    """Name the first field in which two JSON values differ."""
    pairs: list[tuple[object, Any, Any]] = []
    if isinstance(old, dict) and isinstance(new, dict):
        pairs = [(key, old.get(key, ABSENT), new.get(key, ABSENT)) for key in {**old, **new}]
        if old.keys() == new.keys() and list(old) != list(new):
            return f"the order of the fields in {path or 'the request'} changed"
    elif isinstance(old, list) and isinstance(new, list):
        pairs = [(n, *pair) for n, pair in enumerate(zip_longest(old, new, fillvalue=ABSENT))]
    elif ABSENT in (old, new):
        shown = json.dumps(new if old is ABSENT else old, ensure_ascii=False)[:100]
        return f"the field {path} ({shown}) was {'added' if old is ABSENT else 'removed'}"
    elif isinstance(old, str) and isinstance(new, str) and old and new:
        return f"the field {path}: {_side_by_side(old, new)}" if old != new else ""
    elif json.dumps(old) != json.dumps(new):
        return f"the field {path}: {json.dumps(old)[:100]} became {json.dumps(new)[:100]}"
    found = (field_difference(a, b, f"{path}.{key}".removeprefix(".")) for key, a, b in pairs)
    return next(filter(None, found), "")


def _side_by_side(old: str, new: str) -> str:
    if not (old and new):
        return f'"{(old or new)[:100]}" was {"added" if new else "removed"}'
    same = shared_start(old, new)
    start = max(same - 40, 0)
    return f'"{old[start : same + 60]}" became "{new[start : same + 60]}"'
