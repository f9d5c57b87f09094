"""Propose values for `app`: a graph, a route that takes a question, a function, or a command."""

import ast
import json
import posixpath
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from prompt_regress.analysis.scan.routes import QUESTION_NAMES, Route, javascript_routes, python_routes
from prompt_regress.analysis.scan.sources import UNREADABLE, Sources
from prompt_regress.formats import javascript
from prompt_regress.formats.javascript.scopes import Scope, function_at
from prompt_regress.formats.prompt_likeness import is_aside
from prompt_regress.formats.values import dig

_ANSWERING = re.compile(
    r"chat|(?<![a-z])ask|answer|query|complet|generat|search|agent|messages?(?![a-z])|invoke|(?<![a-z])rag(?![a-z])"
    r"|summar|translat|classif|predict"
)
_FUNCTION = r"(?:answer|ask|chat|respond|reply|run_?[aA]gent)(?:[_A-Z]\w*)?"
_MESSAGES = [{"role": "user", "content": "{{query}}"}]
_SERVER_OBJECT = re.compile(r"^(\w+)(?:: *[\w.]+)? *= *(?:\w+\.)?(FastAPI|Flask|(?:create|make|build|get)_app)\(", re.M)
_LISTENS = re.compile(r"\.listen\(|\bserve\(")
_BUILT = re.compile(r"^(dist|out|build|lib)/")
_RANKS = {"graph": 6, "route": 4, "command": 3, "function": 2, "script": 1}


class Proposal(NamedTuple):
    keys: dict[str, Any]  # of the suite
    origin: str
    rank: int
    caveat: str = ""  # what the user has to see to


def find_apps(sources: Sources) -> list[Proposal]:
    """Return the ways to run the application, the most promising first."""
    found: list[Proposal] = []
    for path in sources.paths:
        with suppress(*UNREADABLE):
            found += [one._replace(rank=one.rank - 5 * is_aside(path)) for one in _in_file(path, sources)]
    distinct: dict[str, Proposal] = {}
    for one in sorted(found, key=lambda one: -one.rank):
        distinct.setdefault(json.dumps(one.keys), one)
    return list(distinct.values())


def _in_file(path: str, sources: Sources) -> Iterator[Proposal]:
    name = posixpath.basename(path)
    if name == "langgraph.json":
        yield from _graphs(path, sources)
    elif name == "pyproject.toml":
        yield from _python_scripts(path, sources)
    elif name == "package.json":
        yield from _package_commands(path, sources)
    elif name.endswith(".py"):
        yield from _python_functions(path, sources)
        for route in python_routes(path, sources):
            if _answers(route) and (server := _python_server(path, sources)):
                yield _posting(route, path, server)
    elif name.endswith(javascript.SUFFIXES):
        yield from _exported_functions(path, sources)
        for route in javascript_routes(path, sources):
            if _answers(route) and (server := _node_server(route, path, sources)):
                yield _posting(route, path, server)


def _table(document: Any, key: str) -> dict[str, Any]:
    value = dig(document, key)
    return value if isinstance(value, dict) else {}


def _beside(path: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), relative))


def _graphs(path: str, sources: Sources) -> Iterator[Proposal]:
    for graph in _table(json.loads(sources.text(path)), "graphs").values():
        file, _, name = str(dig(graph, "path", graph)).partition(":")
        if name and sources.text(file := _beside(path, file)):
            method = "ainvoke" if file.endswith(".py") else "invoke"
            keys = {"app": f"{file}:{name}.{method}", "input": {"messages": _MESSAGES}}
            caveat = "`input` and `reply_path` assume that the graph's state is its messages."
            yield Proposal(keys | {"reply_path": "messages.-1.content"}, path, _RANKS["graph"], caveat)


def _python_scripts(path: str, sources: Sources) -> Iterator[Proposal]:
    """Call each script's function, since the installed script would run the work tree and not what is staged."""
    document = tomllib.loads(sources.text(path))
    for script, entry in (_table(document, "tool.poetry.scripts") | _table(document, "project.scripts")).items():
        if not (found := re.match(r"([\w.]+):([\w.]+)", str(entry))):
            continue
        module, function = found.groups()
        stem = module.replace(".", "/")
        for root in (_beside(path, "."), _beside(path, "src")):
            if any(sources.tree.is_file(_beside(f"{root}/", stem + end)) for end in (".py", "/__init__.py")):
                search = "" if root == "." else f"import sys; sys.path.insert(0, {root!r}); "
                code = f"{search}from {module} import {function.partition('.')[0]}; raise SystemExit({function}())"
                yield _command(["python", "-c", code], f"the script {script} in {path}", "command")


def _command(words: list[str], origin: str, kind: str) -> Proposal:
    caveat = "The query goes in as the one argument: add any subcommand or flag that it needs."
    return Proposal({"app": [*words, "{{query}}"]}, origin, _RANKS[kind], caveat)


