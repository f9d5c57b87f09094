"""A model server on loopback that does whatever a test tells it to."""

import gzip
import json
import socket
import struct
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    path: str
    headers: object
    body: object
    port: int
    number: int
    at: float = field(default_factory=time.monotonic)

    @property
    def system(self):
        return self.body["messages"][0]["content"]

    @property
    def query(self):
        return self.body["messages"][-1]["content"]


@dataclass
class Http:
    status: int
    body: object = b""
    headers: dict = field(default_factory=dict)


def chat(content, finish="stop", **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish}
    return Http(200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}})


def refusal(status, message="busy", headers=None, **details):
    return Http(status, {"error": {"message": message, **details}}, headers or {})


def reset(handler):
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    handler.rfile.close()
    handler.connection.close()


def raw(data):
    return lambda handler: handler.wfile.write(data)


def in_turn(*answers):
    """The last answer repeats."""
    return lambda call: answers[min(call.number, len(answers) - 1)]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(gzip.decompress(content) if self.headers["Content-Encoding"] == "gzip" else content or "null")
        with self.server.lock:
            call = Call(self.path, self.headers, body, self.client_address[1], len(self.server.calls))
            self.server.calls.append(call)
        answer = self.server.respond(call)
        if callable(answer):  # takes over the connection, which is then closed
            self.close_connection = True
            with suppress(OSError):
                answer(self)
        else:
            self.send(chat(answer) if isinstance(answer, str) else answer)

    do_GET = do_DELETE = do_POST

    def send(self, answer):
        data = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        for name, value in {"Content-Length": len(data), **answer.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def do_CONNECT(self):
        """As a proxy, which tunnels to loopback only."""
        self.server.calls.append(Call(self.path, self.headers, None, self.client_address[1], len(self.server.calls)))
        self.close_connection = True
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as upstream:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            threading.Thread(target=_pump, args=(upstream, self.connection), daemon=True).start()
            _pump(self.connection, upstream)

    def log_message(self, *_):
        pass


def _pump(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https://localhost' if tls else 'http://127.0.0.1'}:{self.server_port}"
        self.calls = []
        self.lock = threading.Lock()
        self.respond = lambda call: "ok"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        pass  # clients hang up on purpose

    def wait_for_calls(self, number):
        deadline = time.monotonic() + 60
        while len(self.calls) < number:
            assert time.monotonic() < deadline, f"only {len(self.calls)} calls came"
            time.sleep(0.01)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
