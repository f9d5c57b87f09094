"""Find the rate that a server allows, from its refusals. The caller brings the clock and the lock.

A stretch lasts from the end of one pause to the end of the next. A limit is used up at both ends, so the stretch's
length, divided by the calls that went through in it, is the gap that the server wants between two calls.
tests/benchmarks/rate_limit.py measures what the numbers below are worth.
"""

from typing import NamedTuple

_FIRST_WAIT = 0.15  # seconds, if the server names none
_LONGEST_WAIT = 8
_WAIT_IN_SEARCH, _WAIT_LATER = 0.5, 0.25  # of the gap, if the server names no wait
_NO_GAP = 0.0002
_MARGIN = 1.01
_SEARCH = 0.8  # what each call leaves of a gap that is only a guess
_CALM = 180  # otherwise, the nth call of a stretch shortens the gap by (n / _CALM) squared


class Permit(NamedTuple):
    at: float
    pauses: int  # before it
    place: int  # in its stretch


class _Stretch(NamedTuple):
    """The calls between two pauses, up to the first refusal."""

    began: float = 0
    ended: float = 0
    calls: int = 0
    gap: float = 0
    was_searching: bool = False


class Pace:
    def __init__(self) -> None:
        self.next_at = 0.0  # no call starts earlier
        self.gap = 0.0
        self.found_gap = 0.0  # by the last search
        self.is_searching = False
        self.pauses = 0
        self.calls = 0  # since the last pause
        self.began = 0.0  # the first of them
        self.stretch = _Stretch()  # the one that the last pause belongs to
        self.wait = 0.0

    def start(self, now: float) -> Permit:
        if not self.calls:
            self.began = now
        self.calls += 1
        if self.gap:
            self.next_at = now + self.gap
            left = _SEARCH if self.is_searching else max(_SEARCH, 1 - (self.calls / _CALM) ** 2)
            self.gap = self.gap * left if self.gap > _NO_GAP else 0
        return Permit(now, self.pauses, self.calls - 1)

    def refused(self, permit: Permit, hint: float | None, now: float) -> bool:
        """Note a 429 and tell whether it starts a pause. It does not if another came while the call was in flight."""
        if permit.pauses < self.pauses:
            self.next_at = max(self.next_at, now + (hint or 0))
            return False
        is_again = self.pauses and not permit.place  # the pause was too short
        if is_again:
            self.wait = min(2 * self.wait, _LONGEST_WAIT)
        else:
            self.stretch = _Stretch(self.began, now, permit.place, self.gap, self.is_searching)
            self.wait = self.gap * (_WAIT_IN_SEARCH if self.is_searching else _WAIT_LATER) or _FIRST_WAIT
        self.next_at = now + (max(hint or 0, self.wait) if is_again else hint or self.wait)
        self._measure(is_hinted=bool(hint))
        self.pauses += 1
        self.calls = 0
        return True

    def _measure(self, is_hinted: bool) -> None:
        began, ended, calls, former_gap, was_searching = self.stretch
        gap = (self.next_at - began) / max(calls, 1) * _MARGIN
        is_guess = not (former_gap or was_searching)
        if not is_hinted:
            # The distance from the last call that went through to the next one. A burst makes the mean too short,
            # and a server that saves nothing up makes it too long.
            distance = former_gap / (_SEARCH if was_searching else 1) + self.next_at - ended
            gap = distance if is_guess else min(gap, distance)
        self.is_searching = is_guess
        if was_searching:
            self.found_gap = gap
        elif former_gap and gap > 2 * self.found_gap:
            # The limit has fallen, or the server refuses some calls at any rate. A new search tells which.
            gap, self.is_searching = gap / 4, True
        self.gap = min(gap, max(1, 4 * former_gap))  # one long pause is not yet a slow rate
