"""What the relay sees of one run of one case."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from prompt_regress.app.masking import Masker
from prompt_regress.app.recorded_calls import Earlier
from prompt_regress.domain import Job, NoReply, Sent, Step

_SECONDS_TO_GIVE_UP = 0.3  # an app that does so by itself need not be started again


class Visit:
    def __init__(
        self, job: Job, masker: Masker, going_live: Callable[[], None] = lambda: None, anew: bool = False
    ) -> None:
        self.job = job
        self.masker = masker
        self.going_live = going_live
        self.anew = anew  # its chat calls are made again, whatever is recorded
        self.steps: list[Step] = []
        self.problem: NoReply | None = None  # the first call that got no answer
        self.missed: Sent | None = None  # that call, if it is a chat call
        self.missed_body: Any = None
        self.changed_field = ""  # against the nearest request that is recorded
        self.occurrences: Counter[str] = Counter()
        self.replayed: list[bytes] = []
        self.earlier: dict[str, Earlier] = {}  # the last request with each system text
        self.changed_services: set[str] = set()  # whose later answers may depend on what this case did
        # The secrets that were cut out of its chat calls and side calls, and whether any of those was only replayed.
        self.cut: dict[str, bool] = {}
        self.cut_aside: dict[str, bool] = {}
        self.has_returned = False
        self.has_called_late = False
        self.waiting = 0
        self.answered_at = self.failed_at = 0.0
        self.lock = threading.Lock()

    def idle_since(self) -> float:
        return time.monotonic() if self.waiting else self.answered_at

    def is_hopeless(self) -> bool:
        return bool(self.problem) and time.monotonic() - self.failed_at > _SECONDS_TO_GIVE_UP

    def occurrence(self, name: str) -> int:
        """Count a request, and return how often it came before. A retry has a recording of its own."""
        with self.lock:
            self.occurrences[name] += 1
            return self.occurrences[name] - 1

    def fail(self, problem: NoReply, missed: Sent | None = None, body: Any = None) -> None:
        with self.lock:
            if not self.problem:
                self.failed_at, self.problem, self.missed, self.missed_body = time.monotonic(), problem, missed, body

    def forget_texts(self) -> None:
        """Free the texts, since a batch keeps all of its visits."""
        self.masker.known, self.earlier, self.replayed = {}, {}, []
