"""Find replies under the keys of format 1.

Those keys know neither a target's sources, nor the order of a schema's properties, nor that a variable can be a
check. So such a reply counts only while the project's history shows no change in what its key left out.
The same holds for the modules that a command imports, which the keys of format 2 do not know either.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Protocol

from prompt_regress.domain import Job, Record, Request, Target
from prompt_regress.store.keys import RequestKeys, request_part, unordered_identity
from prompt_regress.store.recordings import Recordings


class History(Protocol):
    """What git and the accepted results tell of one target."""

    def sources_without_imports(self) -> str: ...

    def sources_changed(self, former: str) -> bool: ...

    def target_was_reordered(self) -> bool: ...

    def prompt_was_reordered(self, job: Job, has_own_replies: Callable[[Request], bool]) -> bool: ...


def possible_keys(target: Target) -> Callable[[Job], Iterator[str]]:
    """Return a function that gives a job's key of today, and then those that it may have had."""
    today, unordered = RequestKeys(target), RequestKeys(target, sees_order=False)
    without_sources = RequestKeys(target._replace(sources=""), sees_order=False)

    def keys(job: Job) -> Iterator[str]:
        yield today(job.request, job.sample)
        yield from (key(_as_then(job), job.sample) for key in (unordered, without_sources))

    return keys


def _as_then(job: Job) -> Request:
    return job.request._replace(vars=job.case.vars) if job.case and job.case.check_vars else job.request


class Format1:
    def __init__(self, target: Target, recordings: list[Recordings], history: Callable[[], History]) -> None:
        """The project's own `recordings` come first."""
        self.target = target
        self.recordings = recordings
        self.own = recordings[0]
        self.history = history
        self.today = RequestKeys(target)
        self.unordered = RequestKeys(target, sees_order=False)
        sources = self._former_sources()
        self.ignores_sources = sources != target.sources and not history().sources_changed(sources)
        self.as_then = target._replace(sources=sources) if self.ignores_sources else target
        self.is_format_2 = self.ignores_sources and self.own.formats != {1}
        self.former = RequestKeys(self.as_then, sees_order=self.is_format_2)
        self.keys_used: set[str] = set()
        if self.ignores_sources:
            self.own.warn(
                f"the recordings of {target.name} may predate a change to its sources; --refresh records them again"
            )

    @property
    def is_of_earlier_release(self) -> bool:
        return any(one.formats & {1, 2} for one in self.recordings)

    def _former_sources(self) -> str:
        """Return what the stored keys know of the target's sources."""
        if not self.target.sources or self.own.formats == {1}:
            return ""
        if "command" in self.target.settings and self.own.formats - {1} == {2}:
            return self.history().sources_without_imports()
        return self.target.sources

    def is_todays_target(self, identity: str) -> bool:
        """Tell whether accepted results with this identity were given by the target as it is now."""
        if self.is_format_2:
            return identity == self.as_then.identity
        if identity != unordered_identity(self.target._replace(sources="")):
            return False
        return (not self.target.sources or self.ignores_sources) and not self.history().target_was_reordered()

    def find(self, key: str, job: Job, takes_over: bool) -> Record | None:
        """Find a reply under its old key. `takes_over` copies it, which ties it to today's sources and order."""
        former_key = self.former(job.request if self.is_format_2 else _as_then(job), job.sample, job.reworded)
        if former_key == key or not (reply := self._stored(former_key)):
            return None
        has_order = not self.is_format_2 and key != self.unordered(job.request, job.sample, job.reworded)
        if has_order and not self._had_this_order(request_part(former_key), request_part(key), job):
            return None
        self.keys_used.add(former_key)
        if takes_over and (self.ignores_sources or has_order):
            self._take_over(request_part(former_key), key, job, reply)
        return reply

    def _stored(self, key: str) -> Record | None:
        return next((one.replies[key] for one in self.recordings if key in one.replies), None)

    def _had_this_order(self, former: str, request: str, job: Job) -> bool:
        def has_own_replies(request: Request) -> bool:
            return bool(self._stored(self.today(request, 0)))

        if heir := self.own.heirs.get(former):
            return heir == request
        if has_own_replies(job.request) or self.history().target_was_reordered():
            return False
        return not self.history().prompt_was_reordered(job, has_own_replies)

    def _take_over(self, former: str, key: str, job: Job, reply: Record) -> None:
        """Copy the reply to its new key, with the request's other samples, which would otherwise count as unused."""
        replies = {key: reply}
        for sample in self._samples.get(former, ()):
            replies[f"{request_part(key)}.{sample}"] = self.own.replies[f"{former}.{sample}"]
        for new_key, one in replies.items():
            if new_key not in self.own.replies:
                owner = {"for": job.owner} if job.owner else {}
                self.own.add({"case": job.case_id, "key": new_key, **owner, "from": former}, one)

    @cached_property
    def _samples(self) -> dict[str, list[str]]:
        samples: dict[str, list[str]] = {}
        for key in list(self.own.replies):
            request, _, sample = key.rpartition(".")
            samples.setdefault(request, []).append(sample)
        return samples
