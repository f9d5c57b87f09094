"""Decides which part of a bank's assistant takes a message."""

import json
import os
import urllib.request

ROUTER_PROMPT = """Label the message as balance, weather or flight.
How much money is in my account? {{"intent": "balance"}}
Will it rain tomorrow? {{"intent": "weather"}}
I need a plane ticket to Rome. {{"intent": "flight"}}
Reply with JSON."""

LABELS = ["balance", "weather", "flight"]
SCHEMA = {"type": "object", "required": ["intent"], "properties": {"intent": {"enum": LABELS}}}


def route(text):
    request = {
        "model": "smollm2-360m",
        "temperature": 0,
        "response_format": {"type": "json_schema", "json_schema": {"name": "intent", "schema": SCHEMA}},
        "messages": [{"role": "system", "content": ROUTER_PROMPT.format()}, {"role": "user", "content": text}],
    }
    url = os.environ.get("OPENAI_BASE_URL", "http://127.0.0.1:11434/v1") + "/chat/completions"
    with urllib.request.urlopen(url, json.dumps(request).encode()) as reply:
        response = json.load(reply)
    with open("calls.jsonl", "a", encoding="utf-8") as log:
        print(json.dumps({"request": request, "response": response}), file=log)
    return json.loads(response["choices"][0]["message"]["content"])["intent"]
