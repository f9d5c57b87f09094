"""Pick varied inputs from a stream, in bounded memory.

The picks come from a random pool of wordings, with a few more for each label so that rare labels are in it.
"""

import hashlib
import heapq
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from math import hypot, log
from typing import Generic, NamedTuple, TypeVar

from prompt_regress.intake.entries import Position

T = TypeVar("T")
_MIN_POOL = 5_000
_MAX_LABELS = 1_000
_POOL_PER_LABEL = 20
_MAX_WORDS = 40  # from each end of a query
_NEIGHBOURS, _NEAR, _NEIGHBOUR_WEIGHT = 6, 0.3, 0.7
_WORD = re.compile(r"[\u2e80-\u9fff]|[^\W\d\u2e80-\u9fff]+")


def rank(seed: int, text: str) -> bytes:
    """Hash a text to a rank that is the same on every machine, wherever the text stands in the log."""
    return hashlib.blake2b(f"{seed} {text}".encode(errors="replace"), digest_size=8).digest()


class LowestRanked(Generic[T]):
    """The items with the lowest ranks, one for each rank. With hashes for ranks, that is a uniform sample."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.kept: dict[bytes, T] = {}
        self.ceiling: bytes | None = None

    def offer(self, rank: bytes, item: T) -> None:
        if self.ceiling is None or rank < self.ceiling:
            self.kept.setdefault(rank, item)
            if len(self.kept) > 2 * self.size:
                self.kept = dict(self.items())
                self.ceiling = max(self.kept)

    def items(self) -> list[tuple[bytes, T]]:
        return [(rank, self.kept[rank]) for rank in heapq.nsmallest(self.size, self.kept)]


class Candidate(NamedTuple):
    rank: bytes
    position: Position
    words: str
    label: str


def _keywords(query: str) -> str:
    """Return a query's words without its numbers, which make no other kind of query."""
    words = _WORD.findall((query if len(query) < 2000 else f"{query[:1000]} {query[-1000:]}").casefold())
    return " ".join(words if len(words) <= 2 * _MAX_WORDS else words[:_MAX_WORDS] + words[-_MAX_WORDS:])


class Candidates:
    def __init__(self, wanted: int, seed: int) -> None:
        self.seed = seed
        self.by_input = LowestRanked[Candidate](3 * wanted)
        self.by_wording = LowestRanked[Candidate](max(_MIN_POOL, 3 * wanted))
        self.by_label: dict[str, LowestRanked[Candidate]] = {}

    def offer(self, position: Position, whole_input: str, query: str, label: str) -> None:
        candidate = Candidate(rank(self.seed, whole_input), position, _keywords(query), label[:200])
        self.by_input.offer(candidate.rank, candidate)
        wording = rank(self.seed, candidate.words)
        self.by_wording.offer(wording, candidate)
        if candidate.label in self.by_label:
            self.by_label[candidate.label].offer(wording, candidate)
        elif len(self.by_label) < _MAX_LABELS:
            self.by_label.setdefault(candidate.label, LowestRanked(_POOL_PER_LABEL)).offer(wording, candidate)

    def most_varied(self, present: Iterable[tuple[str, str]]) -> Iterator[Position]:
        """Yield candidates, each of the label with the fewest cases so far, and the least like any case.

        `present` has the query and the label of each case that the golden set has already.
        """
        samples = (self.by_input, self.by_wording, *self.by_label.values())
        candidates = sorted({one.rank: one for sample in samples for _, one in sample.items()}.values())
        similarity, taken = _Similarity([one.words for one in candidates]), Counter[str]()
        for query, label in present:
            similarity.add(_keywords(query))
            taken[label] += 1
        # Labels that are nearly all different, such as whole replies, say nothing of a query's kind.
        has_labels = len(self.by_label) < _MAX_LABELS

        def order(number: int) -> tuple[bool, int, float, int]:
            nearest = similarity.nearest[number]
            return nearest > 0.999, taken[candidates[number].label] if has_labels else 0, nearest, number

        waiting = sorted(map(order, range(len(candidates))))
        while waiting:  # an order only ever grows, so a stale one is put back
            number = (first := heapq.heappop(waiting))[-1]
            if first != order(number):
                heapq.heappush(waiting, order(number))
                continue
            yield candidates[number].position
            similarity.add(candidates[number].words)
            taken[candidates[number].label] += 1


class _Similarity:
    """For each text, the cosine to the nearest of those that were added. Rare words weigh most."""

    def __init__(self, texts: list[str]) -> None:
        counts = Counter(word for text in texts for word in set(text.split()))
        self.weights = {word: log((len(texts) + 1) / count) for word, count in counts.items()}
        self.texts = texts
        self.nearest = [0.0] * len(texts)
        self.having: dict[str, list[int]] = {}
        self.lengths = [self._length(text) for text in texts]
        for number, text in enumerate(texts):
            for word in set(text.split()):
                self.having.setdefault(word, []).append(number)

    def add(self, text: str) -> None:
        """Count a text as taken, and partly its neighbours, which have other words for the same thing."""
        cosines = self._raise_nearest(text, 1)
        for number in heapq.nlargest(_NEIGHBOURS + 1, cosines, key=cosines.__getitem__):
            if cosines[number] > _NEAR:
                self._raise_nearest(self.texts[number], _NEIGHBOUR_WEIGHT)

    def _raise_nearest(self, text: str, weight: float) -> dict[int, float]:
        products: dict[int, float] = {}
        for word in sorted(set(text.split()) & self.weights.keys()):
            square = self.weights[word] ** 2
            for number in self.having[word]:
                products[number] = products.get(number, 0) + square
        length = self._length(text)
        cosines = {number: round(product / length / self.lengths[number], 6) for number, product in products.items()}
        for number, cosine in cosines.items():
            self.nearest[number] = max(self.nearest[number], weight * cosine)
        return cosines

    def _length(self, text: str) -> float:
        return hypot(*(self.weights.get(word, 1) for word in sorted(set(text.split()))))
