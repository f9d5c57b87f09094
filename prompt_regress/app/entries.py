"""How each kind of entry is started and asked."""

from pathlib import Path
from typing import Any, Protocol

from prompt_regress.app.process import AppFailed, Process, Watch
from prompt_regress.app.runtime import Runtime
from prompt_regress.domain import Job, PythonFunction, Request
from prompt_regress.files.interpreter import find_python

WORKER = Path(__file__).with_name("worker.py")
Returned = dict[str, Any]  # the app's `value`, or its `error`; a worker may say more
_LEAST_SECONDS_TO_START = 30


class Running(Protocol):
    """One copy of the app, which answers one case at a time. Its methods raise `AppFailed` if it cannot go on."""

    @property
    def is_alive(self) -> bool: ...

    def wait_until_ready(self, watch: Watch) -> None: ...

    def ask(self, job: Job, watch: Watch) -> Returned: ...

    def start_anew(self, watch: Watch) -> bool:
        """Make the app forget its cases, if that is quicker than starting another. Tell whether it did."""

    def close(self) -> None: ...


def start(runtime: Runtime, environment: dict[str, str]) -> Running:
    python, entry = find_python(runtime.work_root, runtime.python), runtime.code.entry
    environment = environment | {"PYTHONDONTWRITEBYTECODE": "1"}  # it misses an edit that keeps the size and the second
    if isinstance(entry, PythonFunction):
        words = [python, "-B", str(WORKER), entry.file, entry.name, str(runtime.work_root)]
        return _Worker(runtime, Process(words, runtime.folder(), environment))
    program, *arguments = entry.written
    words = [python if program in ("python", "python3") else program, *arguments]
    return _Lines(runtime, Process(words, runtime.folder(), environment))


class _Lines:
    def __init__(self, runtime: Runtime, process: Process) -> None:
        self.runtime = runtime
        self.process = process

    @property
    def is_alive(self) -> bool:
        return self.process.is_alive

    def wait_until_ready(self, watch: Watch) -> None:
        pass

    def ask(self, job: Job, watch: Watch) -> Returned:
        self.process.send(_as_case(job.request))
        return self._receive(self.runtime.target.timeout, watch)

    def start_anew(self, watch: Watch) -> bool:
        return False

    def close(self) -> None:
        self.process.close()

    def _receive(self, timeout: float, watch: Watch) -> Returned:
        return {"value": self.process.receive(timeout, watch)}


class _Worker(_Lines):
    can_start_anew = False

    def wait_until_ready(self, watch: Watch) -> None:
        message = self._receive(max(self.runtime.target.timeout, _LEAST_SECONDS_TO_START), watch)
        if "ready" not in message:
            raise AppFailed(f"the app failed to start: {message.get('error', 'what `app` names is no function')}")
        self.can_start_anew = message["can_start_anew"]

    def start_anew(self, watch: Watch) -> bool:
        if not self.can_start_anew:
            return False
        self.process.send_empty_line()
        try:
            self._receive(self.runtime.target.timeout, watch)
        except AppFailed:
            return False
        return True

    def _receive(self, timeout: float, watch: Watch) -> Returned:
        message: Returned = self.process.receive(timeout, watch)
        self.runtime.observe(message)
        return message


def split_at_query(request: Request) -> int:
    """The position of the case's own message. Only tool calls and their results follow it."""
    return max(n for n, message in enumerate(request.messages) if message.role == "user")


def _as_case(request: Request) -> dict[str, Any]:
    history = [message.for_code() for message in request.messages[: split_at_query(request)]]
    attached = {"attachments": request.attachments} if request.attachments else {}
    return {"query": request.query, "history": history, "vars": request.vars, **attached}
