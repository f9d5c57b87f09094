"""The files that belong to an application, a command or a service."""

import posixpath
import re
from collections.abc import Callable, Sequence
from itertools import pairwise, takewhile

from prompt_regress.domain import App, Code, Command, SourceFile, Target, Version, digest
from prompt_regress.errors import UserError, located
from prompt_regress.files.tree import Tree
from prompt_regress.project.config.load import Config
from prompt_regress.store import FOLDER, Store

_OURS = ("golden/", f"{FOLDER}/")
_OUTSIDE = ("/", "../")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def source_files(tree: Tree, globs: Sequence[str] | None, always: Sequence[str] = ()) -> tuple[SourceFile, ...]:
    """Return the files that match a glob, and those at or below the paths in `always`."""
    from prompt_regress.files.listing import listing  # most projects have no sources, and never load git

    files = listing(tree, [*roots_of(globs), *always])
    for glob in globs or ():
        if set(_root_of(glob).split("/")) == {".."}:
            hint = "Name the folders beside the project, as in ../shared."
            raise UserError(f"sources: {glob!r} covers the whole folder that the project is in", hint)
        if not any(map(matcher([glob]), files)):
            hint = "Write a path or glob from the project's folder, of files that git does not ignore."
            raise UserError(f"sources: {glob!r} matches no file", hint)
    is_source = matcher(globs, always)
    return tuple(files[path] for path in sorted(files) if is_source(path))


def code_sources(tree: Tree, config: Config, entry_file: str) -> tuple[SourceFile, ...]:
    """Return the sources of an app or a prompt function, with those that it was seen to read outside the project."""
    entry = [entry_file] if tree.is_file(entry_file) else []  # a program may be named by a word that is no file
    return source_files(tree, config.source.sources, [*entry, *_read_outside(tree, config)])


def _read_outside(tree: Tree, config: Config) -> list[str]:
    from prompt_regress.store.lists import load_outside

    return load_outside(Store(tree, config.layout.stored))


def watched_by(config: Config, tree: Tree, version: Version | None) -> Callable[[str], bool]:
    """Return a test of whether a path is a source of the suite's code or of its default target, or was until now."""
    is_code = version and (isinstance(version.subject, Code) or version.is_computed)
    tests = [matcher(config.source.sources, _read_outside(tree, config))] if is_code else []
    if globs := globs_of(config.target, config, tree):
        tests.append(matcher(globs))
    tests.append(set(_command_paths(config.target, tree)).__contains__)  # also one that has just been deleted
    if version and is_command(version) and config.source.sources is not None:
        from prompt_regress.project.cases.workspaces import workspace_folders

        folders = tuple(f"{folder}/" for folder in workspace_folders(tree, config))
        tests.append(lambda path: path.startswith(folders))
    return lambda path: any(test(path) for test in tests)


def is_command(version: Version) -> bool:
    """Tell whether the version is an app that runs once for each case. Only that has a `workspace`."""
    return isinstance(version.subject, App) and isinstance(version.subject.entry, Command)


def matcher(globs: Sequence[str] | None, always: Sequence[str] = ()) -> Callable[[str], bool]:
    """Return a test of paths. A folder stands for all in it. Without globs, all in the project match but our own."""
    starts = tuple(f"{path}/" for path in always)
    if globs is None:
        return lambda path: not path.startswith((*_OURS, "../")) or f"{path}/".startswith(starts)
    pattern = re.compile(f"(?:{'|'.join(map(_as_regex, globs))})(?:/.*)?", re.DOTALL)
    return lambda path: (
        f"{path}/".startswith(starts) or bool(pattern.fullmatch(path) and not path.startswith(_OURS[-1]))
    )


def roots_of(globs: Sequence[str] | None) -> list[str]:
    """Return the paths at or below which the globs can match, so that nothing else has to be listed."""
    return [""] if globs is None else [_root_of(glob) for glob in globs]


def _root_of(glob: str) -> str:
    parts = _plain(glob).split("/")
    return "/".join(takewhile(lambda part: "*" not in part and "?" not in part, parts))


def _plain(glob: str) -> str:
    return glob.replace("\\", "/").removeprefix("./").removesuffix("/")


def _as_regex(glob: str) -> str:
    """Translate a glob. Its wildcards never lead out of the project."""
    parts = re.split(r"(\*\*/|\*\*|\*|\?)", _plain(glob))
    regex = ".*" if glob == "." else "".join(_WILDCARDS.get(part) or re.escape(part) for part in parts)
    return regex if _plain(glob).startswith("../") else rf"(?!\.\./){regex}"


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
    if not (named := [path for path in _command_paths(target, tree) if tree.is_file(path)]):
        return ()
    from prompt_regress.files.listing import listing

    return tuple(filter(listing(tree, named).__contains__, named))  # not an interpreter that git ignores


def named_by_command(target: Target, globs: tuple[str, ...]) -> tuple[str, ...]:
    """Return those of a command's files that stand among its words."""
    return tuple(filter({posixpath.normpath(word) for word in target.settings["command"]}.__contains__, globs))


def _command_paths(target: Target, tree: Tree) -> list[str]:
    """Return the paths in the project that a command names or its Python may import, whether or not they exist."""
    if not (words := [word for word in target.settings.get("command", ()) if "\0" not in word]):
        return []
    from prompt_regress.files.imports import module_files, possible_imports

    modules = (word for flag, word in pairwise(words) if flag == "-m" and word.replace(".", "_").isidentifier())
    named = [*map(posixpath.normpath, words), *(path for module in modules for path in module_files(module))]
    scripts = [path for path in named if path.endswith(".py") and not path.startswith(_OUTSIDE) and tree.is_file(path)]
    return sorted(path for path in {*named, *possible_imports(tree, scripts)} if not path.startswith(_OUTSIDE))
