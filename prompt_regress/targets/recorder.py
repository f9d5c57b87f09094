"""Replay a target's answers where they are recorded, and record what it answers to the rest."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

from prompt_regress.domain import Call, Job, NoReply, Record, Reply, Target, Usage, cache_tokens, measures_of
from prompt_regress.store.format_1 import Format1
from prompt_regress.store.keys import RequestKeys, request_part
from prompt_regress.store.replies import Mode, ReplyStore
from prompt_regress.targets.responder import Arrived, Source
from prompt_regress.targets.rewording import reworded

Q = TypeVar("Q")
A = TypeVar("A", bound=Record)
_NOT_WORTH_A_CALL = NoReply("it is not recorded", "recording")


class Recorder(Generic[Q, A]):
    """The base of all recorders. A subclass gives its questions their keys, and calls `replay_or_ask`."""

    def __init__(self, target: Target, stores: list[ReplyStore], mode: Mode, start: Callable[[], Source[Q, A]]) -> None:
        """`start` opens the source of missing answers. A replay needs neither that source nor its API key."""
        self.target = target
        self.stores = stores
        self.mode = mode
        self.start = start
        self.source: Source[Q, A] | None = None
        self.answered: dict[str, A | NoReply] = {}  # by this command, errors too, so that nothing is asked twice
        self.paid: list[Reply] = []
        self.replayed = 0
        self.former_keys: set[str] = set()
        self.lock = threading.Lock()

    @property
    def calls(self) -> int:
        return self.source.calls if self.source else 0

    @property
    def keys_used(self) -> list[str]:
        return [*self.answered, *self.former_keys]

    def usage(self) -> Usage:
        tokens_in, tokens_out = sum(r.tokens_in or 0 for r in self.paid), sum(r.tokens_out or 0 for r in self.paid)
        return Usage(self.target, self.calls, self.replayed, tokens_in, tokens_out, cache_tokens(self.paid))

    def close(self) -> None:
        if self.source:
            self.source.close()
        self.stores[0].close()

    def replay_or_ask(self, calls: list[Call[Q]]) -> list[A | NoReply]:
        missing: dict[str, Call[Q]] = {}
        for call in calls:
            if call.key not in self.answered and (call.key not in missing or missing[call.key].only_recorded):
                missing[call.key] = call
        if missing and self.mode.replays:
            self._replay(missing)
        if missing := {key: call for key, call in missing.items() if not call.only_recorded}:
            self._ask(missing)
        return [self.answered.get(call.key, _NOT_WORTH_A_CALL) for call in calls]

    def read(self, record: Record) -> A:
        """Return a stored record as this recorder's kind of answer."""
        return cast(A, record)

    def formerly(self, call: Call[Q]) -> Record | None:
        """Return the answer that an older release stored under another key."""
        return None

    def objection(self, call: Call[Q], answer: A) -> str | None:
        """Return why an answer is unusable, which makes it an error and keeps it from being recorded."""
        return None

    def take_over(
        self, call: Call[Q], former_key: str, change: Callable[[Record], Record] | None = None
    ) -> Record | None:
        """Return what is recorded under another key. A run that may write stores it under today's too."""
        stores = (store for store in self.stores if store.is_committed)
        if not (record := next(filter(None, (store.find([former_key]).get(former_key) for store in stores)), None)):
            return None
        self.former_keys.add(former_key)
        if self.mode.calls:
            about = self._about(call) | {"from": request_part(former_key)}
            self.stores[0].add(about, change(record) if change else record)
        return record

    def _replay(self, missing: dict[str, Call[Q]]) -> None:
        def take(found: dict[str, Record]) -> None:
            for key, record in found.items():
                self.answered[key] = self.read(record)
                del missing[key]
            self.replayed += len(found)

        for store in self.stores:
            if (store.is_committed or store is self.stores[0]) and missing:
                take(store.find(missing))
        take({key: record for key, call in missing.items() if (record := self.formerly(call))})
        for store in self.stores[1:]:
            if not store.is_committed and (keys := [key for key, call in missing.items() if not call.only_recorded]):
                found = store.find(keys)
                for key, record in found.items():
                    self.stores[0].add(self._about(missing[key]), record)
                take(found)

    def _ask(self, missing: dict[str, Call[Q]]) -> None:
        if self.mode is Mode.REPLAY:
            for key in missing:  # a later store knows better
                stores = reversed(self.stores) if self.stores[0].is_committed else self.stores
                reasons = (store.why_missing(key) for store in stores)
                self.answered[key] = next(filter(None, reasons), _NOT_WORTH_A_CALL)
            return
        for store in self.stores if self.mode is Mode.REFRESH else ():
            store.forget(missing)
        with self.lock:  # the relay asks from several threads
            source = self.source = self.source or self.start()
        calls = list(missing.values())

        def record(position: int, answer: A | NoReply) -> None:
            call = calls[position]
            if not isinstance(answer, NoReply):
                answer = self.as_received(answer)
                if (measures := measures_of(answer)).called:
                    self.paid.append(measures)
                if self.mode.calls and (objection := self.objection(call, answer)):
                    answer = NoReply(objection)
                elif self.mode.calls:
                    self.stores[0].add(self._about(call), self.as_stored(answer))
            self.answered[call.key] = answer

        source.answer([self.as_sent(call.question) for call in calls], record)

    def as_received(self, answer: A) -> A:
        return answer

    def as_stored(self, answer: A) -> A:
        return answer

    def as_sent(self, question: Q) -> Q:
        return question

    def _about(self, call: Call[Q]) -> dict[str, Any]:
        marks = {"for": call.owner, "refreshed": self.mode is Mode.REFRESH and call.key.endswith(".0")}
        return {"case": call.case_id, "key": call.key, **{name: mark for name, mark in marks.items() if mark}}


