"""Keep held-out cases' text out of errors, which travel further than a case's own lines of a report."""

import re
from collections.abc import Iterable, Iterator

from prompt_regress.domain import Case, Failure, Outcome

_HIDDEN = "the message may quote a held-out case; `run --show-holdout` shows it"
_OUR_OWN_WORDS = ("recording", "staging")  # failures that only say what is missing
_QUOTE_BYTES = 16  # about three words, or five Chinese characters
_LEAST_BYTES = 6  # a shorter text could turn up in any message
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")


def with_errors_hidden(outcomes: list[Outcome], cases: list[Case]) -> list[Outcome]:
    """Hide the errors of held-out cases, and others that quote one, since one error may stop a whole run."""
    held_out = [outcome for outcome in outcomes if outcome.case.held_out]
    texts = [text for case in cases if case.held_out for text in _inputs(case)]
    secret = {piece for text in (*texts, *(one.reply for one in held_out)) for piece in _pieces(_plain(text))}
    short = [piece for piece in secret if _LEAST_BYTES <= len(piece) < _QUOTE_BYTES]

    def quotes(failure: Failure, case: Case) -> bool:
        message, own = _plain(failure.message), _plain(" ".join(_inputs(case)))
        found = [*secret.intersection(_pieces(message)), *(piece for piece in short if piece in message)]
        return any(piece not in own for piece in found)

    harmless = {
        failure
        for outcome in outcomes
        if outcome.status == "error" and not outcome.case.held_out
        for failure in outcome.failures
        if not quotes(failure, outcome.case)
    }

    def shown(failure: Failure) -> Failure:
        is_safe = failure in harmless or failure.check in _OUR_OWN_WORDS
        return failure if is_safe else Failure(failure.check, _HIDDEN, is_outage=failure.is_outage)

    return [
        one._replace(failures=tuple(map(shown, one.failures))) if one.status == "error" else one for one in outcomes
    ]


def _inputs(case: Case) -> Iterator[str]:
    yield from (turn.query for turn in case.turns)
    yield from (message.text for message in case.history)
    yield from map(str, case.vars.values())


def _plain(text: str) -> bytes:
    """Keep only letters and digits, since an echo is often quoted, escaped or wrapped anew."""
    text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else "", text)
    return re.sub(r"\W", "", text).casefold().encode()


def _pieces(text: bytes) -> Iterable[bytes]:
    return (text[start : start + _QUOTE_BYTES] for start in range(max(1, len(text) - _QUOTE_BYTES + 1)))
