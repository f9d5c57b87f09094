"""The `[targets.NAME]` tables, and the targets that need none."""

from collections.abc import Callable
from typing import Any

from prompt_regress.errors import UserError, suggest
from prompt_regress.model import SIMULATOR, Target
from prompt_regress.project import settings
from prompt_regress.project.settings import Table
from prompt_regress.targets import APIS

_KEY_HINT = 'A key never goes in a file. Name its environment variable: api_key_env = "MY_KEY".'
_PARAM_HINT = "Put it in params, such as: params = { temperature = 0 }."
_MISPLACED = {"api_key": _KEY_HINT, "key": _KEY_HINT, "temperature": _PARAM_HINT, "max_tokens": _PARAM_HINT}
_COMMON = ("api", "params", "revision", "concurrency", "timeout", "retries")


def _variable_name(value: Any) -> str:
    # The value is not shown: it may be the key itself.
    if not (settings.text(value).isidentifier() and len(value) <= 64):
        raise UserError("expected the name of an environment variable", _KEY_HINT)
    return str(value)


def _params(value: Any) -> dict[str, Any]:
    return check_params(settings.json_value(settings.table(value)))


def check_params(params: dict[str, Any]) -> dict[str, Any]:
    if params.get("stream") or "messages" in params:
        raise UserError("'stream' and 'messages' cannot be set", "Remove it: whole replies to the prompt are checked.")
    return params


_READERS: dict[str, Callable[[Any], Any]] = {
    "base_url": settings.text,
    "model": settings.text,
}


def read_target(name: str, table: Table) -> Target | None:
    api = table.get("api", settings.text, "")
    if name == SIMULATOR.name or not name.replace("-", "_").replace(".", "_").replace("_", "a").isalnum():
        table.complain(name, f"a target cannot be named {name!r}", "Choose another name of letters, digits, - and _.")
    if api not in APIS:
        table.complain("api", f"unknown api {api!r}" if api else f"the target {name!r} has no api", suggest(api, APIS))
        return None
    keys = (*APIS[api].required, *APIS[api].optional)
    table.allow((*_COMMON, *keys), _MISPLACED)
    for key in APIS[api].required:
        if key not in table.values:
            table.complain(name, f"the target {name!r} has no {key}", f"Add {key} = ... to its table.")
    return Target(
        name,
        api,
        {key: table.get(key, read, None) for key, read in _READERS.items() if key in table.values},
        table.get("params", _params, {}),
        table.get("api_key_env", _variable_name, ""),
        str(table.get("revision", lambda value: value if type(value) is int else settings.text(value), "")),
        table.get("concurrency", settings.number(1, 1024, whole=True), 8),
        table.get("timeout", settings.number(0.001, 86400), 60),
        table.get("retries", settings.number(0, 1000, whole=True), 3),
    )


def find_target(name: str, configured: dict[str, Target]) -> Target:
    api, _, model = name.partition(":")
    if model and api in APIS and APIS[api].required == ("model",):
        return Target(name, api, {"model": model})
    targets = {SIMULATOR.name: SIMULATOR, **configured}
    if name not in targets:
        hint = f"{suggest(name, targets)} Or name a model as openai:MODEL, or add [targets.NAME] to the config."
        raise UserError(f"unknown target {name!r}", hint)
    return targets[name]
