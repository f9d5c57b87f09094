"""Send requests to one server over kept-alive connections, within a deadline for the whole request."""

import base64
import http.client
import os
import socket
import ssl
import sys
import threading
import time
import zlib
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import SplitResult, quote, unquote, urlsplit

from prompt_regress.domain import MAX_REPLY_BYTES
from prompt_regress.errors import UserError
from prompt_regress.net.client import CallFailed, Remedy
from prompt_regress.net.framing import Incoming, Response
from prompt_regress.version import __version__

_CONNECT_SECONDS = 5
_STALE = (BrokenPipeError, ConnectionResetError, ConnectionAbortedError, ssl.SSLEOFError)


class _Exchange(NamedTuple):
    connection: http.client.HTTPConnection
    deadline: float


class Endpoint:
    def __init__(self, url: str, headers: dict[str, str], timeout: float, limit: int = MAX_REPLY_BYTES) -> None:
        self.limit = limit
        self.url = _split(url, "the target's URL", ("http", "https"))
        if "@" in self.url.netloc:
            raise UserError("the target's URL holds a user name or password", "Use api_key_env or headers instead.")
        self.origin = f"{self.url.scheme}://{self.url.netloc}"  # safe to show: a path or query may hold a key
        self.timeout = timeout
        self.proxy = _find_proxy(self.url)
        self.head = self._usual_head(headers)
        self.tls = ssl.create_default_context() if self.url.scheme == "https" else None
        self.reached = False
        self.idle: list[http.client.HTTPConnection] = []
        self.stale: dict[int, http.client.HTTPConnection] = {}  # by thread; closed, so they connect anew
        self.incoming: dict[http.client.HTTPConnection, Incoming] = {}
        self.keeps_alive = True
        self.active: set[_Exchange] = set()
        self.closed = threading.Event()
        threading.Thread(target=self._enforce_deadlines, daemon=True).start()

    def post(self, body: bytes) -> Response:
        return self._send("POST", b"%b%d\r\n\r\n%b" % (self.head, len(body), body))

    def request(self, method: str, url: str, headers: dict[str, str], body: bytes) -> Response:
        """Send to any URL of the same origin, with these headers and no others of ours."""
        parts = urlsplit(url)
        length = {"Content-Length": str(len(body))} if body or method in ("POST", "PUT", "PATCH") else {}
        own = {**headers, "Host": self.url.netloc, "Accept-Encoding": "identity", **length}
        return self._send(method, self._head(method, _target_of(parts), own) + b"\r\n" + body)

    def _send(self, method: str, content: bytes) -> Response:
        try:
            # After a stale connection the other idle ones are suspect too, so the resend takes a new one.
            connection = self.stale.pop(threading.get_ident(), None) or self.idle.pop()
        except IndexError:
            connection = self._new_connection()
        exchange = _Exchange(connection, time.monotonic() + self.timeout)
        self.active.add(exchange)
        try:
            response = self._exchange(exchange, method, content)
        except CallFailed as failure:
            connection.close()
            self.incoming.pop(connection, None)
            if failure.remedy == "resend":
                self.stale[threading.get_ident()] = connection
            raise
        finally:
            self.active.discard(exchange)
        self.idle.append(connection)
        return response

    def close(self) -> None:
        self.closed.set()
        while self.idle:
            self.idle.pop().close()

    def _usual_head(self, own: dict[str, str]) -> bytes:
        """Return all that stands before the body's length, which is the same for every `post`."""
        headers = {
            "Host": self.url.netloc,
            "User-Agent": f"prompt-regress/{__version__}",
            "Content-Type": "application/json",
            "Accept-Encoding": "identity",
            **own,
        }
        return self._head("POST", _target_of(self.url), headers) + b"Content-Length: "

    def _head(self, method: str, path: str, headers: dict[str, str]) -> bytes:
        if self.proxy and self.url.scheme == "http":
            path, headers = self.origin + path, headers | _proxy_headers(self.proxy)
        lines = {name.lower(): f"{name}: {value}\r\n" for name, value in headers.items()}
        return f"{method} {path} HTTP/1.1\r\n{''.join(lines.values())}".encode("latin-1")

    def _exchange(self, exchange: _Exchange, method: str, content: bytes) -> Response:
        connection = exchange.connection
        is_reused = may_be_stale = self._is_reusable(connection)
        if not is_reused:
            connection.close()
            self._connect(connection)
            self.incoming[connection] = Incoming(connection.sock, self.limit)
        incoming = self.incoming[connection]
        try:
            connection.sock.sendall(content)
            start = incoming.peek()
            may_be_stale = may_be_stale and not start
            result = incoming.response(start, method)
        except (OSError, http.client.HTTPException, ValueError, zlib.error) as error:
            self._refuse_if_late(exchange)
            remedy: Remedy = "resend" if may_be_stale and isinstance(error, _STALE) else "retry"
            raise CallFailed(f"the reply from {self.origin} broke off: {_reason(error)}", remedy) from None
        self._refuse_if_late(exchange)  # a body without a length just ends when the deadline cuts it
        if incoming.will_close:
            connection.close()
        if incoming.has_surplus:
            self.keeps_alive = False
            if is_reused:  # then this response may be the surplus of the one before
                raise CallFailed(f"{self.origin} sent more than one reply", "resend")
        return result

    def _is_reusable(self, connection: http.client.HTTPConnection) -> bool:
        """Tell whether the connection can be reused. None can once the server has sent more than it was asked for."""
        if connection.sock is None:
            return False
        if self.incoming[connection].got_unasked_data():
            self.keeps_alive = False
        return self.keeps_alive

    def _refuse_if_late(self, exchange: _Exchange) -> None:
        if time.monotonic() >= exchange.deadline:
            raise CallFailed(f"no complete reply from {self.origin} within the timeout of {self.timeout:g} s", "retry")

    def _connect(self, connection: http.client.HTTPConnection) -> None:
        try:
            connection.connect()
        except ssl.SSLCertVerificationError as error:
            message = f"the certificate of {self.origin} is not trusted: {error.verify_message}"
            raise CallFailed(f"{message}. For a private certificate authority, set SSL_CERT_FILE", "stop") from None
        except (OSError, http.client.HTTPException, UnicodeError) as error:
            through = f" through the proxy {self.proxy.hostname}" if self.proxy else ""
            # A server that was there before may be restarting, and one that hangs up is at least there.
            passing = self.reached or isinstance(error, _STALE) or "Tunnel connection failed: 5" in str(error)
            raise CallFailed(
                f"cannot connect to {self.origin}{through}: {_reason(error)}. Check the URL, and that the server runs",
                "retry" if passing else "stop",
            ) from None
        # A timeout costs a system call for each read, and is only needed where a shutdown does not end a read.
        connection.sock.settimeout(self.timeout if sys.platform == "win32" else None)
        self.reached = True

    def _new_connection(self) -> http.client.HTTPConnection:
        peer, timeout = self.proxy or self.url, min(self.timeout, _CONNECT_SECONDS)
        if not self.tls:
            return http.client.HTTPConnection(peer.hostname or "", _port(peer), timeout=timeout)
        connection = http.client.HTTPSConnection(peer.hostname or "", _port(peer), timeout=timeout, context=self.tls)
        if self.proxy:
            host = self.url.netloc if self.url.port else f"{self.url.netloc}:443"
            connection.set_tunnel(self.url.hostname or "", _port(self.url), {"Host": host, **_proxy_headers(peer)})
        return connection

    def _enforce_deadlines(self) -> None:
        """Shut down overdue sockets.

        A socket's timeout applies to each read, so a trickled reply would never hit it.
        """
        while not self.closed.wait(min(0.1, self.timeout / 4)):
            now = time.monotonic()
            for exchange in self.active.copy():
                if now >= exchange.deadline and (sock := exchange.connection.sock):
                    with suppress(OSError):
                        socket.socket.shutdown(sock, socket.SHUT_RDWR)


