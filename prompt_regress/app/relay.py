"""An application takes this server on loopback for its provider, and for its proxy when it is offline."""

import json
import os
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import BinaryIO, NamedTuple
from urllib.parse import urlsplit

from prompt_regress.formats.values import MAX_FILE_BYTES
from prompt_regress.providers import PROVIDERS, provider_for

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
_LONGEST_LINE = 65536


class HttpAnswer(NamedTuple):
    status: int
    body: bytes
    content_type: str = "application/json"


def refusal(message: str, status: int = 400) -> HttpAnswer:
    """The answer has a shape that every client reads, and a status that none retries."""
    error = {"type": "invalid_request_error", "message": f"prompt-regress: {message}"}
    return HttpAnswer(status, json.dumps({"type": "error", "error": error}).encode())


class Relay:
    """Each process has its own relay, so that the port tells whose call it is."""

    def __init__(self, answer: Callable[[str, bytes], HttpAnswer], refused_host: Callable[[str], None]) -> None:
        self.answer = answer
        self.refused_host = refused_host
        self.secret = os.urandom(16).hex()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.origin = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def environment(self, outer: dict[str, str], offline: bool, allow_hosts: Sequence[str]) -> dict[str, str]:
        direct = [*_LOOPBACK, *(allow_hosts if offline else [outer.get("no_proxy") or outer.get("NO_PROXY", "")])]
        proxies = {"NO_PROXY": ",".join(filter(None, direct))} | dict.fromkeys(_PROXIES if offline else (), self.origin)
        lower_case = {name.lower(): value for name, value in proxies.items()} if os.name == "posix" else {}
        urls = {
            variable: f"{self.origin}/{self.secret}/{entry.upstream}{end}"
            for api, entry in PROVIDERS.items()
            for variable, end in provider_for(api).URL_VARIABLES.items()
        }
        return outer | urls | proxies | lower_case | ({"NODE_USE_ENV_PROXY": "1"} if offline else {})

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
                status, body, content_type = self._route(*request)
                head = f"HTTP/1.1 {status} -\r\nContent-Type: {content_type}\r\nContent-Length: {len(body)}\r\n"
                connection.sendall(f"{head}x-should-retry: false\r\n\r\n".encode() + body)

    def _route(self, method: str, address: str, body: bytes) -> HttpAnswer:
        if not address.startswith("/"):  # we are asked as a proxy
            host = urlsplit(f"//{address}" if method == "CONNECT" else address).hostname or address
            if not address.startswith(self.origin + "/"):
                self.refused_host(host)
                return refusal(f"offline, {host} cannot be reached", 403)
        _, secret, *path = urlsplit(address).path.split("/", 2)
        if secret != self.secret or not path:
            return refusal("this is not the address that the application was given", 404)
        return self.answer(f"/{path[0]}", body)


def read_request(stream: BinaryIO) -> tuple[str, str, bytes] | None:
    """Returns the method, address and body. `http.server` takes longer over the headers than a whole replay does."""
    if not (first := stream.readline(_LONGEST_LINE).decode("latin-1").split()):
        return None
    method, address, _ = first
    headers = {}
    while line := stream.readline(_LONGEST_LINE).strip():
        name, _, value = line.decode("latin-1").partition(":")
        headers[name.lower()] = value.strip()
    if headers.get("transfer-encoding", "").lower() != "chunked":
        return method, address, _read(stream, int(headers.get("content-length", 0)))
    body = bytearray()
    while size := int(stream.readline(_LONGEST_LINE).partition(b";")[0], 16):
        body += _read(stream, size, len(body))
        stream.readline(_LONGEST_LINE)
    stream.readline(_LONGEST_LINE)
    return method, address, bytes(body)


def _read(stream: BinaryIO, size: int, so_far: int = 0) -> bytes:
    if not 0 <= size <= MAX_FILE_BYTES - so_far:
        raise ValueError("the request is too large")
    return stream.read(size)
