"""Find a project and load all of it."""

from collections.abc import Iterable
from typing import NamedTuple

from prompt_regress.checks import KINDS
from prompt_regress.checks.judge import MATERIAL
from prompt_regress.errors import UserError, collected, raise_all, suggest
from prompt_regress.files.tree import Tree
from prompt_regress.model import Case, Prompt, Review, Target
from prompt_regress.project.config import Config, check_names, config_file, load_config
from prompt_regress.project.golden import load_cases
from prompt_regress.project.prompts import load_prompts, used_variables
from prompt_regress.project.reviews import Key, load_reviews
from prompt_regress.project.target_config import find_target


class Project(NamedTuple):
    tree: Tree
    config: Config
    cases: list[Case]
    prompts: dict[str, Prompt]
    reviews: dict[Key, Review]

    @property
    def baseline(self) -> str:
        return self.config.baseline or next(iter(self.prompts))

    def prompt(self, version: str) -> Prompt:
        return pick_prompt(self.prompts, version)

    def target(self, name: str | None) -> Target:
        return find_target(name, self.config.targets) if name else self.config.target


def pick_prompt(prompts: dict[str, Prompt], version: str) -> Prompt:
    if version not in prompts:
        raise UserError(f"prompts/ has no version {version!r}", suggest(version, prompts))
    return prompts[version]


def is_project(tree: Tree) -> bool:
    return bool(config_file(tree)) or (tree.is_folder("golden") and tree.is_folder("prompts"))


def nearest_project(trees: Iterable[Tree]) -> Tree:
    for tree in trees:
        if is_project(tree):
            return tree
    raise UserError(
        "no project here or above: found no prompt-regress.toml, and no folder with golden/ and prompts/",
        "Start one with `prompt-regress init`, or point at one with -C DIR.",
    )


def load_project(tree: Tree, warnings: list[str]) -> Project:
    errors: list[UserError] = []
    columns: dict[str, list[str]] = {}
    with collected(errors):
        config = load_config(tree)
        columns = config.columns
    with collected(errors):
        cases = load_cases(tree, columns, warnings)
    with collected(errors):
        prompts = load_prompts(tree, warnings)
    raise_all(errors)
    check_names(config, {case.category for case in cases}, prompts)
    _check_graders(config, cases)
    project = Project(tree, config, cases, prompts, load_reviews(tree))
    _check_for_checks_among_variables(project)
    warnings += _stray_warnings(project)
    return project


def _check_graders(config: Config, cases: list[Case]) -> None:
    for field, key, target in (("judge", "judge", config.judge), ("expected_similar", "embeddings", config.embeddings)):
        needing = (case for case in cases if not case.skip for check in case.checks if check.field == field)
        if not target and (case := next(needing, None)):
            hint = f'Put {key} = "NAME" at the top of the config, with NAME one of its targets or openai:MODEL.'
            raise UserError(f"{field} needs a model", hint, file=case.place.file, line=case.place.line)


def variables_in_use(project: Project) -> set[str]:
    in_bodies = (target.body_variables or () for target in project.config.targets.values())
    return set[str]().union(
        *map(used_variables, project.prompts.values()), *in_bodies, MATERIAL if project.config.judge else ()
    )


def _check_for_checks_among_variables(project: Project) -> None:
    unused = KINDS.keys() - variables_in_use(project)
    for case in project.cases:
        if names := case.vars and unused & case.vars.keys():
            message = f"{min(names)!r} would never run under 'vars'"
            raise UserError(message, "Line it up with 'query'.", file=case.place.file, line=case.place.line)


def _stray_warnings(project: Project) -> list[str]:
    first_places = {name: case.place for case in reversed(project.cases) for name in case.strays}
    return [
        f"{first_places[name]}: no prompt uses the field {name!r}; notes go in a field or column named 'metadata'"
        for name in sorted(first_places.keys() - variables_in_use(project))
    ]
