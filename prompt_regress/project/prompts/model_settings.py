"""The params and tools that a `.prompty` or a `.prompt.yml` holds beside its messages."""

import re
from collections.abc import Callable
from typing import Any

from prompt_regress.errors import UserError
from prompt_regress.formats import json_document, yaml
from prompt_regress.formats.front_matter import without_front_matter
from prompt_regress.formats.values import dig, plain

_RENAMED = {
    "max_output_tokens": "max_tokens",
    "stop_sequences": "stop",
    "allow_multiple_tool_calls": "parallel_tool_calls",
}
_LIMITS = {"max_tokens", "max_completion_tokens", "max_output_tokens"}
_JSON_TYPES = {"float": "number"}


def of_prompty(source: str, read_file: Callable[[str], Any]) -> dict[str, Any]:
    """Return the params, with the tools among them. The format's second version has `options`, and tools at the top."""
    block = source.removesuffix(without_front_matter(source)).rstrip().removesuffix("---")
    front = plain(yaml.loads_located(block)) if block else None

    def at(path: str) -> Any:
        value = front
        for key in path.split("."):  # a reference may stand for any part, and only those on the way are followed
            value = dig(_referred(value, read_file), key, None)
        return _resolved(value, read_file)

    options = _table(at("model.options"), "model.options")
    more = _table(options.pop("additionalProperties", None), "additionalProperties")
    params = _table(at("model.parameters"), "model.parameters") | _in_snake_case(options) | more
    if tools := at("tools"):
        params["tools"] = [_tool(one) for one in _named(tools) if dig(one, "kind", "function") == "function"]
    return params


def of_prompt_yml(document: dict[str, Any]) -> dict[str, Any]:
    params = _in_snake_case(_table(document.get("modelParameters"), "modelParameters"))
    if (kind := document.get("responseFormat")) and kind != "text":
        params["response_format"] = {"type": kind}
        if kind == "json_schema":
            schema = document.get("jsonSchema")
            params["response_format"][kind] = plain(json_document.loads(schema)) if isinstance(schema, str) else schema
    return params


def under(configured: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Put the config's params over the file's. A limit on tokens replaces one of any name."""
    dropped = {"stream", "stream_options", *(_LIMITS if _LIMITS & configured.keys() else ())}
    return {key: value for key, value in own.items() if key not in dropped and value is not None} | configured


def _table(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise UserError(f"{name} is not a mapping", "Write each param on a line of its own, as `temperature: 0`.")
    return dict(value or {})


def _in_snake_case(params: dict[str, Any]) -> dict[str, Any]:
    names = (re.sub("(?<=[a-z])([A-Z])", r"_\1", key).lower() for key in params)
    return {_RENAMED.get(name, name): value for name, value in zip(names, params.values(), strict=True)}


def _referred(value: Any, read_file: Callable[[str], Any]) -> Any:
    """Follow `${file:PATH}`. `${env:NAME:DEFAULT}` is its default, so that a request is the same on every machine."""
    if not isinstance(value, str) or not (found := re.fullmatch(r"\$\{(file|env):(.+)\}", value.strip())):
        return value
    return read_file(found[2]) if found[1] == "file" else plain(yaml.loads_located(found[2].partition(":")[2]))


def _resolved(value: Any, read_file: Callable[[str], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _resolved(item, read_file) for key, item in value.items()}
    return [_resolved(item, read_file) for item in value] if isinstance(value, list) else _referred(value, read_file)


def _named(value: Any) -> list[dict[str, Any]]:
    """Read a list of things with names, which may also be written as a mapping from their names."""
    if isinstance(value, dict):
        value = [{"name": name, **(one if isinstance(one, dict) else {"kind": one})} for name, one in value.items()]
    if not isinstance(value, list) or not all(isinstance(one, dict) for one in value):
        raise UserError("expected a list of tools, or of their parameters", "Give each a name and a kind.")
    return value


def _tool(tool: dict[str, Any]) -> dict[str, Any]:
    if "kind" not in tool:
        return tool
    own = {key: tool[key] for key in ("name", "description", "strict") if key in tool}
    parameters: Any = tool.get("parameters") or []
    if dig(parameters, "type", None) != "object":
        parameters = _schema({"kind": "object", "properties": dig(parameters, "properties", parameters)})
    return own | {"parameters": parameters | ({"additionalProperties": False} if tool.get("strict") else {})}


def _schema(field: dict[str, Any]) -> dict[str, Any]:
    kind = str(field.get("kind", "string"))
    schema = {
        "type": _JSON_TYPES.get(kind, kind),
        "description": field.get("description"),
        "enum": field.get("enumValues"),
    }
    if isinstance(field.get("items"), dict):
        schema["items"] = _schema(field["items"])
    if kind == "object":
        fields = _named(field.get("properties") or [])
        schema["properties"] = {str(one.get("name")): _schema(one) for one in fields}
        schema["required"] = [one.get("name") for one in fields if one.get("required")] or None
    return {key: value for key, value in schema.items() if value is not None}
