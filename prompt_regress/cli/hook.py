"""Install or remove the git hooks that call `run --staged` before a commit, and before a merge that git makes itself.

Someone else's hook is never changed.

examples:
  prompt-regress hook install
  prompt-regress -C services/search hook install
  prompt-regress hook uninstall
"""

import os
import shlex
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

import prompt_regress
from prompt_regress.cli import console
from prompt_regress.engine.options import Options
from prompt_regress.errors import UserError
from prompt_regress.files.git import Repository
from prompt_regress.files.tree import DiskTree
from prompt_regress.files.writing import write_atomically, writing
from prompt_regress.formats.shell import command_line
from prompt_regress.project.config.layout import Layout
from prompt_regress.project.config.load import Config, load_configs
from prompt_regress.project.load import nearest_project
from prompt_regress.store import Store
from prompt_regress.store.accepted import accepted_folder

_MARK = "# Written by `prompt-regress hook install`."
_NAMES = ("pre-commit", "pre-merge-commit")
_END = "exit $status"
_FORMER_IF_ABSENT = 'if [ ! -d "$1" ] && git cat-file -e "HEAD:$1" 2>/dev/null; then'
_IF_ABSENT = """if [ ! -d "$1" ] && git cat-file -e "HEAD:$1" 2>/dev/null && git diff --cached --quiet -- "$1"; then
        : # A sparse checkout leaves the project out, and the commit leaves it alone.
    elif [ ! -d "$1" ] && [ -n "$(git ls-files -- "$1")" ]; then
        echo "prompt-regress: this commit changes $1, which is not checked out. Run: git sparse-checkout add $1" >&2
        status=1
    elif [ ! -d "$1" ] && git cat-file -e "HEAD:$1" 2>/dev/null; then"""
# A git client may have another PATH, so the hook names the Python that installed it.
# -P keeps the repository's own modules from shadowing the tool's.
_SCRIPT = f"""#!/bin/sh
{_MARK}
status=0
# The project's folder, a Python, and where that finds the tool.
check_prompts() {{
    {_IF_ABSENT}
        echo "prompt-regress: the project $1 is gone. Remove its line from $0; if it moved, install the hook there." >&2
        status=1
    elif [ ! -d "$1" ]; then
        echo "prompt-regress: there is no folder $1 here, so nothing was checked."
    elif [ -x "$2" ] && [ -d "$3/prompt_regress" ]; then
        "$2" -P -c 'import sys; sys.path.append(sys.argv.pop(1)); import prompt_regress.__main__' "$3" \\
            -C "$1" run --staged --quiet || status=1
    elif command -v prompt-regress >/dev/null; then
        prompt-regress -C "$1" run --staged --quiet || status=1
    else
        echo "prompt-regress was not found. Install it and run 'prompt-regress hook install' again." >&2
        status=1
    fi
}}
{_END}
"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=("install", "uninstall"))


def execute(options: Options, arguments: Namespace) -> int:
    try:
        tree = nearest_project(options.path)
    except UserError:
        if arguments.action == "install":
            raise
        tree = DiskTree(Path.cwd())  # the hook can outlive its project
    repository = Repository(tree.root)
    folder = repository.prefix or "."
    for_commits, for_merges = (_Hook(repository.hooks_folder() / name, folder) for name in _NAMES)
    if arguments.action == "uninstall":
        done = [hook.uninstall() for hook in (for_commits, for_merges) if hook.checks_the_project]
        console.say_all((line, "") for line in done or ["No hook of ours checks this project, so nothing was changed."])
        return 0
    line = f"{shlex.join(['prompt-regress', '-C', folder, 'run', '--staged'])} || exit 1"
    if for_commits.is_foreign:
        raise UserError(
            f"{for_commits.path} is someone else's hook, so it was left as it is",
            f"Add this near its top: {line}   (with the pre-commit framework, add the hook prompt-regress)",
        )
    if repository.shares_its_hooks():
        console.warn(
            f"core.hooksPath makes {for_commits.path} the hook of every repository that you commit to. To keep it to "
            "this one, uninstall it, run `git config core.hooksPath .git/hooks`, and install again"
        )
    for hook in (for_commits, for_merges):
        if hook.is_foreign:
            console.warn(f"{hook.path} is someone else's hook. To check merges too, add this near its top: {line}")
        else:
            hook.install()
            console.say(f"Installed {hook.path}.", "good")
    configs = _configs(tree)
    if any(config.source.app for config in configs):
        console.say("The hook runs your application on recorded replies. Its tools really run there.", "warn")
    layouts = [config.layout for config in configs] or [Layout()]
    is_against = any(config.against for config in configs)
    if not is_against and not all(tree.is_folder(accepted_folder(Store(tree, layout.stored))) for layout in layouts):
        console.say(f"It needs results to compare with. Next: {command_line([*options.program, 'stage'])}")
    return 0


def _configs(tree: DiskTree) -> list[Config]:
    with suppress(UserError):  # the hook itself will say what is wrong
        return list(load_configs(tree).values())
    return []


def _call(*words: str) -> str:
    return shlex.join(["check_prompts", *words])


class _Hook:
    """One of git's hooks, as it concerns the project in `folder`."""

    def __init__(self, path: Path, folder: str) -> None:
        self.path = path
        self.folder = folder
        script = os.fsdecode(DiskTree(path.parent).read(path.name)) if path.is_file() else ""
        # As an earlier release wrote it.
        script = script.replace("run --staged || status=1", "run --staged --quiet || status=1")
        lines = script.replace(f"    {_FORMER_IF_ABSENT}", f"    {_IF_ABSENT}").split("\n")
        is_ours = _MARK in script and _END in lines
        self.is_foreign = os.path.lexists(path) and not is_ours
        others = [line for line in lines if not line.startswith(_call(folder) + " ")]
        self.checks_the_project = is_ours and others != lines
        self.other_lines = others if is_ours else _SCRIPT.split("\n")

    def install(self) -> None:
        # Not resolved: following the link would leave the virtual environment.
        python, home = Path(sys.executable).as_posix(), Path(prompt_regress.__file__).parents[1].as_posix()
        end = self.other_lines.index(_END)
        self._write([*self.other_lines[:end], _call(self.folder, python, home), *self.other_lines[end:]])

    def uninstall(self) -> str:
        """Take the project out of the hook, and say what was done."""
        if "\n".join(self.other_lines) != _SCRIPT:
            self._write(self.other_lines)
            return f"Removed this project from {self.path}."
        with writing(self.path):
            self.path.unlink()
        return f"Removed {self.path}."

    def _write(self, lines: list[str]) -> None:
        write_atomically(self.path, [os.fsencode("\n".join(lines))])
        with writing(self.path):
            self.path.chmod(self.path.stat().st_mode | 0o111)
