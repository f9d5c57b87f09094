"""Find the cases in a YAML or JSON file that has another shape than ours."""

from typing import Any

from prompt_regress.checks import CALL_CHECKS, is_check
from prompt_regress.errors import UserError, closest
from prompt_regress.formats.amounts import listed
from prompt_regress.formats.values import Map
from prompt_regress.project.cases.chats import is_chat
from prompt_regress.project.cases.field_names import EVALUATORS, IMPORT_HINT, KNOWN, meant_field

_ABOUT_THE_FILE = ("id", "name", "metadata", "tags")


def other_list(document: Any) -> str:
    """Return the key of the only list of mappings. What stands beside it describes the file, and is no check."""
    mapping = document if isinstance(document, Map) else Map(1)
    if "tests" in mapping and mapping.keys() & {"prompts", "providers", "defaultTest"}:
        raise UserError("this is a config of promptfoo", IMPORT_HINT, line=mapping.line_of("tests"))
    keys = [key for key, value in mapping.items() if not _is_meant_for_cases(key) and _holds_cases(value)]
    keys = [key for key in keys if not key.startswith("x-") and key not in EVALUATORS]
    if len(keys) != 1:
        hint = "Start each case with '- ', at the top or under one key 'cases'."
        if keys:
            raise UserError(f"the cases could be under any of: {listed(keys, 5)}", hint, line=mapping.line)
        raise UserError("expected a list of cases, or a mapping with 'cases'", hint, line=mapping.line)
    for key in mapping:
        is_known = key in (keys[0], "defaults", *EVALUATORS)
        if not is_known and (_is_meant_for_cases(key) or closest(key.lower(), ["defaults"])):
            hint = "Fields for every case go under 'defaults'."
            raise UserError(f"{key!r} would apply to no case here", hint, line=mapping.line_of(key))
    return keys[0]


def _is_meant_for_cases(key: str) -> bool:
    field = meant_field(key) or key
    return field not in _ABOUT_THE_FILE and (field != key or key in KNOWN or key in CALL_CHECKS or is_check(key))


def _holds_cases(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, Map) for item in value) and not is_chat(value)
