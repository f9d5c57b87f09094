"""OpenAI's Responses API."""

from typing import Any

from prompt_regress.domain import Message, Original, Reply, Request, ToolCall, ToolResult, parsed_arguments
from prompt_regress.formats.values import dig
from prompt_regress.net.client import CallFailed
from prompt_regress.net.framing import Response
from prompt_regress.net.http_errors import failure, read_json
from prompt_regress.providers.attachments import with_parts
from prompt_regress.providers.finish_reasons import flaw
from prompt_regress.providers.openai import OpenAI
from prompt_regress.providers.tokens import with_tokens
from prompt_regress.providers.tools import params_with_tools

_API = "openai-responses"


class Responses(OpenAI):
    path = "/responses"

    def body(self, request: Request) -> Any:
        return {
            "model": self.model,
            **({"instructions": request.system} if request.system else {}),
            "input": [item for message in request.messages for item in _items(message)],
            "store": False,  # each request carries its whole history, so the provider need keep nothing
            **params_with_tools(self.target, request),
        }

    def reply(self, response: Response) -> Reply:
        body = read_json(response)
        if not isinstance(output := dig(body, "output", None), list):
            raise failure(response, f"the reply has no output: {response.body.decode(errors='replace')}")
        items = [item for item in output if isinstance(item, dict)]
        calls = tuple(_call(item) for item in items if item.get("type") in ("function_call", "custom_tool_call"))
        text = "".join(_text(item) for item in items if item.get("type") == "message")
        reply = Reply(text, _flaw(body), calls=calls, original=Original(_API, items) if calls else None)
        return with_tokens(reply, body.get("usage"))


def _items(message: Message) -> list[Any]:
    if message.original and message.original.api == _API:
        return list(message.original.content)
    if isinstance(result := message.parts[0], ToolResult):
        return [{"type": "function_call_output", "call_id": result.call_id, "output": result.text}]
    if not message.calls:
        return [with_parts(message, _API) if message.attachments else message.as_json()]
    calls = [
        {"type": "function_call", "call_id": call["id"], **call["function"]} for call in message.as_json()["tool_calls"]
    ]
    return [{"role": message.role, "content": message.text}, *calls] if message.text else calls


def _flaw(body: dict[str, Any]) -> str:
    status = body.get("status") or "completed"
    if status == "incomplete":
        return flaw(dig(body, "incomplete_details.reason", None)) or "cut off"
    if status != "completed":
        raise CallFailed(f"the reply's status is {status!r}", "retry" if status == "failed" else "give up")
    return ""


def _text(message: dict[str, Any]) -> str:
    if not isinstance(parts := message.get("content") or [], list):
        raise CallFailed("the reply's content is not a list of parts", "give up")
    answers = (part for part in parts if dig(part, "type", None) in ("output_text", "refusal"))
    return "".join(str(part.get("text") or part.get("refusal") or "") for part in answers)


def _call(item: dict[str, Any]) -> ToolCall:
    arguments = item.get("input") if item["type"] == "custom_tool_call" else parsed_arguments(item.get("arguments"))
    return ToolCall(str(item.get("call_id") or ""), str(item.get("name") or ""), arguments)
