"""A client for Chat Completions. Like the official ones, it follows OPENAI_BASE_URL."""

import json
import os
import urllib.request


def chat(model, messages, **params):
    base_url = os.environ.get("OPENAI_BASE_URL", "http://127.0.0.1:11434/v1")
    body = {"model": model, "messages": messages, "temperature": 0, "max_tokens": 80, **params}
    request = urllib.request.Request(
        f"{base_url}/chat/completions", json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    with urllib.request.urlopen(request, timeout=600) as response:
        return json.load(response)["choices"][0]["message"]
