"""The data that flows from files to reports."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, NamedTuple

from prompt_regress.errors import Place

MAX_REPLY_BYTES = 10_000_000

Status = Literal["pass", "fail", "error"]
Message = dict[str, str]  # role and content

_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def digest(value: object, length: int = 16) -> str:
    """A name for a JSON value. Stored files hold these names, so the recipe must never change."""
    return hashlib.sha256(_CANONICAL.encode(value).encode()).hexdigest()[:length]


def natural_order(name: str) -> tuple[str, str]:
    """A sort key that puts v2 before v10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name), name


# What the user wrote


class Answer(NamedTuple):
    """A reply as the checks see it."""

    body: str  # trimmed, without reasoning
    fields: dict[str, Any] | None
    text: str  # the prose and the fields' values
    folded: str  # the text, for comparisons that ignore case and normal form
    request: "Callable[[], Request]"  # that the reply answers; few checks need it


class Check(NamedTuple):
    name: str
    field: str  # of the case
    expected: Any
    test: Callable[[Any, Answer], str | None] | None  # gives what is wrong; None for the checks that take a model


class Similar(NamedTuple):
    text: str
    threshold: float | None


class Rubric(NamedTuple):
    criteria: tuple[str, ...]
    reference: str
    context: str


class Review(NamedTuple):
    """A person's verdict on one reply."""

    verdict: Literal["pass", "fail"]
    reason: str


class Turn(NamedTuple):
    query: str
    checks: tuple[Check, ...]


class Case(NamedTuple):
    id: str
    category: str
    turns: tuple[Turn, ...]
    vars: dict[str, Any]
    history: tuple[Message, ...]
    input_digest: str
    place: Place
    name: str = ""
    failure_mode: str = ""
    tags: tuple[str, ...] = ()
    metadata: Any = None
    skip: str = ""
    strays: tuple[str, ...] = ()  # variables that were written as fields, and so may be typos

    @property
    def query(self) -> str:
        return "\n".join(turn.query for turn in self.turns)

    @property
    def checks(self) -> list[Check]:
        return [check for turn in self.turns for check in turn.checks]

    @property
    def held_out(self) -> bool:
        return any(tag.lower() == "holdout" for tag in self.tags)


@dataclass(frozen=True, slots=True)
class Prompt:
    """Two prompts are equal if they make the same requests."""

    system: str
    user: str = "{{query}}"
    params: dict[str, Any] = field(default_factory=dict)
    version: str = field(default="", compare=False)
    label: str = field(default="", compare=False)
    file: str = field(default="", compare=False)
    source: str = field(default="", compare=False)  # the file's text


@dataclass(frozen=True, slots=True)
class Target:
    name: str
    api: str
    settings: dict[str, Any] = field(default_factory=dict)  # whom to ask and how, before ${NAME} is read
    params: dict[str, Any] = field(default_factory=dict)
    api_key_env: str = ""
    revision: str = ""
    concurrency: int = 8
    timeout: float = 60
    retries: int = 3
    price: tuple[float, float] | None = None  # of a million tokens, in and out
    body_variables: frozenset[str] | None = None  # of the http api, which sends no more than its template names

    @property
    def simulated(self) -> bool:
        return self.api == "simulator"

    def cost(self, tokens_in: int | None, tokens_out: int | None) -> float | None:
        if not self.price or tokens_in is None or tokens_out is None:
            return None
        return round((tokens_in * self.price[0] + tokens_out * self.price[1]) / 1e6, 8)

    @property
    def identity(self) -> str:
        """Changes when other replies are to be expected."""
        return digest([self.api, self.settings, self.params, self.revision], 10)


SIMULATOR = Target("simulator", "simulator")


@dataclass(frozen=True, slots=True)
class Rules:
    critical: frozenset[str] | None = None  # None: every category
    threshold: Fraction = Fraction(1, 10)
    thresholds: Mapping[str, Fraction] = field(default_factory=dict)
    known_failures: Mapping[str, str] = field(default_factory=dict)
    min_score: Fraction | None = None
    strict: bool = False
    pass_rate: Fraction = Fraction(4, 5)  # the share of its samples that a case must pass
    confirm: bool = True


# What a run makes of it


