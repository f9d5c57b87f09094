"""Decide when refusals show that going on is useless. The caller brings the clock and the lock."""

from collections import Counter

from prompt_regress.domain import Request

_SECONDS = 10
_SECONDS_OF_A_WINDOW = 61  # a limit by the minute gives no sign of life for that long
_REFUSED_AT_FIRST = 12
_REFUSED_LATER = 50


class Drought:
    """The 429s since the last success."""

    def __init__(self, now: float) -> None:
        self.since = now
        self.pauses = 0
        self.requests: set[int] = set()

    def is_hopeless(self, now: float, retries: int, has_succeeded: bool, is_hinted: bool) -> bool:
        if self.pauses <= retries:
            return False
        if not has_succeeded and not retries:
            return True
        return now - self.since >= (_SECONDS_OF_A_WINDOW if has_succeeded and not is_hinted else _SECONDS)


class Refusals:
    """The 400s in a row for each prompt. A few are about their inputs, and many about the prompt or the target."""

    def __init__(self) -> None:
        self.in_a_row: Counter[tuple[str, str]] = Counter()
        self.messages: dict[tuple[str, str], str] = {}
        self.since_success = 0  # of any prompt

    def add(self, request: object, message: str) -> None:
        self.in_a_row[_prompt(request)] += 1
        self.messages[_prompt(request)] = message
        self.since_success += 1

    def forget(self, request: object) -> None:
        self.since_success = 0
        if self.in_a_row:
            self.in_a_row.pop(_prompt(request), None)

    def expected(self, request: object, has_succeeded: bool) -> str | None:
        """Return the refusal that this request would get too, if any."""
        if not self.in_a_row:
            return None
        # A system text may be filled anew for each case, so refusals count across prompts too.
        most = _REFUSED_LATER if has_succeeded else _REFUSED_AT_FIRST
        if self.in_a_row[_prompt(request)] >= most:
            return self.messages[_prompt(request)]
        return next(reversed(self.messages.values())) if self.since_success >= _REFUSED_LATER else None


def _prompt(request: object) -> tuple[str, str]:
    return (request.system, repr((request.params, request.tools))) if isinstance(request, Request) else ("", "")
