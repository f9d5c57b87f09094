"""Fill a prompt in for a case."""

from prompt_regress.errors import UserError
from prompt_regress.formats import template
from prompt_regress.model import Case, Prompt, Request, Side, Transcript, said


def used_variables(prompt: Prompt) -> set[str]:
    return template.variables([message.text for message in prompt.messages])


def build_request(prompt: Prompt, case: Case, earlier: Transcript = ()) -> Request:
    """The request for the turn that follows the `earlier` replies."""
    messages, user = list(case.history), prompt.user
    for number, turn in enumerate(case.turns[: len(earlier) + 1]):
        values = {**case.vars, "query": turn.query}
        messages.append(said("user", template.fill(user, values)))
        if number < len(earlier):
            messages += earlier[number].messages
    system = template.fill(prompt.system, values)
    return Request(system, tuple(messages), turn.query, case.vars, prompt.params, prompt.tools)


def fits(side: Side, case: Case) -> bool:
    return not missing_variables(side, [case])


def missing_variables(side: Side, cases: list[Case]) -> list[UserError]:
    """One error for each variable that some case does not give."""
    if used_variables(side.version.prompt) <= {"query"} and not side.target.body_variables:
        return []
    lacking: dict[tuple[str, str], list[Case]] = {}
    for case in cases:
        user = side.version.file
        try:
            request = build_request(side.version.prompt, case)
            user = f"the body of the target {side.target.name}"
            template.fill_data(side.target.settings.get("body"), request.body_values)
        except template.MissingVariable as error:
            lacking.setdefault((user, error.name), []).append(case)
    return [
        UserError(
            f"{user} uses {{{{{name}}}}}, but case {first.id} has no such variable"
            + (f", nor have {len(others)} more" if others else ""),
            "".join(f"Did you mean {other!r}? " for other in first.vars if other.lower() == name.lower())
            + f"Set {name!r} under 'vars', or wrap it in {{{{#if {name}}}}}...{{{{/if}}}}.",
            file=first.place.file,
            line=first.place.line,
        )
        for (user, name), (first, *others) in lacking.items()
    ]
