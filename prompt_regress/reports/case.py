"""`show`: one case in full."""

from collections.abc import Iterator
from typing import NamedTuple

from prompt_regress.checks.answer import spelling
from prompt_regress.domain import Check, Code, NoReply, Outcome, Reply, Side
from prompt_regress.project.prompts.requests import build_request
from prompt_regress.reports import json, naming
from prompt_regress.reports.terminal import Screen, join_blocks
from prompt_regress.reports.tool_calls import spelled_message

_TONES = {"pass": "good", "fail": "removed", "error": "warn", "not run": "faint"}


class Item(NamedTuple):
    """A part of a transcript: something that was sent, said or found."""

    turn: int
    kind: str
    text: str
    status: str = ""  # of a check, whose field is the kind


def items_of(outcome: Outcome, side: Side) -> Iterator[Item]:
    for number, reply in enumerate(outcome.transcript):
        for kind, text in (*_sent(outcome, side, number), *_answered(reply)):
            yield Item(number + 1, kind, text)
        for check in outcome.case.turns[number].checks:
            status, message = _result(check, number, outcome)
            yield Item(number + 1, check.field, message, status)
    for number, turn in list(enumerate(outcome.case.turns, 1))[len(outcome.transcript) :]:
        yield from (Item(number, check.field, "", "not run") for check in turn.checks)


def _sent(outcome: Outcome, side: Side, turn: int) -> Iterator[tuple[str, str]]:
    """Yield what a turn sent, and for a later turn only what is new."""
    prompt, case = side.version.subject, outcome.case
    if isinstance(prompt, Code):  # its requests stand in the reply's steps
        yield "query", case.turns[turn].query
        return
    request = build_request(prompt, case, outcome.transcript[:turn])
    if not turn:
        model = {"model": side.target.settings["model"]} if "model" in side.target.settings else {}
        if not side.target.can.is_simulated and (params := model | side.target.params | request.params):
            yield "params", spelling(params)
        yield from (("tool", spelling(tool)) for tool in request.tools)
    if request.system and (
        not turn or request.system != build_request(prompt, case, outcome.transcript[: turn - 1]).system
    ):
        yield "system", request.system
    for message in request.messages[-1 if turn else 0 :]:
        yield message.role, spelled_message(message)


def _answered(reply: Reply | NoReply) -> Iterator[tuple[str, str]]:
    for step in reply.steps:
        if step.sent:
            yield from (("params", step.sent.settings), ("system", step.sent.system), ("messages", step.sent.rest))
        if step.reply.text:
            yield "model", spelled_message(step.messages[0])
        yield from (("result", result.text) for result in step.results)
    if isinstance(reply, Reply):
        yield f"reply ({reply.flaw})" if reply.flaw else "reply", reply.text


def _result(check: Check, turn: int, outcome: Outcome) -> tuple[str, str]:
    if check.field == "compare":
        return "not run", "It takes two replies, so `run` and `diff` apply it."
    failures = outcome.excused or outcome.failures
    here = [one for one in failures if one.turn == turn]
    if own := [one.message for one in here if one.check == check.name and one.field in ("", check.field)]:
        return "fail", "\n".join(own)
    if errors := [one.message for one in failures if one.turn is None and one.check == check.name]:
        return "error", "\n".join(errors)
    reply, opinions = outcome.transcript[turn], [one for one in outcome.opinions if one.turn == turn]
    if check.field == "judge" and opinions:
        return "pass", "\n".join(f"{one.criterion}: {one.reason}" for one in opinions)
    # A check that takes a model is left out once the case has failed a cheaper one.
    is_spared = not check.test and any(one.check != "judge" or check.field == "judge" for one in failures)
    is_unread = isinstance(reply, NoReply) or any(one.check == "reply" for one in failures if one.turn in (None, turn))
    return ("not run", "") if is_spared or is_unread else ("pass", "")


def as_text(outcome: Outcome, side: Side, screen: Screen) -> str:
    case, blocks = outcome.case, dict[tuple[int, bool], list[str]]()
    for item in items_of(outcome, side):
        lines = blocks.setdefault((item.turn, bool(item.status)), [])
        heading = f"{item.status:<7}  {item.kind}" if item.status else f"[{item.kind}]"
        lines.append(screen.line(heading, _TONES.get(item.status, "strong")))
        indent = " " * (9 if item.status else 2)
        lines += [indent + screen.line(line) for line in item.text.removesuffix("\n").split("\n") if item.text]
    others = [
        f"{one.check}: {one.message}" for one in outcome.failures if one.check not in {c.name for c in case.checks}
    ]
    review = [f"A person says {outcome.review.verdict}: {outcome.review.reason}"] if outcome.review else []
    title = f"{case.id} in {case.category} ({case.place}), on {side.label}, answered by {naming.answerer_of(side)}"
    ending = [
        *screen.paragraphs([*others, *review], "warn"),
        screen.line("NOT COMPARED", "strong")
        if case.compare and outcome.status == "pass"
        else screen.line(outcome.status.upper(), _TONES[outcome.status]),
    ]
    return join_blocks([screen.wrap(title, "strong"), *blocks.values(), ending])


def as_json(outcome: Outcome, side: Side) -> str:
    items = list(items_of(outcome, side))
    return json.dumps(
        {
            "id": outcome.case.id,
            "status": outcome.status,
            "transcript": [{"turn": one.turn, "kind": one.kind, "text": one.text} for one in items if not one.status],
            "checks": [
                {"turn": one.turn, "check": one.kind, "status": one.status, "message": one.text}
                for one in items
                if one.status
            ],
        }
    )
