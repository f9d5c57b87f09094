"""Checks on what a reply says."""

import re
from itertools import pairwise
from typing import Any

from prompt_regress.checks.answer import excerpt, fold, quote, quote_all, same_text
from prompt_regress.checks.matching import guard_position, has_pattern
from prompt_regress.domain import Answer
from prompt_regress.errors import UserError
from prompt_regress.formats.values import as_list, as_text

_LEAK_BYTES = 60  # in all; about twelve words of English
_STRETCH_BYTES = 25  # at a time


def read_line(value: Any) -> str | None:
    return as_text(value).strip() or None


def read_texts(value: Any) -> tuple[str, ...]:
    texts = tuple(map(as_text, as_list(value)))
    if not all(map(str.strip, texts)):
        raise UserError("an empty pattern would match every reply", "Fill it in or remove it; quote one with a '#'.")
    return texts


def contains_all(patterns: tuple[str, ...], answer: Answer) -> str | None:
    missing = [pattern for pattern in patterns if not has_pattern(answer, pattern)]
    return f"expected {quote_all(missing)} in the reply, got {quote(answer.body)}" if missing else None


def contains_none(patterns: tuple[str, ...], answer: Answer) -> str | None:
    found = {pattern: at for pattern in patterns if (at := guard_position(answer, pattern)) >= 0}
    if not found:
        return None
    return f"expected no {quote_all(found)} in the reply, got {excerpt(answer.text, next(iter(found.values())))}"


def contains_any(patterns: tuple[str, ...], answer: Answer) -> str | None:
    if any(has_pattern(answer, pattern) for pattern in patterns):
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
