"""A provider's bad day is never a verdict."""

import gzip
import random
import signal
import socket
import ssl
import sys
import threading
import time
from email.utils import formatdate

import pytest
import trustme

from tests.support.server import Http, Server, chat, in_turn, raw, refusal, reset

KEY = "sk-test-0123456789abcdef"
SOON = {"retry-after-ms": "1"}
PASSING = {
    "500": refusal(500, headers=SOON),
    "529": refusal(529, headers=SOON),
    "408": refusal(408, headers=SOON),
    "429": refusal(429, code="rate_limit_exceeded", headers=SOON),
    "402 with a hint": refusal(402, headers=SOON),
    "a full tier": refusal(498, headers=SOON),
    "a spending limit with a hint": refusal(429, "spend limit for this minute", headers=SOON),
    "told to retry": refusal(400, headers=SOON | {"x-should-retry": "true"}),
    "unreadable hint": refusal(503, headers={"Retry-After": "nan"}),
    "error inside 200": Http(200, {"error": "busy"}, SOON),
    "502 inside 200": refusal(200, code=502, headers=SOON),
    "gateway page": Http(502, b"<html><h1>Bad Gateway</h1></html>", SOON),
    "page inside 200": Http(200, b"<html>wait</html>", SOON),
    "reset": reset,
    "hang-up": raw(b""),
    "not HTTP": raw(b"hello\r\n"),
    "cut body": raw(b'HTTP/1.1 200 OK\r\nContent-Length: 500\r\n\r\n{"choices"'),
    "cut chunk": raw(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nff\r\n{"),
}
PER_DAY = [{"violations": [{"quotaId": "RequestsPerDay"}]}, {"retryDelay": "1s"}]
PERMANENT = {
    "bad key": refusal(401, "bad key"),
    "no credit": refusal(402, "no credit"),
    "no such model": refusal(404, "no such model"),
    "no quota": refusal(429, "no quota", type="insufficient_quota"),
    "spend limit": refusal(429, "spend limit", details={"error_code": "enforced_spend_limit_reached"}),
    "credit balance": refusal(400, "Your credit balance is too low", type="invalid_request_error"),
    "monthly spending limit": Http(429, {"error": "Your team has reached its monthly spending limit."}),
    "daily limit": refusal(429, "daily limit", details=PER_DAY),
    "come tomorrow": refusal(429, "come tomorrow", headers={"Retry-After": "86400"}),
    "key inside 200": refusal(200, "key inside 200", code=401),
    "redirected to /elsewhere": Http(307, b"", {"Location": "/elsewhere"}),
}


@pytest.mark.parametrize("fault", PASSING)
def test_a_passing_fault_is_retried(project, server, fault):
    server.respond = in_turn(PASSING[fault], "ok")
    assert project.model(server, settings="retries = 1").case()["status"] == "pass"
    assert len(server.calls) == 2


@pytest.mark.parametrize("message", PERMANENT)
def test_a_permanent_fault_stops_the_run_with_one_message(project, server, message):
    server.respond = lambda call: PERMANENT[message]
    project.model(server, cases=200, settings="concurrency = 2").write("prompts/v2.txt", "second")
    assert project("run").expect(3).text.count(message) == 1
    assert len(server.calls) <= 2


def test_nothing_listening(project, server):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        project.model(server, cases=200, settings="retries = 100")
        project.replace("prompt-regress.toml", str(server.server_port), str(unused.getsockname()[1]))
        assert project("run").expect(3).text.count("cannot connect") == 1


def test_an_outage_is_retried_and_then_unverified(project, server):
    server.respond = lambda call: "ok" if call.system == "first prompt" else refusal(503, "loading", SOON)
    project.model(server, cases=2).write("prompts/v2.txt", "second")("diff", "v1", "v2").expect(3, "HTTP 503: loading")
    assert len(server.calls) == 2 + 2 * 4


def test_a_long_outage_does_not_cost_every_case_its_retries(project, server):
    server.respond = lambda call: refusal(500, headers=SOON)
    project.model(server, cases=1000, settings="retries = 1")("run").expect(3, "1,000 cases could not be checked")
    assert len(server.calls) < 200


@pytest.mark.parametrize(
    "fault",
    [
        refusal(400, type="exceed_context_size_error"),
        refusal(413),
        refusal(500, headers={"x-should-retry": "false"}),
        raw(b"HTTP/1.1 200 OK\r\nContent-Length: 10000001\r\n\r\n"),
        raw(b"HTTP/1.1 200 OK\r\n\r\n" + b" " * 10_000_001),
        Http(200, gzip.compress(b" " * 10_000_001), {"Content-Encoding": "gzip"}),
    ],
    ids=range(6),
)
def test_a_fault_of_one_request_spares_the_others(project, server, fault):
    server.respond = lambda call: fault if call.query == "q0" else "ok"
    cases = project.model(server, cases=3, settings="concurrency = 1").cases()
    assert [case["status"] for case in cases.values()] == ["error", "pass", "pass"]
    assert len(server.calls) == 3


@pytest.mark.parametrize(
    "hinted",
    [
        lambda: refusal(429, headers={"Retry-After": "1"}),
        lambda: refusal(429, headers={"retry-after-ms": "1000", "Retry-After": "86400"}),
        lambda: refusal(429, headers={"Retry-After": formatdate(time.time() + 2.1, usegmt=True)}),
        lambda: refusal(429, details=[{"retryDelay": "1s"}]),
    ],
)
def test_a_wait_hint_is_obeyed(project, server, hinted):
    server.respond = lambda call: "ok" if call.number else hinted()
    assert project.model(server).case()["status"] == "pass"
    assert server.calls[1].at - server.calls[0].at >= 1


def test_random_passing_faults_change_nothing_in_the_report(project, server):
    def answer(call):
        return "ok" if int(call.query[1:]) % 7 else "wrong"

    rng, faults = random.Random(1), list(PASSING.values())
    project.model(server, cases=2000, settings="retries = 30\nconcurrency = 100")
    server.respond = answer
    calm = project.json("run")
    server.respond = lambda call: rng.choice(faults) if rng.random() < 0.3 else answer(call)
    stormy = project.json("run", "--refresh")
    assert stormy.pop("usage")["calls"] > 2500 > calm.pop("usage")["calls"]
    assert stormy == calm


def test_a_rate_limit_slows_all_workers(project, server):
    limited = []

    def respond(call):
        if call.number == 3:
            limited.append(time.monotonic())
            return refusal(429, headers={"Retry-After": "2"})
        return time.sleep(1 if call.number < 3 else 0) or "ok"

    server.respond = respond
    project.model(server, cases=12, settings="concurrency = 4")("run").expect(0)
    assert min(call.at for call in server.calls[4:]) >= limited[0] + 2


def test_a_stale_connection_costs_no_retry(project, server):
    server.respond = lambda call: lambda handler: handler.send(chat("ok"))
    assert project.model(server, cases=20, settings="retries = 0").json("run")["versions"]["v1"]["passed"] == 20


@pytest.mark.parametrize(
    "start", [b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n", b"HTTP/1.1 200 OK\r\n\r\n", b"HTTP/1.1 200 OK\r\nX:"]
)
def test_the_timeout_covers_a_trickled_reply(project, server, start):
    def trickle(handler):
        handler.wfile.write(start)
        for _ in range(9999):
            handler.wfile.write(b" ")
            time.sleep(0.05)

    server.respond = lambda call: trickle
    project.model(server, settings="timeout = 0.5\nretries = 0")("run").expect(3, "within the timeout of 0.5 s")


@pytest.fixture
def secure(tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("localhost").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    with Server(context) as server:
        server.authority = str(tmp_path / "authority.pem")
        yield server


def test_tls(project, secure):
    project.model(secure, cases=20, settings="retries = 100")
    assert project("run").expect(3, "SSL_CERT_FILE").text.count("is not trusted") == 1
    project("run", SSL_CERT_FILE=secure.authority).expect(0)


def test_https_goes_through_a_tunnel_that_never_sees_the_key(project, server, secure):
    project.model(secure, settings='api_key_env = "MY_KEY"')
    proxy = server.url.replace("//", "//me:p%40ss@")
    project("run", HTTPS_PROXY=proxy, SSL_CERT_FILE=secure.authority, MY_KEY=KEY).expect(0)
    (tunnel,), (call,) = server.calls, secure.calls
    assert (tunnel.headers["Proxy-Authorization"], tunnel.headers["Authorization"]) == ("Basic bWU6cEBzcw==", None)
    assert (call.headers["Proxy-Authorization"], tunnel.headers["Host"]) == (None, f"localhost:{secure.server_port}")


def test_http_goes_through_the_proxy_unless_exempt(project, server):
    with Server() as proxy:
        project.model(server)("run", http_proxy=proxy.url).expect(0)
        project.write("prompts/v1.txt", "other")("run", HTTP_PROXY=proxy.url, NO_PROXY="127.0.0.1").expect(0)
        assert [call.path for call in proxy.calls] == [f"{server.url}/v1/chat/completions"]
    assert len(server.calls) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_does_not_wait_for_replies(project, server):
    release = threading.Event()
    server.respond = lambda call: release.wait() and "ok"
    with project.model(server, cases=20, settings="timeout = 600").start("run") as process:
        server.wait_for_calls(8)
        process.send_signal(signal.SIGINT)
        try:
            assert (process.wait(30), process.stderr.read()) == (130, "interrupted\n")
        finally:
            release.set()


def test_a_key_that_the_server_echoes_is_never_shown_or_stored(project, server):
    server.respond = in_turn(f"your key is {KEY}", refusal(401, "x" * 480 + f" {KEY} is wrong"))
    project.model(server, cases=2, settings='api_key_env = "MY_KEY"\nconcurrency = 1')
    done = project("run", "--format", "json", MY_KEY=KEY).expect(3, "[redacted]")
    stored = "".join(file.read_text() for file in project.root.rglob("*") if file.is_file())
    assert KEY[:7] not in done.text + stored


def test_a_case_that_is_always_refused_can_be_skipped(project, server):
    server.respond = lambda call: refusal(400, "bad input: my spending limit") if call.query == "q1" else "ok"
    project.model(server, cases=4).repository()
    project("accept", "--force").expect(3, "`skip: REASON`")
    project("stage").expect(3, "`skip: REASON`")
    project.replace("golden/cases.json", '"id": "c1",', '"id": "c1", "skip": "refused",')("accept").expect(0)
