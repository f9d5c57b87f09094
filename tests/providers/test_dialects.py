import copy
import json
import random
from contextlib import suppress

import pytest

from prompt_regress.domain import Message, Reply, ToolCall, ToolResult, said
from prompt_regress.formats.sse import events
from prompt_regress.net.client import CallFailed
from prompt_regress.providers.dialects import anthropic, chat, dialect_of, responses
from tests.support.bodies import BODIES, CHAT_CALL, FUNCTION, TOOL_USE

each_dialect = pytest.mark.parametrize("dialect", [chat, responses, anthropic], ids=lambda dialect: dialect.PATH)

CALL = ToolCall("c1", "weather", {"city": "東京"})
REQUESTS = {
    chat: {
        "messages": [
            {"role": "system", "content": "One."},
            {"role": "user", "content": [{"type": "image_url", "image_url": {}}, {"type": "text", "text": "Hot?"}]},
            {"role": "assistant", "content": "Wait.", "tool_calls": [CHAT_CALL]},
            {"role": "tool", "tool_call_id": "c1", "content": "21"},
            {"role": "developer", "content": [{"type": "text", "text": "Two."}]},
        ]
    },
    responses: {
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
    anthropic: {
        "system": [{"type": "text", "text": "One.", "cache_control": {}}, {"type": "text", "text": "Two."}],
        "messages": [
            {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "Hot?"}]},
            {"role": "assistant", "content": [{"type": "text", "text": "Wait."}, TOOL_USE]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "21"}]},
        ],
    },
}


def sse(*payloads):
    return "".join(f"data: {each if isinstance(each, str) else json.dumps(each)}\n\n" for each in payloads)


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}], "usage": None}


def chat_message(*deltas):
    return chat.whole(sse(*deltas, "[DONE]"))["choices"][0]["message"]


def test_the_path_names_the_dialect():
    paths = ["/s/v1/chat/completions?api-version=1", "/v1/responses", "/v1/messages?beta=true", "/messages/"]
    assert list(map(dialect_of, paths)) == [chat, responses, anthropic, anthropic]
    for path in ("/v1/embeddings", "/v1/messages/count_tokens", "/v1/threads/t/messages", ""):
        assert dialect_of(path) is None


@each_dialect
def test_a_body_survives_its_stream(dialect):
    body = copy.deepcopy(BODIES[dialect])
    assert dialect.whole(dialect.stream(body, {})) == body == BODIES[dialect]


@each_dialect
def test_a_reply_is_read_without_its_reasoning_or_a_flaw(dialect):
    assert dialect.read(BODIES[dialect])._replace(tokens_cached=None) == Reply(
        "Wait.", tokens_in=30, tokens_out=7, calls=(CALL,)
    )


@each_dialect
@pytest.mark.parametrize("prose, calls", [("", ()), ("a\n\nb\u2028c", ()), ("", (CALL,)), ("Wait.", (CALL,))])
def test_a_simulators_reply_is_written_streamed_and_read(dialect, prose, calls):
    reply = Reply(prose, tokens_in=3, tokens_out=2, calls=calls)
    body = dialect.write(reply, {"model": "m"})
    assert dialect.whole(dialect.stream(body, {})) == body
    assert dialect.read(body) == reply


@each_dialect
def test_a_simulators_call_ids_differ_by_step_and_ignore_the_requests_text(dialect):
    def ids(*texts):
        request = {dialect.CONTENT_KEYS[-1]: [{"role": "user", "content": text} for text in texts]}
        return {
            call.id for call in dialect.read(dialect.write(Reply(calls=(CALL._replace(id=""),) * 2), request)).calls
        }

    assert ids("Monday") == ids("Tuesday")
    assert len(ids("a") | ids("a", "b", "c")) == 4


@each_dialect
def test_a_stream_that_is_cut_off_is_retried(dialect):
    stream = dialect.stream(dialect.write(Reply("Hello"), {}), {})
    for length in range(0, stream.rindex("Hello"), 7):
        with pytest.raises(CallFailed, match="broke off") as raised:
            dialect.whole(stream[:length])
        assert raised.value.remedy == "retry"


