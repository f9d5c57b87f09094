"""Ask for the embeddings of several texts in one call."""

from prompt_regress.model import Reply
from prompt_regress.targets.responder import Arrived, Job, Responder

_TEXTS_IN_BATCH = 64
_BYTES_IN_BATCH = 250_000  # no more tokens than bytes, so this stays within every provider's limit


class Batching:
    """Wraps a responder whose request has a message for each text, and whose reply a line for each."""

    def __init__(self, inner: Responder) -> None:
        self.inner = inner
        self.identity = inner.identity
        self.deterministic = inner.deterministic
        self.recorded = inner.recorded

    @property
    def calls(self) -> int:
        return self.inner.calls

    def answer(self, jobs: list[Job], arrived: Arrived) -> None:
        # One overlong text must not spoil the others of its batch.
        refused = self._send(jobs, _batches(jobs), arrived)
        if refused:
            self._send(jobs, [[position] for position in refused], arrived)

    def close(self) -> None:
        self.inner.close()

    def _send(self, jobs: list[Job], batches: list[list[int]], arrived: Arrived) -> list[int]:
        """Gives the jobs whose batch was refused."""
        refused: list[int] = []

        def receive(number: int, reply: Reply) -> None:
            batch = batches[number]
            if len(batch) == 1:
                arrived(batch[0], reply)
            elif reply.error:
                refused.extend(batch)
            else:
                for position, part in zip(batch, _split(reply), strict=True):
                    arrived(position, part)

        self.inner.answer([_merge([jobs[position] for position in batch]) for batch in batches], receive)
        return refused


def _batches(jobs: list[Job]) -> list[list[int]]:
    batches: list[list[int]] = []
    room = 0
    for position, job in enumerate(jobs):
        size = len(job.request.query.encode())
        if not batches or len(batches[-1]) == _TEXTS_IN_BATCH or size > room:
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
