"""A command or a service whose files change is another target."""

import posixpath

from prompt_regress.domain import Target, digest
from prompt_regress.errors import located
from prompt_regress.files.tree import Tree
from prompt_regress.project.config.load import Config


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
    from prompt_regress.project.sources import source_files

    return digest([(file.path, file.blob) for file in source_files(tree, globs)], 12)


def globs_of(target: Target, config: Config, tree: Tree) -> tuple[str, ...]:
    """A suite's `sources` are its target's, unless it has a prompt or an app. A command's default is its own files."""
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
