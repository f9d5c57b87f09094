"""What every api offers, and how a call fails."""

from _thread import allocate_lock
from typing import Literal, NamedTuple, Protocol, TypeVar

from prompt_regress.domain import MAX_REPLY_BYTES

_Q_contra = TypeVar("_Q_contra", contravariant=True)
_A_co = TypeVar("_A_co", covariant=True)
TOO_LARGE = f"the reply is larger than {MAX_REPLY_BYTES // 10**6} MB"

Remedy = Literal[
    "resend",  # a kept-alive connection had gone stale; costs no retry
    "retry",
    "slow down",  # a rate limit; costs no retry while other calls succeed
    "refused",  # perhaps only this input, perhaps all; the other requests will tell
    "give up",  # on this request
    "forgotten",  # it names something that the provider no longer has
    "stop",  # no request can succeed
]


class CallFailed(Exception):
    def __init__(self, message: str, remedy: Remedy, wait: float | None = None, is_outage: bool = False) -> None:
        super().__init__(message)
        self.remedy = remedy
        self.wait = wait  # seconds, if the server named them
        self.is_outage = is_outage  # the server is there, but busy or broken for now


class Limit(NamedTuple):
    amount: float
    source: str  # the flag or the config's key, with the value


class Budget:
    """What a command may still spend. Several pools may draw on it at once."""

    def __init__(self) -> None:
        self.max_calls: Limit | None = None
        self.max_cost: Limit | None = None
        self.unpriced: list[str] = []  # targets that may be called, and whose cost cannot be counted
        self.spent = 0  # requests
        self.cost = 0.0
        self.ran_out = False  # whether a request was refused
        self._lock = allocate_lock()  # a run that makes no call need not import threading

    @property
    def reached(self) -> Limit | None:
        used = ((self.max_calls, self.spent), (self.max_cost, self.cost))
        return next((limit for limit, amount in used if limit and amount >= limit.amount), None)

    def take(self) -> Limit | None:
        """Count one request, or return the limit that refuses it."""
        with self._lock:
            if limit := self.reached:
                self.ran_out = True
                return limit
            self.spent += 1
            return None

    def charge(self, cost: float) -> None:
        with self._lock:
            self.cost = round(self.cost + cost, 8)


class Api(Protocol[_Q_contra, _A_co]):
    secrets: list[str]

    def send(self, request: _Q_contra, /) -> _A_co:
        """Make one attempt, and raise `CallFailed` if it fails. Several threads call this."""

    def close(self) -> None: ...


def well_formed(text: str) -> str:
    """Replace lone surrogates, which JSON can carry but no file or terminal takes."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
