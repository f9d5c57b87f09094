"""Send many requests at once, with retries, and stop early when none can succeed."""

import os
import random
import re
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar, cast

from prompt_regress.domain import HttpResponse, NoReply, Reply, Request
from prompt_regress.net.client import Api, Budget, CallFailed, Remedy, well_formed
from prompt_regress.net.pacing import Pace, Permit
from prompt_regress.net.redaction import redact, redacted, with_reply_texts
from prompt_regress.net.retry_limits import Drought, Refusals

_GIVE_UP_AFTER = 50  # requests in a row that used up their retries
_PASSED_OVER = 12  # times that one request may get a 429 while others succeed, beyond its retries
_MIX_AFTER = 3  # refusals in a row
_LONGEST_MESSAGE = 500
_ABOUT_A_SCHEMA = re.compile("schema|response_format|output_config|structured", re.IGNORECASE)


Q = TypeVar("Q")
A = TypeVar("A")


class Pool(Generic[Q, A]):
    def __init__(
        self, api: Api[Q, A], concurrency: int, retries: int, budget: Budget, cost_of: Callable[[Q, A], float]
    ) -> None:
        self.budget = budget
        self.cost_of = cost_of
        self.dearest: float | None = None  # of the calls so far
        self.api = api
        self.concurrency = concurrency
        self.retries = retries
        self.lock = threading.Lock()
        self.stopped = threading.Event()
        self.stop_reason = ""
        self.is_outage = False  # that stopped it
        self.turnstile = threading.Lock()  # held by the one worker that waits for the next permit
        self.pace = Pace()
        self.under_way: set[Permit] = set()
        self.drought: Drought | None = None
        self.refusals = Refusals()
        self.takes_wishes: bool | None = None
        self.successes = 0
        self.failures_in_a_row = 0
        self.calls = 0

    def run(self, requests: list[Q], receive: Callable[[int, A | NoReply], None], tick: Callable[[], None]) -> None:
        """Pass each request's position and reply to `receive` as it arrives, in the worker's thread."""
        waiting = deque(enumerate(requests))
        crashes: list[Exception] = []
        is_mixed = False

        def work() -> None:
            nonlocal is_mixed
            try:
                while not crashes:
                    with self.lock:
                        if not waiting:
                            return
                        if self.refusals.since_success >= _MIX_AFTER and not is_mixed:
                            # Cases that a provider refuses tend to stand together, and must not speak for the rest.
                            mixed, is_mixed = random.sample(list(waiting), len(waiting)), True
                            waiting.clear()
                            waiting.extend(mixed)
                        position, request = waiting.popleft()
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

    def stop(self, reason: str, is_outage: bool = False) -> None:
        if not self.stop_reason:
            self.stop_reason, self.is_outage = reason, is_outage
        self.stopped.set()

    def _call(self, request: Q) -> A | NoReply:
        if refusal := self._expected_refusal(request):
            return NoReply(refusal)
        sent = _wished_for(request, self.takes_wishes is not False)
        retry = 0
        limited_at: set[int] = set()  # the number of successes at each 429
        while permit := self._wait_for_permit():
            started = time.perf_counter()
            try:
                reply = self.api.send(sent)
            except CallFailed as failure:
                try:
                    if failure.remedy == "resend":
                        continue
                    if failure.remedy == "slow down":
                        limited_at.add(self.successes)
                        if remedy := self._slow_down(request, permit, failure.wait, len(limited_at)):
                            return self._give_up(request, CallFailed(str(failure), remedy, is_outage=True))
                        continue
                    if _has_wishes(sent) and (failure.remedy == "refused" or _ABOUT_A_SCHEMA.search(str(failure))):
                        sent = _wished_for(request, False)
                        continue
                    if failure.remedy != "retry" or retry == self.retries:
                        return self._give_up(request, failure)
                finally:
                    with self.lock:
                        self.under_way.discard(permit)
                self.stopped.wait(failure.wait or min(0.5 * 2 ** min(retry, 4), 8) * random.uniform(0.75, 1))
                retry += 1
            else:
                self._charge(request, reply)
                self._note_success(request, permit, _has_wishes(sent))
                return self._cleaned(reply, round(time.perf_counter() - started, 3))
        return NoReply(self.stop_reason, is_outage=self.is_outage)

    def _charge(self, request: Q, answer: A) -> None:
        if self.budget.max_cost:
            cost = self.cost_of(request, answer)
            with self.lock:
                self.budget.charge(cost)
                self.dearest = max(self.dearest or 0, cost)

    def _may_spend_the_rest(self) -> bool:
        """Tell whether the calls in flight may reach `max_cost`, so that a further one has to wait for their cost."""
        if not (self.budget.max_cost and self.under_way):
            return False
        left = self.budget.max_cost.amount - self.budget.cost
        return self.dearest is None or len(self.under_way) * self.dearest >= left - 1e-9

    def _note_success(self, request: Q, permit: Permit, had_wishes: bool) -> None:
        with self.lock:
            self.successes += 1
            self.failures_in_a_row = 0
            self.drought = None
            self.refusals.forget(request)
            self.under_way.discard(permit)
            if _has_wishes(request):
                self.takes_wishes = self.takes_wishes or had_wishes

    def _expected_refusal(self, request: Q) -> str | None:
        """Return the refusal to expect, after waiting for the calls in flight: refusals come sooner than replies."""
        while self.refusals.in_a_row:
            with self.lock:
                refusal = self.refusals.expected(request, bool(self.successes))
                if not refusal or not self.under_way:
                    return refusal
            if self.stopped.wait(0.02):
                break
        return None

    def _cleaned(self, answer: A, seconds: float) -> A:
        def clean(text: str) -> str:
            # Local servers take dummy keys such as "none", which must not be cut out of an answer.
            return redact(text, self.api.secrets, shortest=8)

        def names_in(text: str) -> list[str]:
            return [name for name, value in os.environ.items() if value in self.api.secrets and value in text]

        if isinstance(answer, HttpResponse):
            return cast(A, answer._replace(reply=answer.reply._replace(seconds=seconds, called=True)))
        if not isinstance(answer, Reply):
            return answer
        reply = redacted(with_reply_texts(answer, well_formed), clean, names_in)
        return cast(A, reply._replace(seconds=seconds, called=True))

    def _wait_for_permit(self) -> Permit | None:
        if not self.pace.pauses and (permit := self._take_permit()):
            return permit
        with self.turnstile:
            while not self.stopped.wait(max(0, self.pace.next_at - time.monotonic())):
                if permit := self._take_permit():
                    return permit
                if self.budget.max_cost:
                    self.stopped.wait(0.005)
        return None

    def _take_permit(self) -> Permit | None:
        with self.lock:
            now = time.monotonic()
            must_wait = (now < self.pace.next_at or self._may_spend_the_rest()) and not self.budget.reached
            if self.stopped.is_set() or must_wait:
                return None
            if limit := self.budget.take():
                self.stop(f"the budget of {limit.source} is spent. Run again to continue from here")
                return None
            self.calls += 1
            permit = self.pace.start(now)
            self.under_way.add(permit)
            return permit

    def _slow_down(self, request: Q, permit: Permit, hint: float | None, passed_over: int) -> Remedy | None:
        """Note a 429. Return None to try again, or else what to do instead."""
        with self.lock:
            now = time.monotonic()
            drought = self.drought = self.drought or Drought(now)
            drought.pauses += self.pace.refused(permit, hint, now)
            drought.requests.add(id(request))
            may_yet_succeed = any(other.at < permit.at for other in self.under_way)
            if not may_yet_succeed and drought.is_hopeless(now, self.retries, bool(self.successes), bool(hint)):
                return "stop" if len(drought.requests) > 1 else "give up"
            return "give up" if passed_over > self.retries + _PASSED_OVER else None

    def _give_up(self, request: Q, failure: CallFailed) -> NoReply:
        message = " ".join(well_formed(redact(str(failure), self.api.secrets, shortest=4)).split())
        message = message if len(message) <= _LONGEST_MESSAGE else message[:_LONGEST_MESSAGE] + "..."
        if failure.remedy == "refused":
            with self.lock:
                self.refusals.add(request, message)
        if failure.remedy == "retry":
            self.failures_in_a_row += 1
        if failure.remedy == "stop" or self.failures_in_a_row >= _GIVE_UP_AFTER:
            self.stop(message, failure.is_outage)
            return NoReply(self.stop_reason, is_outage=self.is_outage)
        return NoReply(message, "state" if failure.remedy == "forgotten" else "reply", is_outage=failure.is_outage)


def _has_wishes(request: object) -> bool:
    return isinstance(request, Request) and bool(request.wishes)


def _wished_for(request: Q, is_granted: bool) -> Q:
    return cast(Q, request.wished_for(is_granted)) if isinstance(request, Request) and request.wishes else request
