"""`run --staged`: judge exactly what git is about to commit."""

import posixpath
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from prompt_regress.commands import console
from prompt_regress.commands.publish import publish
from prompt_regress.commands.workspace import open_workspace
from prompt_regress.errors import UserError
from prompt_regress.files import stored
from prompt_regress.files.git import GitTree, Repository, Snapshot
from prompt_regress.files.tree import DiskTree
from prompt_regress.model import Prompt
from prompt_regress.project.config import OWN_FILE, PYPROJECT, config_file
from prompt_regress.project.folders import is_ignored
from prompt_regress.project.load import Project, is_project, load_project
from prompt_regress.project.prompts import read_prompt
from prompt_regress.reports import json, text

_OWN_PATHS = ("golden", "prompts", "simulators", stored.FOLDER, OWN_FILE)
_MAY_BE_USED = (".py", ".json", ".yaml", ".yml")  # modules that code imports, and schemas that cases name


def judge_commit(arguments: Namespace) -> int:
    arguments.offline = True
    repository = Repository(Path.cwd())
    snapshot = repository.staged()
    changed = {path for path in repository.changed_since_head(snapshot) if not is_ignored(path)}
    tree = _find_project(snapshot, changed)
    if not tree:
        return _untouched(arguments)
    own = tuple(f"{tree.locate(path)}/" for path in (*_OWN_PATHS, config_file(tree) or OWN_FILE))
    touched = any(f"{path}/".startswith(own) for path in changed)
    if not (touched or snapshot.links or any(path.endswith(_MAY_BE_USED) for path in changed)):
        return _untouched(arguments)

    def concerns_project() -> bool:
        """Which other files belong to the project shows only when they are read."""
        return touched or any(map(snapshot.was_consulted, changed - {posixpath.join(tree.prefix, PYPROJECT)}))

    warnings: list[str] = []
    try:
        project = load_project(tree, warnings)
        if not concerns_project() and not project.target(arguments.target).simulated:
            return _untouched(arguments)
        with open_workspace(arguments, project) as workspace:
            sides = workspace.sides(arguments.versions)
            # An edited prompt is judged even if the config's `versions` leaves it out.
            edited = [v for v, prompt in project.prompts.items() if tree.locate(prompt.file) in changed]
            sides = workspace.sides([side.label for side in sides] + ([] if arguments.versions else edited))
            run = workspace.gate.run(sides, workspace.side(project.baseline), _at_head(tree, project, edited))
            if not concerns_project():
                return _untouched(arguments)
            for warning in warnings:
                console.warn(warning)
            if run.verdict != "pass":
                _mention_unstaged_results(tree)
            return publish(workspace, run, text.render_for_commit)
    except UserError:
        if not concerns_project():
            return _untouched(arguments)
        console.note("prompt-regress cannot judge this commit. It reads what is staged, not the work tree:")
        raise


def _find_project(snapshot: Snapshot, changed: set[str]) -> GitTree | None:
    """The nearest project in the index or, if only parts of it are staged, in the work tree."""
    for tree in map(snapshot.at, _upwards(snapshot.repository.prefix)):
        if is_project(tree) or is_project(DiskTree(tree.root)):
            return tree
    # A hook that looks in the wrong folder must not pass in silence.
    below = f"{snapshot.repository.prefix}/".lstrip("/")
    for prefix in sorted({prefix for path in changed if path.startswith(below) for prefix in _upwards(path)}):
        if prefix.startswith(below) and is_project(snapshot.at(prefix)):
            hint = f"Add -C {prefix.removeprefix(below)} to the hook's arguments."
            raise UserError(f"there is no project here, but the commit touches the one in {prefix}", hint)
    return None


def _at_head(tree: GitTree, project: Project, versions: list[str]) -> dict[str, Prompt]:
    prompts = {}
    with suppress(UserError):  # there is no commit yet
        head = tree.snapshot.repository.revision("HEAD").at(tree.prefix) if versions else tree
        for version in versions:
            file = project.prompts[version].file
            with suppress(UserError):  # the file is new, or was broken
                prompts[version] = read_prompt(file, head.text(file))
    return prompts


def _upwards(prefix: str) -> Iterator[str]:
    while prefix:
        yield prefix
        prefix = posixpath.dirname(prefix)
    yield ""


def _mention_unstaged_results(tree: GitTree) -> None:
    disk = DiskTree(tree.root)
    for path in disk.files(f"{stored.FOLDER}/baselines"):
        if not tree.is_file(path) or tree.read(path).split() != disk.read(path).split():
            console.warn(f"accepted results are not staged: git add {posixpath.join(tree.prefix, stored.FOLDER)}")
            return


def _untouched(arguments: Namespace) -> int:
    message = "prompt-regress: this commit touches none of the project's files, so nothing was checked."
    if arguments.format == "json":
        console.write(sys.stdout, json.dumps({"verdict": "not_compared", "reason": message, "versions": {}}), "utf-8")
    else:
        (console.say if arguments.format == "text" else console.note)(message)
    return 0
