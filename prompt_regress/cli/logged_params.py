"""Add the params of a log's requests to the config, beside the suite's `prompt`."""

import tomllib
from contextlib import suppress
from typing import Any

from prompt_regress.files.writing import saved_like, write_atomically
from prompt_regress.project.config.load import OWN_FILE
from prompt_regress.project.load import Suite
from prompt_regress.reports.intake import params_line


def add_params(suite: Suite, params: dict[str, Any]) -> bool:
    """Say whether they were written. A suite that has no `prompt` of its own, or has `params`, is left as it is."""
    source, table = suite.config.source, suite.config.table
    if "prompt" not in table.values:
        return False
    lines = table.source.replace("\r\n", "\n").split("\n")
    # A suite's params replace those at the top of the config, so they have to repeat them.
    lines.insert(table.line_of("prompt"), params_line((source.params or {}) | params))
    text = "\n".join(lines)
    # The table may be written inline, or with dotted keys. So the result is read back.
    with suppress(tomllib.TOMLDecodeError):
        values = tomllib.loads(text)
        values = values if table.file == OWN_FILE else values["tool"]["prompt-regress"]
        if params.keys() & (values["suites"][suite.name] if suite.name else values).get("params", {}).keys():
            write_atomically(suite.tree.root / table.file, [saved_like(suite.tree.read(table.file), text)])
            return True
    return False
