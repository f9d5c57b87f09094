"""Find what another tool would fill in or load, but what goes to the model as it stands."""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import PurePosixPath

from prompt_regress.domain import Case, Version
from prompt_regress.errors import Place, UserError
from prompt_regress.formats.amounts import counted
from prompt_regress.formats.front_matter import without_front_matter
from prompt_regress.project.prompts.requests import used_variables
from prompt_regress.project.prompts.syntaxes import literal_texts

_MAX_PLACEHOLDERS = 5  # that are named for one prompt
_STATEMENT = re.compile(r"\{%[-+]?\s*[a-z]+\b[^\n]{0,200}?%\}")
_DOUBLE = re.compile(r"\{\{[^{}\n]{1,200}\}\}")
_SINGLE = re.compile(r"(?<!\{)\$?\{([^\W\d]\w*)(?:[.\[][\w.\[\]]+)?(?:![rs])?\}")
_FILE = re.compile(r"\s*file://[^\n]+\s*")


def foreign_syntax(versions: Iterable[Version], cases: list[Case]) -> list[UserError]:
    """Return a warning, with a place and a hint, for each thing that would be sent as text."""
    versions = [version for version in versions if version.template.syntax != "none"]
    names = {"query"}.union(*(case.vars for case in cases))
    found = [one for version in versions for one in _in_prompt(version, names)]
    return [*found, *_in_variables(set().union(*(used_variables(version.template) for version in versions)), cases)]


def _in_prompt(version: Version, names: Collection[str]) -> Iterator[UserError]:
    prompt, file = version.template, PurePosixPath(version.file)
    is_bare_text = not version.is_in_place and file.suffix.lower() in (".txt", ".md")
    where = f"in a {file.stem}.yaml that has this text as its `system`" if is_bare_text else "for this prompt"

    def finding(text: str, what: str, remedy: str) -> UserError:
        place = _place_of(text, version)
        hint = f"{remedy} If it is meant as text, set `syntax` to none."
        return UserError(f"{what} is sent to the model as text", hint, file=place.file, line=place.line)

    if is_bare_text and without_front_matter(prompt.system) != prompt.system:
        yield finding("---", "the front matter", f"Remove it, or put its settings {where}.")
    for message in prompt.messages:
        if _FILE.fullmatch(message.text):
            yield finding("file://", message.text.strip(), "Paste the file's text, or point `prompt` at the file.")

    text = "\n".join(literal_texts(prompt))
    placeholders = {found[0]: "format" for found in _SINGLE.finditer(text) if found[1] in names}
    if prompt.syntax == "braces":
        if statement := _STATEMENT.search(text):
            yield finding(statement[0], statement[0], f"Set `syntax` to jinja {where}.")
        placeholders |= {found: "format" if '":' in found else "jinja" for found in _DOUBLE.findall(text)}
    for placeholder, syntax in list(placeholders.items())[:_MAX_PLACEHOLDERS]:
        remedy = f"Write a variable as {'{name}' if prompt.syntax == 'format' else '{{name}}'}"
        is_fillable = syntax != prompt.syntax and not re.match(r"\$|\{\{\s*\w+ +\w+\s*\}", placeholder)
        remedy += f", or set `syntax` to {syntax} {where}." if is_fillable else "."
        yield finding(placeholder, placeholder, remedy)


def _in_variables(used: set[str], cases: list[Case]) -> Iterator[UserError]:
    """Warn of variables that hold a file:// path. The value is not shown, since the case may be held out."""
    for name in sorted(used):
        having = [case for case in cases if isinstance(value := case.vars.get(name), str) and _FILE.fullmatch(value)]
        if having:
            message = f"in {counted(len(having), 'case')}, the variable {name!r} is a file:// path and is sent as text"
            hint = "Paste the file's text. If the path is meant, set the prompt's `syntax` to none."
            yield UserError(message, hint, file=having[0].place.file, line=having[0].place.line)


def _place_of(text: str, version: Version) -> Place:
    for file, source in ((version.file, version.source), *version.other_sources):
        if text in source:
            return Place(file, source.count("\n", 0, source.index(text)) + 1)
    return Place(version.file)