def _package_commands(path: str, sources: Sources) -> Iterator[Proposal]:
    package = json.loads(sources.text(path))
    programs = dig(package, "bin", {})
    for program in programs.values() if isinstance(programs, dict) else [programs]:
        # A build can be stale, and then no edit would be seen, so its source is run.
        written = posixpath.normpath(str(program))
        stem = posixpath.splitext(_BUILT.sub("", written))[0]
        choices = [f"{folder}{stem}{end}" for folder in ("src/", "source/", "") for end in javascript.SUFFIXES]
        choices = [*choices, written] if _BUILT.match(written) else [written]
        if file := next((one for choice in choices if (one := _beside(path, choice)) in sources.paths), None):
            yield _command(_node_words(file), f"bin in {path}", "command")
    for name, script in _table(package, "scripts").items():
        is_wanted = name in ("start", "cli", "dev") or _ANSWERING.fullmatch(name)
        if is_wanted and (found := re.match(r"(?:node|tsx|ts-node|bun)\b[^&|;]* (\S+\.[cm]?[jt]s)$", str(script))):
            file = _beside(path, found[1])
            if file in sources.paths and not _LISTENS.search(sources.text(file)):
                yield _command(_node_words(file), f"the script {name} in {path}", "script")


def _node_words(file: str) -> list[str]:
    return ["npx", "tsx", file] if re.search(r"\.[cm]?tsx?$", file) else ["node", file]


def _python_functions(path: str, sources: Sources) -> Iterator[Proposal]:
    for node in sources.module(path).body if re.search(rf"def {_FUNCTION}\(", sources.text(path)) else ():
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and not node.decorator_list:
            required = [one.arg for one in node.args.args[: len(node.args.args) - len(node.args.defaults)]]
            if re.fullmatch(_FUNCTION, node.name) and len(required) == 1 and required[0] in QUESTION_NAMES:
                yield Proposal({"app": f"{path}:{node.name}"}, f"{path}:{node.lineno}", _RANKS["function"])


def _exported_functions(path: str, sources: Sources) -> Iterator[Proposal]:
    names = re.findall(rf"\bexport (?:const|(?:async )?function\*?) ({_FUNCTION})\b", sources.text(path))
    if not names:
        return
    tokens = sources.tokens(path)
    for name, start in Scope(tokens, 0, len(tokens.all)).values.items():
        if name in names and (function := function_at(tokens, start)):
            opener = next((index for index in range(start, function.body) if tokens[index].word == "("), start - 1)
            if tokens[opener + 1].word in QUESTION_NAMES:
                origin = f"{path}:{tokens.line_at(tokens[start].start)}"
                yield Proposal({"app": f"{path}:{name}"}, origin, _RANKS["function"])


def _answers(route: Route) -> bool:
    return bool(_ANSWERING.search(route.path.lower())) and not re.search(r"[{<:\[]", route.path)


def _posting(route: Route, file: str, server: Proposal) -> Proposal:
    field = next((name for name in ("messages", *QUESTION_NAMES) if name in route.fields), None)
    body = {"messages": _MESSAGES} if field == "messages" else {field or "query": "{{query}}"}
    others = [name for name in route.fields if name != field]
    caveats = [
        server.caveat,
        "" if field else "`input` is a guess: write the body that the route takes.",
        f"The body may also need {', '.join(others[:6])}." if others else "",
    ]
    is_plain = re.search(r"/(chat|ask|answer|query|messages|chat/completions)/?$", route.path)
    rank = _RANKS["route"] + bool(is_plain) - 3 * (field is None)
    keys = server.keys | {"path": route.path, "input": body}
    return Proposal(keys, f"{file}:{route.line}", rank, " ".join(filter(None, caveats)))


def _nearest(paths: list[str], path: str) -> list[str]:
    """Sort files by how much of their path they share with this one."""
    return sorted(paths, key=lambda one: (one != path, -len(posixpath.commonpath([one, path])), one.count("/")))


def _python_server(path: str, sources: Sources) -> Proposal | None:
    is_flask = "flask" in sources.text(path)
    for file in _nearest([one for one in sources.paths if one.endswith(".py")], path):
        found = _SERVER_OBJECT.search(sources.text(file))
        if not found and not re.search(r"^def create_app\(\)", sources.text(file), re.MULTILINE):
            continue
        name = found[1] if found else "create_app"
        if is_flask:
            words = ["flask", "--app", f"{file}:{name}", "run"]
        else:
            root = posixpath.dirname(file)
            while root and sources.tree.is_file(f"{root}/__init__.py"):
                root = posixpath.dirname(root)
            module = file.removeprefix(f"{root}/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            words = ["uvicorn", f"{module}:{name}", *["--factory"] * (not found), *["--app-dir", root] * bool(root)]
        return Proposal({"app": ["python", "-m", *words, "--port", "{{port}}"]}, file, 0)
    return None


def _node_server(route: Route, path: str, sources: Sources) -> Proposal | None:
    if route.next_root is not None:
        folder = [route.next_root] * bool(route.next_root)
        return Proposal({"app": ["npx", "next", "dev", *folder, "--port", "{{port}}"]}, path, 0)
    for file in _nearest([one for one in sources.paths if one.endswith(javascript.SUFFIXES)], path):
        if _LISTENS.search(text := sources.text(file)):
            variable = re.search(r"\benv\.(\w*PORT)\b", text)
            keys = {"app": _node_words(file), "env": {variable[1] if variable else "PORT": "{{port}}"}}
            return Proposal(keys, file, 0, "" if variable else f"{file} must listen on the port in PORT.")
    return None
