"""Load the versions in `prompts/`."""

from pathlib import PurePosixPath
from typing import Any

from prompt_regress.domain import Template, Version, natural_order
from prompt_regress.errors import UserError, collected, located, raise_all, suggest
from prompt_regress.files.tree import Tree
from prompt_regress.formats import template, yaml
from prompt_regress.formats.values import Map, as_list, as_mapping, as_text, dig, is_null, odd_spaces_named, plain
from prompt_regress.project.config import settings
from prompt_regress.project.config.source import read_syntax
from prompt_regress.project.config.targets import check_params
from prompt_regress.project.folders import readable_files, suffix
from prompt_regress.project.prompts.parts import in_order, read_messages, read_tools
from prompt_regress.project.prompts.syntaxes import made_ready

_TEXT_SUFFIXES = (".txt", ".md")
_KEYS = ("system", "user", "label", "description", "params", "version", "draft", "messages", "tools", "syntax")


def load_versions(
    tree: Tree, folder: str, warnings: list[str], only_needed: str = "", python: str | None = None
) -> dict[str, Version]:
    """Load the versions. With `only_needed`, other broken files are forgiven: the past cannot be mended."""
    versions: dict[str, Version] = {}
    errors: list[UserError] = []
    for file in readable_files(tree, folder, (".yaml", ".yml", *_TEXT_SUFFIXES), warnings):
        with collected(errors), located(file):
            version = read_version(file, tree.text(file))
            version = version._replace(subject=made_ready(version.template, tree, file, python))
            if (first := versions.setdefault(version.name, version)) is not version:
                hint = "Rename one of the files, or change its 'version'."
                raise UserError(f"version {version.name!r} is also in {first.file}", hint, line=1)
    if not versions and not errors:
        raise UserError(
            f"there is no prompt in {folder}/",
            f"Add a file such as {folder}/v1.yaml, or name a prompt or an app in the config. "
            "If `init --scan` wrote suites there, uncomment one.",
        )
    if only_needed not in versions:
        raise_all(errors)
    return {name: versions[name] for name in sorted(versions, key=natural_order)}


def shipping_name(versions: dict[str, Version], configured: str) -> str:
    name = configured or next((name for name, version in versions.items() if not version.draft), next(iter(versions)))
    if name in versions and versions[name].draft:
        hint = "Remove 'draft: true', or name another version as the baseline."
        raise UserError(
            f"{name} is a draft, so it cannot be the baseline, the version in use", hint, file=versions[name].file
        )
    return name


def pick_version(versions: dict[str, Version], name: str) -> Version:
    if name not in versions:
        raise UserError(f"prompts/ has no version {name!r}", suggest(name, versions))
    return versions[name]


def read_version(file: str, source: str) -> Version:
    name = PurePosixPath(file).stem
    # A file's last line break is the editor's, so it must not make another prompt.
    source = source.removesuffix("\n") + "\n"
    if suffix(file) in _TEXT_SUFFIXES:
        template.parse(source)
        version = Version(name, Template.of(source.rstrip("\n")), file, source)
    else:
        with odd_spaces_named(source):
            version = _read_mapping(yaml.loads_located(source), name, file, source)
    if any(mark in version.name for mark in ":@/\\"):
        raise UserError(f"a version cannot be named {version.name!r}", "Leave out : @ / and \\.", line=1)
    return version


def _read_mapping(document: Any, name: str, file: str, source: str) -> Version:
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
            elif key == "messages":
                values[key] = read_messages(list(map(_with_text_as_typed, as_list(value))))
            elif key == "tools":
                values[key] = read_tools(plain(value))
            elif key == "syntax":
                values[key] = read_syntax(as_text(value))
            elif key == "draft":
                values[key] = settings.flag(plain(value))
            else:
                values[key] = as_text(value)
            if key in ("system", "user") and document.get("syntax", "braces") == "braces":
                _check_template(values[key], source, document.line_of(key))
    raise_all(errors)
    if "system" not in values and "messages" not in values:
        raise UserError("there is no 'system' text", "Add 'system: |' with the prompt indented below it.", line=1)
    prompt = Template.of(values.get("system", ""), values.get("user", "{{query}}"), values.get("params", {}))
    if "messages" in values:
        system = [prompt.messages[0]] if "system" in values else []
        prompt = prompt._replace(messages=in_order([*system, *values["messages"]], values.get("user")))
    prompt = prompt._replace(tools=values.get("tools", ()), syntax=values.get("syntax", "braces"))
    name = values.get("version", "").strip() or name
    return Version(name, prompt, file, source, values.get("label", ""), values.get("draft", False))


def _with_text_as_typed(message: Any) -> Any:
    """Return a plain message in which an example's answer such as `007` or `true` stays text."""
    content = dig(message, "content", None)
    is_scalar = not (is_null(content) or isinstance(content, dict | list))
    return plain(message) | {"content": as_text(content)} if is_scalar else plain(message)


def _check_template(text: str, source: str, key_line: int) -> None:
    try:
        template.parse(text)
    except UserError as error:
        is_literal_block = "|" in source.split("\n")[key_line - 1].partition(":")[2].lstrip()[:1]
        line = key_line + error.place.line if is_literal_block else key_line
        raise UserError(error.message, error.hint, line=line) from None
