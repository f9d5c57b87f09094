"""Replay a target's replies where they are recorded, and record what it answers to the rest."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from prompt_regress.model import Reply, Target, Usage
from prompt_regress.store.keys import RequestKeys
from prompt_regress.store.recordings import Recordings
from prompt_regress.targets.responder import Arrived, Job, Responder
from prompt_regress.targets.rewording import reworded

if TYPE_CHECKING:
    from prompt_regress.store.cache import Cache

_NOT_WORTH_A_CALL = Reply(error="it is not recorded", lacks="recording")


class Shelf(NamedTuple):
    """Where one target's replies are found."""

    own: Recordings
    past: list[Recordings]  # a git revision has the replies to its own prompts, even if they were pruned since
    unstaged: Callable[[], Recordings] | None  # the work tree's, if `own` comes from the git index
    cache: Callable[[], "Cache | None"]

    def find(self, key: str) -> Reply | None:
        if reply := self.own.replies.get(key):
            return reply
        return next((other.replies[key] for other in self.past if key in other.replies), None)


class Recorder:
    deterministic = False
    recorded = True

    def __init__(self, target: Target, shelf: Shelf, start: Callable[[], Responder] | None, refresh: bool) -> None:
        """`start` gives the responder that is wrapped, and is None offline. A replay never needs it, nor its key."""
        self.identity = target.identity
        self.target = target
        self.key = RequestKeys(target)
        self.shelf = shelf
        self.start = start
        self.refresh = refresh
        self.inner: Responder | None = None
        self.answered: dict[str, Reply] = {}  # by this command, errors too, so that nothing is asked twice
        self.replayed = 0
        self.format_1_key: RequestKeys | None = None  # for a target that had no sources then
        self.takes_over = False
        self.also_used: set[str] = set()
        self.lock = threading.Lock()

    @property
    def calls(self) -> int:
        return self.inner.calls if self.inner else 0

    def answer(self, jobs: list[Job], arrived: Arrived) -> None:
        keys = [self.key(job.request, job.sample, job.reworded) for job in jobs]
        missing: dict[str, Job] = {}
        for key, job in zip(keys, jobs, strict=True):
            if key in self.answered:
                continue
            if not self.refresh and (reply := self.shelf.find(key) or self._of_format_1(key, job)):
                self.answered[key] = reply
                self.replayed += 1
            elif not job.only_recorded:
                missing.setdefault(key, job)
        if missing:
            self._ask(missing)
        for position, key in enumerate(keys):
            arrived(position, self.answered.get(key, _NOT_WORTH_A_CALL))

    @property
    def keys_used(self) -> list[str]:
        return [*self.answered, *self.also_used]

    def replay_format_1(self, take_over: bool) -> None:
        self.format_1_key = RequestKeys(self.target._replace(sources=""))
        self.takes_over = take_over

    def usage(self) -> Usage:
        paid = [reply for reply in self.answered.values() if reply.called]
        tokens_in, tokens_out = sum(r.tokens_in or 0 for r in paid), sum(r.tokens_out or 0 for r in paid)
        return Usage(self.target, self.calls, self.replayed, tokens_in, tokens_out)

    def close(self) -> None:
        if self.inner:
            self.inner.close()
        self.shelf.own.close()

    def _of_format_1(self, key: str, job: Job) -> Reply | None:
        """A run that may write takes the reply over, so that it belongs to today's sources from then on."""
        request = job.request
        if job.case and job.case.check_vars:  # they were plain variables then
            request = request._replace(vars=job.case.vars)
        elif not self.format_1_key:
            return None
        former_key = (self.format_1_key or self.key)(request, job.sample, job.reworded)
        if reply := self.shelf.find(former_key):
            self.also_used.add(former_key)
            if self.takes_over:
                self.shelf.own.add(key, job.case_id, job.owner, reply, refreshed=False)
        return reply

    def _ask(self, missing: dict[str, Job]) -> None:
        if not self.start:
            self.answered |= {key: self._not_recorded(key) for key in missing}
            return
        self._take_from_cache(missing)
        keys = [key for key in missing if key not in self.answered]
        if not keys:
            return
        with self.lock:  # the relay asks from several threads
            inner = self.inner = self.inner or self.start()
        jobs = [_as_sent(missing[key]) for key in keys]

        def record(position: int, reply: Reply) -> None:
            key, job = keys[position], jobs[position]
            if inner.recorded and not reply.error:
                if job.objection and (objection := job.objection(reply)):
                    reply = reply._replace(error=objection)
                else:
                    self.shelf.own.add(key, job.case_id, job.owner, reply, self.refresh)
            self.answered[key] = reply

        inner.answer(jobs, record)

    def _take_from_cache(self, missing: dict[str, Job]) -> None:
        if not (cache := self.shelf.cache()):
            return
        if self.refresh:
            cache.forget(missing)
            return
        for key, reply in cache.find(missing).items():
            self.shelf.own.add(key, missing[key].case_id, missing[key].owner, reply, refreshed=False)
            self.answered[key] = reply
            self.replayed += 1

    def _not_recorded(self, key: str) -> Reply:
        name = self.target.name
        if self.shelf.unstaged and key in self.shelf.unstaged().replies:
            return Reply(error=f"the replies of {name} are recorded, but not staged", lacks="staging")
        return Reply(error=f"no recording from {name}, since {self.shelf.own.why_missing(key)}", lacks="recording")


def _as_sent(job: Job) -> Job:
    request = job.sent or job.request
    return job._replace(request=reworded(request, job.sample) if job.reworded else request)
