"""Jinja templates, rendered by the application's own Jinja2 in a process of its Python."""

import atexit
import json
import posixpath
import re
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path, PurePosixPath
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

from prompt_regress.domain import Template
from prompt_regress.errors import UserError
from prompt_regress.files.interpreter import find_python
from prompt_regress.files.tree import Tree
from prompt_regress.formats.template import MissingVariable

_INCLUDE = re.compile(r"""\{%[-+]?\s*(?:include|extends|import|from)\s+(["'])(.+?)\1""")


class _Jinja(str):
    """The syntax's name, with the interpreter, which must not make two prompts unequal."""

    python = ""


def with_interpreter(prompt: Template, tree: Tree, python: str | None) -> Template:
    syntax = _Jinja("jinja")
    syntax.python = find_python(tree.root, python)
    return prompt._replace(syntax=syntax)


def included(prompt: Template, tree: Tree, file: str) -> tuple[tuple[str, str, str], ...]:
    """Find the templates that a prompt includes, beside its file and in the folders above it."""
    found: dict[str, tuple[str, str, str]] = {}
    pending = [message.text for message in prompt.messages]
    while pending:
        for _, name in _INCLUDE.findall(pending.pop()):
            paths = (posixpath.normpath(folder / name) for folder in PurePosixPath(file).parents)
            if name not in found and (path := next(filter(tree.is_file, paths), None)):
                found[name] = (name, path, tree.text(path))
                pending.append(tree.text(path))
    return tuple(sorted(found.values()))


def render(text: str, values: Mapping[str, Any], prompt: Template) -> str:
    python = getattr(prompt.syntax, "python", "") or find_python(Path.cwd(), None)
    includes = {name: source for name, _, source in prompt.includes}
    answer = _ask(python, json.dumps({"text": text, "includes": includes, "values": values}))
    if "missing" in answer:
        raise MissingVariable(answer["missing"])
    if "error" in answer:
        raise UserError(f"Jinja: {answer['error']}", "Mend the template. If it needs the app's own filters, use `app`.")
    return answer["text"]


@lru_cache(maxsize=1024)
def _ask(python: str, question: str) -> dict[str, str]:
    process = _process(python)
    assert process.stdin and process.stdout
    try:
        process.stdin.write(question.encode() + b"\n")
        process.stdin.flush()
        answer: dict[str, str] = json.loads(process.stdout.readline())
    except (OSError, ValueError):
        _process.cache_clear()
        hint = "Install Jinja2 there, or name the application's interpreter with `python` in the config."
        raise UserError(f"{python} cannot import jinja2", hint) from None
    return answer


@cache
def _process(python: str) -> Popen[bytes]:
    # It is passed with -c, so that our folder is not on its path.
    source = Path(__file__).with_name("jinja_worker.py").read_text(encoding="utf-8")
    process = Popen([python, "-c", source], stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    atexit.register(process.communicate)
    return process
