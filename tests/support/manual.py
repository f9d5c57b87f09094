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
    tools = Project(project.root.parent / "bin")
    for name, arguments in (("prompt-regress", "-m prompt_regress"), ("python3", "")):
        tools.write(name, f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {arguments} "$@"\n')
        (tools.root / name).chmod(0o755)
    project.env["PATH"] = f"{tools.root}{os.pathsep}{project.env['PATH']}"
    assert blocks(page, "console")
    for language, block in blocks(page, "sh", "console"):
        if language == "sh":
            script = "\n".join(line for line in block.splitlines() if not line.startswith(NOT_RUN_HERE))
            project.call("sh", "-ec", change(script)).expect(0)
            continue
        for command, *shown in (step.splitlines() for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]):
            done = project.call("sh", "-ec", command).expect(1 if "# exits 1" in command else 0)
            printed = [line.split() for line in done.text.splitlines()]
            assert [line for line in shown if line not in ("", "...") and line.split() not in printed] == [], done.text
