"""Name a relayed call as format 2 did, which knew its body alone and left out less of it."""

import json
import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from prompt_regress.app.masking import VOLATILE, input_text
from prompt_regress.app.runtime import Runtime
from prompt_regress.domain import Case, digest
from prompt_regress.formats.values import with_texts
from prompt_regress.net.environment import Environment, is_secret_name
from prompt_regress.net.redaction import redact
from prompt_regress.providers.shapes import Body, without

_ASSIGNMENT = re.compile(r"""^\s*(?:export\s+)?(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s#]*))""", re.MULTILINE)
_PASSWORD_IN_URL = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")


@cache
def _secrets(root: Path) -> list[str]:
    """Return what format 2 took for secrets, and so left out of its keys."""
    pairs = list(os.environ.items())
    for file in (file for file in root.glob(".env*") if not file.name.endswith(("example", "sample", "template"))):
        with suppress(OSError):
            text = file.read_text(encoding="utf-8-sig", errors="replace")
            pairs += [(name, "".join(values)) for name, *values in _ASSIGNMENT.findall(text)]
    environment = Environment("")
    for name, value in pairs:
        for secret in [value.strip()] if is_secret_name(name) else _PASSWORD_IN_URL.findall(value):
            if len(secret) >= 8:
                environment.keep_secret(secret)
    return environment.secrets


def masked(body: Body, case: Case | None, runtime: Runtime) -> Any:
    given, secrets = input_text(case), _secrets(runtime.work_root)

    def replace(match: re.Match[str]) -> str:
        start = match.string.rfind("\n", 0, match.start()) + 1
        line = (match.string[start : match.end()] + match.string[match.end() :].partition("\n")[0]).strip()
        return match[0] if not match[0] or match[0] in given or runtime.stands_in_a_source(line) else VOLATILE

    def change(text: str) -> str:
        text = redact(text, secrets, shortest=8).replace(str(runtime.folder()) + os.sep, "")
        text = text.replace(str(runtime.work_root) + os.sep, "")
        for pattern in runtime.volatile:
            text = pattern.sub(replace, text)
        return text

    return with_texts(without(body, "stream", "stream_options"), change)


def name_of_chat(body: Body, case: Case | None, runtime: Runtime, occurrence: int, overrides: Body) -> str:
    return digest([digest(json.dumps(masked(body, case, runtime))), occurrence, overrides])


def name_of_embeddings(body: Body, case: Case | None, runtime: Runtime) -> str:
    return digest(json.dumps(masked(body, case, runtime)))
