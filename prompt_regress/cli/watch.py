"""Run again whenever a file of the project is saved."""

import time
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from prompt_regress.cli import console
from prompt_regress.cli.publish import publish
from prompt_regress.engine.options import Options
from prompt_regress.engine.work import chosen_suites
from prompt_regress.errors import UserError
from prompt_regress.files.listing import listing
from prompt_regress.files.tree import WatchedTree
from prompt_regress.formats.amounts import listed
from prompt_regress.net.client import Budget
from prompt_regress.project.config.load import load_configs
from prompt_regress.project.folders import is_ignored
from prompt_regress.project.load import nearest_project
from prompt_regress.project.prompts.versions import CURRENT, versions_of
from prompt_regress.project.sources import watched_by
from prompt_regress.store import FOLDER
from prompt_regress.workflows.run import report_on_run

_SECONDS = 0.2  # between two looks


def watch(options: Options, arguments: Namespace) -> NoReturn:
    """Run on every save. The budget holds for all runs together, so a forgotten watch cannot run up a bill."""
    if options.staged or options.prune or options.shard or options.refresh:
        raise UserError("--watch does not go with --staged, --prune, --shard or --refresh", "Leave that out.")
    may_call = options.max_calls is not None or options.max_cost is not None
    options = options._replace(offline=options.offline or not may_call, budget=Budget())
    root, outputs = nearest_project(options.path).root, {path.resolve() for path, _ in arguments.output or ()}
    changed_last_time: set[str] = set()
    while True:
        tree = WatchedTree(root, FOLDER)
        _run(tree, options, arguments)
        # A file that changes during two runs in a row may be written by them, as an application's log is.
        changed = tree.changed()
        if twice := changed & changed_last_time:
            tree.settle(twice)
            if names := [path for path in sorted(twice) if _counts(tree, path, outputs)]:
                console.note(f"{listed(names, 5)} changed during this run too. If that was you, save again.", "warn")
        changed_last_time = changed
        console.note("Watching for changes. Ctrl-C ends it.", "faint")
        while not (saved := [path for path in sorted(tree.changed()) if _counts(tree, path, outputs)]):
            time.sleep(_SECONDS)
        time.sleep(_SECONDS)  # an editor saves in several steps
        console.note("")
        console.note(f"{time.strftime('%H:%M:%S')} Changed: {listed(saved, 5)}", "strong")


def _counts(tree: WatchedTree, path: str, outputs: set[Path]) -> bool:
    is_clutter = path not in tree.stamps and (is_ignored(path) or "__pycache__/" in path)
    return not is_clutter and (tree.root / path).resolve() not in outputs


def _run(tree: WatchedTree, options: Options, arguments: Namespace) -> None:
    """Run once and show any error, since a file that is half typed must not end the watch."""
    console.warn.cache_clear()
    _note_what_others_read(tree, options)
    try:
        publish(report_on_run(options, console.LISTENER, tree), arguments)
    except UserError as error:
        console.show_error(error)


def _note_what_others_read(tree: WatchedTree, options: Options) -> None:
    """Watch the files that applications, commands and simulators open themselves."""
    with suppress(UserError):
        for path in tree.files("simulators"):
            if "__pycache__/" not in path and not is_ignored(path):
                tree.note(path)
        configs = load_configs(tree)
        for config in map(configs.__getitem__, chosen_suites(options, configs)):
            is_source = watched_by(config, tree, versions_of(tree, config, []).get(CURRENT))
            for path in filter(is_source, listing(tree)):
                tree.note(path)
