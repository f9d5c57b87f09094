"""Replay a target's replies where they are recorded, and record what it answers to the rest."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from prompt_regress.domain import Reply, Request, Target, Usage, cache_tokens
from prompt_regress.store.keys import RequestKeys, request_part
from prompt_regress.store.recordings import Recordings
from prompt_regress.targets.responder import Arrived, Job, Responder
from prompt_regress.targets.rewording import reworded

if TYPE_CHECKING:
    from prompt_regress.store.cache import Cache

_NOT_WORTH_A_CALL = Reply(error="it is not recorded", lacks="recording")


# Whether a job's order is known not to be the one that was recorded; given which requests have replies of their own.
IsReordered = Callable[[Job, Callable[[Request], bool]], bool]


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
        self.unordered_key = RequestKeys(target, sees_order=False)
        self.is_reordered: IsReordered = lambda *_: False
        self.shelf = shelf
        self.start = start
        self.refresh = refresh
        self.inner: Responder | None = None
        self.answered: dict[str, Reply] = {}  # by this command, errors too, so that nothing is asked twice
        self.replayed = 0
        self.format_1_key: RequestKeys | None = None  # for a target that had no sources then
        self.takes_over = False  # replies of format 1, as a run that may write does
        self.also_used: set[str] = set()
        self.lock = threading.Lock()

    @property
    def calls(self) -> int:
        return self.inner.calls if self.inner else 0

    def answer(self, jobs: list[Job], arrived: Arrived) -> None:
        # The judge's schema is our own, so nobody reorders it.
        keys = [(self.unordered_key if job.owner else self.key)(job.request, job.sample, job.reworded) for job in jobs]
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

    def replay_without_sources(self) -> None:
        self.format_1_key = RequestKeys(self.target._replace(sources=""), sees_order=False)

    def usage(self) -> Usage:
        paid = [reply for reply in self.answered.values() if reply.called]
        tokens_in, tokens_out = sum(r.tokens_in or 0 for r in paid), sum(r.tokens_out or 0 for r in paid)
        return Usage(self.target, self.calls, self.replayed, tokens_in, tokens_out, cache_tokens(paid))

    def close(self) -> None:
        if self.inner:
            self.inner.close()
        self.shelf.own.close()

    def _of_format_1(self, key: str, job: Job) -> Reply | None:
        """A run that may write takes the reply over, so that it belongs to today's sources and order from then on."""
        request = job.request
        if job.case and job.case.check_vars:  # they were plain variables then
            request = request._replace(vars=job.case.vars)
        former_key = (self.format_1_key or self.unordered_key)(request, job.sample, job.reworded)
        if former_key == key or not (reply := self.shelf.find(former_key)):
            return None
        has_order = key != self.unordered_key(job.request, job.sample, job.reworded)
        if has_order and not self._had_this_order(request_part(former_key), request_part(key), job):
            return None
        self.also_used.add(former_key)
        if self.takes_over and (self.format_1_key or has_order):
            self._take_over(former_key, key, job, reply)
        return reply

    def _had_this_order(self, former: str, request: str, job: Job) -> bool:
        def has_own_replies(request: Request) -> bool:
            return bool(self.shelf.find(self.key(request, 0)))

        if heir := self.shelf.own.heirs.get(former):
            return heir == request
        return not has_own_replies(job.request) and not self.is_reordered(job, has_own_replies)

    def _take_over(self, former_key: str, key: str, job: Job, reply: Reply) -> None:
        """With its other samples, which would count as unused from now on."""
        own, former = self.shelf.own, request_part(former_key)
        replies = {key: reply}
        for sample in self._former_samples.get(former, ()):
            replies[f"{request_part(key)}.{sample}"] = own.replies[f"{former}.{sample}"]
        for new_key, one in replies.items():
            if new_key not in own.replies:
                own.add(new_key, job.case_id, job.owner, one, refreshed=False, taken_from=former)

    @cached_property
    def _former_samples(self) -> dict[str, list[str]]:
        samples: dict[str, list[str]] = {}
        for key in list(self.shelf.own.replies):
            request, _, sample = key.rpartition(".")
            samples.setdefault(request, []).append(sample)
        return samples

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
