"""Checks on what a reply says."""

from typing import Any

from prompt_regress.checks.answer import fold, quote, quote_all
from prompt_regress.errors import UserError
from prompt_regress.formats.values import as_list, as_text
from prompt_regress.model import Answer


def read_texts(value: Any) -> tuple[str, ...]:
    texts = tuple(map(as_text, as_list(value)))
    if not all(map(str.strip, texts)):
        raise UserError("an empty pattern would match every reply", "Fill it in or remove it; quote one with a '#'.")
    return texts


def contains_all(patterns: tuple[str, ...], answer: Answer) -> str | None:
    missing = [pattern for pattern in patterns if fold(pattern) not in answer.folded]
    return f"expected {quote_all(missing)} in the reply, got {quote(answer.body)}" if missing else None


def contains_none(patterns: tuple[str, ...], answer: Answer) -> str | None:
    found = [pattern for pattern in patterns if fold(pattern) in answer.folded]
    if not found:
        return None
    return (
        f"expected no {quote_all(found)} in the reply, got {_around(answer.text, answer.folded.find(fold(found[0])))}"
    )


def _around(text: str, position: int) -> str:
    """The part of a long reply that a guard tripped on."""
    line_start = text.rfind("\n", 0, position) + 1
    start = max(line_start, position - 40)
    end = text.find("\n", position + 20)
    return quote("..." * (start > line_start) + text[start : end if end > 0 else None])
