"""Every provider of the table must pass these tests, on its samples in tests/support/providers.py."""

import copy
import json
import random
import sys
from contextlib import closing, suppress

import pytest

from prompt_regress.domain import Message, Reply, Request, Step, Target, ToolCall, ToolResult, said
from prompt_regress.formats.event_stream import frames
from prompt_regress.net.client import CallFailed
from prompt_regress.net.environment import Environment
from prompt_regress.providers import GATEWAYS, PROVIDERS, UPSTREAMS, api_at, provider_for, provider_of_logged, serves
from prompt_regress.providers.client import Service
from prompt_regress.providers.provider import Address, ErrorInReply
from tests.support.providers import SAMPLES, SCHEMA, TRICKY, WEATHER, aws_event, sse
from tests.support.server import Http, in_turn, refusal

KEY = "sk-test-0123456789abcdef"
CALL = ToolCall("c1", "weather", {"city": "東京"})


@pytest.fixture(params=PROVIDERS)
def api(request):
    return request.param


@pytest.fixture
def provider(api):
    return provider_for(api)


@pytest.fixture
def samples(api):
    return SAMPLES[api]


def saying(samples, *texts):
    return samples.reply([({"type": samples.text_type} if samples.text_type else {}) | {"text": one} for one in texts])


def holds(value, part):
    """Tells whether the part stands anywhere in the JSON value."""
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value == part or any(holds(each, part) for each in inner)


# The table.


def test_every_provider_has_samples():
    assert SAMPLES.keys() == PROVIDERS.keys()


def test_the_table_loads_no_provider_and_a_provider_no_network_code(project):
    program = """
import sys
from prompt_regress.providers import PROVIDERS, provider_for
print([name for name in sys.modules if name.startswith("prompt_regress.providers.")])
list(map(provider_for, PROVIDERS))
print(sorted({"socket", "ssl", "http.client"} & sys.modules.keys()))
"""
    assert project.call(sys.executable, "-c", program).expect(0).out.split() == ["[]", "[]"]


def test_the_path_names_the_provider(api, provider, samples):
    path = provider.chat_path("m:8b")
    for spelling in (samples.path, path, f"{path}/", f"/secret/v1{path}?api-version=1"):
        assert api_at(spelling) == api
    assert provider.model(samples.path, samples.sent) == "m:8b"
    assert not provider.wants_stream(samples.path, samples.sent)


@pytest.mark.parametrize("path", ["/v1/embeddings", "/v1/messages/count_tokens", "/v1/threads/t/messages", ""])
def test_a_side_call_is_no_chat(path):
    assert api_at(path) is None


def test_a_target_serves_the_upstreams_of_its_own_service():
    def served(api):
        return [upstream for upstream in UPSTREAMS if serves(api, upstream)]

    assert served("openai") == served("openai-responses") == ["openai", "azure", *GATEWAYS, "embeddings"]
    assert served("gemini") == ["gemini", "vertex"]
    assert (served("anthropic"), served("http")) == (["anthropic"], [])


# Requests.


def test_a_request_is_read(provider, samples):
    assert provider.system(samples.request) == "One.\nTwo."
    assert provider.messages(samples.request) == [
        said("user", "Hot?"),
        Message("assistant", ("Wait.", CALL)),
        Message("tool", (ToolResult("c1", "21"),)),
    ]


def test_a_request_is_read_as_it_was_written(provider, samples):
    messages = provider.messages(samples.request)
    body = provider.write_request(Request("One.", tuple(messages), "", {}, {}), "m", {})
    assert (provider.system(body), provider.messages(body)) == ("One.", messages)
    rest = {key: value for key, value in body.items() if key not in provider.CONTENT_KEYS}
    assert (provider.system(rest), provider.messages(rest)) == ("", [])


def test_tools_of_every_shape_are_written_in_the_providers_own(provider, samples):
    def sent(tool):
        return provider.write_request(Request.of("", "q", {})._replace(tools=(tool,)), "m", {})

    def without_lax(value):
        return json.loads(json.dumps(value).replace('"strict": false, ', "").replace(', "strict": false', ""))

    named = [each.tool for each in SAMPLES.values() if "toolSpec" not in each.tool]
    for tool in (*named, {**WEATHER, "parameters": SCHEMA}, {**WEATHER, "inputSchema": SCHEMA}):
        assert holds(without_lax(sent(tool)), without_lax(samples.tool))
    assert holds(sent({"type": "web_search"}), {"type": "web_search"})


