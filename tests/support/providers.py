"""Samples of each provider's format. They are written by hand, so that no provider is checked against itself."""

import json
from collections.abc import Callable
from typing import NamedTuple

from prompt_regress.formats.event_stream import Frame, write_frame

FUNCTION = {"name": "weather", "arguments": '{"city": "東京"}'}
CHAT_CALL = {"id": "c1", "type": "function", "function": FUNCTION, "extra_content": {"google": {"signature": "s"}}}
TOOL_USE = {"type": "tool_use", "id": "c1", "name": "weather", "input": {"city": "東京"}}
TRICKY = 'a "quote", a \\ and\n{{system}} ${MY_KEY} $(echo) 二'
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
WEATHER = {"name": "weather", "description": "d"}
_ASKED = {"role": "user", "content": TRICKY}
_MORE = {"role": "system", "content": "more"}
_FORMAT = {"name": "n", "strict": True, "schema": SCHEMA}


class Samples(NamedTuple):
    url_variable: str
    key_variable: str
    path: str  # of a call to the model "m:8b", after the base URL
    key_header: tuple[str, str]  # its name, and what stands before the key
    headers: dict  # the others that every call needs
    sent: dict  # for the prompt "the prompt", the system message "more" and the query TRICKY
    tool: dict  # WEATHER with SCHEMA
    schema_params: dict  # that ask for SCHEMA under the name "n"
    reply: Callable  # makes a whole reply of content parts, with 21 tokens in and 3 out
    text_type: str  # of such a part, if parts have one
    cut_off: dict  # says "ok"
    calling: dict  # says "Wait." and calls the tool, beside reasoning and fields that we do not know
    request: dict  # has two system texts, an image, and the call with its result
    other_requests: list  # each keeps its system text in another place, or has none
    failed_streams: list  # each says "busy"
    schema_mark: str  # stands in a body that asks for a schema


def sse(*payloads):
    return "".join(f"data: {each if isinstance(each, str) else json.dumps(each)}\n\n" for each in payloads).encode()


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}], "usage": None}


def _completion(content, finish="stop"):
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish}
    return {"choices": [choice], "usage": {"prompt_tokens": 21, "completion_tokens": 3}}


def response(parts, **rest):
    items = [{"type": "reasoning"}, {"type": "message", "content": parts}]
    return {"status": "completed", "output": items, "usage": {"input_tokens": 21, "output_tokens": 3}, **rest}


def message(blocks, stop="end_turn"):
    usage = {"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": None, "output_tokens": 3}
    return {"content": [{"type": "thinking", "thinking": "hm"}, *blocks], "stop_reason": stop, "usage": usage}


def candidate(parts, finish="STOP", **rest):
    content = {"role": "model", "parts": [{"text": "hm", "thought": True}, *parts]}
    usage = {"promptTokenCount": 21, "candidatesTokenCount": 1, "thoughtsTokenCount": 2, "totalTokenCount": 24}
    return {"candidates": [{"content": content, "finishReason": finish, **rest}], "usageMetadata": usage}


def converse(blocks, stop="end_turn"):
    content = [{"reasoningContent": {"reasoningText": {"text": "hm"}}}, *blocks]
    usage = {"inputTokens": 1, "cacheReadInputTokens": 20, "outputTokens": 3, "totalTokens": 24}
    return {"output": {"message": {"role": "assistant", "content": content}}, "stopReason": stop, "usage": usage}


def ollama_chat(parts, reason="stop"):
    message = {"role": "assistant", "thinking": "hm", "content": "".join(part["text"] for part in parts)}
    return {"message": message, "done": True, "done_reason": reason, "prompt_eval_count": 21, "eval_count": 3}


def aws_event(name, payload, kind="event"):
    return write_frame(Frame({":message-type": kind, f":{kind}-type": name}, json.dumps(payload).encode()))


_FUNCTION_CALL = {"functionCall": {"id": "c1", "name": "weather", "args": {"city": "東京"}}, "thoughtSignature": "s"}
_CONVERSE_CALL = {"toolUse": {"toolUseId": "c1", "name": "weather", "input": {"city": "東京"}}}
_OLLAMA_CALL = {"id": "c1", "function": {"index": 0, "name": "weather", "arguments": {"city": "東京"}}}

