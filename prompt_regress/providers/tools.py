"""A tool's definition in the shape of each api. A prompt may be written in any of them."""

from typing import Any

from prompt_regress.domain import Request, Target

Tool = dict[str, Any]

_SHARED = ("name", "description", "strict")


def params_with_tools(target: Target, request: Request) -> dict[str, Any]:
    """Tools that stand in `params` are sent as they were written, after the prompt's own."""
    params = target.params | request.params
    if not request.tools:
        return params
    others = params["tools"] if isinstance(params.get("tools"), list) else []
    return params | {"tools": [*(for_api(tool, target.api) for tool in request.tools), *others]}


def for_api(tool: Tool, api: str) -> Tool:
    if _api_of(tool) in (api, None):
        return tool
    function = tool["function"] if isinstance(tool.get("function"), dict) else tool
    shared = {key: function[key] for key in _SHARED if function.get(key) is not None}
    schema = function.get("parameters") or function.get("input_schema") or {"type": "object", "properties": {}}
    if api == "anthropic":
        return {**shared, "input_schema": schema}
    if api == "openai-responses":
        return {"type": "function", "strict": False, **shared, "parameters": schema}  # only here is strict the default
    return {"type": "function", "function": {**shared, "parameters": schema}}


def _api_of(tool: Tool) -> str | None:
    """None for a provider's own tool, such as its web search, which no other api has."""
    if "function" in tool:
        return "openai" if tool.get("type") == "function" else "plain"
    if "input_schema" in tool:
        return "anthropic"
    if "type" not in tool:
        return "plain"
    return "openai-responses" if tool["type"] == "function" else None
