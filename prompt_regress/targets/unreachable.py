"""A former target that cannot be asked any more."""

from prompt_regress.domain import Reply, Target
from prompt_regress.targets.responder import Arrived, Job


class Unreachable:
    deterministic = False
    recorded = False
    calls = 0

    def __init__(self, target: Target, why: str) -> None:
        self.identity = target.identity
        self.reply = Reply(error=why)

    def answer(self, jobs: list[Job], arrived: Arrived) -> None:
        for position in range(len(jobs)):
            arrived(position, self.reply)

    def close(self) -> None:
        pass
