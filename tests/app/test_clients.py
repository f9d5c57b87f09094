"""Applications on real client libraries, recorded through the relay and replayed."""

import ctypes
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from prompt_regress.domain import Reply, ToolCall
from prompt_regress.providers import api_at, provider_for
from tests.support.project import REPOSITORY, TOOL
from tests.support.server import Http, Server

INSTALLED = os.environ.get("PROMPT_REGRESS_TEST_CLIENTS", "")
pytestmark = pytest.mark.skipif(not INSTALLED, reason="PROMPT_REGRESS_TEST_CLIENTS names no folder; see .ci/run")

NO_TELEMETRY = {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false", "OTEL_SDK_DISABLED": "true"}
CLONE_NEWNET = 0x40000000
SDKS = ["openai-chat", "openai-responses", "anthropic-messages"]
CALLS = (ToolCall("call_1", "weather", {"city": "Zürich"}), ToolCall("call_2", "weather", {"city": "東京"}))
ANSWER = "21 °C in Zürich\u2028and 21 °C in 東京"
THINKING = {"type": "thinking", "thinking": "Two cities.", "signature": "sealed"}
REASONING = {"type": "reasoning", "id": "rs_sealed", "summary": [{"type": "summary_text", "text": "Two cities."}]}


def on_loopback_only(job, *arguments):
    """Where the system allows it, so that no framework can call home. A namespace holds one thread and its children."""

    def confined():
        if sys.platform == "linux" and shutil.which("ip") and ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        return job(*arguments)

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(confined).result()


def model(call):
    """Thinks, calls the tool twice, and then answers with the results."""
    provider = provider_for(api_at(call.path))
    results = [message.parts[0].text for message in provider.messages(call.body) if message.role == "tool"]
    reply = Reply("\u2028and ".join(results), tokens_in=100, tokens_out=10, calls=() if results else CALLS)
    body = provider.write_reply(reply, call.body)
    if not results and provider.PATH == "/messages":
        body["content"].insert(0, THINKING)
    if not results and provider.PATH == "/responses":
        body["output"].insert(0, REASONING)
    if call.body.get("stream"):
        return Http(200, provider.write_stream(body, call.body), {"Content-Type": "text/event-stream"})
    return Http(200, body, {"Content-Type": "application/json"})


def record_and_replay(project, app, clients):
    ways = {f"{client}-{how}": (client, how == "streamed") for client in clients for how in ("whole", "streamed")}
    cases = [
        {"id": id, "query": id, "vars": {"client": client, "streamed": streamed}, "expected_patterns": "Zürich"}
        for id, (client, streamed) in ways.items()
    ]
    project.write("golden/cases.json", cases)

    def replies(*flags):
        done = project.call(*TOOL, "run", "--format", "json", *flags, **NO_TELEMETRY)
        found = {case["id"]: case.get("error") or case["reply"] for case in done.json["versions"]["current"]["cases"]}
        assert found == dict.fromkeys(ways, ANSWER)
        done.expect(0)

    with Server() as server:
        server.respond = model
        project.config(
            f"""
            {app}
            target = "gpt"
            upstream = {{openai = "gpt", anthropic = "claude"}}
            targets.gpt = {{api = "openai", base_url = "{server.url}/v1", concurrency = 1}}
            targets.claude = {{api = "anthropic", base_url = "{server.url}", concurrency = 1}}
            """
        )
        replies()
        assert len(server.calls) == 2 * len(ways)
        for id, first, second in zip_rounds(server.calls, ways):
            client, streamed = ways[id]
            provider = provider_for(api_at(first.path))
            assert client.partition("-")[2] in provider.PATH
            assert bool(first.body.get("stream")) == streamed, id
            assert provider.system(first.body) == "You report the weather.", id
            assert client.endswith("chat") or "sealed" in json.dumps(second.body), f"{id} lost its reasoning"
        replies("--offline")
        assert len(server.calls) == 2 * len(ways)


def zip_rounds(calls, ids):
    """Each case's id, which is its query, with its two calls."""
    for id in ids:
        yield id, *(call for call in calls if provider_for(api_at(call.path)).messages(call.body)[0].text == id)


def through(*frameworks):
    return [f"{framework}-{api}" for framework in frameworks for api in ("chat", "responses", "messages")]


def test_python_clients(project):
    shutil.copy(REPOSITORY / "tests/clients/app.py", project.root)
    app = f'app = "app.py:answer"\npython = {json.dumps(str(Path(INSTALLED, "venv/bin/python")))}'
    on_loopback_only(record_and_replay, project, app, SDKS + through("langchain", "pydantic"))


def test_node_clients(project):
    shutil.copy(REPOSITORY / "tests/clients/answer.mjs", project.root)
    (project.root / "node_modules").symlink_to(Path(INSTALLED, "node_modules"))
    project.write(".gitignore", "node_modules\n")
    on_loopback_only(record_and_replay, project, 'app = ["node", "answer.mjs"]', SDKS + through("vercel"))
