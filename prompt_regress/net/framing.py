"""Read one HTTP response, and no more than one, from a connection."""

import http.client
import io
import re
import select
import socket
import ssl
import sys
import zlib
from contextlib import suppress
from typing import NamedTuple

from prompt_regress.domain import MAX_REPLY_BYTES
from prompt_regress.net.client import TOO_LARGE, CallFailed

_USUAL_HEAD = re.compile(rb"HTTP/1\.1 200 [^\r\n]*((?:\r\n[^\r\n]+)*)\r\n\r\n")
_ENCODINGS = ("transfer-encoding", "content-encoding")


class Response(NamedTuple):
    status: int
    headers: dict[str, str]  # by lower-case name
    body: bytes


class Incoming(io.BufferedReader):
    """All that one socket receives. It outlives each response, so that what follows one can be seen."""

    def __init__(self, sock: socket.socket) -> None:
        super().__init__(socket.SocketIO(sock, "rb"))
        self.sock = sock
        self.will_close = False
        self.has_surplus = False  # more came than the last response

    def makefile(self, mode: str) -> "Incoming":
        """Return this reader, so that `http.client` can use it as a socket."""
        return self

    def close(self) -> None:
        """Do nothing: `http.client` calls this after each response, but the socket belongs to its connection."""

    def flush(self) -> None:
        pass

    def response(self, start: bytes) -> Response:
        """Read one response. `start` is what `peek` returned."""
        if usual := _whole_and_usual(start):
            self.read(len(start))
            return usual
        response = self._read_any()
        self.has_surplus = not self.will_close and self._holds_more()
        return response

    def got_unasked_data(self) -> bool:
        """Tell whether data arrived while the connection was idle."""
        if sys.platform == "win32":
            is_readable = bool(select.select([self.sock], [], [], 0)[0])
        else:  # where `select` takes only the first 1,024 files
            poll = select.poll()
            poll.register(self.sock, select.POLLIN)
            is_readable = bool(poll.poll(0))
        return is_readable and self._holds_more()

    def _holds_more(self) -> bool:
        timeout = self.sock.gettimeout()
        self.sock.setblocking(False)
        more = b""
        with suppress(ssl.SSLError, ConnectionError):  # nothing has come, or the next request will find it closed
            more = self.peek()
        self.sock.settimeout(timeout)
        if more and not more.strip():  # some servers end a body with a line break that they do not count
            self.read(len(more))
        return bool(more.strip())

    def _read_any(self) -> Response:
        while True:
            response = http.client.HTTPResponse(self, method="POST")  # type: ignore[arg-type]
            response.begin()
            if response.status >= 200:  # others, such as 103, only announce the response
                break
        lengths = {one.strip() for line in response.headers.get_all("Content-Length", []) for one in line.split(",")}
        if lengths and not response.chunked:
            if len(lengths) > 1 or not min(lengths).isdecimal():
                raise CallFailed(f"the reply has no clear length: Content-Length is {sorted(lengths)}", "retry")
            response.length = int(min(lengths))
        if (response.length or 0) > MAX_REPLY_BYTES:
            raise CallFailed(TOO_LARGE, "give up")
        data = response.read(MAX_REPLY_BYTES + 1) if response.length is None else response.read()
        if len(data) <= MAX_REPLY_BYTES and response.headers.get("Content-Encoding", "").lower() == "gzip":
            data = zlib.decompressobj(wbits=31).decompress(data, MAX_REPLY_BYTES + 1)
        if len(data) > MAX_REPLY_BYTES:
            raise CallFailed(TOO_LARGE, "give up")
        self.will_close = response.will_close
        return Response(response.status, {name.lower(): value for name, value in response.headers.items()}, data)


def _whole_and_usual(data: bytes) -> Response | None:
    """Parse the data if it is exactly one plain success. This avoids the slow header parsing of `http.client`."""
    if not (head := _USUAL_HEAD.match(data)) or head[1].lower().count(b"content-length") != 1:
        return None
    lines = (line.partition(":") for line in head[1].decode("latin-1").split("\r\n"))
    headers = {name.lower(): value.strip() for name, _, value in lines}
    is_plain = headers.keys().isdisjoint(_ENCODINGS) and "close" not in headers.get("connection", "").lower()
    body = data[head.end() :]
    return Response(200, headers, body) if is_plain and headers.get("content-length") == str(len(body)) else None
