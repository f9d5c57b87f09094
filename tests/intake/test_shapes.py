"""What other tools wrap their calls in, and what in a log is no call at all."""

import json

import pytest

from tests.support.logs import CHAIN, SPAN, bare, call, event, imported, lines, otlp_logs, serialised
from tests.support.server import chat

CHECK = '[defaults]\nexpected_patterns = "fine"'


def twice(value):
    return json.dumps(json.dumps(value))


def test_mapped_fields_lose_their_envelopes_and_keep_their_own_json(project):
    own = '{"choices": ["x"],  "content": "y"}'
    rows = [
        (twice("q1"), twice("a")),
        (twice([{"role": "user", "content": "q2"}]), {"role": "assistant", "content": "a"}),
        (json.dumps(call("q3")["request"]), twice(chat("a").body)),
        ([*CHAIN, {"type": "ai", "content": "b"}, serialised("HumanMessage", "q4")], serialised("AIMessage", "a")),
        ("[1, 2]", own),
        ("car", '{"type": "model", "value": "X5"}'),
    ]
    bare(project).write("a.jsonl", lines(*({"in": query, "out": reply} for query, reply in rows)))
    project("import", "a.jsonl", "--map", "query=in", "--map", "reply=out", "--expect", "output").expect(0)
    cases = imported(project)
    expected = [(f"q{n}", "a") for n in range(1, 5)] + rows[4:]
    assert [(case["query"], case["expected_output"]) for case in cases] == expected
    assert cases[3]["history"] == [{"role": "user", "content": "q"}, {"role": "assistant", "content": "b"}]


@pytest.mark.parametrize(
    "name", ["gen_ai.completion.0.tool_calls.0", "llm.output_messages.0.message.tool_calls.0.tool_call.function"]
)
def test_a_numbered_tool_call(project, name):
    attributes = {"gen_ai.prompt.0.content": "q", f"{name}.name": "book", f"{name}.arguments": '{"n": 2}'}
    bare(project).write("a.jsonl", lines({"attributes": attributes}))
    project("import", "a.jsonl", "--expect", "tool", "--expect", "n").expect(0)
    assert imported(project)[0]["expected_fields"] == {"tool": "book", "n": 2}


@pytest.mark.parametrize(
    "odd",
    [
        {"attributes": {"gen_ai.prompt.0.0": "q"}},
        {"messages": [{"role": "tool", "parts": [{"type": "tool_call_response", "function_response": "a"}]}]},
    ],
)
def test_a_record_of_an_odd_shape_is_left_out(project, odd):
    bare(project, CHECK).write("a.jsonl", lines(odd, call("q", "fine")))
    project("import", "a.jsonl").expect(0, "without a query")
    assert [case["query"] for case in imported(project)] == ["q"]


CALLS = [call("q1", "a"), call("q2", "b")]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(CALLS),
        json.dumps([CALLS[0] | {"long": "x" * 1_500_000}, CALLS[1]], indent=2),
        "\ufeff" + "\r\n".join(json.dumps(one, indent="\t") for one in CALLS),
        json.dumps({"data": CALLS}, indent=1),
        "cut off\n" + lines(*CALLS).decode(),
    ],
    ids=range(5),
)
def test_json_in_any_layout(project, text):
    bare(project).write("a.json", text.encode())("import", "a.json", "--expect", "intent").expect(0)
    assert [(case["query"], case["expected_intent"]) for case in imported(project)] == [("q1", "a"), ("q2", "b")]


def test_an_array_that_breaks_off_names_the_line(project):
    bare(project).write("a.json", f"[\n{json.dumps(CALLS[0])},\n{json.dumps(CALLS[1])[:40]}")
    project("import", "a.json", "--expect", "intent").expect(2, "a.json:3", "breaks off")


@pytest.mark.parametrize("text", ["", "```json\n" + json.dumps(CALLS, indent=1)], ids=["empty", "fenced"])
def test_a_file_without_json_is_called_that(project, text):
    bare(project).write("a.json", text)("import", "a.json", "--expect", "intent").expect(2, "has no JSON object")


