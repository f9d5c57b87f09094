"""An entry that is a command, which runs once for each case."""

import os
import re
import shutil
from pathlib import Path
from typing import Any

from prompt_regress.app.entries.running import Returned, input_of, program_of, setup_of, taken_by, with_reply_found
from prompt_regress.app.process import AppFailed, CommandProcess, Watch
from prompt_regress.app.runtime import Runtime
from prompt_regress.domain import Command, Job
from prompt_regress.formats.template import fill
from prompt_regress.formats.values import parsed_json, text_or_json

_READ_BY_CMD = re.compile(r'["%!&|<>^\r\n]')


class CommandRunner:
    def __init__(self, runtime: Runtime, entry: Command, environment: dict[str, str]) -> None:
        self.runtime = runtime
        self.environment = environment
        self.program = _find(program_of(runtime, entry.written[0]), runtime.folder(), environment)
        self.arguments = entry.written[1:]
        self.process: CommandProcess | None = None
        self.is_alive = True

    def wait_until_ready(self, watch: Watch) -> None:
        pass

    def ask(self, job: Job, watch: Watch) -> Returned:
        if not (job.case and job.case.workspace):
            return self._reply_in(self._run(job, self.runtime.folder(), {}, watch))
        from prompt_regress.app.entries.workspace import fresh_copy

        with fresh_copy(job.case.workspace, self.runtime) as copy:
            try:
                output = self._run(job, copy.folder, {"workspace": str(copy.folder)}, watch)
            except AppFailed as error:
                raise AppFailed(copy.without_its_path(str(error))) from None
            returned = self._reply_in(output)
            if "value" in returned:
                parts = text_or_json(returned["value"] or ""), copy.diff()
                returned["value"] = copy.without_its_path("\n\n".join(filter(None, parts)))
            return returned

    def start_anew(self, watch: Watch) -> bool:
        return self.is_alive

    def close(self) -> None:
        self.is_alive = False
        if self.process:
            self.process.close()

    def _run(self, job: Job, folder: Path, own_values: dict[str, str], watch: Watch) -> str:
        values = job.request.app_values | own_values
        arguments = [self._argument(word, values, folder) for word in self.arguments]
        given = "" if setup_of(self.runtime).input is None else text_or_json(input_of(self.runtime, job.request))
        self.process = CommandProcess([self.program, *arguments], folder, self.environment | {"PWD": str(folder)})
        try:
            if not self.is_alive:  # it was closed while the command started
                raise AppFailed("the app was stopped")
            return self.process.run(given, self.runtime.target.timeout, watch)
        finally:
            self.process.close()

    def _argument(self, word: str, values: dict[str, Any], folder: Path) -> str:
        if "{{" not in word:  # a file of the project is found from a workspace too
            in_project = self.runtime.folder() / word
            return str(in_project) if os.path.isfile(in_project) and not os.path.lexists(folder / word) else word
        filled = fill(word, values)
        if os.name == "nt" and self.program.lower().endswith((".bat", ".cmd")) and _READ_BY_CMD.search(filled):
            name = Path(self.program).name
            raise AppFailed(f"cmd.exe would read this case's text as commands. Name the program that {name} starts")
        return filled

    def _reply_in(self, output: str) -> Returned:
        """With a `reply_path`, the output is JSON, or lines of which the last that has the path counts."""
        path = setup_of(self.runtime).reply_path
        returned = with_reply_found({"value": output}, path)
        if "error" in returned and not _is_json(output):
            lines = [with_reply_found({"value": line}, path) for line in output.split("\n") if _is_json(line)]
            returned = next((line for line in reversed(lines) if "value" in line), lines[-1] if lines else returned)
        return returned | taken_by(self.runtime)


def _is_json(text: str) -> bool:
    return isinstance(parsed_json(text), dict | list)


def _find(program: str, project: Path, environment: dict[str, str]) -> str:
    """Find the program before any case runs, so that its absence is one error."""
    folder, name = os.path.split(program)
    found = shutil.which(name, path=project / folder if folder else environment.get("PATH"))
    if not found:
        raise AppFailed(f"cannot start {program}: there is no such program, or it may not be run")
    return os.path.abspath(found)
