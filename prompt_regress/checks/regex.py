"""Checks by regular expression."""

import re
from typing import Any

from prompt_regress.checks.answer import excerpt, quote
from prompt_regress.checks.text import read_texts
from prompt_regress.domain import Answer
from prompt_regress.errors import UserError, suggest
from prompt_regress.formats.values import as_list, as_mapping, as_text, compile_regex

Wanted = tuple[re.Pattern[str], dict[str, str]]  # and the values of its named groups

RAW = "(?#raw)"  # a comment to Python; to us, an expression for the reply as it came
_EXAMPLE = "expected_regex: {pattern: 'in (?P<days>\\d+) days', groups: {days: 30}}"


def read_regexes(value: Any) -> tuple[re.Pattern[str], ...]:
    return tuple(map(compile_regex, read_texts(value)))


def read_wanted(value: Any) -> tuple[Wanted, ...]:
    return tuple(_wanted(item) if isinstance(item, dict) else (read_regexes([item])[0], {}) for item in as_list(value))


def _wanted(item: dict[str, Any]) -> Wanted:
    if not {"pattern"} <= item.keys() <= {"pattern", "groups"}:
        raise UserError("expected 'pattern' and perhaps 'groups'", f"Write it like this: {_EXAMPLE}")
    (pattern,) = read_regexes([item["pattern"]])
    groups = as_mapping(item["groups"], _EXAMPLE) if "groups" in item else {}
    for name in groups:
        if name not in pattern.groupindex:
            raise UserError(f"the expression has no group {name!r}", suggest(name, pattern.groupindex))
    return pattern, {name: as_text(value) for name, value in groups.items()}


def matches_all(wanted: tuple[Wanted, ...], answer: Answer) -> str | None:
    for pattern, groups in wanted:
        if not (first := pattern.search(_subject(pattern, answer))):
            return f"expected a match for {pattern.pattern}, got {quote(answer.body)}"
        if not any(groups.items() <= match.groupdict().items() for match in pattern.finditer(first.string)):
            return f"expected the groups {quote(groups)}, got {quote({name: first[name] for name in groups})}"
    return None


def matches_none(patterns: tuple[re.Pattern[str], ...], answer: Answer) -> str | None:
    for pattern in patterns:
        if match := pattern.search(_subject(pattern, answer)):
            return f"expected no match for {pattern.pattern}, got {excerpt(match.string, match.start())}"
    return None


def _subject(pattern: re.Pattern[str], answer: Answer) -> str:
    return answer.replies[-1].text if pattern.pattern.startswith(RAW) else answer.text
