"""Find a pattern or a guard in a reply as a reader would, whatever its typography."""

import re
from functools import lru_cache

from prompt_regress.checks.answer import fold
from prompt_regress.domain import Answer

_PLAIN_CHARACTERS = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b\u02bc\u2032\u2039\u203a\xb4", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f\u2033\xab\xbb", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
    | dict.fromkeys("\xad\u200b\u200c\u200d\u200e\u200f\u2060\ufe0f\ufeff", "")  # these cannot be seen
)
_MARKS = r"\*+|_+|`+|~~"
_SPACE = r"[^\S ]\s*| \s+"
_MORE_DIGITS = r"(?![.,]00?(?![.,]?\d))[.,]?\d"  # 5.00 is still 5


def has_pattern(answer: Answer, pattern: str) -> bool:
    if _stands_in(answer.folded, fold(pattern)):
        return True
    plain = _plain_pattern(pattern)
    return bool(plain) and _stands_in(_plain_reply(answer.pieces), plain)


def guard_position(answer: Answer, guard: str) -> int:
    """Return about where the guard stands in the text, or -1. A guard also fires inside a number."""
    position = answer.folded.find(fold(guard))
    if position < 0 and (plain := _plain_pattern(guard)):
        return _plain_reply(answer.pieces).find(plain)
    return position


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
