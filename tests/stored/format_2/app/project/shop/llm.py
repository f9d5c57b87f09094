"""Clients for three dialects. Each reply is read as its provider documents it."""

import json
import os
import urllib.request


def post(base, path, body):
    headers = {"Content-Type": "application/json", "Authorization": "Bearer none"}
    request = urllib.request.Request(os.environ[base] + path, json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request) as response:
        text = response.read().decode()
    if not body.get("stream"):
        return json.loads(text)
    lines = [line.removeprefix("data:").strip() for line in text.split("\n") if line.startswith("data:")]
    return [json.loads(line) for line in lines if line != "[DONE]"]


def complete(messages, **params):
    return post("OPENAI_BASE_URL", "/chat/completions", {"model": "m", "messages": messages, **params})


def chat(system, query, stream):
    reply = complete([{"role": "system", "content": system}, {"role": "user", "content": query}], stream=stream)
    if not stream:
        return reply["choices"][0]["message"]["content"]
    return "".join(choice["delta"].get("content") or "" for chunk in reply for choice in chunk["choices"])


def responses(system, query, stream):
    body = {"model": "m", "instructions": system, "input": query, "stream": stream}
    reply = post("OPENAI_BASE_URL", "/responses", body)
    if not stream:
        return reply["output"][0]["content"][0]["text"]
    return "".join(event["delta"] for event in reply if event["type"] == "response.output_text.delta")


def anthropic(system, query, stream):
    messages = [{"role": "user", "content": query}]
    body = {"model": "c", "max_tokens": 100, "system": system, "messages": messages, "stream": stream}
    reply = post("ANTHROPIC_BASE_URL", "/v1/messages", body)
    if not stream:
        return reply["content"][0]["text"]
    return "".join(event["delta"]["text"] for event in reply if event["type"] == "content_block_delta")


def embed(texts):
    reply = post("OPENAI_BASE_URL", "/embeddings", {"model": "e", "input": texts})
    return [item["embedding"] for item in reply["data"]]
