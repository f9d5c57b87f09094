"""Entries that read a line of JSON for each case and write one: a program, and the workers that call a function."""

import shutil
from pathlib import Path

from prompt_regress.app.entries.running import (
    Returned,
    as_case,
    input_of,
    program_of,
    setup_of,
    taken_by,
    with_reply_found,
)
from prompt_regress.app.process import AppFailed, LineProcess, Watch
from prompt_regress.app.runtime import Runtime
from prompt_regress.domain import Job, LineProgram, NodeFunction, PythonFunction, Request

WORKER = Path(__file__).parent.with_name("worker.py")
_NODE_WORKER = WORKER.with_suffix(".mjs")
# Importing NumPy, numexpr or PyArrow starts threads, and a worker with threads must start over for each sample.
_NO_THREAD_POOLS = {
    "OPENBLAS_NUM_THREADS": "1",
    "NUMEXPR_NUM_THREADS": "1",
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
}
_NODE_MARK = "prompt-regress:"  # Node cannot move its stdout aside, so the worker marks its own lines
_LEAST_SECONDS_TO_START = 30


class _Exchange:
    def __init__(self, runtime: Runtime, words: list[str], environment: dict[str, str], mark: str = "") -> None:
        self.runtime = runtime
        self.process = LineProcess(words, runtime.folder(), environment, mark.encode())

    @property
    def is_alive(self) -> bool:
        return self.process.is_alive

    def wait_until_ready(self, watch: Watch) -> None:
        pass

    def ask(self, job: Job, watch: Watch) -> Returned:
        self.process.send(self._line(job.request))
        returned = self._receive(self.runtime.target.timeout, watch) | taken_by(self.runtime)
        return with_reply_found(returned, setup_of(self.runtime).reply_path)

    def start_anew(self, watch: Watch) -> bool:
        return False

    def close(self) -> None:
        self.process.close()

    def _line(self, request: Request) -> object:
        return input_of(self.runtime, request)

    def _receive(self, timeout: float, watch: Watch) -> Returned:
        return {"value": self.process.receive(timeout, watch)}


class Lines(_Exchange):
    def __init__(self, runtime: Runtime, entry: LineProgram, environment: dict[str, str]) -> None:
        program, *arguments = entry.written
        super().__init__(runtime, [program_of(runtime, program), *arguments], environment)


class _Worker(_Exchange):
    can_start_anew = False

    def wait_until_ready(self, watch: Watch) -> None:
        message = self._receive(max(self.runtime.target.timeout, _LEAST_SECONDS_TO_START), watch)
        if "ready" not in message:
            raise AppFailed(f"the app failed to start: {message.get('error', 'what `app` names is not a function')}")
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

    def _line(self, request: Request) -> object:
        has_input = setup_of(self.runtime).input is not None
        return {"input": input_of(self.runtime, request)} if has_input else as_case(request)

    def _receive(self, timeout: float, watch: Watch) -> Returned:
        message: Returned = self.process.receive(timeout, watch)
        self.runtime.observe(message)
        return message


class PythonWorker(_Worker):
    def __init__(self, runtime: Runtime, entry: PythonFunction, environment: dict[str, str]) -> None:
        words = [program_of(runtime, "python"), str(WORKER), entry.file, entry.name, str(runtime.work_root)]
        super().__init__(runtime, words, _NO_THREAD_POOLS | environment)


class NodeWorker(_Worker):
    def __init__(self, runtime: Runtime, entry: NodeFunction, environment: dict[str, str]) -> None:
        own = shutil.which("node", path=runtime.work_root / "node_modules" / ".bin")
        if not (node := own or shutil.which("node", path=environment.get("PATH"))):
            raise AppFailed(f"{entry.file} needs Node.js, but there is no `node` on the PATH. Install it")
        super().__init__(
            runtime, [node, str(_NODE_WORKER), entry.file, entry.name, _NODE_MARK], environment, _NODE_MARK
        )
