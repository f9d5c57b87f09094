"""Production logs in each shape, and a project to import them into."""

import json

import yaml

from tests.support.server import chat

ROUTER = "def simulate(request):\n    return {'intent': 'refund' if 'money' in request.query else 'other'}\n"


def call(query, reply='{"intent": "other"}', system="Route it.", earlier=(), **more):
    messages = [{"role": "system", "content": system}, *earlier, {"role": "user", "content": query}]
    return {"request": {"model": "m", "messages": messages}, "response": chat(reply).body, **more}


def lines(*records):
    return "".join((one if isinstance(one, str) else json.dumps(one)) + "\n" for one in records).encode()


def bare(project, config=""):
    """A prompt, and no case yet."""
    return project.config(config).write("prompts/v1.txt", "Route it.").write("simulators/default.py", ROUTER)


def imported(project, file="golden/imported.yaml"):
    return yaml.safe_load(project.read(file))


SPAN = {
    "gen_ai.system_instructions": json.dumps([{"type": "text", "content": "Route it."}]),
    "gen_ai.input.messages": json.dumps([{"role": "user", "parts": [{"type": "text", "content": "q"}]}]),
    "gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": [{"type": "text", "content": "a"}]}]),
}
OTLP_SPAN = {"attributes": [{"key": key, "value": {"stringValue": value}} for key, value in SPAN.items()]}
CHAIN = [{"type": "system", "content": "Route it."}, {"type": "human", "content": "q"}]


def serialised(kind, content):
    return {"lc": 1, "type": "constructor", "id": ["langchain", "schema", kind], "kwargs": {"content": content}}


def otlp_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": [{"key": key, "value": otlp_value(one)} for key, one in value.items()]}}
    return {"stringValue": value}


def otlp_logs(*records):
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": list(records)}]}]}


def event(name, body, span="1"):
    return {"eventName": f"gen_ai.{name}", "traceId": "t", "spanId": span, "body": otlp_value(body)}


SHAPES = {
    "langchain": {"request": {"messages": CHAIN}, "response": {"type": "ai", "content": "a"}},
    "serialised": {
        "request": {"messages": [[serialised("SystemMessage", "Route it."), serialised("HumanMessage", "q")]]},
        "response": {"generations": [[{"message": serialised("AIMessage", "a")}]]},
    },
    "flat": {"messages": CHAIN, "response": chat("a").body},
    "page": {"data": [call("q", "a")], "meta": {"page": 1}},
    "tempo": {"batches": [{"scopeSpans": [{"spans": [OTLP_SPAN]}]}]},
    "jaeger": {"data": [{"traceID": "t", "spans": [{"tags": [{"key": k, "value": v} for k, v in SPAN.items()]}]}]},
    "otlp logs": otlp_logs(OTLP_SPAN),
    "events": otlp_logs(event("user.message", {"content": "q"}), event("choice", {"message": {"content": "a"}})),
    "openinference": {
        "attributes": {
            "llm.input_messages.0.message.role": "user",
            "llm.input_messages.0.message.contents.0.message_content.type": "text",
            "llm.input_messages.0.message.contents.0.message_content.text": "q",
            "llm.output_messages.0.message.role": "assistant",
            "llm.output_messages.0.message.content": "a",
        }
    },
    "chat": call("q", "a"),
    "as strings": {key: json.dumps(value) for key, value in call("q", "a").items()},
    "batch": {key: {"body": value} for key, value in call("q", "a").items()},
    "responses": {
        "request": {"instructions": "Route it.", "input": "q"},
        "response": {"output": [{"type": "message", "content": [{"type": "output_text", "text": "a"}]}]},
    },
    "anthropic": {
        "request": {"system": "Route it.", "messages": [{"role": "user", "content": [{"type": "text", "text": "q"}]}]},
        "response": {"content": [{"type": "text", "text": "a"}]},
    },
    "span": {"attributes": SPAN},
    "otlp": {"resourceSpans": [{"scopeSpans": [{"spans": [{"name": "database"}, OTLP_SPAN]}]}]},
    "numbered": {
        "attributes": {
            "gen_ai.prompt.0.role": "user",
            "gen_ai.prompt.0.content": "q",
            "gen_ai.completion.0.role": "assistant",
            "gen_ai.completion.0.content": "a",
        }
    },
}
