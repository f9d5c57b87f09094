"""Tell a reply that says the right thing in the wrong form from one that is wrong."""

import re
import warnings
from typing import Any, Literal

from prompt_regress.checks import fields
from prompt_regress.checks.answer import fold, spelling
from prompt_regress.domain import Answer, Check

Form = Literal["label", "object"]

CAUSES: dict[Form, str] = {
    "label": "only its form is wrong, and loose_labels = true would accept it",
    "object": "only its form is wrong: that is Python, not JSON",
}

_AROUND = " \t\n*_`\"'\u2018\u2019\u201c\u201d"
_LONGEST_OBJECT = 10_000


def wrong_form(check: Check, answer: Answer) -> Form | None:
    """Return the kind of form that alone made this check fail, if any."""
    if _is_decorated_label(check, answer):
        return "label"
    reads_fields = check.test in (fields.has_intent, fields.has_field, fields.has_keys, fields.has_paths)
    if check.test and reads_fields and answer.value is None and (value := _python_dict(answer.body)):
        return None if check.test(check.expected, answer._replace(value=value)) else "object"
    return None


def _is_decorated_label(check: Check, answer: Answer) -> bool:
    if check.test is fields.has_field:
        name, label = check.expected
        got = (answer.fields or {}).get(name)
    elif check.field == "expected_intent":
        name, label = "intent", check.expected
        got = answer.body if answer.fields is None else answer.fields.get(name)
    elif check.field == "expected_output":
        name, label, got = "", check.expected, answer.body
    else:
        return False
    if not isinstance(got, str) or isinstance(label, dict | list):
        return False
    heading, _, rest = got.partition(":")
    bare = _bare(rest if name and _bare(heading) == name else got)
    return bool(bare) and bare == _bare(spelling(label))


def _bare(label: str) -> str:
    label = re.sub(r"\A```\w*\n|\A#+ ", "", fold(label)) if label.startswith(("`", "#")) else fold(label)
    return label.lstrip(_AROUND).rstrip(_AROUND + ".!\u3002")


def _python_dict(body: str) -> dict[str, Any] | None:
    written = body[body.find("{") : body.rfind("}") + 1]
    if "{" not in written or len(written) > _LONGEST_OBJECT:
        return None
    import ast
    import json

    try:
        with warnings.catch_warnings(action="ignore"):  # about its escapes
            value = json.loads(json.dumps(ast.literal_eval(written)))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
