"""A worker that runs in the application's Python, with its Jinja2. It answers each line of JSON with one."""

from __future__ import annotations

import importlib
import json
import sys
from functools import lru_cache
from typing import Any

del sys.path[0]  # the current folder
jinja2: Any = importlib.import_module("jinja2")


class MissingVariable(Exception):
    pass


class Undefined(jinja2.Undefined):  # type: ignore[misc]
    """A missing variable, which may be tested, as by `if` and `default`, but not written or looped over."""

    def _refuse(self, *_: object) -> Any:
        raise MissingVariable(self._undefined_name)

    __str__ = __iter__ = _fail_with_undefined_error = __getitem__ = _refuse


@lru_cache(maxsize=64)
def compiled(text: str, includes: tuple[tuple[str, str], ...]) -> Any:
    return jinja2.Environment(loader=jinja2.DictLoader(dict(includes)), undefined=Undefined).from_string(text)


def answer(question: dict[str, Any]) -> dict[str, str]:
    try:
        return {"text": compiled(question["text"], tuple(question["includes"].items())).render(question["values"])}
    except MissingVariable as error:
        return {"missing": str(error)}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


if __name__ == "__main__":
    for line in sys.stdin.buffer:
        sys.stdout.write(json.dumps(answer(json.loads(line))) + "\n")
        sys.stdout.flush()
