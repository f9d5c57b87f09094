"""Looks up and cancels orders."""

import json

from helpdesk.llm import chat

# A model this small calls no tool unless it is shown how.
SYSTEM = """\
To look up an order, reply only with <tool_call>[{"name": "order_status", "arguments": {"order": "NUMBER"}}]</tool_call>
To cancel an order, reply only with <tool_call>[{"name": "cancel_order", "arguments": {"order": "NUMBER"}}]</tool_call>
Then tell the user the result."""
ORDERS = {"1182": "shipped", "2040": "being packed"}


def order_status(order):
    """Find out where an order is."""
    return f"Order {order} is {ORDERS[order]}." if order in ORDERS else f"There is no order {order}."


def cancel_order(order):
    """Cancel an order."""
    return f"Order {order} is cancelled." if ORDERS.get(order) == "being packed" else "It cannot be cancelled."


TOOLS = {tool.__name__: tool for tool in (order_status, cancel_order)}
PARAMETERS = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
DEFINITIONS = [
    {"type": "function", "function": {"name": name, "description": tool.__doc__, "parameters": PARAMETERS}}
    for name, tool in TOOLS.items()
]


def run(call):
    return TOOLS[call["name"]](str(json.loads(call["arguments"])["order"]))


def assist(query):
    """The tools' results are the reply. Asked to go on, this model cancels what it has just looked up."""
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": query}]
    message = chat("smollm2-1.7b", messages, tools=DEFINITIONS)
    return " ".join(run(call["function"]) for call in message.get("tool_calls") or []) or message["content"]
