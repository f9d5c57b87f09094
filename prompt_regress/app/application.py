"""The application as a responder."""

import threading
from collections import deque
from contextlib import suppress
from typing import Any

from prompt_regress.app.instance import Instance, as_reply
from prompt_regress.app.machine import PROJECT
from prompt_regress.app.process import AppFailed
from prompt_regress.app.router import Router
from prompt_regress.app.runtime import Runtime
from prompt_regress.app.sent import field_difference, first_difference
from prompt_regress.app.visit import Visit
from prompt_regress.domain import Job, NoReply, Redaction, Reply, Sent, Step, cache_tokens, digest
from prompt_regress.errors import UserError
from prompt_regress.net.redaction import REDACTED
from prompt_regress.targets.responder import Arrived

Answer = Reply | NoReply
_NO_CALL = (
    "the app made no call through the relay, the local server that stands in for its model. Does it set its own "
    "base URL (then see `env`), load .env with override=True, or use a provider that `upstream` does not name? "
    "If this case needs no model, give it no_model: true"
)


class Application:
    calls = 0  # the recorders behind the relay count them

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.deterministic = runtime.is_simulated
        self.recorded = not runtime.is_simulated
        self.router = Router(runtime)
        self.answered: dict[tuple[str, int, bool], Answer] = {}
        self.running: set[Instance] = set()
        self.idle: dict[bool, list[Instance]] = {False: [], True: []}  # as new; by whether they are offline
        self.is_closed = False

    def answer(self, jobs: list[Job], arrived: Arrived) -> None:
        keys = [(_input_of(job), job.sample, job.reworded) for job in jobs]
        new = {key: job for key, job in zip(keys, jobs, strict=True) if job.needs_truth or key not in self.answered}
        visits = _Batch(self, list(new.values())).run()
        replies = dict(zip(new, self._explained(visits), strict=True))
        self.answered |= {key: reply for key, reply in replies.items() if not new[key].only_recorded}
        for position, key in enumerate(keys):
            arrived(position, replies.get(key) or self.answered[key])

    def close(self) -> None:
        self.is_closed = True
        for instance in self.running.copy():
            instance.close()

    def end(self, instance: Instance | None) -> None:
        if instance:
            instance.close()
            self.running.discard(instance)

    def _explained(self, visits: list[tuple[Visit, Answer]]) -> list[Answer]:
        """Return the replies, and say why a recording is missing. One case is replayed to see if its requests vary."""
        replies = [reply for _, reply in visits]
        if self.runtime.code.rewrites or self.runtime.is_dry_run:
            return replies
        telling = (
            n
            for n, (visit, reply) in enumerate(visits)
            if visit.job.sample == 0 and (visit.missed or (isinstance(reply, Reply) and reply.called))
            if not (visit.job.case and visit.job.case.held_out)
        )
        if (n := next(telling, None)) is None:
            return replies
        first = visits[n][0]
        if self.runtime.is_hook:  # `stage` will tell whether the requests vary
            return self._with_change_named(first, replies)
        while self.idle[True]:  # text that is made at start-up must get its chance to vary
            self.end(self.idle[True].pop())
        ((second, again),) = _Batch(self, [first.job._replace(only_recorded=True)], offline=True).run()
        before = _requests(first)
        if second.missed and second.missed not in before:
            difference = first_difference(before[min(len(second.steps), len(before) - 1)], second.missed)
            if not difference and first.missed:
                difference = field_difference(first.missed_body, second.missed_body)
            difference = difference or second.changed_field or "a field other than a text differs"
            varying = NoReply(f"the app's requests vary from run to run: {difference}. List such text under `volatile`")
            return [
                varying if position == n or _lacks_a_recording(reply) else reply
                for position, reply in enumerate(replies)
            ]
        if isinstance(again, NoReply) and not first.problem:
            replies[n] = again._replace(
                error=f"a replay differs from the run that recorded it: {again.error}", lacks="reply"
            )
        return self._with_change_named(first, replies)

    def _with_change_named(self, visit: Visit, replies: list[Answer]) -> list[Answer]:
        if not visit.missed:
            return replies
        accepted, change = self.runtime.accepted_requests(visit.job.case_id), ""
        if len(accepted) > len(visit.steps) and visit.missed not in accepted:
            change = first_difference(accepted[len(visit.steps)], visit.missed)
        change = change or visit.changed_field
        error = f"no recording of the app's request{f'; in {visit.job.case_id}, {change}' if change else ''}"
        return [NoReply(error, "recording") if _lacks_a_recording(reply) else reply for reply in replies]