@dataclass(frozen=True, slots=True)
class Side:
    """A prompt and who answers it."""

    label: str
    prompt: Prompt
    target: Target
    on_default_target: bool = True
    revision: str = ""  # of git
    accepted_on: str = ""  # for stored replies: the identity that the target had then

    @property
    def address(self) -> str:
        """As a command names this side."""
        revision = f"{self.revision}:" if self.revision else ""
        return revision + self.prompt.version + ("" if self.on_default_target else f"@{self.target.name}")


class Draw(NamedTuple):
    """One sample of one case on one side."""

    side: Side
    case: Case
    sample: int = 0


class Request(NamedTuple):
    system: str
    messages: tuple[Message, ...]  # earlier turns, then the filled user template
    query: str
    vars: dict[str, Any]
    params: dict[str, Any]

    @property
    def chat(self) -> list[Message]:
        return [{"role": "system", "content": self.system}, *self.messages] if self.system else [*self.messages]

    @property
    def body_values(self) -> dict[str, Any]:
        """What the body template of the http api can name."""
        own = {"system": self.system, "query": self.query, "user": self.messages[-1]["content"], "messages": self.chat}
        return {**self.vars, **own, "history": list(self.messages[:-1]), "vars": self.vars}


class Reply(NamedTuple):
    text: str = ""
    flaw: str = ""  # "cut off", "filtered" and the like: a reply that fails whatever it says
    error: str = ""  # why there is no reply
    tokens_in: int | None = None
    tokens_out: int | None = None
    seconds: float | None = None
    lacks: Literal["reply", "recording", "staging"] = "reply"  # with an error: what is missing
    called: bool = False  # by this command, as opposed to replayed


class Usage(NamedTuple):
    """What one command asked of one target."""

    target: Target
    calls: int = 0  # with retries
    replayed: int = 0
    tokens_in: int = 0
    tokens_out: int = 0

    @property
    def cost(self) -> float | None:
        counted = self.tokens_in or self.tokens_out or not self.calls
        return self.target.cost(self.tokens_in, self.tokens_out) if counted else None


class Failure(NamedTuple):
    check: str
    message: str


class Opinion(NamedTuple):
    """The judge's answer to one criterion."""

    criterion: str
    passed: bool
    reason: str


class Outcome(NamedTuple):
    """One case, answered and checked."""

    case: Case
    replies: tuple[Reply, ...]  # one for each turn that was reached
    status: Status
    failures: tuple[Failure, ...] = ()
    opinions: tuple[Opinion, ...] = ()
    review: Review | None = None
    overruled: bool = False  # the review changed the status
    repeats: "tuple[Outcome, ...]" = ()  # if the case was sampled several times; then the rest shows a typical one

    @property
    def reply(self) -> str:
        return self.replies[-1].text

    @property
    def samples(self) -> "tuple[Outcome, ...]":
        return self.repeats or (self,)

    @property
    def passes(self) -> int:
        return sum(sample.status == "pass" for sample in self.samples)

    @property
    def flaky(self) -> bool:
        return bool(self.repeats) and {"pass", "fail"} <= {sample.status for sample in self.repeats}


class Tally(NamedTuple):
    passed: int = 0
    errors: int = 0
    total: int = 0

    @property
    def score(self) -> Fraction:
        return Fraction(self.passed, self.total or 1)


def tally(outcomes: list[Outcome]) -> Tally:
    statuses = [outcome.status for outcome in outcomes]
    return Tally(statuses.count("pass"), statuses.count("error"), len(statuses))


def tally_by_category(outcomes: Iterable[Outcome]) -> dict[str, Tally]:
    groups: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        groups.setdefault(outcome.case.category, []).append(outcome)
    return {name: tally(groups[name]) for name in sorted(groups, key=natural_order)}


@dataclass(frozen=True)
class Result:
    side: Side
    outcomes: dict[str, Outcome]  # by case id

    @cached_property
    def overall(self) -> Tally:
        return tally(list(self.outcomes.values()))

    @cached_property
    def held_out(self) -> Tally:
        return tally([outcome for outcome in self.outcomes.values() if outcome.case.held_out])

    @cached_property
    def categories(self) -> dict[str, Tally]:
        return tally_by_category(self.outcomes.values())
