"""Read the `[targets.NAME]` tables, and find the targets that need none."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from prompt_regress.domain import SIMULATOR, Price, Target
from prompt_regress.errors import UserError, raise_all, suggest
from prompt_regress.formats import json_document, template
from prompt_regress.formats.values import plain
from prompt_regress.project.config import settings
from prompt_regress.project.config.settings import Table
from prompt_regress.providers import PROVIDERS
from prompt_regress.targets import APIS

_KEY_HINT = 'A key never goes in a file. Name its environment variable: api_key_env = "MY_KEY".'
_PARAM_HINT = "Put it in params, such as: params = { temperature = 0 }."
_MISPLACED = {"api_key": _KEY_HINT, "key": _KEY_HINT, "temperature": _PARAM_HINT, "max_tokens": _PARAM_HINT}
_STREAM_KEYS = ("text", "replace", "end", "cumulative")
_COMMON = ("api", "params", "revision", "price", "concurrency", "timeout", "retries")


def _variable_name(value: Any) -> str:
    # The value is not shown: it may be the key itself.
    if not (settings.text(value).isidentifier() and len(value) <= 64):
        raise UserError("expected the name of an environment variable", _KEY_HINT)
    return str(value)


def read_params(value: Any) -> dict[str, Any]:
    return check_params(settings.json_value(settings.table(value)))


def check_params(params: dict[str, Any]) -> dict[str, Any]:
    if params.get("stream") or "messages" in params:
        raise UserError("'stream' and 'messages' cannot be set", "Remove it: whole replies to the prompt are checked.")
    return params


def _header_value(value: Any) -> str:
    if not (settings.text(value).isascii() and value.isprintable()):
        raise UserError("a header can hold printable ASCII only", "Remove line breaks and other characters.")
    return str(value)


def _headers(value: Any) -> dict[str, str]:
    for name, text in settings.table(value).items():
        if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
            raise UserError(f"{name!r} is not the name of a header", "Use letters, digits and '-'.")
        if "${" not in _header_value(text) and re.search("^authorization$|api[-_]?key|token$|secret", name.lower()):
            raise UserError(f"{name} seems to hold a key", "A key never goes in a file. Write ${MY_KEY} in its place.")
    return dict(value)


def _body(value: Any) -> dict[str, Any]:
    """Read a body from a table or, since TOML has no null, from JSON in a string."""
    try:
        given = plain(json_document.loads(value)) if isinstance(value, str) else settings.json_value(value)
        body = settings.table(given)
        template.variables(body)
    except UserError as error:
        raise UserError(error.message, f'{error.hint} For example: body = {{ question = "{{{{query}}}}" }}') from None
    return body


def read_stream_rules(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise UserError("expected a table", "To ask the service for a stream, put its own switch for that in body.")
    for key, rule in value.items():
        if key not in _STREAM_KEYS:
            raise UserError(f"unknown key {key!r}", suggest(key, _STREAM_KEYS))
        if key == "cumulative":
            settings.flag(rule)
        elif not (key == "end" and rule is False) and not (rule and isinstance(rule, dict)):
            raise UserError(f"{key} does not describe an event", f'Write: {key} = {{ event = "NAME" }}')
        elif rule and any(isinstance(wanted, dict) for wanted in rule.values()):
            raise UserError(f"{key} holds a table", f'Put a path in quotes: {key} = {{ "data.status" = "done" }}')
    return dict(settings.json_value(value))


def _command(value: Any) -> list[str]:
    if not isinstance(value, list) or not value or not all(isinstance(word, str) for word in value):
        raise UserError("expected a list of words, since no shell reads it", 'Write: command = ["python", "app.py"]')
    return value


def _price(value: Any) -> Price:
    if not isinstance(value, dict) or not {"input"} <= value.keys() <= set(Price._fields):
        hint = "Write: price = { input = 0.15, output = 0.60 }, perhaps with cached and cache_write."
        raise UserError("expected the prices of a million tokens", hint)
    return Price(**{key: settings.number(0, 10**9)(each) for key, each in value.items()})


_READERS: dict[str, Callable[[Any], Any]] = {
    "base_url": settings.text,
    "model": settings.text,
    "api_version": _header_value,
    "headers": _headers,
    "url": settings.text,
    "body": _body,
    "reply_path": settings.text,
    "error_path": settings.text,
    "stream": read_stream_rules,
    "command": _command,
}
_READERS |= {key: settings.text for entry in PROVIDERS.values() for key in entry.settings if key not in _READERS}


def read_target(name: str, table: Table) -> Target | None:
    api = table.get("api", settings.text, "")
    if name == SIMULATOR.name or not re.fullmatch(r"[\w.-]+", name):
        table.complain(name, f"a target cannot be named {name!r}", "Choose another name of letters, digits, - and _.")
    if api not in APIS:
        table.complain("api", f"unknown api {api!r}" if api else f"the target {name!r} has no api", suggest(api, APIS))
        return None
    keys = (*APIS[api].required, *APIS[api].optional)
    table.allow((*_COMMON, *keys), _MISPLACED)
    for key in APIS[api].required:
        if key not in table.values:
            table.complain(name, f"the target {name!r} has no {key}", f"Add {key} = ... to its table.")
    own = {key: table.get(key, read, None) for key, read in _READERS.items() if key in table.values}
    return Target(
        name,
        api,
        own,
        table.get("params", read_params, {}),
        APIS[api].can,
        table.get("api_key_env", _variable_name, ""),
        str(table.get("revision", lambda value: value if type(value) is int else settings.text(value), "")),
        table.get("concurrency", settings.number(1, 1024, whole=True), 8),
        table.get("timeout", settings.number(0.001, 86400), 60),
        table.get("retries", settings.number(0, 1000, whole=True), 3),
        table.get("price", _price, None),
        frozenset(template.variables(own["body"])) if "body" in own else None,
        override=table.get("override", settings.flag, False),
        source_globs=table.get("sources", settings.texts, None),
    )


def table_of(target: Target) -> dict[str, Any]:
    """Return the table from which `read_target` makes this target again. It holds no API key, only its variable."""
    price = target.price and {key: each for key, each in target.price._asdict().items() if each is not None}
    own = {
        "params": target.params,
        "api_key_env": target.api_key_env,
        "revision": target.revision,
        "price": price,
        "override": target.override,
    }
    pace = {"concurrency": target.concurrency, "timeout": target.timeout, "retries": target.retries}
    body = {"body": json.dumps(target.settings["body"])} if "body" in target.settings else {}  # it may hold null
    return {"api": target.api, **target.settings, **body, **{key: value for key, value in own.items() if value}, **pace}


def stored_target(name: str, values: dict[str, Any], file: str) -> Target:
    table = Table(values, file, "", [])
    target = read_target("stored", table)
    raise_all(table.errors)
    assert target
    return target._replace(name=name)


def as_former(target: Target, today: Mapping[str, Target]) -> Target:
    """Mark a former target as retired if its service has changed: same settings, but another `revision` or sources."""
    twin = today.get(target.name)
    if twin and twin.identity == target.identity:
        return twin
    if not twin or twin.settings != target.settings:
        return target
    return target._replace(retired=(twin.revision, twin.sources) != (target.revision, target.sources))


def needs_model(target: Target) -> bool:
    return target.can.is_model and "model" not in target.settings


def find_target(name: str, configured: dict[str, Target]) -> Target:
    api, _, model = name.partition(":")
    if model and api in APIS and APIS[api].can.is_model:
        return Target(name, api, {"model": model}, {}, APIS[api].can)
    targets = {SIMULATOR.name: SIMULATOR, **configured}
    if name not in targets:
        hint = f"{suggest(name, targets)} Or name a model as openai:MODEL, or add [targets.NAME] to the config."
        raise UserError(f"unknown target {name!r}", hint)
    return targets[name]
