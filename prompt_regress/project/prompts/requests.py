"""Fill a prompt in for a case."""

from itertools import takewhile
from typing import Any

from prompt_regress.domain import App, Case, Message, Request, Side, Template, Transcript, replies_in, said
from prompt_regress.errors import UserError, located
from prompt_regress.formats import template
from prompt_regress.project.prompts import prompty
from prompt_regress.project.prompts.syntaxes import fill, variables


def used_variables(prompt: Template) -> set[str]:
    texts = [*(message.text for message in prompt.messages[:-1]), *(text for _, _, text in prompt.includes)]
    return variables(prompt.user, prompt.syntax, is_user=True).union(
        *(variables(text, prompt.syntax) for text in texts)
    )


def build_request(prompt: Template, case: Case, earlier: Transcript = ()) -> Request:
    """Build the request for the turn that follows the `earlier` replies."""
    messages, user = list(case.history), prompt.user
    for number, turn in enumerate(case.turns[: len(earlier) + 1]):
        values = {**case.vars, "query": turn.query}
        messages.append(Message("user", (fill(user, values, prompt, is_user=True),), None, turn.attachments))
        if number < len(earlier):
            messages += replies_in(earlier)[number].messages
    system = fill(prompt.system, values, prompt)
    if len(prompt.messages) > 2:
        messages[:0] = [_filled(example, values, prompt) for example in prompt.messages[1:-1]]
    if prompt.syntax == "jinja" and any(prompty.MARK in one.text for one in prompt.messages):
        system, messages = _with_rendered_roles(system, messages)
    return Request(system, tuple(messages), turn.query, case.vars, prompt.params, prompt.tools)


def _with_rendered_roles(system: str, messages: list[Message]) -> tuple[str, list[Message]]:
    split = [
        piece
        for one in (said("system", system), *messages)
        for piece in (prompty.split_rendered(one) if prompty.RENDERED_MARK in one.text else [one])
    ]
    leading = list(takewhile(lambda one: one.role == "system", split))
    return "\n\n".join(one.text for one in leading), split[len(leading) :]


def _filled(example: Message, values: dict[str, Any], prompt: Template) -> Message:
    return example._replace(parts=tuple(fill(p, values, prompt) if isinstance(p, str) else p for p in example.parts))


def fits(side: Side, case: Case) -> bool:
    return not missing_variables(side, [case])


def missing_variables(side: Side, cases: list[Case]) -> list[UserError]:
    """Return one error for each variable that some case does not give."""
    of_app = side.version.subject.templates if isinstance(side.version.subject, App) else []
    used = used_variables(side.version.template) | template.variables(of_app)
    if used <= {"query"} and not side.target.body_variables:
        return []
    lacking: dict[tuple[str, str], list[Case]] = {}
    for case in cases:
        user = side.version.file
        try:
            with located(side.version.file):
                request = build_request(side.version.template, case)
            user = f"the body of the target {side.target.name}"
            template.fill_data(side.target.settings.get("body"), request.body_values)
            user = "the app"
            template.fill_data(of_app, request.app_values)
        except template.MissingVariable as error:
            lacking.setdefault((user, error.name), []).append(case)
    return [
        UserError(
            f"{user} uses {{{{{name}}}}}, but case {first.id} has no such variable"
            + (f", nor do {len(others)} more" if others else ""),
            "".join(f"Did you mean {other!r}? " for other in first.vars if other.lower() == name.lower())
            + f"Set {name!r} under 'vars', or wrap it in {{{{#if {name}}}}}...{{{{/if}}}}.",
        ).at(*first.place[:2])
        for (user, name), (first, *others) in lacking.items()
    ]
