"""Records for the gate's tests. A string such as "pfe" stands for a pass, a failure and an error."""

from collections import Counter

from prompt_regress.domain import (
    AcceptedSide,
    Case,
    Failure,
    LiveSide,
    NoReply,
    Outcome,
    Reply,
    Rules,
    Target,
    Template,
    Version,
    result_of,
)
from prompt_regress.errors import Place
from prompt_regress.gate.compare import compare
from prompt_regress.gate.comparison import Gap
from prompt_regress.gate.sampling.confirmation import confirm
from prompt_regress.gate.sampling.examination import Inquiry
from prompt_regress.gate.standing import Situation, standing_in

STATUSES = {"p": "pass", "f": "fail", "e": "error"}
OUTAGE = Failure(check="reply", message="timed out")


def target(name="model", **fields):
    return Target(**{"name": name, "api": "openai", "settings": {}, "params": {}, **fields})


MODEL = target()


def side(name, prompt=None, on=MODEL, default=True):
    version = Version(name=name, subject=prompt or Template.of(f"You are {name}."))
    return LiveSide(label=name, version=version, target=on, on_default_target=default)


def accepted(live, stored_on=None):
    fields = {**live._asdict(), "label": f"{live.label} as accepted"}
    return AcceptedSide(**fields, target_identity=(stored_on or live.target).identity)


V1, V2, V3 = side("v1"), side("v2"), side("v3")


def outcome(id, letter, category="a", failure_mode="", reply=None, cause=OUTAGE):
    """An error comes after a failed check, as in a later turn."""
    case = Case(
        id=id,
        category=category,
        turns=(),
        vars={},
        history=(),
        input_digest="",
        place=Place(),
        failure_mode=failure_mode,
    )
    wrong = Failure(check="intent", message="wrong")
    return Outcome(
        case=case,
        transcript=(NoReply(cause.message) if letter == "e" else Reply(prose=reply or letter),),
        status=STATUSES[letter],
        failures={"p": (), "f": (wrong,), "e": (wrong, wrong, cause)}[letter],
    )


def repeated(id, letters, category="a"):
    """The first sample is the typical one."""
    samples = tuple(outcome(id, letter, category) for letter in letters)
    return samples[0]._replace(repeats=samples) if len(samples) > 1 else samples[0]


def result(of, cases, deterministic=False):
    """`cases` is a list of outcomes, the letters of each category, or those of category a: "pf" gives a0 and a1.

    With spaces, each word holds the repeats of one case.
    """
    if isinstance(cases, str):
        cases = {"a": cases}
    if isinstance(cases, dict):
        cases = [
            repeated(f"{category}{n}", word, category)
            for category, letters in cases.items()
            for n, word in enumerate(letters.split() if " " in letters else letters)
        ]
    return result_of(side=of, outcomes=cases, deterministic=deterministic, recorded=False)


def compared(before, after, old=V1, new=V2, **rules):
    return compare(None if before is None else result(old, before), result(new, after), Rules(**rules))


def gap(kind="error", problem="something"):
    return Gap(kind=kind, problem=problem, way_out="")


def kinds(gaps):
    return [one.kind for one in gaps]


def standing(vs_baseline, *vs_references, **fields):
    usual = {
        "vs_baseline": vs_baseline,
        "vs_references": list(vs_references),
        "baseline": V1,
        "is_accepted": False,
        "protector": None,
        "blind": [],
        "shipping_is_unknown": False,
        "for_commit": False,
    }
    return standing_in(Situation(**usual | fields))


def answered(sampling, letter_of):
    """Run one of the gate's generators to its end. Gives its answer, and the draws of each round."""
    rounds, outcomes = [], None
    while True:
        try:
            draws = sampling.send(outcomes)
        except StopIteration as end:
            return end.value, rounds
        rounds += [draws] if draws else []
        outcomes = [outcome(draw.case.id, letter_of(draw), draw.case.category) for draw in draws]


def remembered(of, states):
    """A result with the states of accepted ones. Cases that are not named have the state of their outcome."""
    usual = {id: "passes" if one.status == "pass" else "fails" for id, one in of.outcomes.items()}
    return of._replace(states=usual | states)


def since_accepted(before, after, states=None, old=None, new=V2, pinned=(), **rules):
    """A comparison with accepted results."""
    candidate = result(new, after)
    for id in pinned:
        one = candidate.outcomes[id]
        candidate.outcomes[id] = one._replace(case=one.case._replace(must_pass=True))
    return compare(remembered(result(old or accepted(V1), before), states or {}), candidate, Rules(**rules))


class Confirmed:
    """`old` and `new` give each case's fresh samples, which start over at their end. Others answer as at first.

    A fresh look begins at the start of a script too.
    """

    def __init__(self, comparison, old=None, new=None, **inquiry):
        def letter_of(draw):
            is_new = draw.side is comparison.candidate.side
            first, script = (comparison.candidate, new) if is_new else (comparison.reference, old)
            letters = (script or {}).get(draw.case.id, first.outcomes[draw.case.id].status[0])
            return letters[(draw.sample - 1) % 10**6 % len(letters)]

        self.comparison, self.rounds = answered(
            confirm(comparison, Inquiry(first_afresh=10**6 + 1, **inquiry)), letter_of
        )
        self.verdict, self.changes = self.comparison.verdict, self.comparison.changes
        self.findings = [drop.finding for drop in self.comparison.drops]
        self.draws = [draw for draws in self.rounds for draw in draws]
        self.samples = Counter(draw.case.id for draw in self.draws if draw.side is comparison.candidate.side)
        self.old_samples = Counter(draw.case.id for draw in self.draws) - self.samples
