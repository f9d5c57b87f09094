"""The relay is invisible: real clients make the same calls and get the same results with it as without it."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from prompt_regress.domain import Reply, ToolCall
from prompt_regress.providers import api_at, provider_for
from prompt_regress.providers.sigv4 import Signer
from tests.clients.app import CLIENTS
from tests.support.namespace import on_loopback_only
from tests.support.project import REPOSITORY, TOOL
from tests.support.server import Http, Server

INSTALLED = os.environ.get("PROMPT_REGRESS_TEST_CLIENTS", "")
pytestmark = pytest.mark.skipif(not INSTALLED, reason="PROMPT_REGRESS_TEST_CLIENTS names no folder; see .ci/run")

PYTHON = str(Path(INSTALLED, "venv/bin/python"))
NO_TELEMETRY = {
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OTEL_SDK_DISABLED": "true",
    "AWS_EC2_METADATA_DISABLED": "true",
    "HF_HUB_OFFLINE": "1",  # litellm would fetch Llama's tokenizer
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
}
AWS = {
    "AWS_ACCESS_KEY_ID": "AKIAMADEUPMADEUP",
    "AWS_SECRET_ACCESS_KEY": "made/up+secret-access-key",
    "AWS_SESSION_TOKEN": "made-up-session-token",
    "AWS_DEFAULT_REGION": "eu-west-1",
    "AWS_REGION": "eu-west-1",
}
# For each upstream: the target's api, the variables with its key, and those with its URL, as a user would set them.
UPSTREAMS = {
    "openai": ("openai", ["OPENAI_API_KEY"], {"OPENAI_BASE_URL": "/v1"}),
    "anthropic": ("anthropic", ["ANTHROPIC_API_KEY"], {"ANTHROPIC_BASE_URL": ""}),
    "gemini": ("gemini", ["GEMINI_API_KEY"], {"GOOGLE_GEMINI_BASE_URL": "", "GEMINI_API_BASE": "/v1beta"}),
    "vertex": ("gemini", ["GOOGLE_API_KEY"], {"GOOGLE_VERTEX_BASE_URL": ""}),
    "bedrock": ("bedrock", [], {"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": "", "AWS_BEDROCK_RUNTIME_ENDPOINT": ""}),
    "ollama": ("ollama", [], {"OLLAMA_HOST": "", "OLLAMA_API_BASE": ""}),
    "azure": ("openai", ["AZURE_OPENAI_API_KEY", "AZURE_API_KEY"], {"AZURE_OPENAI_ENDPOINT": "", "AZURE_API_BASE": ""}),
    "groq": ("openai", ["GROQ_API_KEY"], {"GROQ_BASE_URL": "", "GROQ_API_BASE": "/openai/v1"}),
    "mistral": ("openai", ["MISTRAL_API_KEY"], {"MISTRAL_AZURE_API_BASE": "/v1"}),
    "together": ("openai", ["TOGETHER_API_KEY"], {"TOGETHER_AI_API_BASE": "/v1"}),
    **{
        name: ("openai", [f"{name.upper()}_API_KEY"], {f"{name.upper()}_API_BASE": "/v1"})
        for name in ("openrouter", "deepseek", "xai", "fireworks", "cerebras")
    },
}
# The connection's own headers, and those that are another in each request.
INCIDENTAL = {"host", "content-length", "accept-encoding", "connection", "x-amz-date", "amz-sdk-invocation-id"}
UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"  # litellm gives one to each call in a stream from Ollama
CALLS = (ToolCall("call_1", "weather", {"city": "Zürich"}), ToolCall("call_2", "weather", {"city": "東京"}))
ANSWER = "21 °C in Zürich and 21 °C in 東京"
THINKING = {"type": "thinking", "thinking": "Two cities.", "signature": "sealed"}
REASONING = {"type": "reasoning", "id": "rs_sealed", "summary": [{"type": "summary_text", "text": "Two cities."}]}


def model(call):
    """Thinks, calls the tool twice, and then answers with the results."""
    if not (api := api_at(call.path)):
        return Http(200, {"template": "{{ .Tools }}"})  # litellm asks Ollama about the model
    provider = provider_for(api)
    results = [message.parts[0].text for message in provider.messages(call.body) if message.role == "tool"]
    text = " and ".join(json.loads(one)["content"] if one.startswith("{") else one for one in results)
    body = provider.write_reply(Reply(text, tokens_in=100, tokens_out=10, calls=() if results else CALLS), call.body)
    if not results and api == "anthropic":
        body["content"].insert(0, THINKING)
    if not results and api == "openai-responses":
        body["output"].insert(0, REASONING)
    if not results and api == "gemini":
        body["candidates"][0]["content"]["parts"][0]["thoughtSignature"] = "sealed00"
    if provider.wants_stream(call.path, call.body):
        return Http(200, provider.write_stream(body, call.body), {"Content-Type": provider.STREAM_TYPE})
    return Http(200, body, {"Content-Type": "application/json"})


def seen(calls):
    """Returns the chat calls by their query, which is the case's id. The server takes no method but POST."""
    found = {}
    for call in calls:
        if api := api_at(call.path):
            headers = {name.lower(): text for name, text in call.headers.items() if name.lower() not in INCIDENTAL}
            if "authorization" in headers:
                headers["authorization"] = re.sub(r"/\d{8}/|, SignedHeaders=.*", " ", headers["authorization"])
            # boto3 lists the features that it has used so far, in no order.
            headers["user-agent"] = re.sub(r" m/\S+", "", headers["user-agent"])
            body = re.sub(UUID, "UUID", json.dumps(call.body))
            query = provider_for(api).messages(call.body)[0].text
            # Vercel's client expects /v1 in the variable, and Anthropic's own does not. The relay serves both.
            path = call.path.replace("/anthropic/messages", "/anthropic/v1/messages")
            found.setdefault(query, []).append({"path": path, "body": body, **headers})
    return found


