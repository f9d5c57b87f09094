"""An entry that is a web server, which we start on a free port and post each case to."""

import json
import socket
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from urllib.parse import quote

from prompt_regress.app.entries.running import Returned, input_of, program_of, setup_of, taken_by, with_reply_found
from prompt_regress.app.process import AppFailed, ServerProcess, Watch
from prompt_regress.app.runtime import Runtime
from prompt_regress.domain import MAX_REPLY_BYTES, PORT, Job, Server
from prompt_regress.formats.values import parsed_json
from prompt_regress.net.client import TOO_LARGE, CallFailed
from prompt_regress.net.framing import Response
from prompt_regress.net.http_errors import Filtered
from prompt_regress.targets.http_stream import NoReplyInStream, is_stream, read_stream

_LOOPBACK = ("127.0.0.1", "::1")  # a server that listens on "localhost" may take either
_LONGEST_QUOTE = 300  # characters


class RunningServer:
    def __init__(self, runtime: Runtime, entry: Server, environment: dict[str, str]) -> None:
        self.runtime = runtime
        self.setup = setup_of(runtime)
        self.host, self.port = _LOOPBACK[0], _free_port()
        program, *arguments = (PORT.sub(str(self.port), word) for word in entry.written)
        own = {name: PORT.sub(str(self.port), environment[name]) for name in self.setup.env}
        self.process = ServerProcess([program_of(runtime, program), *arguments], runtime.folder(), environment | own)

    @property
    def is_alive(self) -> bool:
        return self.process.is_alive

    def wait_until_ready(self, watch: Watch) -> None:
        try:
            self.process.wait_until(self._is_listening, self.runtime.target.timeout, watch)
        except AppFailed as error:
            raise AppFailed(self._without_port(str(error))) from None

    def ask(self, job: Job, watch: Watch) -> Returned:
        body = json.dumps(input_of(self.runtime, job.request)).encode()
        response = self.process.wait_for(lambda: self._post(body), self.runtime.target.timeout, watch)
        where = f"POST {self.setup.path or '/'}"
        if isinstance(response, Exception):
            raise AppFailed(self.process.last_words(f"the app broke off its answer to {where}: {response}"))
        if len(response.body) > MAX_REPLY_BYTES:
            raise AppFailed(TOO_LARGE)
        text = response.body.decode("utf-8-sig", errors="replace")
        if response.status in (404, 405):
            return {"error": f"{where}: HTTP {response.status}. Set `path` to the route that takes a query"}
        if not 200 <= response.status < 300:
            said = " ".join(response.headers.get("location", text).split())[:_LONGEST_QUOTE]
            return {"error": self._without_port(f"{where}: HTTP {response.status}: {said}")}
        if is_stream(response):
            return self._read_stream(response, where) | taken_by(self.runtime)
        returned = {"value": text if self.setup.reply_path else parsed_json(text, text)}
        return with_reply_found(returned, self.setup.reply_path) | taken_by(self.runtime)

    def start_anew(self, watch: Watch) -> bool:
        return False

    def close(self) -> None:
        self.process.close()

    def _is_listening(self) -> bool:
        for host in _LOOPBACK:
            with suppress(OSError), socket.create_connection((host, self.port), timeout=0.1):
                self.host = host
                return True
        return False

    def _post(self, body: bytes) -> Response | Exception:
        path = quote(self.setup.path or "/", safe="/?&=%:@+,;")
        try:
            with closing(HTTPConnection(self.host, self.port)) as connection:
                connection.request("POST", path, body, {"Content-Type": "application/json"})
                with connection.getresponse() as response:
                    headers = {name.lower(): value for name, value in response.getheaders()}
                    content = response.read(MAX_REPLY_BYTES + 1)
                    if response.length and len(content) <= MAX_REPLY_BYTES:
                        return HTTPException("it is shorter than its Content-Length")
                    return Response(response.status, headers, content)
        except (OSError, HTTPException) as error:
            return error

    def _read_stream(self, response: Response, where: str) -> Returned:
        try:
            text, _ = read_stream(response, {"stream": self.setup.stream, "reply_path": self.setup.reply_path})
        except NoReplyInStream:
            return {"error": f"{where}: no event of its stream holds a reply. Check `reply_path` and `stream`"}
        except (CallFailed, Filtered) as error:
            return {"error": f"{where}: {str(error) or 'a content filter withheld the reply'}"}
        return {"value": text}

    def _without_port(self, text: str) -> str:
        """Leave the port's number out, since errors that are the same are shown once."""
        return text.replace(str(self.port), "{{port}}")


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((_LOOPBACK[0], 0))
        return int(probe.getsockname()[1])
