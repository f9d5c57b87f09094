"""Read the manual's code blocks, and run their commands."""

import os
import re
import shlex
import sys

import pytest

from tests.support.project import REPOSITORY, Project

NOT_RUN_HERE = ("tests/run", "pip install .")  # the one is running, and test_install.py has the other
needs_shell = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")


def blocks(page, *languages):
    text = (REPOSITORY / page).read_text(encoding="utf-8")
    return [
        block for block in re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE) if block[0] in languages
    ]


def follow(page, project, change=lambda script: script):
    """Each command gets a shell of its own, so the `export` and `cd` lines before it are repeated."""
    tools = Project(project.root.parent / "bin")
    for name, arguments in (("prompt-regress", "-m prompt_regress"), ("python3", "")):
        tools.write(name, f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {arguments} "$@"\n')
        (tools.root / name).chmod(0o755)
    project.env["PATH"] = f"{tools.root}{os.pathsep}{project.env['PATH']}"
    assert blocks(page, "console")
    state = ""
    for language, block in blocks(page, "sh", "console"):
        if language == "sh":
            script = "\n".join(line for line in block.splitlines() if not line.startswith(NOT_RUN_HERE))
            project.call("sh", "-ec", change(state + script)).expect(0)
            state += "".join(re.findall(r"^(?:export|cd) .*\n", block, re.MULTILINE))
            continue
        for command, *shown in (step.splitlines() for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]):
            done = project.call("sh", "-ec", change(state + command)).expect(1 if "# exits 1" in command else 0)
            assert [line for line in shown if not _is_printed(line, done.text)] == [], done.text


def _is_printed(line, text):
    """A line that ends in " ..." gives only the start of one."""
    words = line.split()
    if words[-1:] == ["..."]:
        return any(one.split()[: len(words) - 1] == words[:-1] for one in text.splitlines())
    return not words or words in [one.split() for one in text.splitlines()]


def follow_guide(name, project, url):
    project.env["CLONE"] = str(REPOSITORY)
    follow(f"docs/guides/{name}.md", project, lambda script: script.replace("http://127.0.0.1:11434", url))
