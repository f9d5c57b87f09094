"""Answers from a Python file instead of a model."""

import json
from collections.abc import Callable, Sequence
from types import SimpleNamespace

from prompt_regress.domain import MAX_REPLY_BYTES, Job, NoReply, Reply, Request
from prompt_regress.errors import UserError
from prompt_regress.files.tree import Tree
from prompt_regress.files.user_code import UserCode, underway
from prompt_regress.formats.values import plain
from prompt_regress.net.client import TOO_LARGE, well_formed
from prompt_regress.targets.responder import Arrived


def simulator_file(tree: Tree, folders: Sequence[str], version: str) -> str:
    for file in (f"{folder}/{name}.py" for folder in folders for name in (version, "default")):
        if tree.is_file(file):
            return file
    raise UserError(
        f"there is no simulator for {version}",
        f"Write {folders[0]}/default.py or {folders[0]}/{version}.py, or pick a model with --target.",
    )


class Simulator:
    deterministic = True
    recorded = False
    calls = 0

    def __init__(self, load: Callable[[], UserCode]) -> None:
        """The code is loaded on the first request, since stored replies need none."""
        self.load = load

    def answer(self, jobs: list[Job], arrived: Arrived) -> None:
        code = self.load()
        function = code.function("simulate", "(request)")
        with code.running():
            for position, job in enumerate(jobs):
                underway.now = (code.path, job.case_id)
                try:
                    reply = _as_reply(function(_as_seen(job.request)), code.path)
                except KeyboardInterrupt:
                    raise
                except BaseException as error:
                    reply = NoReply(f"the simulator failed at {code.describe(error)}")
                underway.now = None
                arrived(position, reply)

    def close(self) -> None:
        pass


class _Seen(SimpleNamespace):
    attachments: Sequence[str] = ()


def _as_seen(request: Request) -> SimpleNamespace:
    """Copy the request for a simulator, so that one call cannot change what the next one sees."""
    variables = plain(request.vars)
    later = {"tools": plain(list(request.tools)), "attachments": request.attachments}
    given = {name: value for name, value in later.items() if value}
    return _Seen(system=request.system, query=request.query, messages=request.chat, vars=variables, **given)


def _as_reply(value: object, file: str) -> Reply | NoReply:
    if not isinstance(value, str | dict | list):
        return NoReply(f"{file} returned {type(value).__name__}; simulate() must return a dict or a string")
    text = well_formed(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, allow_nan=False))
    return NoReply(TOO_LARGE) if len(text.encode()) > MAX_REPLY_BYTES else Reply(text).with_written_calls()
