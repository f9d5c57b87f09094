"""What the contract leaves to each provider: addresses, params, files, embeddings, built-in tools and framing."""

import hashlib
import json
import os
import random
import zlib
from contextlib import closing, suppress

import pytest

from prompt_regress.domain import Attachment, Message, Request, Step, Target, ToolResult
from prompt_regress.errors import UserError
from prompt_regress.formats.event_stream import Frame, frames, write_frame
from prompt_regress.formats.vectors import pack
from prompt_regress.net.environment import Environment
from prompt_regress.providers import provider_for
from prompt_regress.providers.client import Client
from prompt_regress.providers.embeddings import Embeddings
from tests.support.attachments import RED, RED_TEXT
from tests.support.providers import aws_event, candidate, converse, message, response, sse
from tests.support.server import Http, chat, in_turn

AWS = {"AWS_ACCESS_KEY_ID": "ID", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_SESSION_TOKEN": "token"}
GOOGLE = {"GOOGLE_API_KEY": "k"}


@pytest.fixture(autouse=True)
def variables(monkeypatch, project):
    """The project has taken its own variables by then."""
    monkeypatch.setattr(os, "environ", {})
    return os.environ


def address(api, **settings):
    provider = provider_for(api)
    return provider.address(Target("t", api, settings, {}), Environment("t"), provider.chat_path("m"))


@pytest.mark.parametrize(
    ("api", "settings", "own", "url"),
    [
        ("gemini", {}, GOOGLE, "https://generativelanguage.googleapis.com/v1beta/models/m:generateContent"),
        ("gemini", {"base_url": "http://h/v1/"}, {}, "http://h/v1/models/m:generateContent"),
        (
            "gemini",
            {"backend": "vertex"},
            GOOGLE,
            "https://aiplatform.googleapis.com/v1beta1/publishers/google/models/m:generateContent",
        ),
        ("bedrock", {"region": "eu-west-1"}, AWS, "https://bedrock-runtime.eu-west-1.amazonaws.com/model/m/converse"),
        ("ollama", {}, {}, "http://127.0.0.1:11434/api/chat"),
        ("ollama", {}, {"OLLAMA_HOST": "0.0.0.0"}, "http://127.0.0.1:11434/api/chat"),
        ("ollama", {}, {"OLLAMA_HOST": "box:80"}, "http://box:80/api/chat"),
        ("ollama", {"base_url": "http://api:1/v1"}, {}, "http://api:1/api/chat"),
        ("ollama", {"base_url": "http://api"}, {}, "http://api/api/chat"),
    ],
)
def test_addresses(variables, api, settings, own, url):
    variables |= own
    assert address(api, **settings).url == url


def test_a_region_cannot_lead_the_key_to_another_host(variables):
    variables |= AWS
    with pytest.raises(UserError, match="region"):
        address("bedrock", region="example.test/")


def test_aws_keys_sign_for_a_configured_url_only_when_named(variables, server):
    variables |= AWS
    server.respond = lambda call: Http(200, converse([{"text": "ok"}]))
    for key in ("", "AWS_SECRET_ACCESS_KEY"):
        target = Target("t", "bedrock", {"model": "m", "base_url": server.url, "region": "eu-west-1"}, {})
        with closing(Client(target._replace(api_key_env=key), provider_for("bedrock"))) as client:
            assert client.send(Request.of("", "q", {})).text == "ok"
    plain, signed = (call.headers for call in server.calls)
    assert (plain["Authorization"], plain["X-Amz-Security-Token"]) == (None, None)
    assert (signed["X-Amz-Security-Token"], signed["Content-Type"]) == ("token", "application/json")
    assert "/eu-west-1/bedrock/aws4_request" in signed["Authorization"]


@pytest.mark.parametrize(
    ("api", "own", "sent"),
    [
        (
            "gemini",
            {"safety_settings": [], "generationConfig": {"seed": 1}},
            {
                "generationConfig": {"maxOutputTokens": 9, "topK": 2, "stopSequences": ["x"], "seed": 1},
                "safetySettings": [],
            },
        ),
        (
            "bedrock",
            {"guardrailConfig": {}},
            {
                "inferenceConfig": {"maxTokens": 9, "stopSequences": ["x"]},
                "additionalModelRequestFields": {"top_k": 2},
                "guardrailConfig": {},
            },
        ),
        ("ollama", {"think": False}, {"options": {"num_predict": 9, "top_k": 2, "stop": ["x"]}, "think": False}),
    ],
)
def test_params_go_where_the_api_keeps_them(api, own, sent):
    body = provider_for(api).write_request(
        Request.of("", "q", {}), "m", {"max_tokens": 9, "top_k": 2, "stop": "x"} | own
    )
    assert {key: body[key] for key in body.keys() - {"model", "messages", "contents", "stream"}} == sent


@pytest.mark.parametrize(
    ("api", "part"),
    [
        ("gemini", {"inlineData": {"mimeType": "image/png", "data": RED_TEXT}}),
        ("bedrock", {"image": {"format": "png", "source": {"bytes": RED_TEXT}}}),
        ("ollama", [RED_TEXT]),
    ],
)
def test_an_image_is_attached(tmp_path, api, part):
    (file := tmp_path / "a.png").write_bytes(RED)
    image = Attachment("a.png", "image/png", hashlib.sha256(RED).hexdigest(), str(file))
    request = Request("", (Message("user", ("q",), attachments=(image,)),), "q", {}, {})
    assert json.dumps(part) in json.dumps(provider_for(api).write_request(request, "m", {}))


@pytest.mark.parametrize(
    ("api", "settings", "path", "asked", "replies"),
    [
        (
            "gemini",
            {},
            "/v1beta/models/e:batchEmbedContents",
            {"requests": [{"model": "models/e", "content": {"parts": [{"text": text}]}} for text in "ab"]},
            [{"embeddings": [{"values": [1, 0]}, {"values": [0, 1]}]}],
        ),
        (
            "gemini",
            {"backend": "vertex"},
            "/v1beta1/publishers/google/models/e:predict",
            {"instances": [{"content": "a"}, {"content": "b"}], "parameters": {}},
            [{"predictions": [{"embeddings": {"values": [1, 0]}}, {"embeddings": {"values": [0, 1]}}]}],
        ),
        ("bedrock", {}, "/model/e/invoke", {"inputText": "a"}, [{"embedding": [1, 0]}, {"embedding": [0, 1]}]),
        (
            "bedrock",
            {"model": "cohere.e"},
            "/model/cohere.e/invoke",
            {"texts": ["a", "b"], "input_type": "search_document"},
            [{"embeddings": {"float": [[1, 0], [0, 1]]}}],
        ),
        ("ollama", {}, "/api/embed", {"model": "e", "input": ["a", "b"]}, [{"embeddings": [[1, 0], [0, 1]]}]),
    ],
)
def test_embeddings(server, api, settings, path, asked, replies):
    server.respond = in_turn(*(Http(200, reply) for reply in replies))
    with closing(Embeddings(Target("t", api, {"model": "e", "base_url": server.url} | settings, {}))) as client:
        assert [one.packed for one in client.send(["a", "b"])] == [pack([1, 0]), pack([0, 1])]
    assert (server.calls[0].path, server.calls[0].body, len(server.calls)) == (path, asked, len(replies))


def test_geminis_calls_without_ids_keep_their_signature_and_find_their_results():
    gemini = provider_for("gemini")
    parts = [{"functionCall": {"name": name, "args": {}}, "thoughtSignature": "s"} for name in "aba"]
    reply = gemini.read_reply(candidate(parts))
    step = Step(reply, tuple(ToolResult(call.id, str(n)) for n, call in enumerate(reply.calls)))
    body = gemini.write_request(Request("", tuple(step.messages), "", {}, {}), "m", {})
    assert body["contents"][0]["parts"][1:] == parts and '"id"' not in json.dumps(body)
    assert len({call.id for call in reply.calls}) == 3
    assert tuple(one.parts[0] for one in gemini.messages(body)[1:]) == step.results


def test_a_prompt_that_gemini_blocks_is_filtered():
    assert provider_for("gemini").flaw({"promptFeedback": {"blockReason": "OTHER"}}) == "filtered"


@pytest.mark.parametrize(
    ("api", "stream"),
    [
        (
            "gemini",
            sse(*({"candidates": [{"content": {"parts": [{"text": text}]}}]} for text in "ab"))
            + sse({"candidates": [{"finishReason": "STOP"}]}),
        ),
        (
            "bedrock",
            b"".join(aws_event("contentBlockDelta", {"delta": {"text": text}, "p": "abc"}) for text in "ab")
            + aws_event("messageStop", {"stopReason": "end_turn"}),
        ),
        ("ollama", b'{"message":{"content":"a"},"done":false}\n{"message":{"content":"b"},"done":true}\n'),
        ("ollama", b'{"response":"a","done":false}\n{"response":"b","done":true}\n'),
    ],
    ids=["gemini", "bedrock", "chat", "generate"],
)
def test_the_pieces_of_a_stream_are_joined(api, stream):
    provider = provider_for(api)
    assert provider.is_stream(stream) and provider.read_reply(provider.join_stream(stream)).text == "ab"


def _with_item(item):
    body = response([{"type": "output_text", "text": "ok"}])
    return body | {"output": [item, *body["output"]]}


@pytest.mark.parametrize("name", ["shell", "local_shell", "apply_patch", "computer"])
def test_a_built_in_tool_that_the_caller_runs_is_a_call(name):
    item = {"type": f"{name}_call", "id": "i", "call_id": "c", "action": {"command": "ls"}}
    assert provider_for("openai-responses").read_reply(_with_item(item)).calls == (("c", name, {"command": "ls"}),)


@pytest.mark.parametrize(
    ("api", "body", "name"),
    [
        ("openai-responses", _with_item({"type": "web_search_call", "id": "w"}), "web_search"),
        ("openai", chat("ok", executed_tools=[{"type": "search", "arguments": "{}"}]).body, "search"),
        ("anthropic", message([{"type": "server_tool_use", "name": "web_fetch"}, {"text": "ok"}]), "web_fetch"),
        ("gemini", candidate([{"text": "ok"}], groundingMetadata={"webSearchQueries": ["q"]}), "google_search"),
        ("bedrock", converse([{"toolUse": {"type": "server_tool_use", "name": "nova"}}, {"text": "ok"}]), "nova"),
    ],
)
@pytest.mark.parametrize("tools", [[], [{"name": "find"}]])
def test_a_tool_that_the_provider_ran_is_a_call_and_leaves_the_text_alone(project, server, api, body, name, tools):
    server.respond = lambda call: Http(200, body)
    project.config(f'target = "t"\ntargets.t = {{api = "{api}", model = "m", base_url = "{server.url}"}}')
    cases = [{"id": id, "query": id, "must_call": calls} for id, calls in (("none", []), ("it", [name]))]
    cases.append({"id": "not", "query": "not", "must_not_call": name})
    project.write("prompts/v1.yaml", {"system": "p", "tools": tools})
    project.write("golden/a.json", [case | {"tool_results": {"find": "x"}} for case in cases])
    for flags in ((), ("--offline",)):
        found = {id: (case["status"], case["reply"]) for id, case in project.cases(*flags).items()}
        assert found == {"none": ("fail", "ok"), "it": ("pass", "ok"), "not": ("fail", "ok")}


def test_only_the_call_that_the_provider_did_not_run_gets_a_result(project, server):
    find = {"id": "f", "type": "function", "function": {"name": "find", "arguments": "{}"}}
    both = chat(None, tool_calls=[find], executed_tools=[{"type": "search", "arguments": "{}"}])
    server.respond = lambda call: "ok" if call.number else both
    case = {"query": "q", "must_call": ["search", "find"], "call_order": "exact", "tool_results": {"find": "x"}}
    project.model(server).write("golden/cases.json", [case])
    assert project.case()["status"] == project.case("--offline")["status"] == "pass"
    assert [one.get("tool_call_id") for one in server.calls[1].body["messages"][3:]] == ["f"]


@pytest.mark.parametrize("part", [{"type": "refusal", "refusal": "ok"}, {"type": "output_text", "text": "ok"}])
def test_a_part_of_the_content_is_its_text(project, server, part):
    server.respond = lambda call: chat([part])
    assert project.model(server).case()["reply"] == "ok"


def framed(headers, payload=b""):
    def checked(content):
        return content + zlib.crc32(content).to_bytes(4)

    return checked(
        checked((16 + len(headers) + len(payload)).to_bytes(4) + len(headers).to_bytes(4)) + headers + payload
    )


def test_a_frame_is_read_past_headers_of_other_types():
    text = b"\x01t\x07\x00\x02hi"
    assert write_frame(Frame({"t": "hi"}, b"{}")) == framed(text, b"{}")
    assert list(frames(framed(b"\x01a\x00\x01b\x04\0\0\0\1\x01c\x06\x00\x01\xff" + text))) == [({"t": "hi"}, b"")]


def test_a_damaged_frame_is_refused():
    frame, chance = aws_event("e", {}), random.Random(0)
    for place in range(1, len(frame)):
        for damaged in (frame[:place], frame[:place] + bytes([frame[place] ^ 1]) + frame[place + 1 :]):
            with pytest.raises(ValueError, match="damaged or cut off"):
                list(frames(damaged))
    for _ in range(2000):  # with true checksums, so that the headers are read
        with suppress(ValueError):
            list(frames(framed(bytes(chance.choices([*range(11), 255], k=chance.randrange(12))))))


def test_the_responses_api_gets_max_tokens_under_its_own_name():
    body = provider_for("openai-responses").write_request(Request.of("", "q", {}), "m", {"max_tokens": 9})
    assert body["max_output_tokens"] == 9 and "max_tokens" not in body
