"""Get a model's replies: from the recordings where they are, and by calling for the rest."""

import importlib
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from prompt_regress.files.tree import DiskTree, Tree
from prompt_regress.model import Reply, Request, Target, Usage
from prompt_regress.targets.api import Budget
from prompt_regress.targets.estimates import estimate_reply, usual_reply_tokens
from prompt_regress.targets.recordings import Keys, Recordings, request_part

if TYPE_CHECKING:
    from prompt_regress.targets.pool import Pool

_TEXTS_IN_BATCH = 64
_BYTES_IN_BATCH = 250_000  # no more tokens than bytes, so this stays within every provider's limit


class Policy(NamedTuple):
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
    owner: str = ""  # for a judge or embeddings: the target whose reply is being graded
    objection: Callable[[Reply], str | None] | None = None  # why a reply is unusable, and so an error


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
        self.planned = 0  # calls, in a dry run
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
            self.answered |= {key: estimate_reply(key, job.request, self.target, usual) for key, job in missing.items()}
            self.planned += len(self._batches(missing))
        elif missing:
            self._call(missing, self._batches(missing))
        return [self.answered[key] for key in keys]

    def also_replay_from(self, tree: Tree) -> None:
        """A past revision has the replies to its own prompts, even if they have been pruned since."""
        self.fallbacks.append(Recordings(tree, self.target, self.policy.warn))

    def keep(self, jobs: list[Job]) -> list[Reply]:
        """Mark the requests as in use without calling for them."""
        keys = [self.key(job.request, job.sample) for job in jobs]
        self.kept.update(keys)
        return [self._recorded(key) or Reply(error="not recorded") for key in keys]

    def prune(self, owner: str) -> int:
        """Every sample of a request that is in use stays."""
        used = set(map(request_part, {*self.answered, *self.kept}))
        return self.recordings.prune(
            lambda row: row.get("for", self.target.name) != owner or request_part(row["key"]) in used
        )

    def usage(self) -> Usage:
        paid = [reply for reply in self.answered.values() if reply.called]
        return Usage(
            self.target,
            self.pool.calls if self.pool else self.planned,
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

    def _batches(self, missing: dict[str, Job]) -> list[list[str]]:
        """The keys that each call answers. Only embeddings are asked for several at once."""
        if self.target.api != "embeddings":
            return [[key] for key in missing]
        batches: list[list[str]] = []
        room = 0
        for key, job in missing.items():
            size = len(job.request.query.encode())
            if not batches or len(batches[-1]) == _TEXTS_IN_BATCH or size > room:
                batches.append([])
                room = _BYTES_IN_BATCH
            batches[-1].append(key)
            room -= size
        return batches

    def _call(self, missing: dict[str, Job], batches: list[list[str]]) -> None:
        if not self.pool:
            # Only now, so that a replay needs no key and loads no network code.
            from prompt_regress.targets.pool import Pool

            module = importlib.import_module(f"prompt_regress.targets.{self.target.api}")
            api = module.connect(self.target, self.tree.root)
            self.pool = Pool(api, self.target.concurrency, self.target.retries, self.policy.budget)
        known, wanted = len(self.answered), sum(map(len, batches))
        refused: list[list[str]] = []

        def receive(position: int, whole: Reply) -> None:
            keys = batches[position]
            if whole.error and keys[1:]:  # one overlong text must not spoil the others
                refused.extend([key] for key in keys)
                return
            for key, reply in zip(keys, _split(whole) if keys[1:] else [whole], strict=True):
                job = missing[key]
                if not reply.error and job.objection and (objection := job.objection(reply)):
                    reply = reply._replace(error=objection)
                self.answered[key] = reply
                if not reply.error:
                    self.recordings.add(key, job.case_id, job.owner, reply, self.policy.refresh)

        def show_progress() -> None:
            self.policy.progress(self.target.name, len(self.answered) - known, wanted)

        self.pool.run([_merge([missing[key].request for key in keys]) for keys in batches], receive, show_progress)
        show_progress()
        if refused:
            self._call(missing, refused)


def _merge(requests: list[Request]) -> Request:
    return requests[0]._replace(messages=tuple(r.messages[0] for r in requests)) if requests[1:] else requests[0]


def _split(batch: Reply) -> list[Reply]:
    """The first reply carries the batch's tokens."""
    first, *others = batch.text.split()
    return [batch._replace(text=first), *(Reply(text, called=True) for text in others)]
