"""Write the workflow, set `against`, and say what is left for the host's settings."""

import re
from contextlib import suppress
from pathlib import Path

from prompt_regress.cli import console
from prompt_regress.cli.ci.against import with_against
from prompt_regress.cli.ci.origin import PLACEHOLDER, tool_url
from prompt_regress.cli.ci.variables import secret_names
from prompt_regress.cli.ci.workflow import Workflow
from prompt_regress.errors import UserError
from prompt_regress.files.git import Repository, UnknownRevision, in_repository
from prompt_regress.files.tree import DiskTree
from prompt_regress.files.writing import write_atomically, writing
from prompt_regress.project.config.load import OWN_FILE, config_file, load_configs
from prompt_regress.project.load import is_project
from prompt_regress.store import FOLDER

_GITLAB_FILE = ".gitlab-ci.yml"
_USUAL_BRANCHES = ("main", "master", "trunk")
_PROPOSED_APP = r"(?m)^#\s+app = "  # as `init --scan` writes it, for the user to uncomment
# Each host reads the first of these files that exists.
_CODEOWNERS = {
    "github": (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"),
    "gitlab": ("CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"),
}


def check_place(folder: Path) -> None:
    """Refuse a folder that can have no workflow, before anything is written. It need not exist yet."""
    folder = folder.resolve()
    top = Repository(next(one for one in (folder, *folder.parents) if one.is_dir())).top.resolve()
    path = folder.relative_to(top).as_posix()
    if "$" in path or not path.isprintable():
        raise UserError(f"a workflow cannot name the folder {path!r}", "Rename it: CI would read it as code.")


def set_up(tree: DiskTree, host: str) -> None:
    if not is_project(tree):
        raise UserError("there is no project for a workflow to check", f"Start one: prompt-regress init --ci {host}")
    repository, configs = Repository(tree.root), list(load_configs(tree).values())
    file = config_file(tree) or OWN_FILE
    against = configs[0].top.values.get("against")
    branch = _main_branch(repository, against)
    has_app = any(one.source.app or ".py:" in (one.source.prompt or "") for one in configs)
    has_app = has_app or bool(tree.is_file(file) and re.search(_PROPOSED_APP, tree.text(file)))
    workflow = Workflow(host, repository.prefix, branch, tool_url(), secret_names(configs), has_app)

    if against is None:
        write_atomically(tree.root / file, [with_against(tree, file, branch)])
        console.say(f'Set against = "{branch}" in {file}')
    top = DiskTree(repository.top)
    _write_new(top, workflow.file, workflow.text())
    if host == "gitlab":
        _add_gitlab_job(top, workflow)
    if top.is_file(workflow.file) and PLACEHOLDER.encode() in top.read(workflow.file):
        console.say(f"Fill in TOOL in {workflow.file} with this tool's git URL. Until then the check fails.", "bad")
    _name_secrets(workflow)
    _name_owners(top, workflow)
    required = f"the check {workflow.name}" if host == "github" else "that pipelines succeed"
    console.say(f"In the settings, require {required} and the code owners' approval. docs/ci.md has the rest.")


def _main_branch(repository: Repository, against: str | None) -> str:
    if branch := _points_to(repository.shared_folder() / "refs/remotes/origin/HEAD", "refs/remotes/origin/"):
        return branch
    for name in (against.removeprefix("origin/"),) if against else _USUAL_BRANCHES:
        for place in ("refs/heads", "refs/remotes/origin"):
            with suppress(UnknownRevision):
                repository.revision(f"{place}/{name}")
                return name
    return _points_to(repository.own_folder / "HEAD", "refs/heads/") or _USUAL_BRANCHES[0]


def _points_to(reference: Path, prefix: str) -> str | None:
    with suppress(OSError, ValueError):
        # No branch starts with a dot. Git writes such a name where it keeps its references in another format.
        if found := re.fullmatch(rf"ref: {prefix}([^.].*)", reference.read_text(encoding="utf-8").strip()):
            return found[1]
    return None


def _write_new(top: DiskTree, path: str, text: str) -> None:
    if (top.root / path).exists():
        console.say(f"Kept what was there: {path}")
        return
    with writing(top.root / path), open(top.root / path, "xb") as file:
        file.write(text.encode())
    console.say(f"Wrote {path}")


def _add_gitlab_job(top: DiskTree, workflow: Workflow) -> None:
    """Leave an existing pipeline to its owner, since a job for merge requests changes when the other jobs run."""
    if not top.is_file(_GITLAB_FILE) or workflow.file.encode() in top.read(_GITLAB_FILE):
        _write_new(top, _GITLAB_FILE, workflow.gitlab_job())
        return
    console.say(f"Nothing is checked until you add this to {_GITLAB_FILE}, with one of your stages:", "bad")
    for line in workflow.gitlab_job().splitlines():
        console.say(f"  {line}".rstrip())
    console.say("A merge request then waits only for the jobs whose rules name merge_request_event. Check yours.")


def _name_secrets(workflow: Workflow) -> None:
    names = ", ".join(workflow.secrets)
    if workflow.host == "gitlab":
        console.say(f"Set these CI/CD variables, masked and not protected: {names or 'a key, if your model needs one'}")
        console.say("For the comment, also set PROMPT_REGRESS_COMMENT_TOKEN: a Reporter's token with the scope api.")
        console.say(f"For the run at night, add a pipeline schedule on {workflow.branch}.")
    elif names:
        console.say(f"Set these secrets of the repository: {names}")
    else:
        console.say(f"The config needs no key yet. Once it does, add that secret beside BASE in {workflow.file}.")


def _name_owners(top: DiskTree, workflow: Workflow) -> None:
    places = _CODEOWNERS[workflow.host]
    owners = next(filter(top.is_file, places), places[0])
    pipeline = [_GITLAB_FILE] if workflow.host == "gitlab" else []
    console.say(f"Add these lines to the end of {owners}, with those who may approve a loss:")
    for path in (f"{in_repository(workflow.folder, FOLDER)}/", workflow.file, *pipeline, owners):
        escaped = path.replace(" ", "\\ ")
        console.say(f"  /{escaped} @OWNER")