class _Batch:
    """One process answers what is recorded. Others join it when calls go out, up to the target's concurrency."""

    def __init__(self, app: Application, jobs: list[Job], offline: bool = False) -> None:
        self.app = app
        self.runtime = app.runtime
        self.offline = offline or app.runtime.offline
        self.jobs = jobs
        self.waiting: dict[int, deque[int]] = {}  # the jobs' positions, by sample
        for position, job in enumerate(jobs):
            self.waiting.setdefault(job.sample, deque()).append(position)
        self.done: dict[int, tuple[Visit, Answer]] = {}
        self.threads: list[threading.Thread] = []
        self.lock = threading.Lock()
        self.fatal: NoReply | None = None  # no process can answer
        self.may_be_caching = True

    def run(self) -> list[tuple[Visit, Answer]]:
        self._add_thread()
        for thread in self.threads:  # which grows meanwhile
            while thread.is_alive():
                thread.join(0.1)
                self.runtime.progress(len(self.done), len(self.jobs))
        if crash := self.app.router.crash:
            raise crash
        return [self.done[position] for position in range(len(self.jobs))]

    def _add_thread(self) -> None:
        with self.lock:
            if self.waiting and len(self.threads) < self.runtime.target.concurrency:
                thread = threading.Thread(target=self._work, daemon=True)
                thread.start()
                self.threads.append(thread)

    def _going_live(self) -> None:
        if not self.offline:
            self._add_thread()

    def _next(self, sample: int | None) -> int | None:
        """Return the next job's position. A process stays with its sample for as long as that has jobs."""
        with self.lock:
            if not self.waiting or self.app.is_closed or self.app.router.crash:
                return None
            if sample not in self.waiting:
                sample = max(self.waiting, key=lambda number: len(self.waiting[number]))
            assert sample is not None
            position = self.waiting[sample].popleft()
            if not self.waiting[sample]:
                del self.waiting[sample]
            return position

    def _work(self) -> None:
        instance, sample = None, None
        try:
            while (position := self._next(sample)) is not None:
                job = self.jobs[position]
                if job.sample != sample:  # or the app's own cache would answer for the model
                    instance, sample = self._renewed(instance), job.sample
                instance, visit, reply = self._visit(instance, job)
                if reply == NoReply(_NO_CALL) and self.may_be_caching and instance and instance.cases > 1:
                    instance, visit, reply = self._visit(self._renewed(instance), job)
                    self.may_be_caching = reply != NoReply(_NO_CALL)
                if isinstance(reply, NoReply) and reply.lacks == "state":
                    instance, visit, reply = self._visit(self._renewed(instance), job, anew=True)
                is_for_hook = self.runtime.is_hook and not job.only_recorded
                if is_for_hook and isinstance(reply, NoReply) and reply.lacks != "reply":
                    self.fatal = reply  # the commit is refused anyway, and `stage` will ask the rest
                visit.forget_texts()
                self.done[position] = visit, reply
        except BaseException as error:
            self.app.router.crash = error
        finally:
            if instance := self._renewed(instance):
                self.app.idle[self.offline].append(instance)

    def _visit(self, instance: Instance | None, job: Job, anew: bool = False) -> tuple[Instance | None, Visit, Answer]:
        visit = Visit(job, self.runtime.masker(job.case), self._going_live, anew)
        if self.fatal:
            return instance, visit, self.fatal
        if instance and not instance.running.is_alive:
            self.app.end(instance)
            instance = None
        try:
            instance = instance or self._start(job)
            message = instance.ask(visit)
        except AppFailed as error:
            reply = visit.problem or NoReply(instance.scrubbed(str(error)) if instance else str(error))
            if not instance:
                self.fatal = reply = self.fatal or reply
            self.app.end(instance)
            return None, visit, reply
        return instance, visit, _reply_of(visit, message, instance)

    def _start(self, job: Job) -> Instance:
        with suppress(IndexError):
            return self.app.idle[self.offline].pop()
        starting = Visit(job._replace(sample=0, reworded=False, case=None), self.runtime.masker(None), self._going_live)
        try:
            instance = Instance(self.runtime, self.app.router, starting, self.offline)
        except UserError as error:
            if not self.runtime.is_former:
                raise
            raise AppFailed(f"the earlier version of the app cannot be run: {error.message}") from None
        self.app.running.add(instance)
        try:
            instance.wait_until_ready()
        except AppFailed as error:
            self.app.end(instance)
            self.fatal = starting.problem or NoReply(instance.scrubbed(str(error)))
            raise
        return instance

    def _renewed(self, instance: Instance | None) -> Instance | None:
        if instance and instance.start_anew():
            return instance
        self.app.end(instance)
        return None


