"""List every literal of a source, with its place and what it belongs to."""

from collections.abc import Iterator
from typing import NamedTuple

from prompt_regress.formats.javascript.tokens import Kind, Tokens

_DECLARING = ("const", "let", "var", "function", "class", "enum", "interface", "type")
_NO_CALL = ("if", "for", "while", "switch", "catch", "function", "async")
_MAX_CALLEE = 8  # names, as in `client.chat.completions.create`
_QUOTED = (Kind.STRING, Kind.JSX_STRING)


class Part(NamedTuple):
    """A stretch of text without `${...}`. Its range is that of its spelling in the source."""

    text: str
    start: int
    end: int


class Literal(NamedTuple):
    """A string, a template, or text in JSX. A literal inside a template's `${...}` is listed by itself."""

    kind: Kind
    start: int  # The range takes in the quotes.
    end: int
    first_line: int
    parts: tuple[Part, ...]  # A template has one more than it has `${...}`.
    names: tuple[str, ...]  # of the declarations, keys and attributes around it, outermost first
    call: str  # that it is an argument of, or its tag, such as `console.log`; else empty


class _Level:
    """What is known inside one pair of brackets."""

    def __init__(self, opener: str, outer_names: tuple[str, ...], call: str) -> None:
        self.opener, self.outer_names, self.call = opener, outer_names, call
        self.name = ""
        self.open_angles = 0  # A comma in `Record<a, b>` ends nothing.

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.outer_names, self.name) if self.name else self.outer_names


def literals(tokens: Tokens) -> Iterator[Literal]:
    """Yield the literals in the order in which they start."""
    levels, closers = [_Level("{", (), "")], set(tokens.closer.values())
    for index, token in enumerate(tokens.all):
        level = levels[-1]
        if index in closers:
            levels.pop()
        elif index in tokens.closer:
            call = _callee(tokens, index) if token.word in ("(", "`") else ""
            is_body = token.word == "{" and tokens[index - 1].word in (")", "=>")
            levels.append(_Level(token.word, level.names, "" if is_body else call or level.call))
            if token.word == "`":
                yield _literal(tokens, index, levels[-1])
        else:
            if token.kind is Kind.JSX_TEXT or token.kind in _QUOTED:
                yield _literal(tokens, index, level)
            _follow_names(tokens, index, level)


def _literal(tokens: Tokens, index: int, level: _Level) -> Literal:
    last = tokens.after(index) - 1
    inner = [n for n in tokens.level(index + 1, last) if tokens[n].kind is Kind.TEMPLATE_TEXT] or [index]
    kind, start, end = tokens[inner[0]].kind, tokens[index].start, tokens[last].end
    quote = int(kind in _QUOTED)
    parts = tuple(Part(tokens.text(n), tokens[n].start + quote, tokens[n].end - quote) for n in inner)
    return Literal(kind, start, end, tokens.line_at(start), parts, level.names, level.call)


def _callee(tokens: Tokens, opener: int) -> str:
    names: list[str] = []
    index = opener - 1
    while tokens[opener].follows_value and tokens[index].kind is Kind.NAME and len(names) < _MAX_CALLEE:
        names.insert(0, tokens[index].word)
        if tokens[index - 1].word not in (".", "?."):
            return "" if names[0] in _NO_CALL or tokens[index - 1].word == "function" else ".".join(names)
        index -= 2
    return ".".join(names)


def _follow_names(tokens: Tokens, index: int, level: _Level) -> None:
    previous, token, following = tokens[index - 1], tokens[index], tokens[index + 1]
    starts_statement = token.kind is Kind.NAME and token.starts_line and token.follows_value
    if token.word == ";" or starts_statement or (token.word == "," and not level.open_angles):
        level.name, level.open_angles = "", 0
    if level.opener == "<":
        if token.kind is Kind.NAME or token.word == ">":
            level.name = token.word if following.word == "=" else ""
    elif token.word == "<" and previous.end == token.start:
        level.open_angles += 1
    elif token.word == ">" and level.open_angles:
        level.open_angles -= 1
    elif token.kind is Kind.NAME and previous.word in _DECLARING:
        is_value = previous.word == "function" and tokens[index - 2].word in ("=", ":")
        level.name = level.name if is_value else token.word
    elif not level.name and token.kind in (Kind.NAME, Kind.STRING) and _gives_name(tokens, index, level):
        level.name = tokens.text(index)


def _gives_name(tokens: Tokens, index: int, level: _Level) -> bool:
    """Tell whether this is what is assigned to, a key, or a method."""
    following = tokens[index + 1].word
    if following in ("=", "+="):
        return True
    if level.opener != "{" or tokens[index - 1].word in ("?", ".", "case") or tokens[index].word in _NO_CALL:
        return False
    return following == ":" or (following == "(" and tokens[tokens.after(index + 1)].word in ("{", ":"))
