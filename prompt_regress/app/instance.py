"""A running copy of the code: its process and, for an application, its relay."""

import json
from typing import Any

from prompt_regress.app.process import AppFailed, Process
from prompt_regress.app.relay import Relay, refusal
from prompt_regress.app.router import Router, Visit
from prompt_regress.app.runtime import Runtime
from prompt_regress.domain import MAX_REPLY_BYTES, NoReply, PythonFunction, Reply, Request
from prompt_regress.net.client import TOO_LARGE, well_formed

_LEAST_SECONDS_TO_START = 30


class Instance:
    def __init__(self, runtime: Runtime, router: Router | None, visit: Visit, offline: bool) -> None:
        """`visit` takes the calls that the code makes while it starts."""
        self.runtime = runtime
        self.visit = visit
        self.cases = 0
        self.can_start_anew = False
        self.is_function = isinstance(runtime.code.entry, PythonFunction)
        self.is_ready = not self.is_function
        self.relay = Relay(
            lambda path, body: router.answer(self.visit, path, body) if router else refusal("a prompt makes no call"),
            self._note_refused_host,
        )
        try:
            environment = self.relay.environment(runtime.environment(), offline, runtime.allow_hosts)
            self.process = Process(runtime.words(), runtime.folder(), environment)
        except BaseException:
            self.relay.close()
            raise

    def wait_until_ready(self) -> None:
        if not self.is_ready:
            message = self._receive(max(self.runtime.target.timeout, _LEAST_SECONDS_TO_START))
            if "ready" not in message:
                raise AppFailed(f"the app failed to start: {message.get('error', 'what `app` names is no function')}")
            self.is_ready, self.can_start_anew = True, message["can_start_anew"]

    def start_anew(self) -> bool:
        """Whether the process could forget its cases, which is much quicker than starting another."""
        if not self.can_start_anew:
            return False
        self.process.send_empty_line()
        try:
            self._receive(self.runtime.target.timeout)
        except AppFailed:
            return False
        self.cases = 0
        return True

    def ask(self, visit: Visit) -> dict[str, Any]:
        """The worker's message: a `value` or an `error`. A program's answer is put into the same shape."""
        self.visit = visit
        self.cases += 1
        self.process.send(_as_case(visit.job.request))
        return self._receive(self.runtime.target.timeout)

    def scrubbed(self, text: str) -> str:
        return well_formed(self.runtime.scrub(text).replace(f"{self.relay.origin}/{self.relay.secret}", "[relay]"))

    def close(self) -> None:
        self.process.close()
        self.relay.close()

    def _receive(self, timeout: float) -> dict[str, Any]:
        answer = self.process.receive(timeout, self.visit.idle_since)
        message: dict[str, Any] = answer if self.is_function else {"value": answer}
        if stray := [path for path in message.get("from_work_tree", ()) if self.runtime.is_tracked(path)]:
            raise AppFailed(
                f"the app imported {stray[0]} from the work tree, not from the code that is judged. An editable "
                "install does that; put the package at the top of the project or in src/"
            )
        return message

    def _note_refused_host(self, host: str) -> None:
        way_out = (
            "If that is no model, add it to allow_hosts; if it is, let the app take its base URL from the environment"
        )
        self.visit.fail(NoReply(f"the app went round the relay to {host}, which is refused offline. {way_out}"))


def split_at_query(request: Request) -> int:
    """The position of the case's own message. Only tool calls and their results follow it."""
    return max(n for n, message in enumerate(request.messages) if message.role == "user")


def _as_case(request: Request) -> dict[str, Any]:
    history = [message.for_code() for message in request.messages[: split_at_query(request)]]
    attached = {"attachments": request.attachments} if request.attachments else {}
    return {"query": request.query, "history": history, "vars": request.vars, **attached}


def as_reply(value: Any) -> Reply | NoReply:
    if value is None:
        return NoReply("the app returned nothing")
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return NoReply(TOO_LARGE) if len(text) > MAX_REPLY_BYTES else Reply(text)
