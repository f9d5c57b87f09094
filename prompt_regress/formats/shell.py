"""Spell out a command for the user to paste into a shell."""

import re
import shlex
import sys
from collections.abc import Iterable

# What PowerShell or Git Bash would act on between double quotes. PowerShell takes curly ones for quotes too.
_ACTIVE_IN_DOUBLE_QUOTES = r'["$`!\r\n\u201c-\u201e]|\\(\\|$)'


def command_line(words: Iterable[str]) -> str:
    return " ".join(map(quoted, words))


def quoted(word: str) -> str:
    """Prefer double quotes on Windows, where cmd.exe knows no others."""
    posix = shlex.quote(word)
    if sys.platform == "win32" and posix != word and not re.search(_ACTIVE_IN_DOUBLE_QUOTES, word):
        return f'"{word}"'
    return posix
