"""The names under which inputs, requests and replies are stored. Users' files hold them, so they never change."""

import re
from collections.abc import Iterable
from typing import Any, Literal

from prompt_regress.domain import (
    Case,
    Message,
    Reply,
    Request,
    Side,
    Target,
    Template,
    Transcript,
    Turn,
    Workspace,
    digest,
    identity_of,
    property_order,
    said,
    with_order,
)
from prompt_regress.store.prompts import code_row, prompt_row

ReviewKey = tuple[str, str]  # a case's id, and the name of its reply

AFRESH = 10**6  # sample numbers from here on belong to the fresh look at one candidate
_NO_PARAMS: dict[str, Any] = {}
_AFTER_THE_INPUT = ("the target's settings", "the prompt's params", "the prompt")


def input_digest(
    turns: Iterable[Turn], variables: dict[str, Any], history: Iterable[Message], workspace: Workspace | None = None
) -> str:
    asked = [
        [turn.query, *(one.digest for one in turn.attachments)] if turn.attachments else turn.query for turn in turns
    ]
    folder = [workspace.digest] if workspace else []
    return digest([asked, variables, [message.as_json() for message in history], *folder])


def review_key(case: Case, transcript: Transcript) -> ReviewKey:
    """Return the key of a review. Another reply, or the same one to another input, has another key."""
    replies = [[reply.text, reply.flaw if isinstance(reply, Reply) else ""] for reply in transcript]
    calls = [[call.name, call.arguments] for reply in transcript for step in reply.steps for call in step.reply.calls]
    return case.id, digest([case.input_digest, replies, *calls], 12)


class RequestKeys:
    """The keys of requests: `INPUT-TARGET-PARAMS-SYSTEM.SAMPLE`. The parts let a miss say what changed.

    A neutral variant has the key of the exact request, with `r` before its number.
    """

    def __init__(self, target: Target, sees_order: bool = True) -> None:
        self.identity = target.identity if sees_order else unordered_identity(target)
        self.sees_order = sees_order
        self.sends_variables = "model" not in target.settings  # a chat api gets the messages alone
        self.last: tuple[object, object, str, str] = (None, None, "", "")

    def __call__(self, request: Request, sample: int, reworded: bool = False) -> str:
        params, tools, system, tail = self.last  # most requests in a row share their prompt
        if request.params is not params or request.tools is not tools or request.system != system:
            settings: object = [request.params, request.tools] if request.tools else request.params
            if self.sees_order and (order := property_order(settings)):
                settings = [settings, {"order": order}]
            tail = f"{self.identity}-{digest(settings, 10)}-{digest(request.system, 12)}"
            self.last = (request.params, request.tools, request.system, tail)
        messages = [message.as_json() for message in request.messages]
        source = [messages, request.query, request.vars] if self.sends_variables else messages
        return f"{digest(source)}-{tail}.{'r' if reworded else ''}{sample}"


def unordered_identity(target: Target) -> str:
    """Return the target's identity without the order of the properties in its schemas."""
    return digest(target.identifying, 10)


class TextKeys:
    """The keys of what is known by a text alone: an embedding, or a request of an application."""

    def __init__(self, target: Target, kind: Literal["embeddings", "relay"]) -> None:
        self.key = RequestKeys(target._replace(api=kind), sees_order=False)

    def of_embedding(self, text: str) -> str:
        return self.key(Request.of("", text, _NO_PARAMS), 0)

    def of_relayed(self, path: str, name: str, sample: int, reworded: bool) -> str:
        return self.key(Request("", (said("app", name),), path, {}, _NO_PARAMS), sample, reworded)


def request_part(key: str) -> str:
    return key.rpartition(".")[0]


def sample_part(key: str) -> tuple[int, bool] | None:
    """Return the sample's number, and whether it was reworded."""
    match = re.fullmatch("(r?)([0-9]{1,9})", key.rpartition(".")[2])
    return (int(match[2]), bool(match[1])) if match else None


def side_key(side: Side) -> str:
    subject, prompt = side.version.subject, side.version.template
    code = None
    if not isinstance(subject, Template) and (row := code_row(subject)):
        code = [row.pop("kind"), row.pop("entry"), subject.sources, subject.rewrites, *([row] if row else [])]
    return digest(with_order([prompt_row(prompt), code, identity_of(side)], [prompt.params, prompt.tools]), 12)


def first_afresh(candidate: str) -> int:
    """Return the first sample number of the fresh look at a candidate, given its key. Hardly another has the same."""
    return AFRESH + int(candidate, 16) % 9000 * 100 + 50


def input_part(key: str) -> str:
    return key.partition("-")[0]


def differences(key: str, other: str) -> list[str]:
    """List the parts in which two requests with the same input differ."""
    ours, theirs = (request_part(one).split("-")[1:] for one in (key, other))
    return [name for name, a, b in zip(_AFTER_THE_INPUT, ours, theirs, strict=False) if a != b]
