"""Which suites a set of changed files touches."""

import posixpath
from contextlib import suppress

from prompt_regress.domain import SIMULATOR, SOLE_SUITE
from prompt_regress.engine.options import Options
from prompt_regress.engine.work import chosen_suites
from prompt_regress.errors import UserError
from prompt_regress.files.git import (
    GitTree,
    Repository,
    UnknownRevision,
    in_project,
)
from prompt_regress.project.config.load import OWN_FILE, PYPROJECT, Config, config_file, load_configs
from prompt_regress.project.folders import ATTACHABLE, is_ignored
from prompt_regress.project.load import load_configured
from prompt_regress.project.prompts.versions import CURRENT, versions_of
from prompt_regress.project.sources import watched_by
from prompt_regress.store import FOLDER

OWN_PATHS = ("golden", "prompts", "simulators", FOLDER, OWN_FILE)
_MAY_BE_USED = (".py", ".json", ".yaml", ".yml", *ATTACHABLE)  # what code imports, and what cases name


def touched_suites(tree: GitTree, changed: set[str], options: Options) -> list[str]:
    try:
        configs = load_configs(tree)
    except UserError:  # nobody knows what its suites and sources are
        is_ours = is_below(tree, changed, *OWN_PATHS, config_file(tree) or OWN_FILE)
        return (
            [SOLE_SUITE]
            if is_ours or (tree.snapshot.has_links and any(map(tree.snapshot.was_consulted, changed)))
            else []
        )
    names = chosen_suites(options, configs)
    if is_below(tree, changed, OWN_FILE, config_file(tree) or OWN_FILE) or removed_config(tree, changed):
        return names
    if SOLE_SUITE in configs:
        return (
            names if is_below(tree, changed, *OWN_PATHS) or _uses(tree, configs[SOLE_SUITE], changed, options) else []
        )
    from prompt_regress.project.suites import is_outside

    start = posixpath.join(tree.prefix, "")
    if any(is_outside(path.removeprefix(start), configs) for path in changed if path.startswith(start)):
        return names  # for the error
    # The simulators that all share are those in no suite's own folder.
    own_folders = tuple(f"{tree.locate(config.layout.simulators[0])}/" for config in configs.values())
    shared = is_below(tree, {path for path in changed if not path.startswith(own_folders)}, "simulators")

    def is_touched(config: Config) -> bool:
        layout, target = config.layout, options.target or config.target.name
        if is_below(tree, changed, layout.golden, layout.prompts, layout.simulators[0], layout.stored):
            return True
        return (shared and target == SIMULATOR.name) or _uses(tree, config, changed, options)

    return [name for name in names if is_touched(configs[name])]


def removed_config(tree: GitTree, changed: set[str]) -> str | None:
    """Return the file that held the config in the last commit, if the index has none."""
    if not changed & {posixpath.join(tree.prefix, file) for file in (OWN_FILE, PYPROJECT)}:
        return None
    with suppress(UserError):  # a broken one is reported where it is loaded
        if not config_file(tree) and (head := head_tree(tree.snapshot.repository, tree.prefix)):
            return config_file(head)
    return None


def is_below(tree: GitTree, changed: set[str], *paths: str) -> bool:
    starts = tuple(f"{tree.locate(path)}/" for path in paths)
    return any(f"{path}/".startswith(starts) for path in without_clutter(changed))


def without_clutter(changed: set[str]) -> set[str]:
    """Drop README and hidden files, which our own folders ignore. Elsewhere a prompt or a source may be one."""
    return {path for path in changed if not is_ignored(path)}


def _uses(tree: GitTree, config: Config, changed: set[str], options: Options) -> bool:
    """Tell whether the suite uses a changed file outside its own folders."""
    if config.layout.suite:
        tree.snapshot.looked_at.clear()  # of what other suites use
        tree.locate(OWN_FILE)  # notes a link that leads to the config, which is read already
    if _touches_a_source(tree, config, changed):
        return True
    others = changed - {posixpath.join(tree.prefix, PYPROJECT)}
    if not (tree.snapshot.has_links or config.source.prompt) and not any(
        path.lower().endswith(_MAY_BE_USED) for path in others
    ):
        return False
    if not _look_at_all_it_uses(tree, config, options) and any(path.endswith(".py") for path in others):
        return True
    return any(map(tree.snapshot.was_consulted, others))


def _touches_a_source(tree: GitTree, config: Config, changed: set[str]) -> bool:
    if not (config.source.app or config.source.prompt or config.target.can.has_sources):
        return False

    version = None
    with suppress(UserError):
        version = versions_of(tree, config, []).get(CURRENT)
    is_watched = watched_by(config, tree, version)
    return any(is_watched(in_project(tree.prefix, path)) for path in changed)


def _look_at_all_it_uses(tree: GitTree, config: Config, options: Options) -> bool:
    """Read the suite's files, so the snapshot notes them.

    Return False if code may import more than its source shows.
    """
    from prompt_regress.files.imports import follow_imports

    code = []
    with suppress(UserError):  # what was read up to an error is what caused it
        suite = load_configured(tree, config, [])
        code = suite.check_files
        if suite.target(options.target).can.is_simulated:
            folders = config.layout.simulators
            files = tree.files(folders[0]) + [path for path in tree.files(folders[-1]) if path.count("/") == 1]
            code += [path for path in dict.fromkeys(files) if path.endswith(".py")]
    return follow_imports(tree, code)


def head_tree(repository: Repository, prefix: str) -> GitTree | None:
    with suppress(UnknownRevision):  # there is no commit yet
        return repository.revision("HEAD").at(prefix)
    return None