def test_a_schema_is_a_wish_that_can_be_dropped(provider, samples):
    request = provider.with_schema(Request.of("s", "q", {}), "n", SCHEMA, {})
    assert request.params == request.wished_for(True).params == samples.schema_params  # they are in a recording's key
    assert request.wished_for(False).params == {}


def test_a_first_line_changes_only_the_system_text_of_a_copy(provider, samples):
    for body in (samples.request, *samples.other_requests):
        before = copy.deepcopy(body)
        changed = provider.with_first_line(body, "Zero.")
        assert body == before
        assert provider.system(changed) == f"Zero.\n{provider.system(body)}".strip()
        assert provider.messages(changed) == provider.messages(body) != []


def test_another_model_and_other_params_replace_a_calls_own(provider, samples):
    own = provider.write_request(Request.of("s", "q", {}), "own", {"temperature": 1, "seed": 5})
    before, path = copy.deepcopy(own), provider.chat_path("own")
    wanted = provider.write_request(Request.of("s", "q", {}), "m:8b", {"temperature": 0, "seed": 5})
    changed = provider.with_model(f"{path}?a=b", own, "m:8b", {"temperature": 0})
    assert changed == (provider.chat_path("m:8b") + "?a=b", wanted)
    assert provider.with_model(path, own, "", {}) == (path, before)


# Replies and streams.


def test_a_reply_is_read_without_its_reasoning_or_a_flaw(provider, samples):
    reply = provider.read_reply(samples.calling)
    assert reply._replace(tokens_cached=None, original=None) == Reply(
        "Wait.", tokens_in=30, tokens_out=7, calls=(CALL,)
    )
    assert (provider.read_reply(samples.cut_off).flaw, provider.flaw(samples.cut_off)) == ("", "cut off")


@pytest.mark.parametrize(
    ("part", "text"),
    [
        ({"type": "text", "text": "a"}, "a"),
        ({"type": "output_text", "text": "a"}, "a"),
        ({"type": "refusal", "refusal": "a"}, "a"),
        ({"type": "refusal", "text": "a"}, "a"),
        ({"type": "text", "text": {"content": "a"}}, "a"),
        ({"type": "reasoning", "text": "a"}, ""),
    ],
)
@pytest.mark.parametrize("api", [api for api, samples in SAMPLES.items() if samples.text_type])
def test_which_parts_are_text(provider, samples, part, text):
    body = samples.reply([part])
    assert (provider.read_reply(body).prose, provider.flaw(body)) == (text, "")


def test_a_reply_with_calls_goes_back_with_its_signature(provider, samples):
    messages = tuple(Step(provider.read_reply(samples.calling)).messages)
    assert holds(provider.write_request(Request("", messages, "", {}, {}), "m", {}), "s")


def test_a_logged_call_is_read_without_its_path(samples):
    provider = provider_of_logged(samples.request, samples.calling)
    assert provider.system(samples.request) == "One.\nTwo."
    assert provider.read_reply(samples.calling).calls == (CALL,)


def test_a_numbered_call_keeps_its_id(provider, samples):
    body = json.loads(json.dumps(samples.calling).replace('"c1"', "7"))
    assert provider.read_reply(body).calls == (CALL._replace(id="7"),)


def test_an_empty_body_is_no_reply(provider):
    with pytest.raises(ErrorInReply, match="the reply has no"):
        provider.flaw({})


def test_a_body_survives_its_stream(provider, samples):
    body = copy.deepcopy(samples.calling)
    stream = provider.write_stream(body, {})
    assert provider.join_stream(stream) == body == samples.calling
    assert provider.is_stream(stream) and not provider.is_stream(json.dumps(body).encode())


@pytest.mark.parametrize(("prose", "calls"), [("", ()), ("a\n\nb\u2028c", ()), ("", (CALL,)), ("Wait.", (CALL,))])
def test_a_simulators_reply_is_written_streamed_and_read(provider, prose, calls):
    reply = Reply(prose, tokens_in=3, tokens_out=2, calls=calls)
    body = provider.write_reply(reply, {"model": "m"})
    assert provider.join_stream(provider.write_stream(body, {})) == body
    assert (provider.read_reply(body)._replace(original=None), provider.flaw(body)) == (reply, "")


