"""What is said to a model, and what it says back."""

import json
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

MAX_REPLY_BYTES = 10_000_000
_RUN = "ran:"  # begins the id of a call that the provider ran; as part of the id, it is stored with it


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: Any  # a mapping, unless the model wrote something else

    @property
    def was_run(self) -> bool:
        """Tell whether the provider has run it, so that it waits for no result."""
        return self.id.startswith(_RUN)

    def as_run(self) -> "ToolCall":
        return ToolCall(_RUN + self.id, self.name, self.arguments)


class ToolResult(NamedTuple):
    call_id: str
    text: str


class Original(NamedTuple):
    """A message as its provider wrote it. Providers want it back whole, with its reasoning and signatures."""

    api: str
    content: Any


class Attachment(NamedTuple):
    path: str  # in the project
    media_type: str
    digest: str  # of its content
    file: str  # where that content is on disk


class Message(NamedTuple):
    role: str
    parts: tuple[str | ToolCall | ToolResult, ...]
    original: Original | None = None
    attachments: tuple[Attachment, ...] = ()

    @property
    def text(self) -> str:
        if len(self.parts) == 1 and isinstance(self.parts[0], str):
            return self.parts[0]
        return "".join([part for part in self.parts if isinstance(part, str)])

    @property
    def calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]

    @classmethod
    def from_json(cls, message: Any) -> "Message":
        """Read text and tool calls in the shape that `as_json` writes. Raise `ValueError` for anything else."""
        match message:
            case {"role": "tool", "tool_call_id": str(id), "content": str(text)}:
                return cls("tool", (ToolResult(id, text),))
            case {"role": "assistant", "tool_calls": [_, *_] as calls}:
                return cls("assistant", (_text_of(message.get("content") or ""), *map(_call_of, calls)))
            case {"role": str(role), "content": content}:
                return cls(role, (_text_of(content),))
        raise ValueError("a message has a role and a content")

    def as_json(self) -> dict[str, Any]:
        """Return the message in the shape of Chat Completions, which keys are made of."""
        first = self.parts[0]
        if self.attachments:  # keys must not depend on where the project is
            return {"role": self.role, "content": self.text, "attachments": [one.digest for one in self.attachments]}
        if isinstance(first, str) and len(self.parts) == 1:
            return {"role": self.role, "content": first}
        if isinstance(first, ToolResult):
            return {"role": self.role, "tool_call_id": first.call_id, "content": first.text}
        calls = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": written_arguments(arguments)}}
            for id, name, arguments in self.calls
        ]
        return {"role": self.role, "content": self.text or None, "tool_calls": calls}

    def for_code(self) -> dict[str, Any]:
        """Return the message as users' code receives it, with the paths of its attachments."""
        return (
            self.as_json() | {"attachments": [one.file for one in self.attachments]}
            if self.attachments
            else self.as_json()
        )


def _text_of(content: Any) -> str:
    match content:
        case str(text) | {"text": str(text)}:
            return text
        case [*parts]:
            return "".join(map(_text_of, parts))
    raise ValueError("a message's content is text")


def _call_of(call: Any) -> ToolCall:
    match call:
        case {"function": {"name": str(name), **function}}:
            return ToolCall(str(call.get("id") or ""), name, parsed_arguments(function.get("arguments")))
    raise ValueError("a tool call has a function with a name")


def _written_calls(text: str) -> tuple[ToolCall, ...]:
    try:
        fields = json.loads(text)
        calls = fields.get("tool_calls") if isinstance(fields, dict) else None
        if not isinstance(calls, list) or not all(isinstance(call, dict) for call in calls):
            return ()
        return tuple(_call_of({"function": call} | call) for call in calls)
    except (ValueError, RecursionError):
        return ()


def parsed_arguments(arguments: Any) -> Any:
    if arguments and isinstance(arguments, str):
        with suppress(ValueError, RecursionError):  # models do write broken JSON; then it stays text
            return json.loads(arguments)
    return arguments or {}


