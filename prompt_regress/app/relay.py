"""An application takes this server on loopback for its provider, and for its proxy when it is offline."""

import json
import os
import re
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import BinaryIO
from urllib.parse import urlsplit

from prompt_regress.domain import HttpRequest, HttpResponse
from prompt_regress.formats.values import MAX_FILE_BYTES

# Names such as `pageToken` and `sort_key` are none: they say what is asked for.
CREDENTIAL_IN_QUERY = re.compile(
    r"(?<=[?&])((?:(?:[\w-]*(?:api|app|access|auth|client|private|secret|security|session|subscription)[_-]?)?"
    r"(?:key|token)|sig|auth|[\w-]*(?:secret|signature|password))=)([^&]*)",
    re.IGNORECASE,
)
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
_REASONS = {200: "OK", 400: "Bad Request", 404: "Not Found"}
_LONGEST_LINE = 65536


def refusal(message: str, status: int = 400) -> HttpResponse:
    """Return an error in a shape that every client reads, with a status that none retries."""
    error = {"type": "invalid_request_error", "message": f"prompt-regress: {message}"}
    return HttpResponse(status, {}, json.dumps({"type": "error", "error": error, "message": error["message"]}).encode())


class Relay:
    """Each process has its own relay, so that the port tells whose call it is."""

    def __init__(self, answer: Callable[[HttpRequest], HttpResponse], refused_host: Callable[[str], None]) -> None:
        self.answer = answer
        self.refused_host = refused_host
        self.secret = os.urandom(16).hex()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.origin = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.url = f"{self.origin}/{self.secret}"
        threading.Thread(target=self._accept, daemon=True).start()

    def proxy_variables(self, outer: dict[str, str], offline: bool, allow_hosts: Sequence[str]) -> dict[str, str]:
        direct = [*_LOOPBACK, *(allow_hosts if offline else [outer.get("no_proxy") or outer.get("NO_PROXY", "")])]
        proxies = {"NO_PROXY": ",".join(filter(None, direct))} | dict.fromkeys(_PROXIES if offline else (), self.origin)
        lower_case = {name.lower(): value for name, value in proxies.items()} if os.name == "posix" else {}
        return proxies | lower_case | ({"NODE_USE_ENV_PROXY": "1"} if offline else {})

    def close(self) -> None:
        with suppress(OSError):
            self.listener.shutdown(socket.SHUT_RDWR)  # which wakes the thread in `accept`
        self.listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self.listener.accept()[0]], daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        with suppress(OSError, ValueError), connection, connection.makefile("rb") as stream:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while request := read_request(stream):
                if request[0] == "CONNECT" and f"http://{request[1]}" == self.origin:
                    # A client that ignores NO_PROXY asks for a tunnel to the relay itself, which is this connection.
                    connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                else:
                    connection.sendall(_as_bytes(self._route(*request), with_body=request[0] != "HEAD"))

    def _route(self, method: str, address: str, headers: dict[str, str], body: bytes) -> HttpResponse:
        if not address.startswith(("/", self.origin + "/")):  # we are asked as a proxy
            host = urlsplit(f"//{address}" if method == "CONNECT" else address).hostname or address
            self.refused_host(host)
            return refusal(f"offline, {host} cannot be reached", 403)
        parts = re.fullmatch(r"/(\w+)/([\w-]+)((?:[/?].*)?)", address.removeprefix(self.origin))
        if not parts or parts[1] != self.secret:
            return refusal("this is not the address that the application was given", 404)
        return self.answer(HttpRequest(method, parts[2], parts[3], headers, body))


def _as_bytes(response: HttpResponse, with_body: bool) -> bytes:
    headers = {"content-type": "application/json", **response.headers, "content-length": len(response.body)}
    lines = [f"HTTP/1.1 {response.status} {_REASONS.get(response.status, '-')}"]
    lines += [" ".join(f"{name}: {value}".splitlines()) for name, value in headers.items()]
    lines += ["x-should-retry: false"] if response.status >= 400 else []
    return "\r\n".join([*lines, "", ""]).encode("latin-1", "replace") + (response.body if with_body else b"")


def read_request(stream: BinaryIO) -> tuple[str, str, dict[str, str], bytes] | None:
    """Return the method, address, headers and body. `http.server` would take longer than a whole replay does."""
    if not (first := stream.readline(_LONGEST_LINE).decode("latin-1").split()):
        return None
    method, address, _ = first
    headers: dict[str, str] = {}
    while line := stream.readline(_LONGEST_LINE).decode("latin-1").strip():
        name, _, value = line.partition(":")
        name, value = name.lower(), value.lstrip()
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    if headers.get("transfer-encoding", "").lower() != "chunked":
        return method, address, headers, _read(stream, int(headers.get("content-length", 0)))
    body = bytearray()
    while size := int(stream.readline(_LONGEST_LINE).partition(b";")[0], 16):
        body += _read(stream, size, len(body))
        stream.readline(_LONGEST_LINE)
    stream.readline(_LONGEST_LINE)
    return method, address, headers, bytes(body)


def _read(stream: BinaryIO, size: int, so_far: int = 0) -> bytes:
    if not 0 <= size <= MAX_FILE_BYTES - so_far:
        raise ValueError("the request is too large")
    return stream.read(size)