def _reply_of(visit: Visit, message: dict[str, Any], instance: Instance) -> Answer:
    """A call that got no answer makes the case an error, even if the app hid that behind a fallback."""
    if visit.problem:
        return visit.problem
    if "error" in message:
        return NoReply(instance.scrubbed(f"the app failed at {message['error']}"))
    if visit.job.request.attachments and "attachments" not in message.get("took", ["attachments"]):
        return NoReply("the case has attachments, but the app's function has no parameter of that name")
    if not visit.steps and not (visit.job.case and visit.job.case.no_model):
        return NoReply(_NO_CALL)
    reply = as_reply(message["value"])
    if isinstance(reply, NoReply):
        return reply
    return _redacted(reply._replace(prose=_portable(reply.prose, visit, instance)), visit, instance)


def _portable(text: str, visit: Visit, instance: Instance) -> str:
    """Leave out the project's folder, unless the model made that path up, as in a link to /app/settings."""
    runtime, masker = instance.runtime, visit.masker
    is_made_up = PROJECT not in masker.values.values() and any(runtime.without_folder(s) != s for s in masker.said)
    return instance.without_relay(text if is_made_up else runtime.without_folder(text))


def _redacted(reply: Reply, visit: Visit, instance: Instance) -> Reply:
    """A reply also counts as redacted if a recording that led to it is, since the app may have reworked the secret."""
    secrets = instance.runtime.secrets
    steps = tuple(step._replace(reply=secrets.redacted(step.reply)) for step in visit.steps)
    shown = _with_steps(secrets.redacted(reply), steps)
    cuts = [*visit.cut.items()]
    if instance.router and REDACTED in shown.text:
        cuts += (visit.cut_aside or instance.router.cut_aside).items()
    if not (cuts or shown.is_redacted):
        return shown
    names = {name for part in shown.parts if part.redaction for name in part.redaction.names}.union(dict(cuts))
    true = None if any(is_replayed for _, is_replayed in cuts) else _with_steps(reply, tuple(visit.steps))
    # One note stands for the whole run, since a machine without the secrets cannot tell which step had them.
    steps = tuple(step._replace(reply=step.reply._replace(redaction=None)) for step in steps)
    return shown._replace(steps=steps, redaction=Redaction(tuple(sorted(names)), true))


def _with_steps(reply: Reply, steps: tuple[Step, ...]) -> Reply:
    """Return the reply with its steps, and with the sum of their tokens and time."""
    calls = [step.reply for step in steps]
    tokens_in, tokens_out = [call.tokens_in for call in calls], [call.tokens_out for call in calls]
    cached, cache_write = cache_tokens(calls)
    return reply._replace(
        tokens_cached=cached or None,
        tokens_cache_write=cache_write or None,
        tokens_in=None if None in tokens_in else sum(filter(None, tokens_in)),
        tokens_out=None if None in tokens_out else sum(filter(None, tokens_out)),
        seconds=round(sum(call.seconds or 0 for call in calls), 3),
        called=any(call.called for call in calls),
        steps=steps,
    )


def _lacks_a_recording(reply: Answer) -> bool:
    return isinstance(reply, NoReply) and reply.lacks == "recording"


def _requests(visit: Visit) -> list[Sent]:
    return [step.sent for step in visit.steps if step.sent] + ([visit.missed] if visit.missed else [])


def _input_of(job: Job) -> str:
    messages = [message.as_json() for message in job.request.messages]
    return digest([messages, job.request.vars, job.case and [job.case.no_model, job.case.input_digest]])