def differences(id, direct, relayed):
    for one, other in zip(direct, relayed, strict=True):
        yield from ((id, key, one.get(key), other.get(key)) for key in one | other if one.get(key) != other.get(key))


def compare(project, command, clients, upstreams):
    ways = {f"{client}-{how}": (client, how == "streamed") for client in clients for how in ("whole", "streamed")}
    cases = [
        {"id": id, "query": id, "vars": {"client": client, "streamed": streamed}, "expected_patterns": "Zürich"}
        for id, (client, streamed) in ways.items()
    ]
    targets = [f'targets.{name} = {{api = "{UPSTREAMS[name][0]}", concurrency = 1}}' for name in upstreams]
    named = ", ".join(f'{name} = "{name}"' for name in upstreams)
    top = [
        f"app = {json.dumps(command)}",
        f'target = "{upstreams[0]}"',
        f"upstream = {{{named}}}",
        f'volatile = ["{UUID}"]',
    ]
    project.write("golden/cases.json", cases).config("\n".join(top + targets))

    def relayed(*flags):
        done = project.call(*TOOL, "run", "--format", "json", *flags)
        found = {case["id"]: case["failures"] or case["reply"] for case in done.json["versions"]["current"]["cases"]}
        assert found == dict.fromkeys(ways, ANSWER)
        done.expect(0)

    with Server() as server:
        server.respond = model
        project.env = {name: text for name, text in project.env.items() if name.startswith(("PATH", "PYTHON", "GIT"))}
        project.env |= NO_TELEMETRY | AWS | {"HOME": str(project.root.parent)}
        for name in upstreams:
            _, keys, urls = UPSTREAMS[name]
            project.env |= dict.fromkeys(keys, f"made-up-key-for-{name.replace('vertex', 'gemini')}")
            project.env |= {variable: f"{server.url}/{name}{end}" for variable, end in urls.items()}
        if "groq" in upstreams:  # the relay adds /openai/v1, as Groq's client does, only to a host alone
            project.env |= {"GROQ_BASE_URL": server.url, "GROQ_API_BASE": f"{server.url}/openai/v1"}

        lines = project.call(*command, stdin="".join(json.dumps(case) + "\n" for case in cases)).expect(0).out
        assert dict(zip(ways, map(json.loads, lines.splitlines()), strict=True)) == dict.fromkeys(ways, ANSWER)
        direct, server.calls = seen(server.calls), []
        for id, (_, streamed) in ways.items():
            first, second = direct[id]
            provider, body = provider_for(api_at(first["path"])), json.loads(first["body"])
            assert provider.wants_stream(first["path"], body) == streamed, id
            assert provider.system(body) == "You report the weather.", id
            assert not re.search("responses|messages|genai", id) or "sealed" in second["body"], id

        relayed()
        live, server.calls = seen(server.calls), []
        assert [difference for id in ways for difference in differences(id, direct[id], live[id])] == []
        relayed("--offline")
        assert server.calls == []


def test_python_clients(project):
    shutil.copy(REPOSITORY / "tests/clients/app.py", project.root)
    on_loopback_only(compare, project, [PYTHON, "app.py"], list(CLIENTS), list(UPSTREAMS))


@pytest.mark.parametrize(
    ("clients", "upstreams"),
    [
        (
            "openai-chat openai-responses anthropic-messages vercel-chat vercel-responses vercel-messages",
            "openai anthropic",
        ),
        ("azure-chat azure-responses", "azure"),
    ],
    ids=["usual", "azure"],
)
def test_node_clients(project, clients, upstreams):
    shutil.copy(REPOSITORY / "tests/clients/answer.mjs", project.root)
    (project.root / "node_modules").symlink_to(Path(INSTALLED, "node_modules"))
    project.write(".gitignore", "node_modules\n")
    on_loopback_only(compare, project, ["node", "answer.mjs"], clients.split(), upstreams.split())


SIGN = """
import json, sys
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

for url, headers, body, keys in json.load(sys.stdin):
    request = AWSRequest("POST", url, headers, body.encode())
    request.context["timestamp"] = headers["X-Amz-Date"]
    auth = SigV4Auth(Credentials(*keys), "bedrock", "eu-west-1")
    signature = auth.signature(auth.string_to_sign(request, auth.canonical_request(request)), request)
    auth._inject_signature_to_request(request, signature)
    print(request.headers["Authorization"])
"""


def test_a_signature_is_botocores(project):
    asked, ours = [], []
    for path, token, own in [
        ("/model/amazon.nova-pro-v1%3A0/converse", "", {}),
        ("/model/amazon.nova-pro-v1:0/converse-stream", "made/up+token=", {"X-Amzn-Bedrock-Trace": " a   b "}),
        ("/model/arn%3Aaws%3Abedrock%3A%3A1%3Aprofile%2Fa~b/invoke?b=2&a=x%2Fy&a-b=&a=1", "token", {}),
    ]:
        for origin in ("https://bedrock-runtime.eu-west-1.amazonaws.com", "http://127.0.0.1:8000"):
            keys, body = ("AKIAMADEUP", "made/up+secret", token), '{"text": "東京"}'
            added = Signer(*keys, "eu-west-1", "bedrock").sign("POST", origin + path, own, body.encode())
            ours.append(added.pop("Authorization"))
            asked.append([origin + path, own | added, body, keys])
    done = on_loopback_only(lambda: project.call(PYTHON, "-c", SIGN, stdin=json.dumps(asked), **NO_TELEMETRY))
    assert done.expect(0).out.splitlines() == ours