class RecordedModel(Recorder[Job, Reply]):
    """The responder for a target whose replies are recorded."""

    deterministic = False
    recorded = True

    def __init__(
        self,
        target: Target,
        stores: list[ReplyStore],
        mode: Mode,
        start: Callable[[], Source[Job, Reply]],
        format_1: Format1 | None = None,
        redacted: Callable[[Reply], Reply] = lambda reply: reply,
    ) -> None:
        super().__init__(target, stores, mode, start)
        self.key = RequestKeys(target)
        self.judge_key = RequestKeys(target, sees_order=False)  # its schema is our own, so nobody reorders it
        self.format_1 = format_1
        self.redacted = redacted

    @property
    def keys_used(self) -> list[str]:
        return [*super().keys_used, *(self.format_1.keys_used if self.format_1 else ())]

    def answer(self, jobs: list[Job], arrived: Arrived) -> None:
        keys = ((self.judge_key if job.owner else self.key)(job.request, job.sample, job.reworded) for job in jobs)
        calls = [Call(key, job, job.case_id, job.owner, job.only_recorded) for key, job in zip(keys, jobs, strict=True)]
        replies = self.replay_or_ask(calls)
        wanted = (pair for pair in zip(calls, replies, strict=True) if pair[0].question.needs_truth)
        if anew := {call.key: call for call, reply in wanted if isinstance(reply, Reply) and not reply.unredacted()}:
            self._ask(anew)
            replies = self.replay_or_ask(calls)
        for position, reply in enumerate(replies):
            arrived(position, reply)

    def as_received(self, answer: Reply) -> Reply:
        return self.redacted(answer)

    def formerly(self, call: Call[Job]) -> Record | None:
        job = call.question
        if job.formerly and job.owner:
            # Earlier releases showed the judge less. Their verdicts stand only until a call can replace them.
            if self.mode.calls or not (self.format_1 and self.format_1.is_of_earlier_release):
                return None
            key = self.judge_key(job.formerly, job.sample)
            return self.take_over(call, key) or self.format_1.find(key, job._replace(request=job.formerly), False)
        if job.formerly and job.formerly != job.request:
            record = self.take_over(call, self.key(job.formerly, job.sample, job.reworded))
            if record or not (job.case and job.case.check_vars):
                return record
        takes_over = self.mode.calls and self.stores[0].is_committed
        return self.format_1.find(call.key, call.question, takes_over) if self.format_1 else None

    def objection(self, call: Call[Job], answer: Reply) -> str | None:
        return call.question.objection(answer) if call.question.objection else None

    def as_sent(self, question: Job) -> Job:
        request = question.sent or question.request
        return question._replace(request=reworded(request, question.sample) if question.reworded else request)
