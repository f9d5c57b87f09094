"""Answers from a Python file instead of a model."""

import copy
import json
from types import SimpleNamespace

from prompt_regress.errors import UserError
from prompt_regress.files.code import UserCode
from prompt_regress.files.tree import Tree
from prompt_regress.model import MAX_REPLY_BYTES, Reply, Request
from prompt_regress.targets.api import TOO_LARGE, well_formed


def simulator_file(tree: Tree, version: str) -> str:
    for file in (f"simulators/{version}.py", "simulators/default.py"):
        if tree.is_file(file):
            return file
    raise UserError(
        f"there is no simulator for {version}",
        f"Write simulators/default.py or simulators/{version}.py, or pick a model with --target.",
    )


def simulate(code: UserCode, requests: list[Request]) -> list[Reply]:
    function = code.function("simulate", "(request)")
    replies = []
    with code.running():
        for request in requests:
            # Copies, so that one call cannot change what the next one sees.
            seen = SimpleNamespace(
                system=request.system,
                query=request.query,
                messages=[dict(message) for message in request.chat],
                vars=copy.deepcopy(request.vars),
            )
            try:
                replies.append(_as_reply(function(seen), code.path))
            except (Exception, SystemExit) as error:
                replies.append(Reply(error=f"the simulator failed at {code.describe(error)}"))
    return replies


def _as_reply(value: object, file: str) -> Reply:
    if not isinstance(value, str | dict | list):
        return Reply(error=f"{file} returned {type(value).__name__}; simulate() must return a dict or a string")
    text = well_formed(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, allow_nan=False))
    return Reply(error=TOO_LARGE) if len(text.encode()) > MAX_REPLY_BYTES else Reply(text)
