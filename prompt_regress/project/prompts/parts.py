"""A prompt's messages and tools, as people write them."""

from typing import Any

from prompt_regress.domain import Message, Template, said
from prompt_regress.errors import UserError
from prompt_regress.formats.values import dig

_ROLES = {"developer": "system", "human": "user", "ai": "assistant"}
_KNOWN = ("system", "user", "assistant", "tool")


def read_messages(value: Any) -> list[Message]:
    """Read messages, each of which is `{role, content}` or a pair of the two."""
    messages = []
    for number, item in enumerate(value if isinstance(value, list) else [value], 1):
        if isinstance(item, list) and len(item) == 2:
            item = {"role": item[0], "content": item[1]}
        try:
            message = Message.from_json(item)
            message = message._replace(role=_ROLES.get(message.role, message.role))
            if message.role not in _KNOWN:
                raise ValueError(f"unknown role {message.role!r}")
        except ValueError as error:
            raise UserError(f"message {number}: {error}", "Write each as {role: user, content: ...}.") from None
        messages.append(message)
    return messages


def in_order(messages: list[Message], user: str | None) -> tuple[Message, ...]:
    """Return the system message, the examples, and the user's: `user`, else the last one, else the query alone."""
    system = []
    while messages and messages[0].role == "system":
        system.append(messages[0].text)
        messages = messages[1:]
    if messages and messages[-1].role == "user":
        user, messages = user or messages[-1].text, messages[:-1]
    return (said("system", "\n\n".join(system)), *messages, said("user", user or Template.of("").user))


def read_tools(value: Any) -> tuple[dict[str, Any], ...]:
    def is_tool(tool: Any) -> bool:
        return isinstance(tool, dict) and bool(tool.get("name") or tool.get("type") or dig(tool, "function.name", None))

    if not isinstance(value, list) or not all(map(is_tool, value)):
        raise UserError("expected a list of tools", "Give each a name, a description and parameters.")
    return tuple(value)


def mcp_tools(value: Any) -> list[Any]:
    """Return the tools of an MCP server's list, which may still be wrapped in its reply to `tools/list`."""
    for key in ("result", "tools"):
        value = value.get(key, value) if isinstance(value, dict) else value
    is_list = isinstance(value, list) and all(
        isinstance(one, dict) and {"name", "inputSchema"} <= set(one) for one in value
    )
    return [
        {"name": one["name"], "description": one.get("description", ""), "parameters": one["inputSchema"]}
        for one in (value if is_list else ())
    ]
