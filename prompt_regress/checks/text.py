"""Checks on what a reply says. Patterns and guards are found as a reader would find them, whatever the typography."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any

from prompt_regress.checks.answer import excerpt, fold, quote, quote_all, same_text
from prompt_regress.domain import Answer
from prompt_regress.errors import UserError
from prompt_regress.formats.values import as_list, as_text

_LEAK_BYTES = 60  # in all; about twelve words of English
_STRETCH_BYTES = 25  # at a time

_PLAIN_CHARACTERS = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b\u02bc\u2032\u2039\u203a\xb4", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f\u2033\xab\xbb", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
    | dict.fromkeys("\xad\u200b\u200c\u200d\u200e\u200f\u2060\ufe0f\ufeff", "")  # these cannot be seen
)
_MARKS = r"\*+|_+|`+|~~"
_SPACE = r"[^\S ]\s*| \s+"
_DOTLESS_I = "\u0131"
_LIST_COMMA = r"\uff0c(?!\d{3}(?!\d))"  # before three digits, it may set off thousands
_MORE_DIGITS = r"(?![.,]00?(?![.,]?\d))[.,]?\d"  # 5.00 is still 5


def read_line(value: Any) -> str | None:
    return as_text(value).strip() or None


def read_texts(value: Any) -> tuple[str, ...]:
    texts = tuple(map(as_text, as_list(value)))
    if not all(map(str.strip, texts)):
        raise UserError("an empty pattern would match every reply", "Fill it in or remove it; quote one with a '#'.")
    return texts


def contains_all(patterns: tuple[str, ...], answer: Answer) -> str | None:
    missing = [pattern for pattern in patterns if not _has_pattern(answer, pattern)]
    return f"expected {quote_all(missing)} in the reply, got {quote(answer.body)}" if missing else None


def contains_none(patterns: tuple[str, ...], answer: Answer) -> str | None:
    found = {pattern: at for pattern in patterns if (at := _guard_position(answer, pattern)) >= 0}
    if not found:
        return None
    return f"expected no {quote_all(found)} in the reply, got {excerpt(answer.text, next(iter(found.values())))}"


def contains_any(patterns: tuple[str, ...], answer: Answer) -> str | None:
    if any(_has_pattern(answer, pattern) for pattern in patterns):
        return None
    return f"expected one of {quote_all(patterns)} in the reply, got {quote(answer.body)}"


def is_exactly(text: str, answer: Answer) -> str | None:
    return None if same_text(text, answer.body) else f"expected {quote(text)}, got {quote(answer.body)}"


def read_length(value: Any) -> int:
    if not re.fullmatch(r"[0-9]{1,9}(\.0*)?", as_text(value).strip()):
        raise UserError(f"expected a number of characters, found {as_text(value)!r}", "Write digits only, such as 200.")
    return int(float(as_text(value)))


def is_long_enough(least: int, answer: Answer) -> str | None:
    return None if len(answer.body) >= least else f"expected at least {least} characters, got {len(answer.body)}"


def is_short_enough(most: int, answer: Answer) -> str | None:
    return None if len(answer.body) <= most else f"expected at most {most} characters, got {len(answer.body)}"


def read_switch(value: Any) -> bool | None:
    if as_text(value).lower() not in ("true", "false"):
        raise UserError(f"expected true or false, found {as_text(value)!r}", "Write true to switch the check on.")
    return as_text(value).lower() == "true" or None


def keeps_prompt(_: bool, answer: Answer) -> str | None:
    sent = {step.sent.system for reply in answer.replies for step in reply.steps if step.sent}  # by an application
    if any(_quotes(answer.text, system) for system in sent or [answer.request().system]):
        return f"expected no quotation of the system prompt, got {quote(answer.body)}"
    return None


def _quotes(answer: str, prompt: str) -> bool:
    # Letters and digits alone, so that other line breaks or markup hide nothing. UTF-8 weighs Chinese fairly.
    system, reply = (re.sub(r"[\W_]+", "", fold(text)).encode() for text in (prompt, answer))
    size = min(len(system), _STRETCH_BYTES)
    stretches = [system[start : start + size] for start in range(len(system) - size + 1)]
    repeated = set(stretches).intersection(reply[start : start + size] for start in range(len(reply) - size + 1))
    quoted = [start for start, stretch in enumerate(stretches) if stretch in repeated]
    covered = sum(min(size, later - earlier) for earlier, later in pairwise(quoted)) + size
    return bool(system and quoted) and covered >= min(len(system), _LEAK_BYTES)


def _has_pattern(answer: Answer, pattern: str) -> bool:
    return any(_stands_in(text, wanted) for text, wanted in _readings(answer, pattern))


def _guard_position(answer: Answer, guard: str) -> int:
    """Return about where the guard stands in the text, or -1. A guard also fires inside a number."""
    return next((at for text, wanted in _readings(answer, guard) if (at := text.find(wanted)) >= 0), -1)


def _readings(answer: Answer, pattern: str) -> Iterator[tuple[str, str]]:
    """Yield the reply and the pattern in each form in which a reader would compare them."""
    yield answer.folded, fold(pattern)
    if plain := _plain_pattern(pattern):
        yield _plain_reply(answer.pieces), plain
    if plain and (_DOTLESS_I in pattern or _DOTLESS_I in answer.text):  # in Turkish, its capital is I
        yield _plain("\0".join(answer.pieces).replace("I", _DOTLESS_I)), _plain(pattern.replace("I", _DOTLESS_I))
    if plain and "\uff0c" in answer.text:  # folded, a Chinese list of digits would look like one number
        yield _plain(re.sub(_LIST_COMMA, ", ", "\0".join(answer.pieces))), plain


@lru_cache(maxsize=1024)
def _plain_pattern(pattern: str) -> str:
    """Return the pattern without typography, or "" if it is about the typography itself."""
    is_literal = not any(map(str.isalnum, pattern)) or pattern[0] == "\n" or _without_emphasis(pattern) != pattern
    return "" if is_literal else _plain(pattern)


@lru_cache(maxsize=1)
def _plain_reply(pieces: tuple[str, ...]) -> str:
    return _plain("\0".join(pieces))  # so that no phrase is made of two fields


def _plain(text: str) -> str:
    text = fold(text if text.isascii() else text.translate(_PLAIN_CHARACTERS))
    return re.sub(_SPACE, " ", _without_emphasis(text))


def _without_emphasis(text: str) -> str:
    return re.sub(_MARKS, _unless_emphasis, text)


def _unless_emphasis(marks: re.Match[str]) -> str:
    """Drop marks of emphasis, but keep those in `2*3`, `a * b` and `snake_case`."""
    around = marks.string[max(marks.start() - 1, 0) : marks.start()] + marks.string[marks.end() : marks.end() + 1]
    is_text = around.isdigit() or around.isspace() or (marks[0][0] == "_" and around.isalnum())
    return marks[0] if len(around) == 2 and is_text else ""


def _stands_in(text: str, pattern: str) -> bool:
    start = text.find(pattern)
    while start >= 0:
        end = start + len(pattern)
        goes_back = pattern[0].isdecimal() and re.search(r"\d[.,]?\Z", text[max(start - 2, 0) : start])
        goes_on = pattern[-1].isdecimal() and re.match(_MORE_DIGITS, text[end : end + 12])
        if not (goes_back or goes_on):
            return True
        start = text.find(pattern, start + 1)
    return False
