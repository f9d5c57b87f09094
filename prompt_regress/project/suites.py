"""Load the suites of a project with [suites], and check what concerns several of them."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from prompt_regress.errors import UserError, collected, each_error, raise_all
from prompt_regress.files.tree import Tree
from prompt_regress.project.config.layout import Layout
from prompt_regress.project.config.load import Config, named_in, unknown_name
from prompt_regress.project.folders import ATTACHABLE, is_ignored, suffix
from prompt_regress.project.load import Suite, load_configured


def load_suites(tree: Tree, configs: Mapping[str, Config], names: Collection[str], warnings: list[str]) -> list[Suite]:
    errors, suites = _outside_every_suite(tree, configs), []
    for name in (name for name in configs if name in names):
        with collected(errors), in_suite(name):
            suites.append(load_configured(tree, configs[name], warnings))
    raise_all(list({str(single): single for error in errors for single in each_error(error)}.values()))
    _check_inherited_names(tree, configs, suites)
    return suites


@contextmanager
def in_suite(name: str) -> Iterator[None]:
    """Add the suite's name to any error in the block that names no file."""
    try:
        yield
    except UserError as error:
        for single in each_error(error):
            if name and not single.place.file:
                single.message = f"suite {name}: {single.message}"
        raise


def is_outside(path: str, configs: Mapping[str, Config]) -> bool:
    """Tell whether this is a file of cases that no suite would run."""
    folders = tuple(f"{config.layout.golden}/" for config in configs.values())
    may_hold_cases = not is_ignored(path) and suffix(path) not in ATTACHABLE
    return path.startswith(f"{Layout().golden}/") and not path.startswith(folders) and may_hold_cases


def _outside_every_suite(tree: Tree, configs: Mapping[str, Config]) -> list[UserError]:
    example = next(iter(configs.values())).layout.golden
    hint = f"Move it into a suite's folder, such as {example}/, or add a [suites.NAME] for golden/NAME/."
    outside = (path for path in tree.files(Layout().golden) if is_outside(path, configs))
    return [UserError("this file belongs to no suite, so it would never run", hint, file=path) for path in outside]


def _check_inherited_names(tree: Tree, configs: Mapping[str, Config], loaded: list[Suite]) -> None:
    """Refuse inherited names that no suite has. Further suites are only loaded while a name is still missing."""
    known: dict[str, set[str]] = {"category": set(), "version": set()}
    missing = [(config, *name) for config in configs.values() for name in named_in(config, inherited=True)]
    at_hand = {suite.name: suite for suite in loaded}
    for name in sorted(configs, key=lambda name: name not in at_hand):
        if not missing:
            return
        try:
            suite = at_hand.get(name) or load_configured(tree, configs[name], [])
        except UserError:  # it may have the name, and gets its own error when it runs
            return
        known["category"] |= {case.category for case in suite.cases}
        known["version"] |= suite.versions.keys()
        missing = [(config, key, kind, word) for config, key, kind, word in missing if word not in known[kind]]
    errors = {
        (key, word): unknown_name(config.top, key, word, f"no suite has the {kind}", known[kind])
        for config, key, kind, word in missing
    }
    raise_all(list(errors.values()))
