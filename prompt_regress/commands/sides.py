"""Read `[REV:]VERSION[@TARGET]`, as `diff` and `blame` take it."""

import shlex
from argparse import ArgumentParser
from contextlib import suppress
from dataclasses import replace

from prompt_regress.commands.workspace import Workspace
from prompt_regress.errors import UserError, each_error
from prompt_regress.gate.gaps import accept_command
from prompt_regress.model import Side
from prompt_regress.project.config import load_config
from prompt_regress.project.load import pick_prompt
from prompt_regress.project.prompts import load_prompts


def add_sides(parser: ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="[REV:]VERSION[@TARGET]; REV: alone is the baseline at that revision")
    parser.add_argument("b", metavar="B", nargs="?", help="without B: A as accepted, or at REV, against A now")


def read_sides(workspace: Workspace) -> tuple[Side, Side]:
    arguments, project = workspace.arguments, workspace.project
    revision, version, target = _split(workspace, arguments.a)
    shipping = workspace.side(project.baseline, target)
    accepted = (
        None
        if revision or (arguments.b and version in project.prompts)
        else workspace.gate.accepted(shipping).versions.get(version)
    )
    if arguments.b:  # a version whose file is gone lives on in its accepted results
        return accepted.side(shipping) if accepted else read_side(workspace, arguments.a), read_side(
            workspace, arguments.b
        )
    now = workspace.side(version or project.baseline, target)
    if revision:
        return read_side(workspace, arguments.a), now
    if not accepted:
        command = shlex.join([*arguments.program, *accept_command(now, now.label)])
        hint = f"Name a second version to compare with, or first run: {command}"
        raise UserError(f"{now.label} has no accepted results on {now.target.name}", hint)
    return accepted.side(now), now


def read_side(workspace: Workspace, text: str) -> Side:
    revision, version, target_name = _split(workspace, text)
    if not revision:
        return replace(workspace.side(version, target_name), label=text)
    from prompt_regress.files.git import Repository

    repository = Repository(workspace.project.tree.root)
    tree = repository.revision(revision).at(repository.prefix)
    try:
        prompts = load_prompts(tree, [], only_needed=version)
        prompt = pick_prompt(prompts, version or load_config(tree).baseline or next(iter(prompts)))
    except UserError as error:
        first = each_error(error)[0]
        raise UserError(f"at {revision}: {first}", first.hint) from None
    today = workspace.side(workspace.project.baseline, target_name)
    workspace.gate.runner.add_revision(revision, tree, today.target)
    label = f"{revision}:{prompt.version}" + (f"@{target_name}" if target_name else "")
    return replace(today, label=label, prompt=prompt, revision=revision)


def _split(workspace: Workspace, text: str) -> tuple[str, str, str | None]:
    """Revisions can hold '@' (`HEAD@{1}`) and targets ':' (`openai:MODEL`), so look for an '@' before a target."""
    target = None
    for position in (position for position, character in enumerate(text[:-1]) if character == "@"):
        with suppress(UserError):
            target = workspace.project.target(text[position + 1 :]).name
            text = text[:position]
            break
    revision, _, version = text.rpartition(":")
    if "@" in version:
        version, _, target = version.partition("@")
    return revision, version, target
