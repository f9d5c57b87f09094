"""Name a relayed call as format 2 did, which knew its body alone and left out less of it."""

import json
import os
import re
from typing import Any

from prompt_regress.app.masking import VOLATILE, input_text
from prompt_regress.app.runtime import Runtime
from prompt_regress.domain import Case, digest
from prompt_regress.formats.values import with_texts
from prompt_regress.providers.shapes import Body, without


def masked(body: Body, case: Case | None, runtime: Runtime) -> Any:
    given = input_text(case)

    def replace(match: re.Match[str]) -> str:
        start = match.string.rfind("\n", 0, match.start()) + 1
        line = (match.string[start : match.end()] + match.string[match.end() :].partition("\n")[0]).strip()
        return match[0] if not match[0] or match[0] in given or runtime.stands_in_a_source(line) else VOLATILE

    def change(text: str) -> str:
        text = runtime.redact(text).replace(str(runtime.folder()) + os.sep, "")
        text = text.replace(str(runtime.work_root) + os.sep, "")
        for pattern in runtime.volatile:
            text = pattern.sub(replace, text)
        return text

    return with_texts(without(body, "stream", "stream_options"), change)


def name_of_chat(body: Body, case: Case | None, runtime: Runtime, occurrence: int, overrides: Body) -> str:
    return digest([digest(json.dumps(masked(body, case, runtime))), occurrence, overrides])


def name_of_embeddings(body: Body, case: Case | None, runtime: Runtime) -> str:
    return digest(json.dumps(masked(body, case, runtime)))
