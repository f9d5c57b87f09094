"""Load the versions in `prompts/`, and fill them in for a case."""

from pathlib import PurePosixPath
from typing import Any

from prompt_regress.errors import UserError, collected, located, raise_all, suggest
from prompt_regress.files.tree import Tree
from prompt_regress.formats import template, yaml
from prompt_regress.formats.values import Map, as_mapping, as_text, is_null, odd_spaces_named, plain
from prompt_regress.model import Case, Prompt, Reply, Request, Side, natural_order
from prompt_regress.project.folders import readable_files, suffix
from prompt_regress.project.target_config import check_params

_TEXT_SUFFIXES = (".txt", ".md")
_KEYS = ("system", "user", "label", "description", "params", "version")


def load_prompts(tree: Tree, warnings: list[str], only_needed: str = "") -> dict[str, Prompt]:
    """With `only_needed`, broken files of other versions are forgiven, since a past revision cannot be mended."""
    prompts: dict[str, Prompt] = {}
    errors: list[UserError] = []
    for file in readable_files(tree, "prompts", (".yaml", ".yml", *_TEXT_SUFFIXES), warnings):
        with collected(errors), located(file):
            prompt = read_prompt(file, tree.text(file))
            if (first := prompts.setdefault(prompt.version, prompt)) is not prompt:
                hint = "Rename one of the files, or change its 'version'."
                raise UserError(f"version {prompt.version!r} is also in {first.file}", hint, line=1)
    if not prompts and not errors:
        raise UserError("there is no prompt in prompts/", "Add a file such as prompts/v1.yaml; `init` writes one.")
    if only_needed not in prompts:
        raise_all(errors)
    return {version: prompts[version] for version in sorted(prompts, key=natural_order)}


def read_prompt(file: str, source: str) -> Prompt:
    version = PurePosixPath(file).stem
    # A file's last line break is the editor's, so it must not make another prompt.
    source = source.removesuffix("\n") + "\n"
    if suffix(file) in _TEXT_SUFFIXES:
        template.parse(source)
        prompt = Prompt(source.rstrip("\n"), version=version, file=file, source=source)
    else:
        with odd_spaces_named(source):
            prompt = _read_mapping(yaml.loads_located(source), version, file, source)
    if any(mark in prompt.version for mark in ":@/\\"):
        raise UserError(f"a version cannot be named {prompt.version!r}", "Leave out : @ / and \\.", line=1)
    return prompt


def _read_mapping(document: Any, version: str, file: str, source: str) -> Prompt:
    if not isinstance(document, Map):
        raise UserError("expected a mapping with 'system'", "Start with 'system: |', or name the file .txt.", line=1)
    values: dict[str, Any] = {}
    errors: list[UserError] = []
    for key, value in document.items():
        with collected(errors), located(file, document.line_of(key)):
            if key not in _KEYS:
                raise UserError(f"unknown key {key!r}", suggest(key, _KEYS))
            if is_null(value):
                continue
            if key == "params":
                values[key] = check_params(plain(as_mapping(value, "params: {temperature: 0}")))
            else:
                values[key] = as_text(value)
            if key in ("system", "user"):
                _check_template(values[key], source, document.line_of(key))
    raise_all(errors)
    if "system" not in values:
        raise UserError("there is no 'system' text", "Add 'system: |' with the prompt indented below it.", line=1)
    return Prompt(
        values["system"],
        values.get("user", "{{query}}"),
        values.get("params", {}),
        version=values.get("version", "").strip() or version,
        label=values.get("label", ""),
        file=file,
        source=source,
    )


def _check_template(text: str, source: str, key_line: int) -> None:
    try:
        template.parse(text)
    except UserError as error:
        is_literal_block = "|" in source.split("\n")[key_line - 1].partition(":")[2].lstrip()[:1]
        raise UserError(error.message, error.hint, line=key_line + is_literal_block * error.place.line) from None


def used_variables(prompt: Prompt) -> set[str]:
    return template.variables(prompt.system) | template.variables(prompt.user)


def build_request(prompt: Prompt, case: Case, earlier: tuple[Reply, ...] = ()) -> Request:
    """The request for the turn that follows the `earlier` replies."""
    messages = list(case.history)
    for number, turn in enumerate(case.turns[: len(earlier) + 1]):
        values = {**case.vars, "query": turn.query}
        messages.append({"role": "user", "content": template.fill(prompt.user, values)})
        if number < len(earlier):
            messages.append({"role": "assistant", "content": earlier[number].text})
    return Request(template.fill(prompt.system, values), tuple(messages), turn.query, case.vars, prompt.params)


def fits(side: Side, case: Case) -> bool:
    return not missing_variables(side, [case])


def missing_variables(side: Side, cases: list[Case]) -> list[UserError]:
    """One error for each variable that some case does not give."""
    if used_variables(side.prompt) <= {"query"} and not side.target.body_variables:
        return []
    lacking: dict[tuple[str, str], list[Case]] = {}
    for case in cases:
        user = side.prompt.file
        try:
            request = build_request(side.prompt, case)
            user = f"the body of the target {side.target.name}"
            template.fill_data(side.target.settings.get("body"), request.body_values)
        except template.MissingVariable as error:
            lacking.setdefault((user, error.name), []).append(case)
    return [
        UserError(
            f"{user} uses {{{{{name}}}}}, but case {first.id} has no such variable"
            + (f", nor have {len(others)} more" if others else ""),
            "".join(f"Did you mean {other!r}? " for other in first.vars if other.lower() == name.lower())
            + f"Set {name!r} under 'vars', or wrap it in {{{{#if {name}}}}}...{{{{/if}}}}.",
            file=first.place.file,
            line=first.place.line,
        )
        for (user, name), (first, *others) in lacking.items()
    ]
