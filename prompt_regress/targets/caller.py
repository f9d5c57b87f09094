"""Get a model's replies: from the recordings where they are, and by calling for the rest."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from prompt_regress.files.tree import DiskTree, Tree
from prompt_regress.model import Reply, Request, Target, Usage
from prompt_regress.targets.estimates import estimate_reply, usual_reply_tokens
from prompt_regress.targets.pool import Budget, Pool
from prompt_regress.targets.recordings import Keys, Recordings, request_part


@dataclass(frozen=True)
class Policy:
    """How one command treats all of its targets."""

    progress: Callable[[str, int, int], None]  # a target's name, replies so far, replies wanted
    warn: Callable[[str], None]
    budget: Budget
    offline: bool = False
    refresh: bool = False
    dry_run: bool = False  # estimate replies instead of calling for them


class Job(NamedTuple):
    request: Request
    sample: int
    case_id: str


class Caller:
    def __init__(self, target: Target, tree: Tree, policy: Policy) -> None:
        self.target = target
        self.tree = tree
        self.policy = policy
        self.key = Keys(target)
        self.recordings = Recordings(tree, target, policy.warn)
        self.fallbacks: list[Recordings] = []
        self.answered: dict[str, Reply] = {}  # by this command, errors too, so that nothing is asked twice
        self.kept: set[str] = set()
        self.replayed = 0
        self.pool: Pool | None = None

    def answer(self, jobs: list[Job]) -> list[Reply]:
        keys = [self.key(job.request, job.sample) for job in jobs]
        missing: dict[str, Job] = {}
        for key, job in zip(keys, jobs, strict=True):
            if key in self.answered:
                continue
            if not self.policy.refresh and (reply := self._recorded(key)):
                self.answered[key] = reply
                self.replayed += 1
            elif self.policy.offline:
                self.answered[key] = self._not_recorded(key)
            else:
                missing.setdefault(key, job)
        if missing and self.policy.dry_run:
            usual = usual_reply_tokens(self.recordings.replies.values())
            self.answered |= {key: estimate_reply(job.request, self.target, usual) for key, job in missing.items()}
        elif missing:
            self._call(missing)
        return [self.answered[key] for key in keys]

    def also_replay_from(self, tree: Tree) -> None:
        """A past revision has the replies to its own prompts, even if they have been pruned since."""
        self.fallbacks.append(Recordings(tree, self.target, self.policy.warn))

    def keep(self, jobs: list[Job]) -> list[Reply]:
        """Mark the requests as in use without calling for them."""
        keys = [self.key(job.request, job.sample) for job in jobs]
        self.kept.update(keys)
        return [self._recorded(key) or Reply(error="not recorded") for key in keys]

    def prune(self) -> int:
        """Every sample of a request that is in use stays."""
        used = set(map(request_part, {*self.answered, *self.kept}))
        return self.recordings.prune(lambda row: request_part(row["key"]) in used)

    def usage(self) -> Usage:
        paid = [reply for reply in self.answered.values() if reply.called]
        return Usage(
            self.target,
            self.pool.calls if self.pool else len(paid),
            self.replayed,
            sum(reply.tokens_in or 0 for reply in paid),
            sum(reply.tokens_out or 0 for reply in paid),
        )

    def close(self) -> None:
        if self.pool:
            self.pool.close()
        self.recordings.close()

    def _recorded(self, key: str) -> Reply | None:
        if reply := self.recordings.replies.get(key):
            return reply
        return next((other.replies[key] for other in self.fallbacks if key in other.replies), None)

    def _not_recorded(self, key: str) -> Reply:
        if not isinstance(self.tree, DiskTree) and key in self._work_tree.replies:
            return Reply(error=f"the replies of {self.target.name} are recorded, but not staged", lacks="staging")
        why = self.recordings.why_missing(key)
        return Reply(error=f"no recording from {self.target.name}, since {why}", lacks="recording")

    @cached_property
    def _work_tree(self) -> Recordings:
        return Recordings(DiskTree(self.tree.root), self.target, self.policy.warn)

    def _call(self, missing: dict[str, Job]) -> None:
        if not self.pool:
            # Only now, so that a replay needs no key and loads no network code.
            api = importlib.import_module(f"prompt_regress.targets.{self.target.api}").connect(
                self.target, self.tree.root
            )
            self.pool = Pool(api, self.target.concurrency, self.target.retries, self.policy.budget)
        keys, known = list(missing), len(self.answered)

        def receive(position: int, reply: Reply) -> None:
            key = keys[position]
            self.answered[key] = reply
            if not reply.error:
                self.recordings.add(key, missing[key].case_id, reply)

        def show_progress() -> None:
            self.policy.progress(self.target.name, len(self.answered) - known, len(keys))

        self.pool.run([job.request for job in missing.values()], receive, show_progress)
        show_progress()
