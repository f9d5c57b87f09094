"""A running copy of the code: its process and, for an application, its relay."""

import json
from typing import Any

from prompt_regress.app.entries import Returned, start
from prompt_regress.app.relay import Relay, refusal
from prompt_regress.app.router import Router, Visit
from prompt_regress.app.runtime import Runtime
from prompt_regress.domain import MAX_REPLY_BYTES, NoReply, Reply
from prompt_regress.net.client import TOO_LARGE, well_formed


class Instance:
    def __init__(self, runtime: Runtime, router: Router | None, visit: Visit, offline: bool) -> None:
        """`visit` takes the calls that the code makes while it starts."""
        self.runtime = runtime
        self.visit = visit
        self.cases = 0
        self.is_ready = False
        self.relay = Relay(
            lambda path, body: router.answer(self.visit, path, body) if router else refusal("a prompt makes no call"),
            self._note_refused_host,
        )
        try:
            self.running = start(runtime, self.relay.environment(runtime.environment(), offline, runtime.allow_hosts))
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
        return self.running.ask(visit.job, visit)

    def scrubbed(self, text: str) -> str:
        return well_formed(self.runtime.scrub(text).replace(f"{self.relay.origin}/{self.relay.secret}", "[relay]"))

    def close(self) -> None:
        self.running.close()
        self.relay.close()

    def _note_refused_host(self, host: str) -> None:
        way_out = (
            "If that is no model, add it to allow_hosts; if it is, let the app take its base URL from the environment"
        )
        self.visit.fail(NoReply(f"the app went round the relay to {host}, which is refused offline. {way_out}"))


def as_reply(value: Any) -> Reply | NoReply:
    if value is None:
        return NoReply("the app returned nothing")
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return NoReply(TOO_LARGE) if len(text) > MAX_REPLY_BYTES else Reply(text)
