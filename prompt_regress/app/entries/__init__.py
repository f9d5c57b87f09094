"""How each kind of entry is started and asked."""

import os
import re
from pathlib import Path

from prompt_regress.app.entries.lines import WORKER as WORKER
from prompt_regress.app.entries.lines import Lines, NodeWorker, PythonWorker
from prompt_regress.app.entries.running import Returned as Returned
from prompt_regress.app.entries.running import Running as Running
from prompt_regress.app.entries.running import setup_of
from prompt_regress.app.entries.running import split_at_query as split_at_query
from prompt_regress.app.process import AppFailed
from prompt_regress.app.runtime import Runtime
from prompt_regress.domain import Command, LineProgram, NodeFunction, PythonFunction, Server

_STARTUP = Path(__file__).parent.with_name("startup")


def start(runtime: Runtime, environment: dict[str, str]) -> Running:
    environment = with_bytecode_rule(environment | _own_variables(runtime, environment))
    match entry := runtime.code.entry:
        case PythonFunction():
            return PythonWorker(runtime, entry, environment)
        case NodeFunction():
            return NodeWorker(runtime, entry, environment)
        case LineProgram():
            return Lines(runtime, entry, environment)
        case Command():
            from prompt_regress.app.entries.command import CommandRunner

            return CommandRunner(runtime, entry, environment)
        case Server():
            from prompt_regress.app.entries.server import RunningServer

            return RunningServer(runtime, entry, environment)


def with_bytecode_rule(environment: dict[str, str]) -> dict[str, str]:
    """Make Python cache the bytecode of installed packages, and neither read nor write any for other files."""
    path = os.pathsep.join(filter(None, [str(_STARTUP), environment.get("PYTHONPATH")]))
    return environment | {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONPATH": path}


def _own_variables(runtime: Runtime, environment: dict[str, str]) -> dict[str, str]:
    known = environment | {"PROMPT_REGRESS_PROJECT": str(runtime.folder())}

    def value_of(reference: re.Match[str]) -> str:
        if reference[1] not in known:
            raise AppFailed(f"env uses {reference[0]}, which is not set. Set it, then run the command again")
        return known[reference[1]]

    return {name: re.sub(r"\$\{(\w+)\}", value_of, text) for name, text in setup_of(runtime).env.items()}
