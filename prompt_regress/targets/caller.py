"""Get a model's replies to a batch of requests."""

import importlib
from collections.abc import Callable

from prompt_regress.model import Reply, Request, Target, Usage
from prompt_regress.targets.pool import Pool

Progress = Callable[[str, int, int], None]  # a target's name, replies so far, replies wanted


class Caller:
    def __init__(self, target: Target, progress: Progress) -> None:
        self.target = target
        self.progress = progress
        api = importlib.import_module(f"prompt_regress.targets.{target.api}").connect(target)
        self.pool = Pool(api, target.concurrency, target.retries)

    def answer(self, requests: list[Request]) -> list[Reply]:
        replies: dict[int, Reply] = {}
        self.pool.run(
            requests, replies.__setitem__, lambda: self.progress(self.target.name, len(replies), len(requests))
        )
        return [replies[position] for position in range(len(requests))]

    def usage(self) -> Usage:
        return Usage(self.target, self.pool.calls)

    def close(self) -> None:
        self.pool.stop("the run was stopped")
        self.pool.api.close()
