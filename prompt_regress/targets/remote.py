"""A target that is called: a model, a service or a program."""

from collections.abc import Callable
from pathlib import Path

from prompt_regress.domain import Reply, Target
from prompt_regress.net.client import Api, Budget
from prompt_regress.net.pool import Pool
from prompt_regress.providers import PROVIDERS, provider_for
from prompt_regress.targets.responder import Arrived, Job

Progress = Callable[[str, int, int], None]  # a target's name, replies so far, replies wanted


class Remote:
    deterministic = False
    recorded = True

    def __init__(self, target: Target, root: Path, budget: Budget, progress: Progress) -> None:
        self.identity = target.identity
        self.name = target.name
        self.progress = progress
        self.pool = Pool(connect(target, root), target.concurrency, target.retries, budget)

    @property
    def calls(self) -> int:
        return self.pool.calls

    def answer(self, jobs: list[Job], arrived: Arrived) -> None:
        done = []

        def receive(position: int, reply: Reply) -> None:
            arrived(position, reply)
            done.append(position)

        def show_progress() -> None:
            self.progress(self.name, len(done), len(jobs))

        self.pool.run([job.request for job in jobs], receive, show_progress)
        show_progress()

    def close(self) -> None:
        self.pool.close()


def connect(target: Target, root: Path) -> Api:
    """Only the api that is asked for is loaded."""
    if target.api in PROVIDERS:
        from prompt_regress.providers.client import Client

        return Client(target, provider_for(target.api))
    match target.api:
        case "embeddings":
            from prompt_regress.providers.embeddings import Embeddings

            return Embeddings(target)
        case "http":
            from prompt_regress.targets.http import Http

            return Http(target)
        case "relay":
            from prompt_regress.app.upstream import Upstream

            return Upstream(target, root)
        case "command":
            from prompt_regress.targets.command import Command

            return Command(target, root)
    raise AssertionError(f"no api {target.api}")