SAMPLES = {
    "openai": Samples(
        url_variable="OPENAI_BASE_URL",
        key_variable="OPENAI_API_KEY",
        path="/chat/completions",
        key_header=("Authorization", "Bearer "),
        headers={},
        sent={"model": "m:8b", "messages": [{"role": "system", "content": "the prompt"}, _MORE, _ASKED]},
        tool={"type": "function", "function": {**WEATHER, "parameters": SCHEMA}},
        schema_params={"response_format": {"type": "json_schema", "json_schema": _FORMAT}},
        reply=_completion,
        text_type="text",
        cut_off=_completion("ok", "length"),
        calling={
            "id": "a",
            "object": "chat.completion",
            "created": 1,
            "model": "m",
            "citations": ["a source"],
            "choices": [
                {
                    "index": 0,
                    "message": {"role": "assistant", "content": "Wait.", "reasoning": "Hm.", "tool_calls": [CHAT_CALL]},
                    "logprobs": {"content": [{"token": "Wait", "logprob": -1}, {"token": ".", "logprob": 0}]},
                    "finish_reason": "tool_calls",
                },
                {"index": 1, "message": {"role": "assistant", "content": ""}, "finish_reason": "length", "novel": 1},
            ],
            "usage": {"prompt_tokens": 30, "completion_tokens": 7},
        },
        request={
            "messages": [
                {"role": "system", "content": "One."},
                {"role": "user", "content": [{"type": "image_url", "image_url": {}}, {"type": "text", "text": "Hot?"}]},
                {"role": "assistant", "content": "Wait.", "tool_calls": [CHAT_CALL]},
                {"role": "tool", "tool_call_id": "c1", "content": "21"},
                {"role": "developer", "content": [{"type": "text", "text": "Two."}]},
            ]
        },
        other_requests=[{"messages": [{"role": "user", "content": "Hi"}]}],
        failed_streams=[
            sse(delta(content="a"), {"error": {"message": "busy"}}, "[DONE]"),
            sse({"choices": [{"finish_reason": "error", "error": {"message": "busy"}}]}, "[DONE]"),
        ],
        schema_mark="json_schema",
    ),
    "openai-responses": Samples(
        url_variable="OPENAI_BASE_URL",
        key_variable="OPENAI_API_KEY",
        path="/responses",
        key_header=("Authorization", "Bearer "),
        headers={},
        sent={"model": "m:8b", "instructions": "the prompt", "input": [_MORE, _ASKED], "store": False},
        tool={"type": "function", "strict": False, **WEATHER, "parameters": SCHEMA},
        schema_params={"text": {"format": {"type": "json_schema", **_FORMAT}}},
        reply=response,
        text_type="output_text",
        cut_off=response(
            [{"type": "output_text", "text": "ok"}],
            status="incomplete",
            incomplete_details={"reason": "max_output_tokens"},
        ),
        calling={
            "id": "a",
            "status": "incomplete",
            "incomplete_details": {"reason": "max_output_tokens"},
            "output": [
                {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}], "encrypted_content": "s"},
                {
                    "type": "message",
                    "content": [{"type": "output_text", "text": "Wait.", "annotations": [{"url": "u"}]}],
                },
                {"type": "compaction", "id": "w"},
                {"type": "function_call", "id": "f", "call_id": "c1", **FUNCTION},
            ],
            "usage": {"input_tokens": 30, "output_tokens": 7},
        },
        request={
            "instructions": "One.",
            "input": [
                {"role": "developer", "content": [{"type": "input_text", "text": "Two."}]},
                {"role": "user", "content": [{"type": "input_image"}, {"type": "input_text", "text": "Hot?"}]},
                {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "Hm."}]},
                {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Wait."}]},
                {"type": "function_call", "call_id": "c1", **FUNCTION},
                {"type": "function_call_output", "call_id": "c1", "output": "21"},
            ],
        },
        other_requests=[
            {"input": "Hi"},
            {"input": [{"role": "developer", "content": [{"type": "input_text", "text": "Two."}]}, _ASKED]},
        ],
        failed_streams=[
            sse({"type": "error", "message": "busy"}),
            sse({"type": "response.failed", "response": {"error": {"message": "busy"}}}),
        ],
        schema_mark="json_schema",
    ),
    "anthropic": Samples(
        url_variable="ANTHROPIC_BASE_URL",
        key_variable="ANTHROPIC_API_KEY",
        path="/v1/messages",
        key_header=("x-api-key", ""),
        headers={"anthropic-version": "2023-06-01"},
        sent={"model": "m:8b", "max_tokens": 4096, "system": "the prompt\n\nmore", "messages": [_ASKED]},
        tool={**WEATHER, "input_schema": SCHEMA},
        schema_params={"output_config": {"format": {"type": "json_schema", "schema": SCHEMA}}},
        reply=message,
        text_type="text",
        cut_off=message([{"type": "text", "text": "ok"}], "max_tokens"),
        calling={
            "id": "a",
            "novel": 1,
            "content": [
                {"type": "thinking", "thinking": "Hm.", "signature": "s"},
                {"type": "redacted_thinking", "data": "d"},
                {"type": "text", "text": "Wait.", "citations": [{"cited_text": "a"}, {"cited_text": "b"}]},
                TOOL_USE,
            ],
            "stop_reason": "tool_use",
            "usage": {"input_tokens": 10, "cache_read_input_tokens": 20, "output_tokens": 7},
        },
        request={
            "system": [{"type": "text", "text": "One.", "cache_control": {}}, {"type": "text", "text": "Two."}],
            "messages": [
                {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "Hot?"}]},
                {"role": "assistant", "content": [{"type": "text", "text": "Wait."}, TOOL_USE]},
                {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "21"}]},
            ],
        },
        other_requests=[{"messages": [{"role": "user", "content": "Hi"}]}],
        failed_streams=[
            b"event: error\n" + sse({"type": "error", "error": {"message": "busy"}}),
            b"event: error\n" + sse("busy"),
        ],
        schema_mark="json_schema",
    ),
    "gemini": Samples(
        url_variable="GOOGLE_GEMINI_BASE_URL",
        key_variable="GOOGLE_API_KEY",
        path="/v1beta/models/m:8b:generateContent",
        key_header=("x-goog-api-key", ""),
        headers={},
        sent={
            "systemInstruction": {"parts": [{"text": "the prompt\n\nmore"}]},
            "contents": [{"role": "user", "parts": [{"text": TRICKY}]}],
        },
        tool={**WEATHER, "parametersJsonSchema": SCHEMA},
        schema_params={"responseMimeType": "application/json", "responseJsonSchema": SCHEMA},
        reply=candidate,
        text_type="",
        cut_off=candidate([{"text": "ok"}], "MAX_TOKENS"),
        calling={
            "responseId": "a",
            "candidates": [
                {
                    "content": {
                        "role": "model",
                        "parts": [{"text": "Hm.", "thought": True}, {"text": "Wait."}, _FUNCTION_CALL],
                    },
                    "finishReason": "STOP",
                    "novel": 1,
                },
                {"index": 1, "finishReason": "SAFETY"},
            ],
            "usageMetadata": {"promptTokenCount": 30, "cachedContentTokenCount": 20, "candidatesTokenCount": 7},
        },
        request={
            "systemInstruction": {"role": "user", "parts": [{"text": "One."}, {"text": "Two."}]},
            "contents": [
                {"parts": [{"inlineData": {}}, {"text": "Hot?"}]},
                {"role": "model", "parts": [{"text": "Hm.", "thought": True}, {"text": "Wait."}, _FUNCTION_CALL]},
                {"role": "user", "parts": [{"function_response": {"name": "weather", "response": {"result": "21"}}}]},
            ],
        },
        other_requests=[
            {"contents": [{"parts": [{"text": "Hi"}]}]},
            {"system_instruction": {"parts": {"text": "Two."}}, "contents": {"parts": {"text": "Hi"}}},
        ],
        failed_streams=[
            sse({"error": {"code": 503, "message": "busy"}}),
            json.dumps([candidate([], None), {"error": {"code": 500, "message": "busy"}}]).encode(),
        ],
        schema_mark="responseJsonSchema",
    ),
    "bedrock": Samples(
        url_variable="AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
        key_variable="AWS_BEARER_TOKEN_BEDROCK",
        path="/model/m%3A8b/converse",
        key_header=("Authorization", "Bearer "),
        headers={},
        sent={
            "system": [{"text": "the prompt\n\nmore"}],
            "messages": [{"role": "user", "content": [{"text": TRICKY}]}],
        },
        tool={"toolSpec": {**WEATHER, "inputSchema": {"json": SCHEMA}}},
        schema_params={
            "outputConfig": {
                "textFormat": {
                    "type": "json_schema",
                    "structure": {"jsonSchema": {"name": "n", "schema": json.dumps(SCHEMA)}},
                }
            }
        },
        reply=converse,
        text_type="",
        cut_off=converse([{"text": "ok"}], "max_tokens"),
        calling={
            "output": {
                "message": {
                    "role": "assistant",
                    "content": [
                        {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "s"}}},
                        {"reasoningContent": {"redactedContent": "ZA=="}},
                        {"text": "Wait."},
                        _CONVERSE_CALL,
                    ],
                }
            },
            "stopReason": "tool_use",
            "usage": {"inputTokens": 10, "cacheWriteInputTokens": 0, "cacheReadInputTokens": 20, "outputTokens": 7},
            "novel": 1,
        },
        request={
            "system": [{"text": "One."}, {"cachePoint": {"type": "default"}}, {"text": "Two."}],
            "messages": [
                {"role": "user", "content": [{"image": {}}, {"guardContent": {"text": {"text": "Hot?"}}}]},
                {"role": "assistant", "content": [{"text": "Wait."}, _CONVERSE_CALL]},
                {"role": "user", "content": [{"toolResult": {"toolUseId": "c1", "content": [{"json": 21}]}}]},
            ],
        },
        other_requests=[{"messages": [{"role": "user", "content": [{"text": "Hi"}]}]}],
        failed_streams=[
            aws_event("messageStart", {}) + aws_event("modelStreamErrorException", {"message": "busy"}, "exception"),
            write_frame(Frame({":message-type": "error", ":error-message": "busy"}, b"")),
        ],
        schema_mark="json_schema",
    ),
    "ollama": Samples(
        url_variable="OLLAMA_HOST",
        key_variable="OLLAMA_API_KEY",
        path="/api/chat",
        key_header=("Authorization", "Bearer "),
        headers={},
        sent={
            "model": "m:8b",
            "messages": [{"role": "system", "content": "the prompt"}, _MORE, _ASKED],
            "stream": False,
        },
        tool={"type": "function", "function": {**WEATHER, "parameters": SCHEMA}},
        schema_params={"format": SCHEMA},
        reply=ollama_chat,
        text_type="",
        cut_off=ollama_chat([{"text": "ok"}], "length"),
        calling={
            "model": "m",
            "message": {"role": "assistant", "content": "Wait.", "thinking": "s", "tool_calls": [_OLLAMA_CALL]},
            "done": True,
            "done_reason": "stop",
            "prompt_eval_count": 30,
            "eval_count": 7,
            "novel": 1,
        },
        request={
            "messages": [
                {"role": "system", "content": "One."},
                {"role": "user", "content": "Hot?", "images": ["aQ=="]},
                {"role": "assistant", "content": "Wait.", "tool_calls": [_OLLAMA_CALL]},
                {"role": "tool", "tool_name": "weather", "content": "21"},
                {"role": "system", "content": "Two."},
            ]
        },
        other_requests=[{"messages": [{"role": "user", "content": "Hi"}]}, {"system": "Two.", "prompt": "Hi"}],
        failed_streams=[b'{"message": {"content": "a"}, "done": false}\n{"error": "busy"}\n'],
        schema_mark='"format"',
    ),
}
