"""A suite's versions: the files in prompts/, or the one prompt or application that the config points at."""

from prompt_regress.domain import PLAIN, App, Target, Template, Version
from prompt_regress.errors import UserError, located
from prompt_regress.files.tree import Tree
from prompt_regress.formats.front_matter import settings_for_a_model
from prompt_regress.project.config.load import Config
from prompt_regress.project.config.targets import needs_model
from prompt_regress.project.folders import is_ignored
from prompt_regress.project.prompts.files import load_versions
from prompt_regress.project.sources import code_sources

CURRENT = "current"


def versions_of(tree: Tree, config: Config, warnings: list[str], only_needed: str = "") -> dict[str, Version]:
    source = config.source
    if source.app or source.prompt:
        with located(source.place.file, source.place.line):
            version = _pointed_at(tree, config)
            if not isinstance(code := version.subject, Template):
                version = version._replace(subject=code._replace(sources=code_sources(tree, config, version.file)))
            return {CURRENT: version}
    has_own_prompt = config.target.can.has_sources
    if has_own_prompt and config.target.sources and all(map(is_ignored, tree.files(config.layout.prompts))):
        return {CURRENT: Version(CURRENT, PLAIN, config.table.file)}
    return load_versions(tree, config.layout.prompts, warnings, only_needed, source.python)


def for_version(target: Target, version: Version, config: Config, is_named: bool) -> Target:
    """Fit a target to a version. It overrides an app's model and params only if the config, a flag or a side asks."""
    is_app = isinstance(version.subject, App)
    if needs_model(target) and not is_app:
        raise UserError(f"the target {target.name!r} has no model", "Add model = ... to its table.")
    is_wanted = is_named or config.source.override or target.override
    overrides = is_app and is_wanted and (bool(target.params) or "model" in target.settings)
    return target if overrides == target.override else target._replace(override=overrides)


def _pointed_at(tree: Tree, config: Config) -> Version:
    if config.source.app:
        from prompt_regress.project.prompts.app_entry import read_app

        return read_app(CURRENT, tree, config)
    from prompt_regress.project.prompts.in_place import read_in_place

    version = read_in_place(CURRENT, tree, config.source)
    return version._replace(front_matter=tuple(settings_for_a_model(version.file, version.source).items()))
