"""What all kinds of entry share: how a case becomes the app's input, and how its result becomes the reply."""

from typing import Any, Protocol

from prompt_regress.app.process import Watch
from prompt_regress.app.runtime import Runtime
from prompt_regress.domain import App, AppSetup, Job, Request
from prompt_regress.files.interpreter import find_python
from prompt_regress.formats.template import fill_data, variables
from prompt_regress.formats.values import ABSENT, dig, parsed_json

Returned = dict[str, Any]  # the app's `value`, or its `error`; a worker may say more


class Running(Protocol):
    """One copy of the app, which answers one case at a time. Its methods raise `AppFailed` if it cannot go on."""

    @property
    def is_alive(self) -> bool: ...

    def wait_until_ready(self, watch: Watch) -> None: ...

    def ask(self, job: Job, watch: Watch) -> Returned: ...

    def start_anew(self, watch: Watch) -> bool:
        """Make the app forget its cases, if that is quicker than starting another. Tell whether it did."""

    def close(self) -> None: ...


def setup_of(runtime: Runtime) -> AppSetup:
    return runtime.code.setup if isinstance(runtime.code, App) else AppSetup()


def program_of(runtime: Runtime, word: str) -> str:
    return find_python(runtime.work_root, runtime.python) if word in ("python", "python3") else word


def split_at_query(request: Request) -> int:
    """Return the position of the case's own message. Only tool calls and their results follow it."""
    return max(n for n, message in enumerate(request.messages) if message.role == "user")


def as_case(request: Request) -> dict[str, Any]:
    history = [message.for_code() for message in request.messages[: split_at_query(request)]]
    attached = {"attachments": request.attachments} if request.attachments else {}
    return {"query": request.query, "history": history, "vars": request.vars, **attached}


def input_of(runtime: Runtime, request: Request) -> Any:
    """Return the filled `input` or, if there is none, the case's query, history and variables."""
    template = setup_of(runtime).input
    return as_case(request) if template is None else fill_data(template, request.app_values)


def taken_by(runtime: Runtime) -> Returned:
    """Say which parts of a case the app's templates pass on, so that an attachment is never dropped unseen."""
    templates = runtime.code.templates if isinstance(runtime.code, App) else []
    return {"took": sorted(variables(templates))} if templates else {}


def with_reply_found(returned: Returned, path: str) -> Returned:
    """Replace the value by what stands at `reply_path`. The error is the same for all cases, so it is shown once."""
    if not path or "value" not in returned:
        return returned
    value = returned["value"]
    if isinstance(value, str):
        value = parsed_json(value, value)
    found = dig(value, path)
    if found is ABSENT and path.endswith(".content"):  # a worker has turned a framework's message into its text
        found = text if isinstance(text := dig(value, path.removesuffix(".content")), str) else ABSENT
    if found is not ABSENT:
        return returned | {"value": found}
    while path and (nearest := dig(value, path)) is ABSENT:
        path = path.rpartition(".")[0]
    where = repr(path) if path else "the app's result"
    return {"error": f"reply_path, which finds nothing: {where} {_shape(nearest if path else value)}"}


def _shape(value: Any) -> str:
    if isinstance(value, dict):
        return f"has only {', '.join(list(value)[:20])}" if value else "is empty"
    return "is a list; write 0 for its first item or -1 for its last" if isinstance(value, list) else "has no fields"
