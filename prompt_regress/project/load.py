"""Find a project and load all of it."""

from pathlib import Path
from typing import NamedTuple, NoReturn

from prompt_regress.checks import KINDS
from prompt_regress.checks.judge import MATERIAL, lacks_context
from prompt_regress.domain import SIMULATOR, SOLE_SUITE, App, Case, LiveSide, Review, Target, Version
from prompt_regress.errors import ManyErrors, UserError, collected, each_error, raise_all
from prompt_regress.files.tree import DiskTree, Tree
from prompt_regress.formats.template import variables
from prompt_regress.project.cases.golden import load_cases
from prompt_regress.project.cases.late_fields import LATE_FIELDS, all_with_late_fields, stray_warning
from prompt_regress.project.config.layout import Layout
from prompt_regress.project.config.load import Config, check_names, config_file, load_config, with_versions
from prompt_regress.project.config.targets import as_former, find_target
from prompt_regress.project.prompts.files import load_versions, pick_version, shipping_name
from prompt_regress.project.prompts.requests import used_variables
from prompt_regress.project.prompts.syntaxes import literal_texts
from prompt_regress.project.prompts.versions import for_version, versions_of
from prompt_regress.project.sources import is_command, matcher, with_source_digests
from prompt_regress.store import Store
from prompt_regress.store.keys import ReviewKey
from prompt_regress.store.reviews import load_reviews


class Suite(NamedTuple):
    tree: Tree
    store: Store
    config: Config
    cases: list[Case]
    versions: dict[str, Version]
    reviews: dict[ReviewKey, Review]
    variables_in_checks: frozenset[str] = frozenset()

    @property
    def name(self) -> str:
        return self.config.layout.suite

    @property
    def baseline(self) -> str:
        """Return the name of the version in use."""
        return shipping_name(self.versions, self.config.baseline)

    @property
    def check_files(self) -> list[str]:
        """Return the Python files of the custom checks."""
        checks = (check for case in self.cases for check in case.checks if check.field == "custom")
        return sorted({code.path for check in checks for _, code, _ in check.expected})

    def target(self, name: str | None) -> Target:
        return find_target(name, self.config.targets) if name else self.config.target

    def former_target(self, target: Target) -> Target:
        return as_former(target, {SIMULATOR.name: SIMULATOR, **self.config.targets})

    def side(self, version: str, target_name: str | None) -> LiveSide:
        target, chosen = self.target(target_name), pick_version(self.versions, version)
        is_default = target.name == self.config.target.name
        return LiveSide(version, chosen, for_version(target, chosen, self.config, bool(target_name)), is_default)


def is_project(tree: Tree) -> bool:
    return bool(config_file(tree)) or (tree.is_folder("golden") and tree.is_folder("prompts"))


def nearest_project(start: Path) -> DiskTree:
    if not start.is_dir():
        raise UserError(f"there is no folder {start}", "Check the path.")
    start = start.resolve()
    for tree in map(DiskTree, (start, *start.parents)):
        if is_project(tree):
            return tree
    raise UserError(
        "no project here or above: found no prompt-regress.toml, and no folder with golden/ and prompts/",
        "Start one with `prompt-regress init`, or point at one with -C DIR.",
    )


def load_suite(tree: Tree, warnings: list[str], name: str = SOLE_SUITE) -> Suite:
    return load_configured(tree, load_config(tree, name), warnings)


def raise_with_others(error: UserError, tree: Tree, warnings: list[str]) -> NoReturn:
    """Raise the config's errors with those that the cases and prompts show without it, so one run reports all."""
    errors, layout, file = [error], Layout(), each_error(error)[0].place.file
    text = tree.read(file) if file and tree.is_file(file) else b""
    if not any(word in text for word in (b"suites", b"columns", b"defaults")):  # else the cases depend on the config
        with collected(errors):
            load_cases(tree, layout.golden, None, warnings)
        with collected(errors):
            if tree.is_folder(layout.prompts):
                load_versions(tree, layout.prompts, warnings)
    raise ManyErrors([single for one in errors for single in each_error(one)])


def load_configured(tree: Tree, config: Config, warnings: list[str], is_growing: bool = False) -> Suite:
    """Load a suite. One that `is_growing` may have no cases yet, nor the categories that its config names."""
    errors, layout = list[UserError](), config.layout
    with collected(errors):
        config = with_source_digests(config, tree)
    with collected(errors):
        cases = load_cases(tree, layout.golden, config, warnings, is_growing)
    with collected(errors):
        versions = versions_of(tree, config, warnings)
    raise_all(errors)
    if not is_growing:
        check_names(config, {case.category for case in cases}, versions)
    config = with_versions(config, versions)
    store = Store(tree, layout.stored)
    suite = Suite(tree, store, config, cases, versions, load_reviews(store))
    _check_for_checks_among_variables(suite)
    if _may_have_variables_in_checks(cases):
        from prompt_regress.project.cases.filled_checks import with_filled_checks

        cases, in_checks = with_filled_checks(cases)
        suite = suite._replace(cases=cases, variables_in_checks=in_checks)
    warnings += _stray_warnings(suite)
    warnings += [f"{found}. {found.hint}" for found in sent_as_text(suite)]
    cases = all_with_late_fields(cases, variables_in_use(suite) | _old_names(suite, warnings), tree, warnings)
    check_graders(suite, cases)
    if any(map(is_command, versions.values())):
        from prompt_regress.project.cases.workspaces import with_workspaces

        cases = with_workspaces(cases, tree, config, matcher(config.source.sources), warnings)
    return suite._replace(cases=cases)


