"""If more than cases changed, a reference also answers the cases that it has no stored reply to."""

from collections.abc import Collection
from typing import NamedTuple

from prompt_regress.domain import (
    BaseSide,
    Case,
    Code,
    Outcome,
    Result,
    Side,
    can_be_asked,
    identity_of,
    result_of,
    sides_differ,
)
from prompt_regress.engine.runner import Runner
from prompt_regress.errors import UserError
from prompt_regress.gate import gaps
from prompt_regress.gate.comparison import Gap
from prompt_regress.project.prompts.requests import missing_variables


class Completed(NamedTuple):
    reference: Result
    unanswered: list[Gap]  # for want of a recording, or by a passing fault
    impossible: list[Gap]


def completed(reference: Result, candidate: Result, runner: Runner, known_elsewhere: Collection[str] = ()) -> Completed:
    """Have the reference answer the cases that it lacks, except those that another reference has."""
    old, new = reference.side, candidate.side
    ids = [id for id in candidate.outcomes if id not in reference.outcomes and id not in known_elsewhere]
    if not ids or not sides_differ(old, new):
        return Completed(reference, [], [])

    outcomes, refused = _answer(old, [candidate.outcomes[id].case for id in ids], runner)
    errors = [outcome for outcome in outcomes if outcome.status == "error"]
    # A former model, a simulator or former code that refuses a case will do so again.
    if identity_of(old) != identity_of(new) or reference.deterministic or isinstance(old.version.subject, Code):
        causes = {one.case.id: one.failures[-1] for one in errors}
        refused |= {id: cause.message for id, cause in causes.items() if cause.is_lasting}
    unanswered = gaps.errors(outcome for outcome in errors if outcome.case.id not in refused)
    impossible = (
        [gaps.reference_cannot_answer(list(refused), next(iter(refused.values())), old, new)] if refused else []
    )

    answered = [*reference.outcomes.values(), *(outcome for outcome in outcomes if outcome.status != "error")]
    whole = result_of(old, answered, deterministic=reference.deterministic, recorded=reference.recorded)
    return Completed(whole._replace(states=reference.states), unanswered, impossible)


def _answer(side: Side, cases: list[Case], runner: Runner) -> tuple[list[Outcome], dict[str, str]]:
    """Return the outcomes, and why each other case has none."""
    if not (can_be_asked(side) or isinstance(side, BaseSide)):  # The cache may know what the base said.
        return [], dict.fromkeys((case.id for case in cases), "its target has changed since")
    refused = {case.id: errors[0].message for case in cases if (errors := missing_variables(side, [case]))}
    try:
        (result,) = runner.run([side], [case for case in cases if case.id not in refused])
    except UserError as error:
        if not runner.responders.of_side(side).deterministic:
            raise
        return [], dict.fromkeys((case.id for case in cases), error.message)  # its simulator is gone
    return list(result.outcomes.values()), refused