def test_the_two_files_of_a_batch(project):
    sent = [{"custom_id": str(n), "body": one["request"]} for n, one in enumerate(CALLS)]
    got = [{"custom_id": str(n), "response": {"body": one["response"]}} for n, one in enumerate(CALLS)]
    bare(project).write("in.jsonl", lines(*sent)).write("out.jsonl", lines(*reversed(got)))
    project("import", "out.jsonl", "--expect", "intent").expect(2, "input file first")
    project("import", "out.jsonl", "in.jsonl", "--expect", "intent").expect(2, "not the output of a batch")
    project("import", "in.jsonl", "out.jsonl", "--expect", "intent").expect(0)
    assert [(case["query"], case["expected_intent"]) for case in imported(project)] == [("q1", "a"), ("q2", "b")]


def test_the_events_of_calls_may_be_mixed_over_lines(project):
    asked = [event("user.message", {"content": f"q{n}"}, n) for n in "12"]
    answered = [event("choice", {"message": {"content": f"a{n}"}}, n) for n in "21"]
    bare(project).write("a.jsonl", lines(*map(otlp_logs, asked + answered)))
    project("import", "a.jsonl", "--expect", "intent").expect(0)
    assert {case["query"]: case["expected_intent"] for case in imported(project)} == {"q1": "a1", "q2": "a2"}


def test_events_may_have_the_parts_of_gemini(project):
    asked = event("user.message", {}) | {"body": {"content": {"role": "user", "parts": [{"text": "q"}]}}}
    parts = [{"text": "Hm.", "thought": True}, {"text": "a", "function_call": None}]
    answered = event("choice", {}) | {"body": {"content": {"role": "model", "parts": parts}}}
    bare(project).write("a.jsonl", lines(asked, answered))("import", "a.jsonl", "--expect", "output").expect(0)
    assert [(case["query"], case["expected_output"]) for case in imported(project)] == [("q", "a")]


def test_what_is_no_chat_or_no_reply_is_left_out_and_counted(project):
    log = lines(
        call("good", "fine"),
        call("limited") | {"response": {"error": {"message": "Rate limit", "code": 429}}},
        {"request": {"model": "e", "input": "text"}, "response": {"data": [{"embedding": [0.1]}]}},
        {"request": {"model": "m", "input": "and then?", "conversation": "conv_1"}, "response": {"output": []}},
        call("redacted-by-litellm", "redacted-by-litellm"),
    )
    found = bare(project, CHECK).write("a.jsonl", log).json("audit", "a.jsonl")
    assert (found["replies"], found["share"], list(found["left_out"].values())) == (1, 1.0, [1] * 4)
    project("import", "a.jsonl").expect(0, "1 that ask for embeddings", "1 whose text was not", "1 whose history only")
    assert [case["query"] for case in imported(project)] == ["good", "limited"]


def test_an_empty_reply_fails_the_audit(project):
    assert bare(project, CHECK).write("a.jsonl", lines(call("q", ""))).json("audit", "a.jsonl")["share"] == 0


@pytest.mark.parametrize("step", [1, -1])
def test_an_agents_span_and_its_child_count_once(project, step):
    agent = {"traceId": "t", "spanId": "1", "attributes": SPAN}
    wrapped = SPAN | {"gen_ai.input.messages": [{"role": "user", "content": "Answer this: q"}]}
    child = {"traceId": "t", "spanId": "2", "parentSpanId": "1", "attributes": wrapped}
    bare(project, CHECK).write("a.jsonl", lines(*[agent, child][::step], agent | {"traceId": "u"}))
    assert project.json("audit", "a.jsonl")["replies"] == 2


@pytest.mark.parametrize(("top", "command"), [("", "stage"), ('against = "main"', "run")])
def test_import_names_the_next_command_of_the_project_s_way_of_working(project, top, command):
    bare(project, f"{top}\n{CHECK}").write("a.jsonl", lines(call("q", "fine")))
    project.git("init", "-qb", "main")
    project.git("commit", "-q", "--allow-empty", "-m", "Start")
    assert project("import", "a.jsonl").expect(0).out.split()[-1] == command
