"""Decides which part of the helpdesk takes a message."""

import json

from helpdesk.llm import chat

ROUTER_PROMPT = """\
Sort each message to a bicycle shop into billing, order or repair.
My gears are stuck. {{"intent": "repair"}}
When will my delivery come? {{"intent": "order"}}
You took too much money. {{"intent": "billing"}}
Stop my order, please. {{"intent": "order"}}
The wheel is bent. {{"intent": "repair"}}
I need a receipt for what I paid. {{"intent": "billing"}}"""

SCHEMA = {"type": "object", "required": ["intent"], "properties": {"intent": {"enum": ["billing", "order", "repair"]}}}


def route(query):
    messages = [{"role": "system", "content": ROUTER_PROMPT.format()}, {"role": "user", "content": query}]
    response_format = {"type": "json_schema", "json_schema": {"name": "intent", "schema": SCHEMA}}
    return json.loads(chat("smollm2-1.7b", messages, response_format=response_format)["content"])["intent"]
