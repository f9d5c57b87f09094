"""The files that belong to an application, a command or a service."""

import posixpath
import re
from collections.abc import Callable, Sequence

from prompt_regress.domain import App, Code, Command, SourceFile, Target, Version, digest
from prompt_regress.errors import UserError, located
from prompt_regress.files.tree import Tree
from prompt_regress.project.config.load import Config
from prompt_regress.store import FOLDER

_OURS = ("golden/", f"{FOLDER}/")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def source_files(tree: Tree, globs: Sequence[str] | None, always: str = "") -> tuple[SourceFile, ...]:
    from prompt_regress.files.listing import listing  # most projects have no sources, and never load git

    files = listing(tree)
    for glob in globs or ():
        if not any(map(matcher([glob]), files)):
            hint = "Write a path or glob from the project's folder, of files that git does not ignore."
            raise UserError(f"sources: {glob!r} matches no file", hint)
    is_source = matcher(globs)
    return tuple(file for path, file in sorted(files.items()) if path == always or is_source(path))


def watched_by(config: Config, tree: Tree, version: Version | None) -> Callable[[str], bool]:
    """Return a test for whether a path is, or was until now, a source of the suite's code or default target."""
    tests = (
        [matcher(config.source.sources)]
        if version and (isinstance(version.subject, Code) or version.is_computed)
        else []
    )
    if globs := globs_of(config.target, config, tree) or config.target.settings.get("command"):
        tests.append(matcher(globs))
    if version and is_command(version) and config.source.sources is not None:
        from prompt_regress.project.cases.workspaces import workspace_folders

        folders = tuple(f"{folder}/" for folder in workspace_folders(tree, config))
        tests.append(lambda path: path.startswith(folders))
    return lambda path: any(test(path) for test in tests)


def is_command(version: Version) -> bool:
    """Tell whether the version is an app that runs once for each case. Only that has a `workspace`."""
    return isinstance(version.subject, App) and isinstance(version.subject.entry, Command)


def matcher(globs: Sequence[str] | None) -> Callable[[str], bool]:
    """Return a test for source paths.

    A folder matches all that is in it; without globs, all but our own files match.
    """
    if globs is None:
        return lambda path: not path.startswith(_OURS)
    pattern = re.compile(f"(?:{'|'.join(map(_as_regex, globs))})(?:/.*)?", re.DOTALL)
    return lambda path: not path.startswith(_OURS[-1]) and bool(pattern.fullmatch(path))


def _as_regex(glob: str) -> str:
    parts = re.split(r"(\*\*/|\*\*|\*|\?)", glob.replace("\\", "/").removeprefix("./").removesuffix("/"))
    return ".*" if glob == "." else "".join(_WILDCARDS.get(part) or re.escape(part) for part in parts)


def with_source_digests(config: Config, tree: Tree) -> Config:
    def digested(target: Target) -> Target:
        if not (globs := globs_of(target, config, tree)):
            return target
        with located(config.table.file):
            return target._replace(sources=digest_of(tree, globs))

    targets = {name: digested(target) for name, target in config.targets.items()}
    judge = config.judge and targets.get(config.judge.name, config.judge)
    return config._replace(targets=targets, target=targets.get(config.target.name, config.target), judge=judge)


def digest_of(tree: Tree, globs: tuple[str, ...]) -> str:

    return digest([(file.path, file.blob) for file in source_files(tree, globs)], 12)


def globs_of(target: Target, config: Config, tree: Tree) -> tuple[str, ...]:
    """Return the target's source globs: its own, the suite's if that has no prompt or app, or a command's files."""
    if not target.can.has_sources:
        return ()
    is_the_suites = target.name == config.target.name and not (config.source.app or config.source.prompt)
    if globs := target.source_globs or (config.source.sources if is_the_suites else None):
        return globs
    words = [posixpath.normpath(word) for word in target.settings.get("command", ()) if "\0" not in word]
    named = [word for word in words if not word.startswith(("/", "../")) and tree.is_file(word)]
    if not named:
        return ()
    from prompt_regress.files.listing import listing

    return tuple(filter(listing(tree).__contains__, named))  # not an interpreter that git ignores
