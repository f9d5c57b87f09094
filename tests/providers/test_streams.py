"""Each provider's streams have quirks of their own. What all share is in test_contract.py."""

import json

import pytest

from prompt_regress.formats.sse import events
from prompt_regress.providers import provider_for
from tests.support.providers import CHAT_CALL, SAMPLES, TOOL_USE, delta, sse

chat, responses, anthropic = map(provider_for, ("openai", "openai-responses", "anthropic"))


def chat_message(*deltas):
    return chat.join_stream(sse(*deltas, "[DONE]"))["choices"][0]["message"]


def test_chat_joins_pieces_but_not_repeated_labels():
    def piece(index, arguments, id=None):
        return delta(tool_calls=[{"index": index, "id": id, "function": {"name": "f", "arguments": arguments}}])

    message = chat_message(
        delta(role="assistant", content=None, reasoning_content="H"),
        delta(role="assistant", content="Wa", reasoning_content="m"),
        delta(content="it", reasoning_content=None),
        *(piece(0, "", "a"), piece(1, "[2", "b"), piece(0, "[1]"), piece(1, "]")),
        delta("tool_calls", content=None),
    )
    calls = [
        {"id": id, "type": "function", "function": {"name": "f", "arguments": arguments}}
        for id, arguments in (("a", "[1]"), ("b", "[2]"))
    ]
    assert message == {"role": "assistant", "content": "Wait", "reasoning_content": "Hm", "tool_calls": calls}


@pytest.mark.parametrize("index", [{}, {"index": 0}])
def test_chat_tells_calls_apart_by_id_where_the_index_does_not(index):
    calls = [{**CHAT_CALL, "id": id} for id in "ab"]
    assert chat_message(*(delta(tool_calls=[call | index]) for call in calls))["tool_calls"] == calls


def test_chat_takes_text_after_a_list_of_thoughts():
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    message = chat_message(delta(content=""), delta(content=[thought]), delta(content="Ye"), delta(content="s"))
    assert message["content"][0] == thought
    assert chat.read_reply({"choices": [{"message": message}]}).prose == "Yes"


def test_chat_may_end_without_done():
    assert chat.read_reply(chat.join_stream(sse(delta("stop", content="Yes")).rstrip())).prose == "Yes"


def test_chat_sends_a_chunk_without_choices_only_if_asked():
    def last(request):
        return json.loads(list(events(chat.write_stream(SAMPLES["openai"].calling, request).decode()))[-2].data)

    assert last({})["choices"]
    assert last({"stream_options": {"include_usage": True}})["choices"] == []


def test_responses_takes_the_items_if_the_end_does_not_repeat_them():
    items = SAMPLES["openai-responses"].calling["output"]
    done = [{"type": "response.output_item.done", "item": item} for item in items]
    assert responses.join_stream(sse(*done, {"type": "response.completed", "response": {"output": []}})) == {
        "output": items
    }


@pytest.mark.parametrize("pieces, expected", [(['{"a"', ": 1}"], {"a": 1}), ([""], {}), (['{"a'], {})])
def test_anthropic_joins_a_tools_input(pieces, expected):
    stream = sse(
        {"type": "message_start", "message": {"content": [], "usage": {"input_tokens": 5, "output_tokens": 1}}},
        {"type": "ping"},
        {"type": "content_block_start", "index": 0, "content_block": {**TOOL_USE, "input": {}}},
        *({"type": "content_block_delta", "index": 0, "delta": {"partial_json": piece}} for piece in pieces),
        {"type": "message_delta", "delta": {"stop_reason": "x"}, "usage": {"input_tokens": None, "output_tokens": 9}},
        {"type": "message_stop"},
    )
    usage = {"input_tokens": 5, "output_tokens": 9}
    assert anthropic.join_stream(stream) == {
        "content": [{**TOOL_USE, "input": expected}],
        "stop_reason": "x",
        "usage": usage,
    }
