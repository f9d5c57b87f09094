"""A prompt may define its tools in the shape of any api, and each provider writes them in its own."""

from collections.abc import Callable, Sequence

from prompt_regress.providers.shapes import Body, listed

_SHARED = ("name", "description", "strict")
_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema", "parametersJsonSchema")  # the third is MCP's


def with_tools(params: Body, tools: Sequence[Body], write: Callable[[Body], Body]) -> Body:
    """Tools that stand in `params` are sent as they were written, after the prompt's own."""
    if not tools:
        return params
    written = [tool if is_built_in(tool) else write(tool) for tool in tools]
    return params | {"tools": [*written, *listed(params.get("tools"))]}


def function_of(tool: Body, schema_key: str) -> Body:
    """Return the fields that every api knows, with the schema of the arguments under the given key."""
    function = tool["function"] if isinstance(tool.get("function"), dict) else tool
    schema = next(filter(None, map(function.get, _SCHEMA_KEYS)), {"type": "object", "properties": {}})
    return {key: function[key] for key in _SHARED if function.get(key) is not None} | {schema_key: schema}


def is_built_in(tool: Body) -> bool:
    """A provider's own tool, such as its web search, has no shape in any other api."""
    return not tool.keys() & {"function", "input_schema", "inputSchema"} and tool.get("type", "function") != "function"