def _target_of(url: SplitResult) -> str:
    return quote((url.path or "/") + (f"?{url.query}" if url.query else ""), "%/:=&?~+!$,;@[]()*'")


def _reason(error: Exception) -> str:
    if isinstance(error, http.client.IncompleteRead):
        return "the body was cut off"
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


def _split(url: str, what: str, schemes: tuple[str, ...]) -> SplitResult:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in schemes and parts.hostname and _port(parts) and all(" " < c < "\x7f" for c in parts.netloc):
            return parts
    starts = " or ".join(f"{scheme}://" for scheme in schemes)
    raise UserError(f"{what} is not valid", f"It must start with {starts}, followed by a host and perhaps a port.")


def _port(url: SplitResult) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def _find_proxy(url: SplitResult) -> SplitResult | None:
    if sys.platform == "linux" and not any(name.lower().endswith("_proxy") for name in os.environ):
        return None  # spares a slow import; other systems have proxy settings of their own
    from urllib.request import getproxies, proxy_bypass

    proxy = getproxies().get(url.scheme)
    if not proxy or proxy_bypass(url.netloc):
        return None
    return _split(proxy if "://" in proxy else f"http://{proxy}", f"the proxy in {url.scheme.upper()}_PROXY", ("http",))


def _proxy_headers(proxy: SplitResult) -> dict[str, str]:
    if proxy.username is None:
        return {}
    credentials = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}".encode()
    return {"Proxy-Authorization": f"Basic {base64.b64encode(credentials).decode()}"}
