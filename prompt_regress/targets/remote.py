"""A target that is called: a model, a service or a program."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar

from prompt_regress.domain import Job, NoReply, Reply, Request, Target
from prompt_regress.net.client import Api, Budget
from prompt_regress.net.pool import Pool
from prompt_regress.providers import PROVIDERS, provider_for

A = TypeVar("A")
Progress = Callable[[str, int, int], None]  # a target's name, replies so far, replies wanted


class Remote(Generic[A]):
    def __init__(self, api: Api[Any, A], target: Target, budget: Budget, progress: Progress) -> None:
        self.name = target.name
        self.progress = progress
        self.pool = Pool(api, target.concurrency, target.retries, budget)

    @property
    def calls(self) -> int:
        return self.pool.calls

    def answer(self, questions: list[Any], arrived: Callable[[int, A | NoReply], None]) -> None:
        done = []

        def receive(position: int, answer: A | NoReply) -> None:
            arrived(position, answer)
            done.append(position)

        def show_progress() -> None:
            self.progress(self.name, len(done), len(questions))

        self.pool.run([one.request if isinstance(one, Job) else one for one in questions], receive, show_progress)
        show_progress()

    def close(self) -> None:
        self.pool.close()


class Unreachable:
    """A former target that cannot be asked any more."""

    calls = 0

    def __init__(self, why: str) -> None:
        self.why = why

    def answer(self, questions: list[Any], arrived: Callable[[int, NoReply], None]) -> None:
        for position in range(len(questions)):
            arrived(position, NoReply(self.why))

    def close(self) -> None:
        pass


def connect(target: Target, root: Path) -> Api[Request, Reply]:
    """Return the target's client, importing only the api that it uses."""
    if target.api in PROVIDERS:
        from prompt_regress.providers.client import Client

        return Client(target, provider_for(target.api))
    match target.api:
        case "http":
            from prompt_regress.targets.http import Http

            return Http(target)
        case "command":
            from prompt_regress.targets.command import Command

            return Command(target, root)
    raise AssertionError(f"no api {target.api}")
