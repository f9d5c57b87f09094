"""Ask for the embeddings of several texts in one call."""

from collections.abc import Iterable
from math import ceil

from prompt_regress.domain import Reply
from prompt_regress.targets.responder import Arrived, Job, Responder

_TEXTS_IN_BATCH = 64
_FEW = 8  # a refused batch of no more texts is taken apart, not halved
_BYTES_IN_BATCH = 250_000  # no more tokens than bytes, so this stays within every provider's limit


class Batching:
    """Wraps a responder whose request has a message for each text, and whose reply a line for each."""

    def __init__(self, inner: Responder) -> None:
        self.inner = inner
        self.identity = inner.identity
        self.deterministic = inner.deterministic
        self.recorded = inner.recorded
        self.size = _TEXTS_IN_BATCH

    @property
    def calls(self) -> int:
        return self.inner.calls

    def answer(self, jobs: list[Job], arrived: Arrived) -> None:
        # The first batch finds out how many texts the server takes.
        everything = range(len(jobs))
        first = _batches(jobs, everything, self.size)[:1]
        self._settle(jobs, first, arrived)
        self._settle(jobs, _batches(jobs, everything[sum(map(len, first)) :], self.size), arrived)

    def close(self) -> None:
        self.inner.close()

    def _settle(self, jobs: list[Job], batches: list[list[int]], arrived: Arrived) -> None:
        """Splits what is refused, so that one overlong text does not spoil the others."""
        families = [batches]
        is_split = False
        while any(families):
            failed = self._send(jobs, [batch for family in families for batch in family], arrived)
            for family in families:
                if is_split and not any(batch in failed for batch in family):  # no text was at fault, but their number
                    self.size = min(self.size, len(family[0]))
            sizes = ((batch, ceil(len(batch) / 2) if len(batch) > _FEW else 1) for batch in failed if len(batch) > 1)
            families, is_split = [_batches(jobs, batch, size) for batch, size in sizes], True

    def _send(self, jobs: list[Job], batches: list[list[int]], arrived: Arrived) -> list[list[int]]:
        """Gives the batches that failed. The error of a single text is its reply."""
        failed: list[list[int]] = []

        def receive(number: int, reply: Reply) -> None:
            batch = batches[number]
            if reply.error:
                failed.append(batch)
            if len(batch) == 1:
                arrived(batch[0], reply)
            elif not reply.error:
                for position, part in zip(batch, _split(reply), strict=True):
                    arrived(position, part)

        self.inner.answer([_merge([jobs[position] for position in batch]) for batch in batches], receive)
        return sorted(failed)


def _batches(jobs: list[Job], positions: Iterable[int], most: int) -> list[list[int]]:
    batches: list[list[int]] = []
    room = 0
    for position in positions:
        size = len(jobs[position].request.query.encode())
        if not batches or len(batches[-1]) == most or size > room:
            batches.append([])
            room = _BYTES_IN_BATCH
        batches[-1].append(position)
        room -= size
    return batches


def _merge(jobs: list[Job]) -> Job:
    messages = tuple(job.request.messages[0] for job in jobs)
    return jobs[0]._replace(request=jobs[0].request._replace(messages=messages))


def _split(batch: Reply) -> list[Reply]:
    """The first reply carries the batch's tokens."""
    first, *others = batch.prose.split()
    return [batch._replace(prose=first), *(Reply(line, called=True) for line in others)]
