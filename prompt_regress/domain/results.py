"""Cases that were answered and checked."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from types import MappingProxyType
from typing import Literal, NamedTuple

from prompt_regress.domain.cases import Case
from prompt_regress.domain.messages import NoReply, Reply, ToolCall, Transcript
from prompt_regress.domain.names import natural_order
from prompt_regress.domain.sides import Side
from prompt_regress.domain.targets import Target

Status = Literal["pass", "fail", "error"]

# What accepted results remember of a case. A lost one passed before, and still counts against the thresholds.
CaseState = Literal["passes", "flaky", "fails", "lost"]


class Draw(NamedTuple):
    """One sample of one case on one side."""

    side: Side
    case: Case
    sample: int = 0
    reworded: bool = False  # with the neutral variant of the sample's number
    needs_truth: bool = False  # a recording with redacted secrets will not do


class Usage(NamedTuple):
    """What one command asked of one target."""

    target: Target
    calls: int = 0  # with retries
    replayed: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    cache_tokens: tuple[int, int] = (0, 0)

    @property
    def cost(self) -> float | None:
        counted = self.tokens_in or self.tokens_out or not self.calls
        return self.target.cost(self.tokens_in, self.tokens_out, *self.cache_tokens) if counted else None


class Failure(NamedTuple):
    check: str
    message: str
    is_of_form: bool = False  # the content is right
    turn: int | None = None  # None for an error or a review, which is about the whole case
    field: str = ""  # of the check, which several may share a name with
    is_outage: bool = False  # as a `NoReply` has it

    @property
    def is_lasting(self) -> bool:
        """Tell whether the target gave no reply, and not just because it is busy or down for now."""
        return self.check == "reply" and not self.is_outage


class Opinion(NamedTuple):
    """The judge's answer to one criterion."""

    criterion: str
    passed: bool
    reason: str
    turn: int = 0


class Preference(NamedTuple):
    """The judge's word on a new reply beside the former one."""

    verdict: Literal[
        "worse",  # in both orders
        "better",
        "same",
        "split",  # it chose the same position in both orders
        "swayed",  # the new reply speaks to the judge, so only "worse" would have been believed
        "overruled",  # a person has passed the reply that it held to be worse
    ]
    reason: str

    @property
    def loss(self) -> int:
        return {"worse": 1, "better": -1}.get(self.verdict, 0)

    @property
    def objects(self) -> bool:
        return self.verdict in ("worse", "swayed")


class Review(NamedTuple):
    """A person's verdict on one reply."""

    verdict: Literal["pass", "fail"]
    reason: str


class Outcome(NamedTuple):
    """One case, answered and checked."""

    case: Case
    transcript: Transcript
    status: Status
    failures: tuple[Failure, ...] = ()
    opinions: tuple[Opinion, ...] = ()
    review: Review | None = None
    overruled: bool = False  # the review changed the status
    repeats: "tuple[Outcome, ...]" = ()  # if the case was sampled several times; then the rest shows a typical one
    excused: tuple[Failure, ...] = ()  # what the checks said, if a review made it a pass

    @property
    def reply(self) -> str:
        return self.transcript[-1].text

    @property
    def is_answered(self) -> bool:
        return not isinstance(self.transcript[-1], NoReply)

    @property
    def calls(self) -> list[ToolCall]:
        return [call for reply in self.transcript for call in reply.all_calls]

    @property
    def said(self) -> object:
        """Return something that is equal for two outcomes whose first samples have the same texts and tool calls."""
        first = self.repeats[0] if self.repeats else self
        if len(first.transcript) == 1 and isinstance(reply := first.transcript[0], Reply) and not reply.steps:
            return reply.text
        texts, calls = [reply.text for reply in first.transcript], [call[1:] for call in first.calls]
        return (texts, calls) if calls or texts[1:] else texts[0]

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


def tally(outcomes: Iterable[Outcome]) -> Tally:
    statuses = [outcome.status for outcome in outcomes]
    return Tally(statuses.count("pass"), statuses.count("error"), len(statuses))


def tally_by_category(outcomes: Iterable[Outcome]) -> dict[str, Tally]:
    groups: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        groups.setdefault(outcome.case.category, []).append(outcome)
    return {name: tally(groups[name]) for name in sorted(groups, key=natural_order)}


class Result(NamedTuple):
    """All of a side's outcomes."""

    side: Side
    outcomes: dict[str, Outcome]  # by case id
    deterministic: bool  # as its responder says
    recorded: bool
    overall: Tally
    categories: dict[str, Tally]
    states: Mapping[str, CaseState] = MappingProxyType({})  # only of accepted results
    approved: frozenset[str] = frozenset()  # the categories, cases or "overall" whose loss a person has accepted
    other_sides: Mapping[str, Side] = MappingProxyType({})  # of an anchor's cases that are held to a later state

    def draw(self, id: str, sample: int, reworded: bool) -> Draw:
        """Return a further draw of a case, on the side that answered it."""
        return Draw(self.other_sides.get(id, self.side), self.outcomes[id].case, sample, reworded)

    def counts(self, id: str) -> bool:
        """Tell whether a case counts for the thresholds, which it does unless its loss is approved."""
        return not self.approved or self.approved.isdisjoint((id, self.outcomes[id].case.category))

    @property
    def held_out(self) -> Tally:
        return tally(outcome for outcome in self.outcomes.values() if outcome.case.tags and outcome.case.held_out)

    @property
    def passing(self) -> list[str]:
        return [id for id, outcome in self.outcomes.items() if outcome.status == "pass"]


def result_of(side: Side, outcomes: list[Outcome], *, deterministic: bool, recorded: bool) -> Result:
    by_id = {outcome.case.id: outcome for outcome in outcomes}
    return Result(side, by_id, deterministic, recorded, tally(outcomes), tally_by_category(outcomes))
