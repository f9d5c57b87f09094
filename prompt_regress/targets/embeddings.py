"""Embeddings: each text's is recorded by itself, and the missing ones are asked for in batches."""

from collections.abc import Callable, Iterable
from functools import cached_property
from math import ceil

from prompt_regress.domain import Call, Embedding, NoReply, Record, Reply
from prompt_regress.store.keys import TextKeys
from prompt_regress.targets.recorder import Recorder
from prompt_regress.targets.responder import Source

_TEXTS_IN_BATCH = 64
_FEW = 8  # a refused batch of no more texts is taken apart, not halved
_BYTES_IN_BATCH = 250_000  # no more tokens than bytes, so this stays within every provider's limit


_Arrived = Callable[[int, Embedding | NoReply], None]


class RecordedEmbeddings(Recorder[str, Embedding]):
    @cached_property
    def keys(self) -> TextKeys:
        return TextKeys(self.target, "embeddings")

    def call(self, text: str, case_id: str, owner: str) -> Call[str]:
        return Call(self.keys.of_embedding(text), text, case_id, owner)

    def read(self, record: Record) -> Embedding:
        if isinstance(record, Reply):  # it is stored as a text
            return Embedding(record.prose, record.tokens_in)
        return super().read(record)


class Batching:
    def __init__(self, inner: Source[list[str], list[Embedding]]) -> None:
        self.inner = inner
        self.size = _TEXTS_IN_BATCH

    @property
    def calls(self) -> int:
        return self.inner.calls

    def answer(self, texts: list[str], arrived: _Arrived) -> None:
        # The first batch finds out how many texts the server takes.
        everything = range(len(texts))
        first = _batches(texts, everything, self.size)[:1]
        self._settle(texts, first, arrived)
        self._settle(texts, _batches(texts, everything[sum(map(len, first)) :], self.size), arrived)

    def close(self) -> None:
        self.inner.close()

    def _settle(self, texts: list[str], batches: list[list[int]], arrived: _Arrived) -> None:
        """Send the batches and split those that are refused, so that one overlong text does not spoil the others."""
        families = [batches]
        is_split = False
        while any(families):
            failed = self._send(texts, [batch for family in families for batch in family], arrived)
            for family in families:
                if is_split and not any(batch in failed for batch in family):  # no text was at fault, but their number
                    self.size = min(self.size, len(family[0]))
            sizes = ((batch, ceil(len(batch) / 2) if len(batch) > _FEW else 1) for batch in failed if len(batch) > 1)
            families, is_split = [_batches(texts, batch, size) for batch, size in sizes], True

    def _send(self, texts: list[str], batches: list[list[int]], arrived: _Arrived) -> list[list[int]]:
        """Return the batches that failed. The error of a single text is its answer."""
        failed: list[list[int]] = []

        def receive(number: int, answer: list[Embedding] | NoReply) -> None:
            batch = batches[number]
            if not isinstance(answer, NoReply):
                for position, embedding in zip(batch, answer, strict=True):
                    arrived(position, embedding)
                return
            failed.append(batch)
            if len(batch) == 1:
                arrived(batch[0], answer)

        self.inner.answer([[texts[position] for position in batch] for batch in batches], receive)
        return sorted(failed)


def _batches(texts: list[str], positions: Iterable[int], most: int) -> list[list[int]]:
    batches: list[list[int]] = []
    room = 0
    for position in positions:
        size = len(texts[position].encode())
        if not batches or len(batches[-1]) == most or size > room:
            batches.append([])
            room = _BYTES_IN_BATCH
        batches[-1].append(position)
        room -= size
    return batches
