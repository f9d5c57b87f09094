import json
import time

from shop import llm

RULES = "You answer for a tea shop. Be short."
NOTES = ["Oolong steeps for three minutes.", "Parcels leave on Mondays."]
TRACK = {"name": "track", "parameters": {"type": "object", "properties": {"order": {"type": "integer"}}}}


def with_tool(system, query):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": query}]
    tools = [{"type": "function", "function": TRACK}]
    message = llm.complete(messages, tools=tools)["choices"][0]["message"]
    (call,) = message["tool_calls"]
    order = json.loads(call["function"]["arguments"])["order"]
    messages += [message, {"role": "tool", "tool_call_id": call["id"], "content": f"Order {order} is in Oslo."}]
    return llm.complete(messages, tools=tools)["choices"][0]["message"]["content"]


def with_note(system, query):
    asked, *notes = llm.embed([query, *NOTES])
    closeness = [sum(a * b for a, b in zip(asked, note)) for note in notes]
    return llm.chat(f"{system}\nNote: {NOTES[closeness.index(max(closeness))]}", query, stream=False)


def answer(query, way, stream):
    system = f"{RULES}\nThe clock says {time.time_ns()}."
    if way == "tool":
        return with_tool(system, query)
    if way == "note":
        return with_note(system, query)
    if way == "twice":
        return " ".join(llm.chat(system, query, stream) for _ in range(2))
    return getattr(llm, way)(system, query, stream)