def written_arguments(arguments: Any) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)


def said(role: str, text: str) -> Message:
    return Message(role, (text,))


class Request(NamedTuple):
    system: str
    messages: tuple[Message, ...]  # earlier turns, then the filled user template
    query: str
    vars: dict[str, Any]
    params: dict[str, Any]
    tools: tuple[dict[str, Any], ...] = ()
    wishes: dict[str, Any] | None = None  # params that a server may refuse, to be asked without; no part of a key

    @classmethod
    def of(cls, system: str, text: str, params: dict[str, Any]) -> "Request":
        """Build a request of our own, such as the judge's."""
        return cls(system, (said("user", text),), text, {}, params)

    def wished_for(self, is_granted: bool) -> "Request":
        """Return the request to send, with or without its optional params."""
        wishes = self.wishes or {}
        if is_granted:
            return self._replace(params=self.params | wishes)
        return self._replace(
            params={key: value for key, value in self.params.items() if key not in wishes}, wishes=None
        )

    @property
    def chat(self) -> list[dict[str, Any]]:
        messages = [message.for_code() for message in self.messages]
        return [{"role": "system", "content": self.system}, *messages] if self.system else messages

    @property
    def attachments(self) -> list[str]:
        """Return the paths of the files that came with the query."""
        asked = next((message for message in reversed(self.messages) if message.role == "user"), None)
        return [one.file for one in asked.attachments] if asked else []

    @property
    def body_values(self) -> dict[str, Any]:
        """Return the values that the http api's body template can name."""
        history = [message.as_json() for message in self.messages[:-1]]
        own = {"system": self.system, "query": self.query, "user": self.messages[-1].text, "messages": self.chat}
        return {**self.vars, **own, "history": history, "vars": self.vars}

    @property
    def app_values(self) -> dict[str, Any]:
        """Return the values that an app's input and a command's words can name."""
        return self.body_values | ({"attachments": self.attachments} if self.attachments else {})


class Sent(NamedTuple):
    """A request that code made, without its volatile text and its secrets."""

    key: str
    system: str
    parts: tuple[str, ...]  # the tools and the other messages; the steps of a run share these texts
    settings: str  # the code's own model and params, as JSON

    @property
    def rest(self) -> str:
        return "\n".join(self.parts)


def parts_of(rest: str) -> tuple[str, ...]:
    """Split a request's text before each line that names a role, such as `[user]`."""
    return tuple(map(sys.intern, re.split(r"\n(?=\[\w+\]\n)", rest))) if rest else ()


class Redaction(NamedTuple):
    """Says that secrets were cut out of a reply."""

    names: tuple[str, ...]  # of their variables
    true: "Reply | None" = None  # the reply as it came, which is never stored


