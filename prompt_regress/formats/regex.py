"""Users' regular expressions."""

import re
import warnings

from prompt_regress.errors import UserError


def compile_regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(pattern, flags)
    except (re.error, RecursionError, OverflowError, ValueError) as error:
        hint = "Use Python's syntax, such as (?P<name>...) for a group, and single quotes in YAML."
        raise UserError(f"{pattern} is not a regular expression: {error}", hint) from None
