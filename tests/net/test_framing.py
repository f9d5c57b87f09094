"""Responses that are framed oddly."""

import json

from tests.support.server import chat, raw


def response(text, head=""):
    body = json.dumps(chat(text).body)
    return f"HTTP/1.1 200 OK\r\n{head}Content-Length: {len(body)}\r\n\r\n{body}".encode()


def test_a_surplus_response_goes_to_no_case(project, server):
    def answer_twice(call):
        def write(handler):
            handler.close_connection = False
            handler.wfile.write(response(call.query) + response("surplus"))

        return write

    server.respond = answer_twice
    cases = project.model(server, cases=5, settings="concurrency = 1").cases()
    assert [case["reply"] for case in cases.values()] == [f"q{n}" for n in range(5)]


def test_early_hints_are_passed_over(project, server):
    server.respond = lambda call: raw(b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + response("ok"))
    assert project.model(server).case()["status"] == "pass"


def test_two_lengths_are_a_fault(project, server):
    server.respond = lambda call: raw(response("ok", "Content-Length: 3\r\n"))
    project.model(server, settings="retries = 0")("run").expect(3, "no clear length")
