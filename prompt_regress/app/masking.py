"""What counts of a request that code made: its key and its readable form; and how it is changed on trial."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

from prompt_regress.domain import Case, Rewrite, Sent, ToolCall, ToolResult, digest
from prompt_regress.formats.values import shared_start, with_texts
from prompt_regress.providers.provider import Provider

Body = dict[str, Any]

VOLATILE = "[volatile]"
_NOT_IN_KEY = ("stream", "stream_options")  # they change how a reply arrives, not what it is


class RequestMasker:
    """Takes out of a request what differs from run to run without being an edit."""

    def __init__(
        self, volatile: Sequence[re.Pattern[str]], scrub: Callable[[str], str], sources: Callable[[], str]
    ) -> None:
        """`sources` gives the text of all source files."""
        self.volatile = volatile
        self.scrub = scrub
        self.stands_in_a_source = cache(lambda line: line in sources())

    def masked(self, body: Body, case: Case | None) -> Body:
        kept = {key: value for key, value in body.items() if key not in _NOT_IN_KEY}
        text = json.dumps(kept, ensure_ascii=False)
        if self.scrub(text) != text:
            kept = with_texts(kept, self.scrub)
        if not self.volatile:
            return kept
        given = _input_text(case)
        masked: Body = with_texts(kept, lambda text: self._without_volatile(text, given))
        return masked

    def line(self, line: str, case: Case | None) -> str:
        return self._without_volatile(self.scrub(line), _input_text(case))

    def _without_volatile(self, text: str, given: str) -> str:
        """A date that the case gives, or that a source spells out in its line, is no accident of the day."""

        def replace(match: re.Match[str]) -> str:
            start = match.string.rfind("\n", 0, match.start()) + 1
            line = (match.string[start : match.end()] + match.string[match.end() :].partition("\n")[0]).strip()
            return match[0] if not match[0] or match[0] in given or self.stands_in_a_source(line) else VOLATILE

        for pattern in self.volatile:
            text = pattern.sub(replace, text)
        return text


def _input_text(case: Case | None) -> str:
    if not case:
        return ""
    return "\n".join(
        [case.query, *(message.text for message in case.history), json.dumps(case.vars, ensure_ascii=False)]
    )


def as_sent(masked: Body, provider: Provider) -> Sent:
    settings = {key: value for key, value in masked.items() if key not in provider.CONTENT_KEYS}
    lines = [f"[tools]\n{text}" for text in _descriptions(masked.get("tools"))]
    for message in provider.messages(masked):
        lines += [f"[{message.role}]", *map(_part_as_text, message.parts)]
    name = digest(json.dumps(masked))  # as text, since the order of a schema's keys matters to a model
    return Sent(name, provider.system(masked), "\n".join(lines), json.dumps(settings, ensure_ascii=False))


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
    """Lines are recognised by their masked form, which is the one that was stored."""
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
    """Only in the requests that have the value in question, since an app may send several kinds."""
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
    for part in ("system", "rest", "settings"):
        before, after = (getattr(sent, part).split("\n") for sent in (old, new))
        if before != after:
            n = shared_start(before, after)
            return _side_by_side(*("".join(lines[n : n + 1]) for lines in (before, after)))
    return "they differ outside their texts"


def _side_by_side(old: str, new: str) -> str:
    if not (old and new):
        return f'"{(old or new)[:100]}" was {"added" if new else "removed"}'
    same = shared_start(old, new)
    start = max(same - 40, 0)
    return f'"{old[start : same + 60]}" became "{new[start : same + 60]}"'
