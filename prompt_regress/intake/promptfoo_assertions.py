"""promptfoo's assertions as checks of ours with the same meaning."""

import json
import re
from typing import Any

from prompt_regress.checks.regex import RAW
from prompt_regress.errors import UserError
from prompt_regress.formats.values import compile_regex
from prompt_regress.project.config.load import Config

_TEXTS = ("contains", "contains-all", "contains-any", "icontains", "icontains-all", "icontains-any")
TYPES = (*_TEXTS, "equals", "starts-with", "regex", "is-json", "contains-json", "similar", "llm-rubric")
_HARMLESS_KEYS = ("type", "value", "metric", "weight")
_SIMILAR_ENOUGH = 0.75  # promptfoo's default
_ITEM = r'\s*+(?:"((?:\\.|""|[^"\\])*+)"\s*+|(?!")([^,]*+))'
_JAVASCRIPT = re.compile(r"\\k<(\w+)>|\\.|\[\^\]|\[(?:\\.|[^\]\\])*\]|\(\?<(?![=!])|\$", re.DOTALL)


class NoEquivalent(Exception):
    """Something of promptfoo's has no equivalent here. The message names it."""


def add_check(checks: dict[str, Any], assertion: dict[str, Any], config: Config) -> None:
    whole_type, value = str(assertion.get("type")), assertion.get("value")
    kind = whole_type.removeprefix("not-")
    allowed = (*_HARMLESS_KEYS, "threshold") if kind == "similar" else _HARMLESS_KEYS
    if kind not in TYPES:
        raise NoEquivalent(whole_type)
    if others := sorted(assertion.keys() - allowed):
        raise NoEquivalent(f"{whole_type} with {others[0]}")
    if value in (None, "", []) and not kind.endswith("-json"):
        raise NoEquivalent(f"{whole_type} without a value")
    if expressions := _expressions(kind, value):
        if kind == whole_type:
            checks.setdefault("expected_regex", []).extend(RAW + one for one in expressions)
        else:
            checks.setdefault("must_not_match", []).append(RAW + _all_of(expressions))
    elif kind != whole_type:
        raise NoEquivalent(whole_type)
    elif kind in ("similar", "llm-rubric"):
        _add_graded(checks, assertion, config)
    else:
        _add_json(checks, kind, value)


def _expressions(kind: str, value: Any) -> list[str]:
    """Return regular expressions that must all match. Our own patterns would forgive case and typography."""
    if kind in _TEXTS:
        is_several = kind.endswith(("-all", "-any"))
        if isinstance(value, dict) or (isinstance(value, list) and not is_several):
            raise NoEquivalent(f"{kind} with a list or a mapping")
        items = _items(value) if is_several and isinstance(value, str) else value
        texts = [_literal(item) for item in (items if isinstance(items, list) else [items])]
        texts = ["|".join(texts)] if kind.endswith("-any") else texts
        return [f"(?i:{text})" for text in texts] if kind.startswith("i") else texts
    if kind == "regex":
        return [_from_javascript(str(value))]
    if kind == "starts-with" or (kind == "equals" and not isinstance(value, dict | list)):
        return [rf"\A{_literal(value)}" + (r"\Z" if kind == "equals" else "")]
    return []


def _items(text: str) -> list[str]:
    """Split at commas, but not at those between double quotes."""
    if not re.fullmatch(rf"(?:{_ITEM})(?:,(?:{_ITEM}))*", text):
        raise NoEquivalent("a list with a stray quote")
    found = (item.groups() for item in re.finditer(rf"(?:\A|,)(?:{_ITEM})", text))
    items = [re.sub(r'\\(["\\])|"(")', r"\1\2", quoted) if quoted else (bare or "").strip() for quoted, bare in found]
    if not any(items):
        raise NoEquivalent("an empty list")
    return list(filter(None, items))


def _literal(value: Any) -> str:
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", value if isinstance(value, str) else json.dumps(value))


def _all_of(expressions: list[str]) -> str:
    return r"\A" + "".join(rf"(?=[\s\S]*?{one})" for one in expressions) if expressions[1:] else expressions[0]


def _from_javascript(expression: str) -> str:
    def in_python(token: re.Match[str]) -> str:
        if token[1]:
            return f"(?P={token[1]})"
        if token[0] in (r"\A", r"\Z", r"\a", r"\N", r"\U", "[]"):  # these mean something else there
            raise NoEquivalent(f"regex with {token[0]}")
        spaces = {r"\s": r"(?u:\s)", r"\S": r"(?u:\S)"}
        return {"$": r"\Z", "[^]": r"[\s\S]", "(?<": "(?P<", **spaces}.get(token[0], token[0])

    translated = f"(?a){_JAVASCRIPT.sub(in_python, expression)}"
    try:
        compile_regex(translated)
    except UserError:
        raise NoEquivalent("regex that Python cannot read") from None
    return translated


def _add_json(checks: dict[str, Any], kind: str, value: Any) -> None:
    if kind != "contains-json":
        checks["expected_format"] = "json"
    schema = {"const": value} if kind == "equals" else value
    if not schema and kind == "contains-json":
        schema = {"type": ["object", "array"]}
    if schema and not isinstance(schema, dict):
        raise NoEquivalent(f"{kind} with a schema in a text")
    if schema:
        earlier = checks.get("expected_json_schema")
        checks["expected_json_schema"] = {"allOf": [earlier, schema]} if earlier else schema


def _add_graded(checks: dict[str, Any], assertion: dict[str, Any], config: Config) -> None:
    kind, value = assertion["type"], assertion["value"]
    key, grader = ("embeddings", config.embeddings) if kind == "similar" else ("judge", config.judge)
    if not grader:
        raise NoEquivalent(f"{kind}, until the config has `{key}`")
    if not isinstance(value, str) or (kind == "similar" and "expected_similar" in checks):
        raise NoEquivalent(f"{kind} with several texts")
    if kind == "similar":
        checks["expected_similar"] = {"text": value, "threshold": assertion.get("threshold", _SIMILAR_ENOUGH)}
    else:
        checks.setdefault("judge", []).append(value)