def test_a_simulators_call_ids_differ_by_step_and_ignore_the_requests_text(provider):
    def ids(*texts):
        messages = tuple(map(said, ("user", "assistant", "user"), texts))
        request = provider.write_request(Request("", messages, "", {}, {}), "m", {})
        body = provider.write_reply(Reply(calls=(CALL._replace(id=""),) * 2), request)
        return {call.id for call in provider.read_reply(body).calls}

    assert ids("Monday") == ids("Tuesday")
    assert len(ids("a") | ids("a", "b", "c")) == 4


def test_a_stream_that_is_cut_off_is_retried(provider):
    stream = provider.write_stream(provider.write_reply(Reply("Hello"), {}), {})
    for length in range(0, stream.rindex(b"Hello"), 7):
        with pytest.raises(CallFailed, match="broke off") as raised:
            provider.join_stream(stream[:length])
        assert raised.value.remedy == "retry"


def test_an_error_in_a_stream_is_retried(provider, samples):
    assert samples.failed_streams
    for stream in samples.failed_streams:
        with pytest.raises(CallFailed, match="error: busy") as raised:
            provider.join_stream(stream)
        assert raised.value.remedy == "retry"


ODD = [None, True, -1, 1.5, "", "x", [], [None], [[]], ["x"], [{}], {}, {"type": []}]


def test_odd_shapes_raise_nothing(provider, samples):
    chance = random.Random(0)

    def damaged(value):
        if isinstance(value, dict):
            return {key: replaced(item) for key, item in value.items()}
        return list(map(replaced, value)) if isinstance(value, list) else value

    def replaced(value):
        return chance.choice(ODD) if chance.random() < 0.08 else damaged(value)

    def damaged_stream(stream):
        if provider.STREAM_TYPE.endswith("eventstream"):
            events = [(frame.headers[":event-type"], json.loads(frame.payload)) for frame in frames(stream)]
            return b"".join(aws_event(name, damaged(event)) for name, event in events)
        lines = [line.removeprefix(b"data: ") for line in stream.splitlines()]
        payloads = damaged([json.loads(line) for line in lines if line.startswith(b"{")])
        return "\n".join(map(json.dumps, payloads)).encode() if stream.startswith(b"{") else sse(*payloads, "[DONE]")

    stream = provider.write_stream(samples.calling, {})
    for _ in range(500):
        body, request = damaged(samples.calling), damaged(samples.request)
        provider.write_reply(provider.read_reply(body), request)
        provider.write_stream(body, request)
        assert provider.system(provider.with_first_line(request, "Zero.")).startswith("Zero.")
        assert all(message.as_json() for message in provider.messages(request))
        with suppress(CallFailed, ErrorInReply):
            provider.flaw(body)
        with suppress(CallFailed):
            provider.read_reply(provider.join_stream(damaged_stream(stream)))


# Calls, on a server.


def test_each_request_can_carry_a_signature_of_its_own(server):
    address = Address(
        server.url, {"X-Fixed": "f"}, lambda method, url, headers, content: {"X-Signature": str(len(content))}
    )
    with closing(Service(Target("t", "openai", {}, {}), Environment("t"), address)) as service:
        assert [service.post(content).status for content in (b"{}", b"[1]")] == [200, 200]
    assert [(call.headers["X-Fixed"], call.headers["X-Signature"]) for call in server.calls] == [("f", "2"), ("f", "3")]


@pytest.fixture
def asking(project, server, api, samples):
    """Writes a project with one case, whose target is the provider on the server."""

    def write(settings="", **case):
        server.respond = lambda call: Http(200, saying(samples, "o", "k"))
        table = f'api = "{api}"\nmodel = "m:8b"\nbase_url = "{server.url}"\nretries = 0\n{settings}'
        project.config(f'target = "t"\njudge = "t"\n[targets.t]\n{table}').write("prompts/v1.txt", "the prompt")
        return project.write("golden/a.json", [{"query": TRICKY, "expected_intent": "ok", **case}])

    return write


