"""Add the key `against` to a config, and leave every other byte as it is."""

import json
import re
import tomllib
from contextlib import suppress

from prompt_regress.errors import UserError
from prompt_regress.files.tree import Tree
from prompt_regress.files.writing import saved_like
from prompt_regress.project.config.load import OWN_FILE

_HEADER = r"""(?m)^[ \t]*\[\s*tool\s*\.\s*["']?prompt-regress["']?\s*\].*\n"""


def with_against(tree: Tree, file: str, branch: str) -> bytes:
    old = tree.read(file) if tree.is_file(file) else b""
    text = old.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    line = f"against = {json.dumps(branch, ensure_ascii=False)}  # changes are compared with this branch\n"
    if file == OWN_FILE:
        attempts = [line + text]
    else:
        text += "" if text.endswith("\n") else "\n"
        attempts = [text[: header.end()] + line + text[header.end() :] for header in re.finditer(_HEADER, text)]
        attempts.append(f"{text}\n[tool.prompt-regress]\n{line}")
    # What looks like a header may stand in a string, and a table may be written inline. So the result is read back.
    for attempt in attempts if "\ufffd" not in text else ():
        with suppress(tomllib.TOMLDecodeError):
            values = tomllib.loads(attempt)
            if (values if file == OWN_FILE else values["tool"]["prompt-regress"]).get("against") == branch:
                return saved_like(old, attempt)
    raise UserError("cannot add a key to this config", f"Add {line.partition('  #')[0]} and try again.", file=file)
