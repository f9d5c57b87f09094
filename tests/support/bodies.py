"""A reply's body in each dialect."""

from prompt_regress.providers.dialects import anthropic, chat, responses

FUNCTION = {"name": "weather", "arguments": '{"city": "東京"}'}
CHAT_CALL = {"id": "c1", "type": "function", "function": FUNCTION, "extra_content": {"google": {"signature": "s"}}}
TOOL_USE = {"type": "tool_use", "id": "c1", "name": "weather", "input": {"city": "東京"}}
BODIES = {
    chat: {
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
    responses: {
        "id": "a",
        "status": "incomplete",
        "incomplete_details": {"reason": "max_output_tokens"},
        "output": [
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}], "encrypted_content": "s"},
            {"type": "message", "content": [{"type": "output_text", "text": "Wait.", "annotations": [{"url": "u"}]}]},
            {"type": "web_search_call", "id": "w"},
            {"type": "function_call", "id": "f", "call_id": "c1", **FUNCTION},
        ],
        "usage": {"input_tokens": 30, "output_tokens": 7},
    },
    anthropic: {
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
}
