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

from prompt_regress.net.client import CallFailed

_USUAL_HEAD = re.compile(rb"HTTP/1\.1 200 [^\r\n]*((?:\r\n[^\r\n]+)*)\r\n\r\n")
_ENCODINGS = ("transfer-encoding", "content-encoding")


class Response(NamedTuple):
    status: int
    headers: dict[str, str]  # by lower-case name
    body: bytes


class Incoming(io.BufferedReader):
    """All that one socket receives. It outlives each response, so that what follows one can be seen."""

    def __init__(self, sock: socket.socket, limit: int) -> None:
        super().__init__(socket.SocketIO(sock, "rb"))
        self.sock = sock
        self.limit = limit  # of a body, in bytes
        self.will_close = False
        self.has_surplus = False  # more came than the last response

    def makefile(self, mode: str) -> "Incoming":
        """Return this reader, so that `http.client` can use it as a socket."""
        return self

    def close(self) -> None:
        """Do nothing: `http.client` calls this after each response, but the socket belongs to its connection."""

    def flush(self) -> None:
        pass

    def response(self, start: bytes, method: str) -> Response:
        """Read one response. `start` is what `peek` returned."""
        if usual := _whole_and_usual(start):
            self.read(len(start))
            return usual
        response = self._read_any(method)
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

    def _too_large(self) -> CallFailed:
        return CallFailed(f"the reply is larger than {self.limit // 10**6} MB", "give up")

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

    def _read_any(self, method: str) -> Response:
        while True:
            response = http.client.HTTPResponse(self, method=method)  # type: ignore[arg-type]
            response.begin()
            if response.status >= 200:  # others, such as 103, only announce the response
                break
        lengths = {one.strip() for line in response.headers.get_all("Content-Length", []) for one in line.split(",")}
        if lengths and not response.chunked and method != "HEAD" and response.status != 304:
            if len(lengths) > 1 or not min(lengths).isdecimal():
                raise CallFailed(f"the reply has no clear length: Content-Length is {sorted(lengths)}", "retry")
            response.length = int(min(lengths))
        if (response.length or 0) > self.limit:
            raise self._too_large()
        data = response.read(self.limit + 1) if response.length is None else response.read()
        if len(data) <= self.limit and response.headers.get("Content-Encoding", "").lower() == "gzip":
            data = zlib.decompressobj(wbits=31).decompress(data, self.limit + 1)
        if len(data) > self.limit:
            raise self._too_large()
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