def key_of(call, samples):
    return call.headers[samples.key_header[0]]


def test_a_plain_call_needs_no_config(asking, server, api, samples):
    project = asking(history=[{"role": "system", "content": "more"}]).config("")
    project.env |= {samples.url_variable: server.url, samples.key_variable: KEY + "\n"}
    report = project.json("run", "--target", f"{api}:m:8b")
    assert (report["versions"]["v1"]["passed"], report["usage"]["tokens_in"], report["usage"]["tokens_out"]) == (
        1,
        21,
        3,
    )
    project("run", "--target", f"{api}:m:8b").expect(0, f"answered by {api}:m:8b")
    (call,) = server.calls
    assert (call.path, call.body, key_of(call, samples)) == (samples.path, samples.sent, samples.key_header[1] + KEY)
    assert {name: call.headers[name] for name in samples.headers} == samples.headers


def test_a_tool_is_offered_called_and_answered(asking, server, provider, samples):
    project = asking(must_call="weather", tool_results={"weather": "21"})
    (project.root / "prompts/v1.txt").unlink()
    project.write("prompts/v1.yaml", json.dumps({"system": "s", "tools": [{**WEATHER, "parameters": SCHEMA}]}))
    server.respond = in_turn(
        Http(200, provider.write_reply(Reply(calls=(CALL,)), {})), Http(200, saying(samples, "ok"))
    )
    case = project.case()
    assert case["status"] == "pass"
    assert case["tool_calls"] == [{"name": "weather", "arguments": CALL.arguments, "result": "21"}]
    first, second = server.calls
    assert holds(first.body, samples.tool)
    assert provider.messages(second.body)[1:] == [
        Message("assistant", (CALL,)),
        Message("tool", (ToolResult("c1", "21"),)),
    ]


def test_a_reply_that_is_cut_off_fails(asking, server, samples):
    project = asking()
    server.respond = lambda call: Http(200, samples.cut_off)
    case = project.case()
    assert (case["status"], "cut off" in case["failures"][0]["message"]) == ("fail", True)


def test_a_judge_is_asked_for_its_schema(asking, server, api, samples):
    project = asking(judge="relevance").replace("prompt-regress.toml", 'judge = "t"', f'judge = "{api}:j"')
    verdict = '{"1": {"reason": "r", "pass": true}}'
    server.respond = in_turn(Http(200, saying(samples, "ok")), Http(200, saying(samples, verdict)))
    case = project.case(**{samples.url_variable: server.url})
    assert (case["status"], len(case["judge"])) == ("pass", 1)
    assert [samples.schema_mark in json.dumps(call.body) for call in server.calls] == [False, True]


def test_the_usual_key_goes_to_a_configured_url_only_when_named(asking, server, samples):
    asking().env[samples.key_variable] = KEY
    asking()("run").expect(0)
    asking(f'api_key_env = "{samples.key_variable}"', query="another")("run").expect(0)
    assert [key_of(call, samples) for call in server.calls] == [None, samples.key_header[1] + KEY]


def test_a_missing_or_damaged_key_is_named_but_never_shown(asking, server):
    project = asking('api_key_env = "MY_KEY"')
    project("run").expect(2, "MY_KEY, which is not set")
    assert KEY not in project("run", MY_KEY=KEY + "\u200b").expect(2, "MY_KEY holds a character").text
    assert server.calls == []


def test_a_key_that_the_server_echoes_is_never_shown_or_stored(asking, server, samples):
    project = asking('api_key_env = "MY_KEY"')
    server.respond = in_turn(refusal(401, f"no such key: {KEY}"), Http(200, saying(samples, f"you sent {KEY}")))
    shown = project("run", MY_KEY=KEY).expect(3, "no such key: [redacted]").text
    shown += json.dumps(project.case(MY_KEY=KEY))
    stored = "".join(file.read_text(encoding="utf-8") for file in project.stored_files("recordings"))
    assert "you sent [redacted]" in shown and "you sent [redacted]" in stored
    assert KEY not in shown + stored


def test_init_names_the_variables_that_are_read(project, api, samples):
    project("init", "--target", f"{api}:m").expect(0)
    assert f" {samples.key_variable} and {samples.url_variable} are read" in project.read("prompt-regress.toml")
