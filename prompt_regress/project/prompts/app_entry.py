"""The application that the config's `app` names."""

from contextlib import suppress

from prompt_regress.domain import PORT, App, Command, Entry, LineProgram, Server, Version
from prompt_regress.errors import UserError
from prompt_regress.files.tree import Tree
from prompt_regress.formats.template import variables
from prompt_regress.project.config.load import Config
from prompt_regress.store import Store

_ALWAYS_GIVEN = {"query", "history", "messages", "vars", "attachments"}


def read_app(name: str, tree: Tree, config: Config) -> Version:
    entry, setup = config.source.app, config.source.setup
    assert entry
    if isinstance(entry.written, str):
        if not tree.is_file(file := entry.written.rpartition(":")[0]):
            raise UserError(f"app: there is no file {file}", "Give its path from the project's folder.")
    else:  # a program, which is known by the last of its words that names a file
        words = entry.written
        entry = _kind_of(words, tree, config)
        modules = [] if isinstance(entry, LineProgram) else [_as_module(word) for word in reversed(words)]
        file = next(filter(tree.is_file, [*reversed(words), *modules]), words[0])
    if not isinstance(entry, Server):
        setup = setup._replace(path="", stream={})  # they may be defaults for other suites
    return Version(name, App(entry, setup=setup), file)


def _as_module(word: str) -> str:
    """Return the file that a word such as `api.index:app` stands for."""
    return word.partition(":")[0].replace(".", "/").lstrip("/") + ".py"


def _kind_of(words: tuple[str, ...], tree: Tree, config: Config) -> Entry:
    """Tell a server and a command from a program that reads lines, whose words may hold braces of their own."""
    if any(map(PORT.search, config.source.setup.env.values())):
        return Server(words)
    names = set[str]()
    for word in words:
        with suppress(UserError):
            names |= variables(word)
    if not names or _was_accepted_as_lines(words, tree, config):
        return LineProgram(words)
    if "port" in names:
        if "query" in names:
            hint = 'A server starts once for all cases. Write: input = { message = "{{query}}" }'
            raise UserError("app: the command has both {{port}} and {{query}}", hint)
        return Server(words)
    if not (names & _ALWAYS_GIVEN or names & _variables_of_cases(tree, config)):
        return LineProgram(words)
    try:
        variables(list(words))
    except UserError as error:
        raise UserError(f"app: {error.message}", error.hint) from None
    return Command(words)


def _was_accepted_as_lines(words: tuple[str, ...], tree: Tree, config: Config) -> bool:
    from prompt_regress.store.accepted import load_accepted

    with suppress(UserError):
        accepted = load_accepted(Store(tree, config.layout.stored), config.target.name).versions.values()
        entries = (one.version.subject.entry for one in accepted if isinstance(one.version.subject, App))
        return any(isinstance(entry, LineProgram) and entry.written == words for entry in entries)
    return False


def _variables_of_cases(tree: Tree, config: Config) -> set[str]:
    from prompt_regress.project.cases.golden import load_cases

    with suppress(UserError):  # it is reported when the cases are loaded for their own sake
        return {name for case in load_cases(tree, config.layout.golden, config, []) for name in case.vars}
    return set()
