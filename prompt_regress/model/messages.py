"""What is said to a model, and what it says back."""

import json
from typing import Any, Literal, NamedTuple

MAX_REPLY_BYTES = 10_000_000


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: Any  # a mapping, unless the model wrote something else


class ToolResult(NamedTuple):
    call_id: str
    text: str


class Message(NamedTuple):
    role: str
    parts: tuple[str | ToolCall | ToolResult, ...]

    @property
    def text(self) -> str:
        if len(self.parts) == 1 and isinstance(self.parts[0], str):
            return self.parts[0]
        return "".join([part for part in self.parts if isinstance(part, str)])

    @property
    def calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]

    def as_json(self) -> dict[str, Any]:
        """In the shape of Chat Completions, which users' code receives and keys are made of."""
        first = self.parts[0]
        if isinstance(first, str) and len(self.parts) == 1:
            return {"role": self.role, "content": first}
        if isinstance(first, ToolResult):
            return {"role": self.role, "tool_call_id": first.call_id, "content": first.text}
        calls = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": _as_text(arguments)}}
            for id, name, arguments in self.calls
        ]
        return {"role": self.role, "content": self.text or None, "tool_calls": calls}


def _as_text(arguments: Any) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)


def said(role: str, text: str) -> Message:
    return Message(role, (text,))


class Prompt(NamedTuple):
    """Templates for what is sent. Two prompts are equal if they make the same requests."""

    messages: tuple[Message, ...]  # the system message, any example turns, and the user's message
    tools: tuple[dict[str, Any], ...]
    params: dict[str, Any]

    @classmethod
    def of(cls, system: str, user: str = "{{query}}", params: dict[str, Any] | None = None) -> "Prompt":
        return cls((said("system", system), said("user", user)), (), params or {})

    @property
    def system(self) -> str:
        return self.messages[0].text

    @property
    def user(self) -> str:
        return self.messages[-1].text


class Request(NamedTuple):
    system: str
    messages: tuple[Message, ...]  # earlier turns, then the filled user template
    query: str
    vars: dict[str, Any]
    params: dict[str, Any]
    tools: tuple[dict[str, Any], ...] = ()

    @classmethod
    def of(cls, system: str, text: str, params: dict[str, Any]) -> "Request":
        """A request of our own, as for the judge."""
        return cls(system, (said("user", text),), text, {}, params)

    @property
    def chat(self) -> list[dict[str, Any]]:
        messages = [message.as_json() for message in self.messages]
        return [{"role": "system", "content": self.system}, *messages] if self.system else messages

    @property
    def body_values(self) -> dict[str, Any]:
        """What the body template of the http api can name."""
        history = [message.as_json() for message in self.messages[:-1]]
        own = {"system": self.system, "query": self.query, "user": self.messages[-1].text, "messages": self.chat}
        return {**self.vars, **own, "history": history, "vars": self.vars}


class Reply(NamedTuple):
    prose: str = ""
    flaw: str = ""  # "cut off", "filtered" and the like: a reply that fails whatever it says
    error: str = ""  # why there is no reply
    tokens_in: int | None = None
    tokens_out: int | None = None
    seconds: float | None = None
    lacks: Literal["reply", "recording", "staging"] = "reply"  # with an error: what is missing
    called: bool = False  # by this command, as opposed to replayed
    calls: tuple[ToolCall, ...] = ()
    steps: "tuple[Step, ...]" = ()  # what led to this reply

    @property
    def text(self) -> str:
        """As checks and reports see it: tool calls follow as a JSON object with the first call's arguments."""
        if not self.calls:
            return self.prose
        first = self.calls[0]
        arguments = first.arguments if isinstance(first.arguments, dict) else {}
        every = [{"name": call.name, "arguments": call.arguments} for call in self.calls]
        fields = json.dumps({**arguments, "tool": first.name, "tool_calls": every}, ensure_ascii=False)
        return f"{self.prose}\n{fields}" if self.prose else fields


class Step(NamedTuple):
    """A model's call on the way to a reply, and what its tools gave."""

    reply: Reply
    results: tuple[ToolResult, ...] = ()


Transcript = tuple[Reply, ...]  # a case's answer: a reply, with its steps, for each turn that was reached
