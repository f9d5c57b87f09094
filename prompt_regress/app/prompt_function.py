"""A prompt that a function of the application builds, as a responder."""

import json
from typing import Any

from prompt_regress.app import format_2
from prompt_regress.app.entries import split_at_query
from prompt_regress.app.instance import Instance
from prompt_regress.app.process import AppFailed
from prompt_regress.app.runtime import Runtime
from prompt_regress.app.sent import as_sent, first_difference, rewritten
from prompt_regress.app.visit import Visit
from prompt_regress.domain import PLAIN, Job, Message, NoReply, Reply, Request, Step, digest, said
from prompt_regress.errors import UserError
from prompt_regress.providers import provider_for
from prompt_regress.providers.shapes import Body
from prompt_regress.targets.responder import Arrived, Responder

_CHAT = provider_for("openai")  # in whose shape a function returns its request
_NOT_PARAMS = ("messages", "system", "tools", "params", "model", "stream")  # the target chooses the model


class PromptFunctionResponder:
    calls = 0

    def __init__(self, runtime: Runtime, model: Responder) -> None:
        self.runtime = runtime
        self.model = model
        self.has_own_user = runtime.code.template.user != PLAIN.user
        self.deterministic = model.deterministic
        self.recorded = model.recorded
        self.instance: Instance | None = None
        self.fatal: str | None = None
        self.built: dict[str, dict[str, Any]] = {}  # the worker's messages, by input

    def answer(self, jobs: list[Job], arrived: Arrived) -> None:
        ready: list[tuple[int, Job, Step]] = []
        for position, job in enumerate(jobs):
            try:
                body = self._body(job)
            except AppFailed as error:
                arrived(position, NoReply(str(error)))
                continue
            masked = self.runtime.masker(job.case).masked(body)
            step = Step(Reply(), sent=as_sent(masked, _CHAT))
            sent = _as_request(body, job.request)
            keyed = sent if self.deterministic else _as_request(masked, job.request)
            formerly = _as_request(format_2.masked(body, job.case, self.runtime), job.formerly or job.request)
            ready.append((position, job._replace(request=keyed, sent=sent, formerly=formerly), step))

        def receive(number: int, reply: Reply | NoReply) -> None:
            position, _, step = ready[number]
            arrived(position, reply if isinstance(reply, NoReply) else reply._replace(steps=(step,)))

        self.model.answer([job for _, job, _ in ready], receive)

    def close(self) -> None:
        if self.instance:
            self.instance.close()
            self.instance = None

    def _body(self, job: Job) -> Body:
        request = job.request
        earlier = [message.as_json() for message in request.messages[: split_at_query(request) + 1]]
        key = digest([earlier, request.query, request.vars])
        if key not in self.built:
            is_first = not self.built and not (job.case and job.case.held_out)
            self.built[key] = self._call(job)
            if is_first and "value" in self.built[key]:
                self._refuse_variation(job, self.built[key], key)
        body = self._as_body(self.built[key], request)
        return rewritten(body, self.runtime.code.rewrites, _CHAT, self.runtime.masker(job.case).text)

    def _refuse_variation(self, job: Job, built: dict[str, Any], key: str) -> None:
        bodies = (self._as_body(message, job.request) for message in (built, self._call(job)))
        first, second = (as_sent(self.runtime.masker(job.case).masked(body), _CHAT) for body in bodies)
        if first != second:
            difference = first_difference(first, second) or "a field differs"
            self.fatal = f"the prompt varies from run to run: {difference}. List such text under `volatile`"
            self.built[key] = {"failure": self.fatal}

    def _call(self, job: Job) -> dict[str, Any]:
        if self.fatal:
            return {"failure": self.fatal}
        try:
            self.instance = self.instance or self._start(job)
            self.instance.wait_until_ready()
            message = self.instance.ask(Visit(job, self.runtime.masker(job.case)))
        except AppFailed as error:
            failure = self.runtime.scrub(str(error))
            self.fatal = failure if not (self.instance and self.instance.is_ready) else None
            self.close()
            return {"failure": failure}
        if "error" in message:
            return {"failure": self.runtime.scrub(f"the prompt's function failed at {message['error']}")}
        return message

    def _start(self, job: Job) -> Instance:
        try:
            return Instance(self.runtime, None, Visit(job, self.runtime.masker(job.case)), self.runtime.offline)
        except UserError as error:
            if not self.runtime.is_former:
                raise
            self.fatal = f"the earlier version of the prompt cannot be built: {error.message}"
            raise AppFailed(self.fatal) from None

    def _as_body(self, built: dict[str, Any], plain: Request) -> Body:
        """`plain` is the request of an empty prompt: the history, the suite's user message, and any tool calls."""
        if "failure" in built:
            raise AppFailed(built["failure"])
        value, took, at = built["value"], built["took"], split_at_query(plain)
        history, user, after = plain.messages[:at], plain.messages[at], plain.messages[at + 1 :]
        whole = value if isinstance(value, dict) else {"messages": value}
        if isinstance(value, str):
            messages = [said("user" if "query" in took and not self.has_own_user else "system", value)]
        else:
            messages = _messages(whole)
        if not messages or messages[-1].role != "user" or "query" not in took:
            messages.append(user)
        if "history" not in took:
            messages[-1:-1] = history
        tools = [*plain.tools, *(whole.get("tools") or ())]
        params = {key: item for key, item in whole.items() if key not in _NOT_PARAMS} | (whole.get("params") or {})
        return {
            "messages": [message.as_json() for message in (*messages, *after)],
            **({"tools": tools} if tools else {}),
            **params,
            **plain.params,
        }


def _messages(whole: dict[str, Any]) -> list[Message]:
    try:
        system = [{"role": "system", "content": whole["system"]}] if whole.get("system") else []
        return [Message.from_json(message) for message in (*system, *whole["messages"])]
    except (KeyError, TypeError, ValueError):
        shapes = "a text, a list of messages, or a request with messages"
        raise AppFailed(f"the prompt's function must return {shapes}, not {json.dumps(whole)[:100]}") from None


def _as_request(body: Body, plain: Request) -> Request:
    messages = [Message.from_json(message) for message in body["messages"]]
    # What the model itself said goes back to it whole.
    own = len(plain.messages) - split_at_query(plain) - 1
    messages[len(messages) - own :] = plain.messages[len(plain.messages) - own :]
    asked = [number for number, message in enumerate(messages) if message.role == "user"]
    given = [message for message in plain.messages if message.role == "user"]
    for number, message in zip(reversed(asked), reversed(given), strict=False):
        messages[number] = messages[number]._replace(attachments=message.attachments)
    system = messages.pop(0).text if messages[0].role in ("system", "developer") else ""
    params = {key: value for key, value in body.items() if key not in ("messages", "tools")}
    return Request(system, tuple(messages), plain.query, plain.vars, params, tuple(body.get("tools", ())))
