"""Pair the steps of two runs of an application by the prompt that they come from. Reports and blame share this."""

import re
from collections import defaultdict, deque
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from prompt_regress.domain import Outcome, Sent, Step
from prompt_regress.gate.comparison import Comparison

_SIMILAR = 0.5  # the share of their words that a prompt and its edited form have in common
_MIN_ID_LENGTH = 8  # a shorter id of a tool call could be any other text too
_TOOLS = "[tools]\n"


class AppStep(NamedTuple):
    """A request that code made, and the reply."""

    number: int  # in its run, from 1
    sent: Sent
    reply: str

    @property
    def tools(self) -> tuple[str, ...]:
        return tuple(takewhile(lambda part: part.startswith(_TOOLS), self.sent.parts))

    @property
    def messages(self) -> tuple[str, ...]:
        return self.sent.parts[len(self.tools) :]

    @property
    def results(self) -> tuple[str, ...]:
        """Return what tools gave since the model last spoke."""
        return tuple(takewhile(lambda part: part.startswith("[tool]\n"), reversed(self.messages)))

    @property
    def prompt(self) -> str:
        """Return the system text or, where there is none, the first message."""
        return self.sent.system or "".join(self.messages[:1]).partition("\n")[2]

    @property
    def request(self) -> tuple[str, tuple[str, ...], str]:
        return self.sent.system, self.sent.parts, self.sent.settings


class StepPair(NamedTuple):
    before: AppStep | None  # None if the step is new
    after: AppStep | None  # None if it no longer runs

    @property
    def step(self) -> AppStep:
        step = self.after or self.before
        assert step
        return step

    @property
    def has_same_request(self) -> bool:
        return bool(self.before and self.after and self.before.request == self.after.request)

    @property
    def has_same_reply(self) -> bool:
        return bool(self.before and self.after and self.before.reply == self.after.reply)

    @property
    def goes_alike(self) -> bool:
        """Tell whether the model and the tools did the same up to here, whatever the prompt says."""
        old, new = self
        return bool(old and new and self.has_same_reply and old.messages[1:] == new.messages[1:])


class Pairing:
    def __init__(self, comparison: Comparison) -> None:
        assert comparison.reference
        self.reference, self.candidate = comparison.reference, comparison.candidate
        self._unedited_lines = comparison.unedited
        old, new = (
            {step.prompt for outcome in result.outcomes.values() for step in steps_of(outcome)}
            for result in (self.reference, self.candidate)
        )
        self._unedited = old & new

    def of(self, id: str) -> list[StepPair]:
        """Return the steps of both sides' runs of a case, in their order."""
        before, after = self.reference.outcomes[id], self.candidate.outcomes[id]
        old, new = steps_of(before), steps_of(after)
        partners = self._partners(old, new)
        old = _with_new_ids(old, _made(before), _made(after), partners)
        gone, pairs = deque(sorted(set(range(len(old))) - set(partners.values()))), []
        for n, step in enumerate(new):
            while gone and gone[0] <= partners.get(n, n):
                pairs.append(StepPair(old[gone.popleft()], None))
            pairs.append(StepPair(old[partners[n]] if n in partners else None, step))
        return pairs + [StepPair(old[n], None) for n in gone]

    def _partners(self, old: list[AppStep], new: list[AppStep]) -> dict[int, int]:
        """Map the position of each new step to that of its old one, the surest first."""
        partners: dict[int, int] = {}
        free = dict(enumerate(old))
        for trait in ("request", "prompt"):
            waiting: dict[object, deque[int]] = defaultdict(deque)
            for n, step in free.items():
                waiting[getattr(step, trait)].append(n)
            for n, step in enumerate(new):
                if n not in partners and (same := waiting.get(getattr(step, trait))):
                    partners[n] = same.popleft()
                    del free[partners[n]]
        edited = [(n, step) for n, step in enumerate(new) if n not in partners and step.prompt not in self._unedited]
        candidates = sorted(
            (-score, m, n)
            for n, step in edited
            for m, former in free.items()
            if former.prompt not in self._unedited and (score := _likeness(former.prompt, step.prompt)) >= _SIMILAR
        )
        for _, m, n in candidates:
            if n not in partners and m in free and not self._are_siblings(old[m].prompt, new[n].prompt):
                partners[n] = m
                del free[m]
        # Until the model answers otherwise, only an edit can put another prompt in a step's place.
        for n, (former, step) in enumerate(zip(old, new, strict=False)):
            if n not in partners and n in free:
                partners[n] = n
            if former.reply != step.reply:
                break
        return partners

    def _are_siblings(self, old: str, new: str) -> bool:
        """Tell whether two similar prompts each have a line of their own that was not edited."""
        was, now = set(old.split("\n")), set(new.split("\n"))
        return bool((was - now) & self._unedited_lines and (now - was) & self._unedited_lines)


def steps_of(outcome: Outcome) -> list[AppStep]:
    return [AppStep(n, step.sent, step.reply.text) for n, step in enumerate(_made(outcome), 1) if step.sent]


def parting(pairs: list[StepPair]) -> int | None:
    """Return the position of the first step that goes otherwise, or else of the first with another request."""
    otherwise = (n for n, pair in enumerate(pairs) if not pair.goes_alike)
    return next(otherwise, next((n for n, pair in enumerate(pairs) if not pair.has_same_request), None))


def _made(outcome: Outcome) -> list[Step]:
    return [step for reply in outcome.transcript for step in reply.steps if step.sent]


@lru_cache(maxsize=1024)
def _likeness(one: str, other: str) -> float:
    ours, theirs = (set(re.findall(r"[a-z0-9]+|\w", text.lower())) for text in (one, other))
    return 2 * len(ours & theirs) / max(len(ours) + len(theirs), 1)


def _with_new_ids(steps: list[AppStep], old: list[Step], new: list[Step], partners: dict[int, int]) -> list[AppStep]:
    """Give the old calls the new ones' ids. A provider draws them anew each time, and some apps quote them."""
    ids = {
        was.id: now.id
        for n, m in partners.items()
        for was, now in zip(old[m].reply.calls, new[n].reply.calls, strict=False)
        if len(was.id) >= _MIN_ID_LENGTH and was.id != now.id
    }
    if not ids:
        return steps
    pattern = re.compile("|".join(map(re.escape, sorted(ids, key=len, reverse=True))))
    parts = {part for step in steps for part in step.sent.parts}
    renamed = {part: pattern.sub(lambda found: ids[found[0]], part) for part in parts}
    return [one._replace(sent=one.sent._replace(parts=tuple(renamed[p] for p in one.sent.parts))) for one in steps]