@pytest.mark.parametrize(
    "dialect, stream",
    [
        (chat, sse(delta(content="a"), {"error": {"message": "busy"}}, "[DONE]")),
        (chat, sse({"choices": [{"finish_reason": "error", "error": {"message": "busy"}}]}, "[DONE]")),
        (responses, sse({"type": "error", "message": "busy"})),
        (responses, sse({"type": "response.failed", "response": {"error": {"message": "busy"}}})),
        (anthropic, "event: error\n" + sse({"type": "error", "error": {"message": "busy"}})),
        (anthropic, "event: error\n" + sse("busy")),
    ],
)
def test_an_error_in_a_stream_is_retried(dialect, stream):
    with pytest.raises(CallFailed, match="error: busy") as raised:
        dialect.whole(stream)
    assert raised.value.remedy == "retry"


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
    assert chat.read({"choices": [{"message": message}]}).prose == "Yes"


def test_chat_may_end_without_done():
    assert chat.read(chat.whole(sse(delta("stop", content="Yes")).rstrip())).prose == "Yes"


def test_chat_sends_a_chunk_without_choices_only_if_asked():
    def last(request):
        return json.loads(list(events(chat.stream(BODIES[chat], request)))[-2].data)

    assert last({})["choices"]
    assert last({"stream_options": {"include_usage": True}})["choices"] == []


def test_responses_takes_the_items_if_the_end_does_not_repeat_them():
    items = BODIES[responses]["output"]
    done = [{"type": "response.output_item.done", "item": item} for item in items]
    assert responses.whole(sse(*done, {"type": "response.completed", "response": {"output": []}})) == {"output": items}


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
    assert anthropic.whole(stream) == {"content": [{**TOOL_USE, "input": expected}], "stop_reason": "x", "usage": usage}


@each_dialect
def test_a_request_reads_the_same_in_each_dialect(dialect):
    assert dialect.system(REQUESTS[dialect]) == "One.\nTwo."
    assert dialect.messages(REQUESTS[dialect]) == [
        said("user", "Hot?"),
        Message("assistant", ("Wait.", CALL)),
        Message("tool", (ToolResult("c1", "21"),)),
    ]


@pytest.mark.parametrize(
    "dialect, body",
    [
        *REQUESTS.items(),
        (chat, {"messages": [{"role": "user", "content": "Hi"}]}),
        (responses, {"input": "Hi"}),
        (responses, {"input": REQUESTS[responses]["input"]}),
        (anthropic, {"messages": [{"role": "user", "content": "Hi"}]}),
    ],
)
def test_an_opening_changes_only_the_system_text_of_a_copy(dialect, body):
    before = copy.deepcopy(body)
    opened = dialect.with_first_line(body, "Zero.")
    assert body == before
    assert dialect.system(opened) == f"Zero.\n{dialect.system(body)}".strip()
    assert dialect.messages(opened) == dialect.messages(body) != []


ODD = [None, True, -1, 1.5, "", "x", [], [None], [[]], ["x"], [{}], {}, {"type": []}]


@each_dialect
def test_odd_shapes_raise_nothing(dialect):
    chance = random.Random(0)

    def damaged(value):
        if isinstance(value, dict):
            return {key: replaced(item) for key, item in value.items()}
        return list(map(replaced, value)) if isinstance(value, list) else value

    def replaced(value):
        return chance.choice(ODD) if chance.random() < 0.08 else damaged(value)

    payloads = [json.loads(event.data) for event in events(dialect.stream(BODIES[dialect], {})) if "{" in event.data]
    for _ in range(500):
        body, request = damaged(BODIES[dialect]), damaged(REQUESTS[dialect])
        dialect.write(dialect.read(body), request)
        dialect.stream(body, request)
        assert dialect.system(dialect.with_first_line(request, "Zero.")).startswith("Zero.")
        assert all(message.as_json() for message in dialect.messages(request))
        with suppress(CallFailed):
            dialect.read(dialect.whole(sse(*damaged(payloads), "[DONE]")))
