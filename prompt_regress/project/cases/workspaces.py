"""The folder that a case gives a command to work in."""

import posixpath
import threading
from collections.abc import Callable
from contextlib import suppress

from prompt_regress.domain import Case, SourceFile, Workspace, digest
from prompt_regress.errors import UserError, raise_all
from prompt_regress.files.git import LINK, SUBMODULE
from prompt_regress.files.listing import listing
from prompt_regress.files.tree import Tree
from prompt_regress.project.cases.golden import load_cases
from prompt_regress.project.cases.repeated_errors import grouped_errors
from prompt_regress.project.config.load import Config
from prompt_regress.store import FOLDER
from prompt_regress.store.keys import input_digest

_INSTRUCTION_FILES = {"AGENTS.md", "CLAUDE.md", "GEMINI.md", "QWEN.md", "SKILL.md", "CONVENTIONS.md", ".cursorrules"}
_INSTRUCTION_FOLDERS = {".agents", ".claude", ".codex", ".cursor", ".gemini", ".qwen"}
_reading = threading.Lock()  # one process of git serves all threads


def with_workspaces(
    cases: list[Case], tree: Tree, config: Config, is_source: Callable[[str], bool], warnings: list[str]
) -> list[Case]:
    if not any(map(_folder_of, cases)):
        return cases
    files, done, errors = listing(tree), [], []
    read: dict[str, Workspace] = {}
    for case in cases:
        if not (folder := _folder_of(case)):
            done.append(case)
            continue
        try:
            if folder not in read:
                read[folder] = _read(folder, files, tree, config, is_source)
        except UserError as error:
            errors.append(UserError(f"workspace: {error.message}", error.hint).at(*case.place[:2]))
            continue
        variables = {name: value for name, value in case.vars.items() if name not in case.check_vars}
        source = input_digest(case.turns, variables, case.history, read[folder])
        done.append(case._replace(workspace=read[folder], input_digest=source))
    raise_all(grouped_errors(errors))
    warnings += [
        f"{file.path} is not in `sources`, so an edit to it counts as a new case and is not checked. Add it there."
        for workspace in read.values()
        for file in workspace.files
        if _is_instruction(file.path.removeprefix(f"{workspace.folder}/"))
    ]
    return done


def workspace_folders(tree: Tree, config: Config) -> tuple[str, ...]:
    with suppress(UserError):  # it is reported when the cases are loaded for their own sake
        return tuple({*filter(None, map(_folder_of, load_cases(tree, config.layout.golden, config, [])))})
    return ()


def _folder_of(case: Case) -> str:
    value = case.vars["workspace"] if "workspace" in case.strays and not case.skip else None
    return "" if value in (None, "") else posixpath.normpath(str(value).strip().replace("\\", "/"))


def _read(
    folder: str, listed: dict[str, SourceFile], tree: Tree, config: Config, is_source: Callable[[str], bool]
) -> Workspace:
    start, root = f"{folder}/", tree.root.resolve()
    if folder == "." or not (root / folder).resolve().is_relative_to(root) or posixpath.isabs(folder):
        raise UserError(f"{folder} is not a folder inside the project", "Name one, such as workspaces/todo.")
    if start.startswith(("golden/", f"{config.layout.golden}/", f"{FOLDER}/")):
        raise UserError(f"{folder} is inside {folder.partition('/')[0]}/", "Move it out, such as to workspaces/.")
    files = [file for path, file in sorted(listed.items()) if path.startswith(start)]
    if not files:
        hint = "Give its path from the project's folder. It needs a file that git does not ignore."
        raise UserError(f"there is no folder {folder} with files in it", hint)
    for file in (file for file in files if file.mode in (LINK, SUBMODULE)):
        is_inside = (root / file.path).resolve().is_relative_to(root / folder)
        if file.mode == SUBMODULE or not (is_inside and tree.is_file(file.path)):
            raise UserError(f"{file.path} is a submodule, or a link to no file in {folder}", "Put a copy there.")

    def is_the_apps(path: str) -> bool:
        is_named = config.source.sources is not None or _is_instruction(path.removeprefix(start))
        return path.startswith(start) and is_named and is_source(path)

    def read(path: str) -> bytes:
        with _reading:
            return tree.read(path)

    own = tuple(file for file in files if not is_the_apps(file.path))
    content = digest([(file.path.removeprefix(start), file.blob) for file in own])
    return Workspace(folder, own, content, read, is_the_apps)


def _is_instruction(path: str) -> bool:
    *folders, name = path.split("/")
    return name in _INSTRUCTION_FILES or not _INSTRUCTION_FOLDERS.isdisjoint(folders)
