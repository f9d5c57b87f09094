"""OpenAI's Chat Completions, and the many servers that imitate it."""

import os
from typing import Any

from prompt_regress.domain import Message, Original, Reply, Request, ToolCall, parsed_arguments
from prompt_regress.formats.values import dig
from prompt_regress.net.client import CallFailed
from prompt_regress.net.framing import Response
from prompt_regress.net.http_errors import failure, read_json
from prompt_regress.providers.attachments import with_parts
from prompt_regress.providers.finish_reasons import flaw
from prompt_regress.providers.service import Service
from prompt_regress.providers.tokens import with_tokens
from prompt_regress.providers.tools import params_with_tools

_ACCOUNT_HEADERS = {"OPENAI_ORG_ID": "OpenAI-Organization", "OPENAI_PROJECT_ID": "OpenAI-Project"}


class OpenAI(Service):
    path = "/chat/completions"

    def address(self) -> tuple[str, dict[str, str]]:
        self.model = self.environment.expand(self.target.settings.get("model", ""))  # an application brings its own
        headers = {}
        if variable := self.key_variable("OPENAI_BASE_URL", "OPENAI_API_KEY"):
            headers["Authorization"] = f"Bearer {self.environment.read(variable, secret=True)}"
        for variable, header in _ACCOUNT_HEADERS.items():
            if "base_url" not in self.target.settings and os.environ.get(variable):
                headers[header] = self.environment.read(variable, secret=True)
        return self.provider_url("OPENAI_BASE_URL", "https://api.openai.com/v1", self.path), headers

    def body(self, request: Request) -> Any:
        system = [{"role": "system", "content": request.system}] if request.system else []
        messages = [*system, *map(_as_sent, request.messages)]
        return {"model": self.model, "messages": messages, **params_with_tools(self.target, request)}

    def reply(self, response: Response) -> Reply:
        body = read_json(response)
        choice = dig(body, "choices.0", None)
        if not isinstance(choice, dict):
            raise failure(response, f"the reply has no choices: {response.body.decode(errors='replace')}")
        reason, message = choice.get("finish_reason"), choice.get("message")
        if choice.get("error"):
            raise failure(response, choice["error"])
        problem = flaw(reason)
        if not isinstance(message, dict) and not problem:
            raise CallFailed("the reply's choice has no message", "retry")
        calls = _tool_calls(message) if isinstance(message, dict) else ()
        text = _text(message) if isinstance(message, dict) else ""
        reply = Reply(text, problem, calls=calls, original=Original("openai", message) if calls else None)
        return with_tokens(reply, body.get("usage"))


def _as_sent(message: Message) -> dict[str, Any]:
    if message.original and message.original.api == "openai":
        return {"role": message.role, **message.original.content}
    return with_parts(message, "openai") if message.attachments else message.as_json()


def _text(message: dict[str, Any]) -> str:
    content = message.get("content") or message.get("refusal") or ""
    if isinstance(content, list):
        parts = [part.get("text") for part in content if dig(part, "type", None) == "text"]
        content = "".join(part if isinstance(part, str) else str(dig(part, "content", "")) for part in parts)
    if not isinstance(content, str):
        raise CallFailed("the reply's content is not text", "give up")
    return content


def _tool_calls(message: dict[str, Any]) -> tuple[ToolCall, ...]:
    calls = message.get("tool_calls")
    if not calls and message.get("function_call"):
        calls = [{"function": message["function_call"]}]
    return tuple(map(_tool_call, calls)) if isinstance(calls, list) else ()


def _tool_call(call: Any) -> ToolCall:
    id = str(dig(call, "id", None) or "")
    if dig(call, "type", None) == "custom":
        return ToolCall(id, str(dig(call, "custom.name", None) or ""), dig(call, "custom.input", ""))
    name, arguments = dig(call, "function.name", None), dig(call, "function.arguments", None)
    return ToolCall(id, str(name or ""), parsed_arguments(arguments))