class Reply(NamedTuple):
    prose: str = ""
    flaw: str = ""  # "cut off", "filtered" and the like: a reply that fails whatever it says
    tokens_in: int | None = None
    tokens_out: int | None = None
    seconds: float | None = None
    called: bool = False  # by this command, as opposed to replayed
    calls: tuple[ToolCall, ...] = ()
    steps: "tuple[Step, ...]" = ()  # what led to this reply
    original: Original | None = None  # only with calls
    written: str = ""  # the whole text, if the calls were read from it
    tokens_cached: int | None = None  # those of tokens_in that were read from the provider's cache
    tokens_cache_write: int | None = None  # and those that were written to it
    redaction: Redaction | None = None

    @property
    def text(self) -> str:
        """Return what checks and reports see: the prose, then any tool calls as JSON with the first one's arguments."""
        if not self.calls:
            return self.prose
        if self.written:
            return self.written
        calls = self.waiting_calls or self.calls
        first = calls[0]
        arguments = first.arguments if isinstance(first.arguments, dict) else {}
        every = [{"name": call.name, "arguments": call.arguments} for call in calls]
        fields = json.dumps({**arguments, "tool": first.name, "tool_calls": every}, ensure_ascii=False)
        return f"{self.prose}\n{fields}" if self.prose else fields

    @property
    def waiting_calls(self) -> tuple[ToolCall, ...]:
        return tuple(call for call in self.calls if not call.was_run)

    @property
    def all_calls(self) -> tuple[ToolCall, ...]:
        return (*(call for step in self.steps for call in step.reply.calls), *self.calls)

    @property
    def messages(self) -> list[Message]:
        """Return what this reply adds to the next turn's history. An application's steps are left out."""
        steps = (step for step in self.steps if not step.sent)
        return [*(message for step in steps for message in step.messages), said("assistant", self.text)]

    @property
    def parts(self) -> "tuple[Reply, ...]":
        """Return the replies of the steps, and then this one."""
        return (*(step.reply for step in self.steps), self)

    @property
    def is_redacted(self) -> bool:
        return bool(self.redaction) or any(step.reply.redaction for step in self.steps)

    def unredacted(self) -> "Reply | None":
        """Return the reply with its secrets and those of its steps, or None if only a recording of it is left."""
        if self.redaction and self.redaction.true and self.redaction.true.steps:  # an application's whole run
            return self.redaction.true
        parts = list(filter(None, (part.redaction.true if part.redaction else part for part in self.parts)))
        if len(parts) <= len(self.steps):
            return None
        steps = (step._replace(reply=part) for step, part in zip(self.steps, parts, strict=False))
        return parts[-1]._replace(steps=tuple(steps))

    def measured_as(self, other: "Reply") -> "Reply":
        """Return this reply with the other's tokens and time."""
        return self._replace(
            tokens_in=other.tokens_in,
            tokens_out=other.tokens_out,
            tokens_cached=other.tokens_cached,
            tokens_cache_write=other.tokens_cache_write,
            seconds=other.seconds,
        )

    def with_written_calls(self) -> "Reply":
        """Read tool calls from a text that is, or whose last line is, JSON with `tool_calls`. The text is unchanged."""
        if self.calls or '"tool_calls"' not in self.prose:
            return self
        before, _, last = self.prose.rstrip().rpartition("\n")
        for prose, text in (("", self.prose), (before, last)):
            if calls := _written_calls(text):
                reply = self._replace(prose=prose, calls=calls)
                return reply if reply.text == self.prose else reply._replace(written=self.prose)
        return self


class NoReply(NamedTuple):
    """Why there is no reply. The case is then an error, which never counts as a pass."""

    error: str
    lacks: Literal["reply", "recording", "staging", "state"] = "reply"  # state: what the provider had kept
    steps: "tuple[Step, ...]" = ()  # that were answered before
    is_outage: bool = False  # the server is busy or broken for now, as opposed to the model being gone

    @property
    def text(self) -> str:
        return ""

    @property
    def all_calls(self) -> tuple[ToolCall, ...]:
        return tuple(call for step in self.steps for call in step.reply.calls)


def cache_tokens(replies: Sequence[Reply]) -> tuple[int, int]:
    """Return the tokens read from the provider's cache, and those written to it."""
    return sum(one.tokens_cached or 0 for one in replies), sum(one.tokens_cache_write or 0 for one in replies)


class Step(NamedTuple):
    """A model's call on the way to a reply, and what its tools gave."""

    reply: Reply
    results: tuple[ToolResult, ...] = ()
    sent: Sent | None = None  # only if an application's code made the request

    @property
    def messages(self) -> list[Message]:
        asking = Message("assistant", (self.reply.prose, *self.reply.waiting_calls), self.reply.original)
        return [asking, *(Message("tool", (result,)) for result in self.results)]


Transcript = tuple[Reply | NoReply, ...]  # a case's answer, for each turn that was reached; a `NoReply` ends it


def replies_in(transcript: Transcript) -> tuple[Reply, ...]:
    return tuple(reply for reply in transcript if isinstance(reply, Reply))
