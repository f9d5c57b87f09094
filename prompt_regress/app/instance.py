"""A running copy of the code: its process and, for an application, its relay."""

import time
from typing import Any

from prompt_regress.app import routes
from prompt_regress.app.entries import Returned, start
from prompt_regress.app.relay import Relay, refusal
from prompt_regress.app.router import Router
from prompt_regress.app.runtime import Runtime
from prompt_regress.app.visit import Visit
from prompt_regress.domain import MAX_REPLY_BYTES, NoReply, Reply
from prompt_regress.formats.values import text_or_json
from prompt_regress.net.client import TOO_LARGE, well_formed

_SECONDS_FOR_A_LATE_CALL = 0.1


class Instance:
    def __init__(self, runtime: Runtime, router: Router | None, visit: Visit, offline: bool) -> None:
        """`visit` takes the calls that the code makes while it starts."""
        self.runtime = runtime
        self.router = router
        self.visit = visit
        self.cases = 0
        self.is_ready = False
        self.relay = Relay(
            lambda request: (
                router.answer(self.visit, request)
                if router
                else refusal("a function that builds a prompt must not call a model")
            ),
            self._note_refused_host,
        )
        try:
            outer, url = runtime.environment(), self.relay.url
            environment = routes.app_environment(outer, url, runtime.target, runtime.upstreams)
            environment |= {name: f"{url}/{name}" for name in runtime.services}
            self.running = start(runtime, environment | self.relay.proxy_variables(outer, offline, runtime.allow_hosts))
        except BaseException:
            self.relay.close()
            raise

    def wait_until_ready(self) -> None:
        if not self.is_ready:
            self.running.wait_until_ready(self.visit)
            self.is_ready = True

    def start_anew(self) -> bool:
        self.cases = 0
        return self.running.start_anew(self.visit)

    def ask(self, visit: Visit) -> Returned:
        self.visit = visit
        self.cases += 1
        returned = self.running.ask(visit.job, visit)
        with visit.lock:
            visit.has_returned, visit.has_called_late = True, bool(visit.waiting)
        if self.router:
            self._wait_for_late_calls(self.router, visit, returned.get("is_busy"))
        return returned

    def _wait_for_late_calls(self, router: Router, visit: Visit, is_busy: bool | None) -> None:
        """Wait, or chance would decide which case a late call belongs to. One case shows whether an app makes any."""
        if not (is_busy or visit.waiting or router.calls_late or (is_busy is None and not router.was_watched)):
            return
        router.was_watched, returned_at = True, time.monotonic()
        quiet = _SECONDS_FOR_A_LATE_CALL * (3 if is_busy else 1)
        while not visit.problem and time.monotonic() - max(returned_at, visit.idle_since()) < quiet:
            time.sleep(0.005)
        if visit.has_called_late:
            router.calls_late = True
            self.runtime.warn(
                "the app calls its model after it has returned its reply. Such calls count as steps of the case, and "
                "slow the run; let the app wait for them, or leave them out when PROMPT_REGRESS is set"
            )

    def scrubbed(self, text: str) -> str:
        return self.without_relay(self.runtime.scrub(text))

    def without_relay(self, text: str) -> str:
        return well_formed(text.replace(self.relay.url, "[relay]"))

    def close(self) -> None:
        self.running.close()
        self.relay.close()

    def _note_refused_host(self, host: str) -> None:
        problem = f"the app called {host} directly instead of through the relay, which is refused offline"
        way_out = "If that is not a model, add it to allow_hosts; if it is, take the base URL from the environment"
        self.visit.fail(NoReply(f"{problem}. {way_out}"))


def as_reply(value: Any) -> Reply | NoReply:
    if value is None:
        return NoReply("the app returned nothing")
    text = text_or_json(value)
    return NoReply(TOO_LARGE) if len(text) > MAX_REPLY_BYTES else Reply(text)
