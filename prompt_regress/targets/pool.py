"""Send many requests at once, with retries, and stop early when none can succeed."""

import random
import threading
import time
from collections import deque
from collections.abc import Callable

from prompt_regress.formats.values import with_texts
from prompt_regress.model import Reply, Request, ToolCall
from prompt_regress.targets.api import Api, Budget, CallFailed, well_formed
from prompt_regress.targets.environment import redact

_GIVE_UP_AFTER = 50  # requests in a row that used up their retries
_LONGEST_MESSAGE = 500


class Pool:
    def __init__(self, api: Api, concurrency: int, retries: int, budget: Budget) -> None:
        self.budget = budget
        self.api = api
        self.concurrency = concurrency
        self.retries = retries
        self.lock = threading.Lock()
        self.stopped = threading.Event()
        self.stop_reason = ""
        self.paused_until = 0.0
        self.failures_in_a_row = 0
        self.calls = 0

    def run(self, requests: list[Request], receive: Callable[[int, Reply], None], tick: Callable[[], None]) -> None:
        """Pass each request's position and reply to `receive` as it arrives, in the worker's thread."""
        waiting = deque(enumerate(requests))
        crashes: list[Exception] = []

        def work() -> None:
            try:
                while not crashes:
                    try:
                        position, request = waiting.popleft()
                    except IndexError:
                        return
                    reply = self._call(request)
                    receive(position, reply)
            except Exception as error:
                crashes.append(error)
                self.stop("the run was stopped")

        # Daemons, so that Ctrl-C need not wait for replies.
        workers = [threading.Thread(target=work, daemon=True) for _ in range(min(self.concurrency, len(requests)))]
        for worker in workers:
            worker.start()
        for worker in workers:
            while worker.is_alive():
                worker.join(0.1)
                tick()
        if crashes:
            raise crashes[0]

    def close(self) -> None:
        self.stop("the run was stopped")
        self.api.close()

    def stop(self, reason: str) -> None:
        self.stop_reason = self.stop_reason or reason
        self.stopped.set()

    def _call(self, request: Request) -> Reply:
        retry = 0
        while self._wait_for_turn():
            started = time.perf_counter()
            try:
                reply = self.api.send(request)
            except CallFailed as failure:
                if failure.remedy == "resend":
                    continue
                if failure.remedy in ("give up", "stop") or retry == self.retries:
                    return self._give_up(failure)
                self._back_off(failure, retry)
                retry += 1
            else:
                self.failures_in_a_row = 0
                return self._cleaned(reply, round(time.perf_counter() - started, 3))
        return Reply(error=self.stop_reason)

    def _cleaned(self, reply: Reply, seconds: float) -> Reply:
        def clean(text: str) -> str:
            # Local servers take dummy keys such as "none", which must not be cut out of an answer.
            return well_formed(redact(text, self.api.secrets, shortest=8))

        calls = tuple(ToolCall(*with_texts(list(call), clean)) for call in reply.calls)
        original = reply.original and reply.original._replace(content=with_texts(reply.original.content, clean))
        reply = reply._replace(prose=clean(reply.prose), written=clean(reply.written), calls=calls, original=original)
        return reply._replace(seconds=seconds, called=True)

    def _wait_for_turn(self) -> bool:
        while (pause := self.paused_until - time.monotonic()) > 0 and not self.stopped.wait(pause):
            pass
        with self.lock:
            if self.budget.spent == self.budget.limit:
                self.stop(f"the budget of --max-calls {self.budget.limit} is spent. Run again to go on from here")
            if self.stopped.is_set():
                return False
            self.calls += 1
            self.budget.spent += 1
            return True

    def _back_off(self, failure: CallFailed, retry: int) -> None:
        wait = failure.wait or min(0.5 * 2 ** min(retry, 4), 8) * random.uniform(0.75, 1)
        if failure.remedy == "slow down":
            self._pause_all(wait)
        self.stopped.wait(wait)

    def _pause_all(self, seconds: float) -> None:
        with self.lock:
            self.paused_until = max(self.paused_until, time.monotonic() + seconds)

    def _give_up(self, failure: CallFailed) -> Reply:
        message = " ".join(well_formed(redact(str(failure), self.api.secrets, shortest=4)).split())
        message = message if len(message) <= _LONGEST_MESSAGE else message[:_LONGEST_MESSAGE] + "..."
        if failure.remedy == "slow down":
            self._pause_all(failure.wait or 0)
        if failure.remedy != "give up":
            self.failures_in_a_row += 1
        if failure.remedy == "stop" or self.failures_in_a_row >= _GIVE_UP_AFTER:
            self.stop(message)
            return Reply(error=self.stop_reason)
        return Reply(error=message)
