import gzip
import json
import threading

import pytest

from tests.support.server import Http, chat, raw, refusal

FINE = json.dumps(chat("fine").body).encode()


def test_only_what_the_user_set_is_sent(project, server):
    project.model(server, settings="params = { temperature = 0, seed = 1 }")
    project.write("prompts/v2.yaml", "system: 你好 é\nparams: {seed: 2}")("run").expect(0)
    call = next(call for call in server.calls if call.system != "first prompt")
    messages = [{"role": "system", "content": "你好 é"}, {"role": "user", "content": "q0"}]
    assert call.body == {"model": "m", "messages": messages, "temperature": 0, "seed": 2}
    assert (call.path, call.headers["Content-Type"]) == ("/v1/chat/completions", "application/json")
    assert call.headers["User-Agent"].startswith("prompt-regress/")


def test_the_url_can_come_from_the_environment_and_have_a_query(project, server):
    project.model(server).replace("prompt-regress.toml", f"{server.url}/v1", "${HOST}/deployments/d/?api-version=1")
    project("run", HOST="no-scheme").expect(2, "http://")
    project("run", HOST=server.url).expect(0)
    assert server.calls[0].path == "/deployments/d/chat/completions?api-version=1"


def test_requests_run_side_by_side_on_kept_connections(project, server):
    together = threading.Barrier(4, timeout=30)
    server.respond = lambda call: str(together.wait()) and "ok"
    assert project.model(server, cases=40, settings="concurrency = 4").json("run")["versions"]["v1"]["passed"] == 40
    assert len({call.port for call in server.calls}) == 4


@pytest.mark.parametrize(
    ("answer", "status", "phrase"),
    [
        (chat([{"type": "reasoning", "text": "sorry"}, {"type": "text", "text": "fine"}]), "pass", "fine"),
        (chat([{"type": "text", "text": {"content": "fine"}}]), "pass", "fine"),
        (chat("fine", reasoning_content="sorry"), "pass", "fine"),
        (chat("fine", finish=None), "pass", "fine"),
        (chat("half \ud83d"), "pass", "half \ufffd"),
        (
            Http(200, gzip.compress(FINE), {"Content-Encoding": "gzip"}),
            "pass",
            "fine",
        ),
        (
            raw(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(FINE), FINE)),
            "pass",
            "fine",
        ),
        (raw(b"HTTP/1.0 200 OK\r\n\r\n" + FINE), "pass", "fine"),
        (chat("fine" + "." * 100_000), "pass", "fine"),
        (chat(None, refusal="I am sorry"), "fail", "guard"),
        (chat(None), "fail", "empty"),
        (chat(None, finish="content_filter"), "fail", "filtered"),
        (refusal(400, code="content_filter"), "fail", "filtered"),
        (chat("fine", finish="novel"), "error", "unknown reason"),
        (chat("fine", finish="insufficient_system_resource"), "error", "server failed"),
        (Http(200, chat("fine").body | {"error": "node failed"}), "error", "node failed"),
        (Http(200, {"choices": []}), "error", "no choices"),
        (Http(200, {"choices": [{}]}), "error", "no message"),
        (Http(200, []), "error", "no choices"),
        (Http(400, [{"error": {"message": "unknown field"}}]), "error", "unknown field"),
        (Http(500), "error", "HTTP 500"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_how_a_reply_is_read(project, server, answer, status, phrase):
    server.respond = lambda call: answer
    project.model(server, settings="retries = 0").write(
        "golden/cases.json", [{"query": "q", "must_not_contain": "sorry"}]
    )
    case = project.case()
    assert case["status"] == status
    assert phrase in str(case)
