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
SHAPES = {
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
