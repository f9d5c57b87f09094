"""Find the POST routes of FastAPI, Flask, Express, Hono and Next.js, and the fields of their bodies."""

import ast
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from prompt_regress.analysis.scan.sources import Sources
from prompt_regress.formats import javascript
from prompt_regress.formats.javascript.tokens import Kind

QUESTION_NAMES = ("query", "question", "message", "prompt", "input", "text", "user_input", "userInput", "q")
_NEXT_ROUTE = re.compile(r"(?:(.*?)/)??(?:src/)?(?:app(/.*)?/route|pages(/api/.*?)(?:/index)?)\.[jt]s")
_BODY = r"(?:req(?:uest)?\.body\b|await \w+(?:\.req)?\.json\b|\w+\.req\.valid\b|body\b)"
_JAVASCRIPT_FIELDS = re.compile(rf"\{{([^{{}}]{{1,300}})\}}(?:\s*:[^=]{{1,300}})?\s*=\s*\(?{_BODY}|\bbody\??\.(\w+)")
_FLASK_FIELD = re.compile(r"\b(?:json|json\(\)|get_json\(\)|data|body|payload)\)?(?:\[|\.get\()'(\w+)'")


class Route(NamedTuple):
    path: str
    line: int
    fields: list[str]  # that the handler reads, or that its model requires
    next_root: str | None = None  # the folder of the Next.js project that serves it


def python_routes(path: str, sources: Sources) -> Iterator[Route]:
    text = sources.text(path)
    if not re.search(r"^\s*@\w+\.(post|route)\(", text, re.MULTILINE):
        return
    for node in ast.walk(sources.module(path)):
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        for decorator in node.decorator_list:
            match decorator:
                case ast.Call(
                    func=ast.Attribute(value=ast.Name(id=router), attr=method), args=[ast.Constant(value=str(own)), *_]
                ) if method == "post" or (method == "route" and "'POST'" in ast.unparse(decorator)):
                    whole = _python_prefix(router, path, sources) + own
                    yield Route(whole, decorator.lineno, _python_fields(node, path, sources))


def _python_prefix(router: str, path: str, sources: Sources) -> str:
    """Join the prefix under which a router is included, and its own."""
    prefix = r"(?:[^()]|\([^()]*\)){0,400}?prefix *= *['\"]([^'\"]*)"
    own = re.search(rf"\b{router} *= *(?:\w+\.)?(?:APIRouter|Blueprint)\({prefix}", sources.text(path))
    module = posixpath.basename(path).removesuffix(".py")
    name = rf"(?:{re.escape(module)}(?:\.|_){router}" + (")" if router in ("router", "bp") else f"|{router})")
    including = re.compile(rf"\.(include_router|register_blueprint)\(\s*{name}\b{prefix}")
    outer = next(filter(None, (including.search(sources.text(one)) for one in _python_files(sources))), None)
    is_replaced = outer and outer[1] == "register_blueprint"
    return (outer[2] if outer else "") + (own[1] if own and not is_replaced else "")


def _python_files(sources: Sources) -> list[str]:
    return [path for path in sources.paths if path.endswith(".py")]


def _python_fields(handler: ast.FunctionDef | ast.AsyncFunctionDef, path: str, sources: Sources) -> list[str]:
    for argument in handler.args.args:
        if isinstance(argument.annotation, ast.Name) and (fields := _model(argument.annotation.id, path, sources)):
            return fields
    return list(dict.fromkeys(_FLASK_FIELD.findall(ast.unparse(handler))))


def _model(name: str, path: str, sources: Sources, depth: int = 3) -> list[str]:
    """Return the fields of a pydantic model that are required, or that may take the question."""
    file = next((one for one in [path, *_python_files(sources)] if f"class {name}(" in sources.text(one)), None)
    fields: list[str] = []
    for node in ast.walk(sources.module(file)) if file and depth else ():
        if isinstance(node, ast.ClassDef) and node.name == name:
            for base in node.bases:
                fields += _model(ast.unparse(base), file or path, sources, depth - 1)
            for line in node.body:
                match line:
                    case ast.AnnAssign(target=ast.Name(id=field), value=default) if default is None or field in (
                        "messages",
                        *QUESTION_NAMES,
                    ):
                        fields.append(field)
    return list(dict.fromkeys(fields))


def javascript_routes(path: str, sources: Sources) -> Iterator[Route]:
    text = sources.text(path)
    if place := _NEXT_ROUTE.fullmatch(path):
        handler = re.search(r"export (?:const|(?:async )?function) POST\b" if not place[3] else "export default", text)
        if handler:
            url = re.sub(r"/\([^/]*\)", "", place[2] or place[3] or "/")  # A group in brackets is no part of the URL.
            line = text.count("\n", 0, handler.start()) + 1
            yield Route(url, line, _javascript_fields(text[handler.start() :]), place[1] or "")
    elif ".post(" in text and re.search(r"""['"](express|hono)['"]""", text):
        tokens = sources.tokens(path)
        for index, token in enumerate(tokens.all):
            is_post = token.word == "(" and (tokens[index - 2].word, tokens[index - 1].word) == (".", "post")
            if is_post and tokens[index + 1].kind is Kind.STRING and (own := tokens.text(index + 1)).startswith("/"):
                fields = _javascript_fields(text[token.start : tokens[tokens.closer[index]].end])
                whole = (_mount(path, tokens[index - 3].word, sources) + own).rstrip("/")
                yield Route(whole or "/", tokens.line_at(token.start), fields)


def _mount(path: str, router: str, sources: Sources) -> str:
    """Return the path under which a router is mounted, in its own file or in one that imports it."""
    stem = re.escape(posixpath.basename(re.sub(r"(/index)?\.\w+$", "", path)))
    importing = re.compile(rf"""(\w+)\s*\}}?\s*(?:from|= require\()\s*['"]\.[^'"]*/{stem}(?:/index)?(?:\.\w+)?['"]""")
    for file in (one for one in sources.paths if one.endswith(javascript.SUFFIXES)):
        text = sources.text(file)
        for name in (
            [router] if file == path else importing.findall(text) if ".use(" in text or ".route(" in text else ()
        ):
            if found := re.search(rf"""\.(?:use|route)\(\s*['"](/[^'"]*)['"],[^;\n]*\b{re.escape(name)}\s*\)""", text):
                return found[1].rstrip("/")
    return ""


def _javascript_fields(handler: str) -> list[str]:
    fields = []
    for pattern, single in _JAVASCRIPT_FIELDS.findall(handler):
        fields += [single] if single else re.findall(r"(?:^|,)\s*(\w+)\s*(?=[,:]|$)", pattern)
    # A field into which the handler reaches is an object, and cannot take the query as it is.
    objects = set(re.findall(r"\b(\w+)\??\.(?:content|parts|role)\b", handler))
    return [f"{name} (an object)" if name in objects else name for name in dict.fromkeys(fields)]
