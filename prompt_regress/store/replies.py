"""The places where replies are kept, and how a command uses them.

A recorder asks an ordered list of stores, and the first of them takes what is new. A new place is a subclass of
`ReplyStore`, and a line in `Recorders.stores`.
"""

from collections.abc import Collection
from enum import Enum

from prompt_regress.domain import NoReply, Record
from prompt_regress.store.jsonl import Row


class Mode(Enum):
    REPLAY = "only what is recorded"
    RECORD = "call for what is missing"
    REFRESH = "call for everything"
    ESTIMATE = "guess at what is missing"
    ESTIMATE_ALL = "guess at everything"

    @property
    def replays(self) -> bool:
        return self not in (Mode.REFRESH, Mode.ESTIMATE_ALL)

    @property
    def calls(self) -> bool:
        return self in (Mode.RECORD, Mode.REFRESH)

    @property
    def estimates(self) -> bool:
        return self in (Mode.ESTIMATE, Mode.ESTIMATE_ALL)


class ReplyStore:
    """One target's replies in one place. This base class holds none, and drops what it is given."""

    is_committed = False  # every clone has it, so what is found here need not be copied to the first store

    def find(self, keys: Collection[str]) -> dict[str, Record]:
        return {}

    def add(self, about: Row, record: Record) -> None:
        """Store a record, from any thread. `about` has the key, and whatever else the store may want to know."""

    def forget(self, keys: Collection[str]) -> None:
        """Drop every sample of these requests, since they may be those of a model that has drifted."""

    def why_missing(self, key: str) -> NoReply | None:
        return None

    def close(self) -> None:
        pass
