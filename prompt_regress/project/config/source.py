"""The config's keys that say where a suite's prompt or application is."""

import re
from typing import Any, NamedTuple

from prompt_regress.domain import PORT, SYNTAXES, AppSetup, Entry, Target, read_entry
from prompt_regress.errors import Place, UserError, suggest
from prompt_regress.formats.template import variables
from prompt_regress.project.config import settings
from prompt_regress.project.config.settings import Table
from prompt_regress.project.config.targets import find_target, read_params, read_stream_rules
from prompt_regress.providers import UPSTREAMS

_FOR_PROMPT = ("syntax", "user", "tools", "params")
_FOR_APP = ("upstream", "override", "allow_hosts", "services", *AppSetup._fields)
KEYS = ("prompt", "app", "python", "sources", "volatile", *_FOR_PROMPT, *_FOR_APP)


class Source(NamedTuple):
    """Where a suite's subject is. With neither `prompt` nor `app`, the versions are the files in prompts/."""

    prompt: str | None = None
    app: Entry | None = None
    place: Place = Place()  # of that key
    syntax: str | None = None
    user: str | None = None
    tools: str | list[Any] | None = None
    params: dict[str, Any] | None = None
    python: str | None = None
    sources: tuple[str, ...] | None = None  # globs
    volatile: tuple[re.Pattern[str], ...] = ()
    upstream: tuple[tuple[str, Target], ...] = ()
    override: bool = False
    allow_hosts: tuple[str, ...] = ()
    services: tuple[tuple[str, str], ...] = ()  # a variable of the app, and the URL that it stands for
    setup: AppSetup = AppSetup()


def read_source(table: Table, inherited: Source, targets: dict[str, Target]) -> Source:
    own = [key for key in ("prompt", "app") if key in table.values]
    if len(own) > 1:
        table.complain("app", "there is both a prompt and an app", "Keep one, or give each a suite of its own.")
    if own:
        inherited = inherited._replace(prompt=None, app=None, place=Place(table.file, table.line_of(own[0])))
    source = Source(
        table.get("prompt", settings.text, inherited.prompt),
        table.get("app", _app, inherited.app),
        inherited.place,
        table.get("syntax", read_syntax, inherited.syntax),
        table.get("user", settings.text, inherited.user),
        table.get("tools", _tools, inherited.tools),
        table.get("params", read_params, inherited.params),
        table.get("python", settings.text, inherited.python),
        table.get("sources", settings.texts, inherited.sources),
        table.get("volatile", settings.regexes, inherited.volatile),
        table.get("upstream", lambda value: _upstream(value, targets), inherited.upstream),
        table.get("override", settings.flag, inherited.override),
        table.get("allow_hosts", settings.texts, inherited.allow_hosts),
        table.get("services", _services, inherited.services),
        AppSetup(
            table.get("input", _input, inherited.setup.input),
            table.get("reply_path", settings.text, inherited.setup.reply_path),
            table.get("path", _path, inherited.setup.path),
            table.get("stream", read_stream_rules, inherited.setup.stream),
            table.get("env", _env, inherited.setup.env),
        ),
    )
    if "suites" not in table.values:  # at the top of a project with suites, any key can be a default
        for keys, partner, value in ((_FOR_PROMPT, "prompt", source.prompt), (_FOR_APP, "app", source.app)):
            for key in (key for key in keys if key in table.values and not value):
                table.complain(key, f"{key} has no effect without {partner}", f"Add {partner} = ..., or remove it.")
        is_server = source.app and any(map(PORT.search, [*source.app.written, *source.setup.env.values()]))
        for key in (key for key in ("path", "stream") if key in table.values and source.app and not is_server):
            table.complain(key, f"{key} has no effect, since the app is not a server", "Put {{port}} in its command.")
    return source


def _input(value: Any) -> Any:
    try:
        variables(settings.json_value(value))
    except UserError as error:
        raise UserError(error.message, error.hint) from None  # its line is one of the template, not of the file
    return value


def _path(value: Any) -> str:
    if "://" in (path := settings.text(value)).partition("?")[0]:
        raise UserError("expected a path, not a URL", 'Write: path = "/chat"')
    return "/" + path.removeprefix("/")


def _env(value: Any) -> dict[str, str]:
    hint = 'Write: env = { MY_LLM_URL = "${OPENAI_BASE_URL}" }'
    for name, item in settings.table(value).items():
        if not re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name):
            raise UserError(f"{name!r} is not the name of an environment variable", hint)
        if not isinstance(item, str | int | float):
            raise UserError(f"{name} is neither a text nor a number", hint)
    return {name: item if isinstance(item, str) else str(item).lower() for name, item in value.items()}


def _app(value: Any) -> Entry:
    if entry := read_entry(value):
        return entry
    raise UserError(
        "expected a function or a program", 'Write "app/rag.py:answer", "src/chat.ts:answer" or ["mycli", "{{query}}"].'
    )


def read_syntax(value: Any) -> str:
    if value not in SYNTAXES:
        raise UserError(f"unknown syntax {value!r}", suggest(str(value), SYNTAXES))
    return str(value)


def _tools(value: Any) -> str | list[Any]:
    return list(settings.json_value(value)) if isinstance(value, list) else settings.text(value)


def _upstream(value: Any, targets: dict[str, Target]) -> tuple[tuple[str, Target], ...]:
    for key in settings.table(value):
        if key not in UPSTREAMS:
            raise UserError(f"unknown key {key!r}", suggest(key, UPSTREAMS))
    return tuple((key, find_target(settings.text(name), targets)) for key, name in value.items())


def _services(value: Any) -> tuple[tuple[str, str], ...]:
    hint = 'Write: services = { SEARCH_URL = "https://search.example" }'
    for name, url in settings.table(value).items():
        if not re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name):
            raise UserError(f"{name!r} is not the name of an environment variable", hint)
        if not settings.text(url).startswith(("http://", "https://", "${")):
            raise UserError(f"{name} is not an http:// or https:// URL", hint)
        if re.match(r"\w+://[^/]*@", url):
            raise UserError(f"the URL of {name} holds a user name or password", "Let the app send its own.")
    return tuple(value.items())
