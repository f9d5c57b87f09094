"""A target that is called: a model, a service or a program."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from prompt_regress.domain import HttpRequest, Job, NoReply, Reply, Request, Target, cache_tokens, measures_of
from prompt_regress.net.client import Api, Budget
from prompt_regress.net.pool import Pool
from prompt_regress.providers import PROVIDERS, provider_for
from prompt_regress.targets.estimates import Guesses, estimate_tokens

A = TypeVar("A")
Progress = Callable[[str, int, int], None]  # a target's name, replies so far, replies wanted


class Remote(Generic[A]):
    def __init__(self, api: Api[Any, A], target: Target, budget: Budget, progress: Progress) -> None:
        self.name = target.name
        self.progress = progress
        self.pool = Pool(api, target.concurrency, target.retries, budget, partial(_cost, target))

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


def _cost(target: Target, question: Any, answer: Any) -> float:
    """Return what a call has cost. Tokens that the server did not count are guessed, as in a dry run."""
    if isinstance(answer, list):  # of embeddings
        return target.cost(answer[0].tokens_in or sum(map(estimate_tokens, question)), 0, 0, 0) or 0
    used = measures_of(answer)
    if used.tokens_in is None or used.tokens_out is None:
        guesses = Guesses(target, ())
        used = guesses.response(question).reply if isinstance(question, HttpRequest) else guesses.reply_to(question)
    return target.cost(used.tokens_in, used.tokens_out, *cache_tokens([used])) or 0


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
    if target.api == "http":
        from prompt_regress.targets.http import Http

        return Http(target)
    from prompt_regress.targets.command import Command

    return Command(target, root)
