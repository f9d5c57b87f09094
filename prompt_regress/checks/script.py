"""Check which writing system a reply uses."""

import re
import unicodedata
from collections import Counter
from functools import cache
from itertools import groupby
from typing import Any

from prompt_regress.checks.answer import quote
from prompt_regress.checks.text import read_texts
from prompt_regress.domain import Answer
from prompt_regress.errors import UserError, suggest

SCRIPTS = (
    *("latin", "han", "hiragana", "katakana", "hangul", "cyrillic", "greek", "arabic", "hebrew", "thai"),
    *("devanagari", "bengali", "tamil", "telugu", "georgian", "armenian", "ethiopic"),
)
_WITHOUT_SPACES = ("han", "hiragana", "katakana", "thai")  # each character counts as a word


def read_scripts(value: Any) -> tuple[str, ...]:
    names = tuple(name.strip().lower() for name in read_texts(value))
    for name in names:
        if name not in SCRIPTS:
            raise UserError(f"unknown script {name!r}", suggest(name, SCRIPTS))
    return names


def is_written_in(scripts: tuple[str, ...], answer: Answer) -> str | None:
    """Require more than half of the words in these scripts, which leaves room for foreign names and terms."""
    words: Counter[str] = Counter()
    for script, letters in groupby(map(_script, answer.folded)):
        if script:
            words[script] += sum(1 for _ in letters) if script in _WITHOUT_SPACES else 1
    if 2 * sum(words[script] for script in scripts) > words.total():
        return None
    found = f"mostly {words.most_common(1)[0][0]}" if words else "no letters"
    return f"expected {' or '.join(scripts)} script, got {found}: {quote(answer.body)}"


@cache
def _script(character: str) -> str:
    first_word = re.split("[ -]", unicodedata.name(character, "").lower())[0] if character.isalpha() else ""
    return "han" if first_word in ("cjk", "ideographic") else first_word
