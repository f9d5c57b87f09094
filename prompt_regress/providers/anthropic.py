"""Anthropic's Messages API."""

from itertools import groupby
from typing import Any

from prompt_regress.domain import Message, Original, Reply, Request, ToolCall, ToolResult
from prompt_regress.formats.values import dig
from prompt_regress.net.framing import Response
from prompt_regress.net.http_errors import failure, read_json
from prompt_regress.providers.attachments import with_parts
from prompt_regress.providers.finish_reasons import flaw
from prompt_regress.providers.service import Service
from prompt_regress.providers.tokens import with_tokens
from prompt_regress.providers.tools import params_with_tools

_API_VERSION = "2023-06-01"  # later ones refuse a temperature
_MAX_TOKENS = 4096  # the API demands a cap, so this is the one value that is sent without being set


class Anthropic(Service):
    def address(self) -> tuple[str, dict[str, str]]:
        self.model = self.environment.expand(self.target.settings.get("model", ""))  # an application brings its own
        headers = {"anthropic-version": self.target.settings.get("api_version", _API_VERSION)}
        if variable := self.key_variable("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
            key = self.environment.read(variable, secret=True)
            headers |= {"Authorization": f"Bearer {key}"} if variable == "ANTHROPIC_AUTH_TOKEN" else {"x-api-key": key}
        url = self.provider_url("ANTHROPIC_BASE_URL", "https://api.anthropic.com", "/v1/messages")
        return url.replace("/v1/v1/messages", "/v1/messages"), headers  # people add /v1, as OpenAI wants it

    def body(self, request: Request) -> Any:
        system = "\n\n".join(message["content"] for message in request.chat if message["role"] == "system")
        return {
            "model": self.model,
            "max_tokens": _MAX_TOKENS,
            **({"system": system} if system else {}),
            "messages": _turns([message for message in request.messages if message.role != "system"]),
            **params_with_tools(self.target, request),
        }

    def reply(self, response: Response) -> Reply:
        body = read_json(response)
        if not isinstance(content := dig(body, "content", None), list):
            raise failure(response, f"the reply has no content: {response.body.decode(errors='replace')}")
        blocks = [block for block in content if isinstance(block, dict)]
        text = "".join(str(block.get("text") or "") for block in blocks if block.get("type") == "text")
        calls = tuple(
            ToolCall(str(block.get("id") or ""), str(block.get("name") or ""), block.get("input"))
            for block in blocks
            if block.get("type") == "tool_use"
        )
        original = Original("anthropic", content) if calls else None
        return with_tokens(
            Reply(text, flaw(body.get("stop_reason")), calls=calls, original=original), body.get("usage")
        )


def _turns(messages: list[Message]) -> list[dict[str, Any]]:
    """The results of one reply's calls share a turn of the user."""
    turns = []
    for are_results, group in groupby(messages, lambda message: message.role == "tool"):
        if are_results:
            results = (part for message in group for part in message.parts if isinstance(part, ToolResult))
            blocks = [{"type": "tool_result", "tool_use_id": id, "content": text} for id, text in results]
            turns.append({"role": "user", "content": blocks})
        else:
            turns += map(_turn, group)
    return turns


def _turn(message: Message) -> dict[str, Any]:
    if message.original and message.original.api == "anthropic":
        return {"role": message.role, "content": message.original.content}
    if not message.calls:
        return with_parts(message, "anthropic") if message.attachments else message.as_json()
    text = [{"type": "text", "text": message.text}] if message.text.strip() else []
    calls = [{"type": "tool_use", "id": id, "name": name, "input": arguments} for id, name, arguments in message.calls]
    return {"role": message.role, "content": [*text, *calls]}
