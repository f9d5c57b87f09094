"""Find the cases whose query never reaches the model, where no other input stands in for it."""

import json
import re
from contextlib import suppress
from typing import NamedTuple

from prompt_regress.domain import Case, Code, Result, Side, Turn
from prompt_regress.errors import UserError
from prompt_regress.formats import template
from prompt_regress.project.prompts import syntaxes
from prompt_regress.project.prompts.requests import build_request, used_variables

_MEANT_AS_THE_QUERY = re.compile(
    r"\$?\{+\s*query\s*(?:\|[^{}]*|![rs]|\.\w+\(\))?\s*\}+|\$query\b|%\(query\)s", re.IGNORECASE
)


class Unsent(NamedTuple):
    cases: list[Case]
    by_the_body: bool = False  # of an http target, as opposed to the prompt
    placeholder: str = ""  # that is sent in the query's place


def unsent_query(result: Result, cases: list[Case]) -> Unsent:
    """Find unsent queries among all of a suite's cases, since a filter could hide that their requests are equal."""
    side = result.side
    prompt, in_body = side.version.subject, side.target.body_variables
    if isinstance(prompt, Code):
        return _of_a_function(result)
    is_written = any(
        syntaxes.always_writes_query(message.text, prompt.syntax, is_user=message is prompt.messages[-1])
        for message in prompt.messages
    )
    if is_written if in_body is None else "query" in in_body:
        return Unsent([])

    unsent = [(case, sent) for case in cases if (sent := _sent(side, case)) and sent == _sent(side, _reworded(case))]
    by_the_body = in_body is not None and (is_written or not in_body & {"system", "user", "messages"})
    placeholder = _placeholder(side, by_the_body)
    if unsent and not placeholder and _has_other_input(side, unsent):
        return Unsent([])
    return Unsent([case for case, _ in unsent if case.id in result.outcomes], by_the_body, placeholder)


def _of_a_function(result: Result) -> Unsent:
    """Find unsent queries in the requests of a prompt function, which may write the query itself."""
    placeholder = _placeholder(result.side, in_the_body=False)
    cases = [
        outcome.case
        for outcome in (result.outcomes.values() if placeholder else ())
        if (sent := [step.sent for reply in outcome.transcript for step in reply.steps if step.sent])
        and placeholder in sent[0].rest
        and outcome.case.turns[0].query.strip() not in sent[0].system + sent[0].rest
    ]
    return Unsent(cases, False, placeholder)


def _sent(side: Side, case: Case) -> str:
    """Return what a case sends, or "" if the templates cannot be filled, which is reported elsewhere."""
    with suppress(UserError):
        request = build_request(side.version.template, case)
        body = side.target.settings.get("body")
        return json.dumps(request.chat if body is None else template.fill_data(body, request.body_values))
    return ""


def _reworded(case: Case) -> Case:
    return case._replace(turns=(Turn(f"§ {case.turns[0].query} §", ()),))


def _placeholder(side: Side, in_the_body: bool) -> str:
    prompt = side.version.template
    texts = [template.without_tags(json.dumps(side.target.settings.get("body")))]
    if not in_the_body:
        texts += syntaxes.literal_texts(prompt)
    return next((found[0] for found in map(_MEANT_AS_THE_QUERY.search, reversed(texts)) if found), "")


def _has_other_input(side: Side, unsent: list[tuple[Case, str]]) -> bool:
    """Tell whether other input varies between the cases, so that the query only names them."""
    if len({case.query for case, _ in unsent}) > 1:
        return len({sent for _, sent in unsent}) > 1
    case, used = unsent[0][0], used_variables(side.version.template) | (side.target.body_variables or set())
    return bool(case.history or used & case.vars.keys() or ("vars" in used and case.vars))