def _may_have_variables_in_checks(cases: list[Case]) -> bool:
    """Look at each shared check once for variables. A long regex may have one, since its repr is cut short."""
    checks = {id(check): check for case in cases for turn in case.turns for check in turn.checks}.values()
    texts = (repr(check.expected) for check in checks)
    return any("{{" in text or ("re.compile" in text and len(text) > 200) for text in texts)


def sent_as_text(suite: Suite) -> list[UserError]:
    """Find other tools' syntax in the prompts and variables. A quick scan spares most projects the import."""
    prompts = [version.template for version in suite.versions.values()]
    texts = [text for prompt in prompts for text in literal_texts(prompt)]
    values = (case.vars.get(name) for name in set().union(*map(used_variables, prompts)) for case in suite.cases)
    has_braces = any(part[:1] not in ('"', "}", " ", "\n") for text in texts for part in text.split("{")[1:])
    if not (
        has_braces
        or any("{{" in text or text.lstrip().startswith(("---", "file://")) for text in texts)
        or any(isinstance(value, str) and "file://" in value for value in values)
    ):
        return []
    from prompt_regress.project.prompts.foreign_syntax import foreign_syntax

    return foreign_syntax(suite.versions.values(), [case for case in suite.cases if not case.skip])


def _old_names(suite: Suite, warnings: list[str]) -> set[str]:
    """Return `compare` if it is only a variable here. Projects older than that check may use the name for a note."""
    having = [] if suite.config.judge else [case for case in suite.cases if "compare" in case.strays]
    is_meant = any(str(case.vars["compare"]).lower() == "true" or not case.checks for case in having)
    if not having or is_meant or "compare" in variables_in_use(suite):
        return set()
    warnings.append(f"{having[0].place}: compare is ignored, since the config names no judge")
    return {"compare"}


def check_graders(suite: Suite, cases: list[Case]) -> None:
    config, is_app = suite.config, isinstance(suite.versions[suite.baseline].subject, App)
    needs = {"judge": config.judge, "compare": config.judge, "expected_similar": config.embeddings}
    for case, check in ((one, check) for one in cases for turn in one.turns for check in turn.checks if not check.test):
        if check.field == "judge" and lacks_context(check.expected) and not (is_app or case.tool_results):
            hint = "Give the case a variable 'context', or put one under 'judge'."
            raise UserError("faithfulness needs a context", hint).at(*case.place[:2])
        if not (needs[check.field] or case.skip):
            key = "embeddings" if check.field == "expected_similar" else "judge"
            hint = f'Put {key} = "NAME" at the top of the config, with NAME one of its targets or openai:MODEL.'
            raise UserError(f"{check.field} needs a model", hint).at(*case.place[:2])


def variables_in_use(suite: Suite) -> set[str]:
    in_bodies = (target.body_variables or () for target in suite.config.targets.values())
    in_prompts = (used_variables(version.template) for version in suite.versions.values())
    in_apps = (_app_variables(version) for version in suite.versions.values())
    return set[str]().union(*in_prompts, *in_bodies, *in_apps, MATERIAL if suite.config.judge else ())


def _app_variables(version: Version) -> set[str]:
    if not isinstance(version.subject, App):
        return set()
    named = variables(version.subject.templates) - {"attachments"}  # which stands for the attached files there
    return named | {"workspace"} if is_command(version) else named


def _check_for_checks_among_variables(suite: Suite) -> None:
    unused = KINDS.keys() - variables_in_use(suite)
    for case in suite.cases:
        if names := case.vars and unused & case.vars.keys():
            message = f"{min(names)!r} would never run under 'vars'"
            raise UserError(message, "Line it up with 'query'.").at(*case.place[:2])


def _stray_warnings(suite: Suite) -> list[str]:
    first_places = {
        name: case.place for case in reversed(suite.cases) for name in case.strays if case.vars[name] not in (None, "")
    }
    return [
        f"{first_places[name]}: {stray_warning(name)}"
        for name in sorted(first_places.keys() - variables_in_use(suite) - suite.variables_in_checks - LATE_FIELDS)
    ]
