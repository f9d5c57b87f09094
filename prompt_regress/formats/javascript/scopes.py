"""Find what a file, a function, an object or a class declares, and where each value starts."""

from collections.abc import Iterator
from typing import NamedTuple

from prompt_regress.formats.javascript.tokens import Kind, Tokens

_VARIABLES = ("const", "let", "var")
_ENDS_A_TYPE = (";", "export", "function", "class", *_VARIABLES)
_ASSIGNING = ("=", "+=", "||=", "&&=", "??=", "++", "--", "-=", "*=")
_CHANGING = ("push", "unshift", "pop", "shift", "splice", "sort", "reverse", "fill")
_MAX_TYPE = 200  # tokens outside brackets


class Scope:
    def __init__(self, tokens: Tokens, start: int, end: int, outer: "Scope | None" = None) -> None:
        self.tokens, self.start, self.end, self.outer = tokens, start, end, outer
        self.values: dict[str, int] = {}  # Each name has the index at which its value starts.
        self.unknown: set[str] = set()  # Parameters and the like hide the outer scope's names.
        self.reassignable: set[str] = set()
        self._declared_at: set[int] = set()
        keyword = ""
        for index in tokens.level(start, end):
            word, previous = tokens[index].word, tokens[index - 1].word
            if word in _VARIABLES or word == ";":
                keyword = word
            elif previous in _VARIABLES or (
                previous == "," and keyword in _VARIABLES and tokens[index + 1].word == "="
            ):
                self._declare(index, keyword)
            elif previous in ("function", "class") and tokens[index].kind is Kind.NAME:
                if tokens[index - 2].word not in ("=", "."):
                    self.values[word] = index - 1
            elif (previous, word) == ("export", "default"):
                self.values["default"] = index + 1
            elif word == "=" and "exports" in (previous, tokens[index - 3].word):
                self._export(index)

    def _declare(self, index: int, keyword: str) -> None:
        name, sign = self.tokens[index].word, after_type(self.tokens, index + 1)
        if name in ("{", "["):
            self.unknown.update(names_in(self.tokens, index))
        elif self.tokens[sign].word == "=" and name not in self.values:
            self.values[name] = sign + 1
            self._declared_at.add(index)
        else:
            self.unknown.add(name)
        if keyword != "const":
            self.reassignable.add(name)

    def _export(self, sign: int) -> None:
        """Take in `exports.NAME = ...` and `module.exports = ...`."""
        name = self.tokens[sign - 1].word
        found = {"default" if name == "exports" else name: sign + 1}
        if name == "exports" and self.tokens[sign + 1].word == "{":
            found = members(self.tokens, sign + 1)
        self.values |= {key: start for key, start in found.items() if not self._is_declared(key)}

    def _is_declared(self, name: str) -> bool:
        return name in self.values and "exports" not in (self.tokens[self.values[name] - n].word for n in (2, 4))

    def owner(self, name: str) -> "Scope | None":
        if name in self.values or name in self.unknown:
            return self
        return self.outer.owner(name) if self.outer else None

    def change_of(self, name: str, uses: list[int]) -> int | None:
        """Return the index of a use that changes the value, as `NAME += ...` or `NAME.push(...)` does."""
        tokens = self.tokens
        for index in uses:
            previous = tokens[index - 1].word
            if not self.start <= index < self.end or index in self._declared_at or previous == ".":
                continue
            end = index + 1
            while tokens[end].word in (".", "["):
                end = end + 2 if tokens[end].word == "." else tokens.after(end)
            if end == index + 1:
                is_assigned = name in self.reassignable and tokens[end].word in _ASSIGNING
                if (is_assigned and previous not in ("const", "let")) or tokens[index - 2].word == "assign":
                    return index
            elif tokens[end].word in _ASSIGNING or tokens[end - 1].word in _CHANGING or previous == "delete":
                return index
        return None


class Function(NamedTuple):
    parameters: frozenset[str]
    body: int  # the index of its `{`, or of an arrow's expression


def function_at(tokens: Tokens, index: int) -> Function | None:
    """Read the head of a function, an arrow or, from its parameters on, a method."""
    index += tokens[index].word == "async"
    if tokens[index].word == "function":
        index += 1 + (tokens[index + 1].kind is Kind.NAME)
    if tokens[index].kind is Kind.NAME and tokens[index + 1].word == "=>":
        return Function(frozenset([tokens[index].word]), index + 2)
    if tokens[index].word != "(":
        return None
    end = after_type(tokens, tokens.after(index), until=("=>", "{"))
    if tokens[end].word not in ("=>", "{"):
        return None
    return Function(frozenset(names_in(tokens, index)), end + (tokens[end].word == "=>"))


def names_in(tokens: Tokens, opener: int) -> Iterator[str]:
    """Yield the names that parameters or a pattern may bind."""
    for index in range(opener, tokens.after(opener)):
        if tokens[index].kind is Kind.NAME and tokens[index - 1].word not in ("=", "typeof"):
            yield tokens[index].word


def after_type(tokens: Tokens, index: int, until: tuple[str, ...] = ("=",)) -> int:
    """Pass over a type annotation, if one starts here."""
    if tokens[index].word != ":":
        return index
    for _ in range(_MAX_TYPE):
        index = tokens.after(index)
        token, is_operand = tokens[index], tokens[index - 1].word in (":", "<", "|", "&", ",")
        is_next_statement = token.kind is Kind.NAME and token.starts_line and token.follows_value
        if (token.word in until and not is_operand) or token.word in _ENDS_A_TYPE or is_next_statement:
            break
    return index


def members(tokens: Tokens, opener: int) -> dict[str, int]:
    """Return where the value of each key of an object starts. A spread may replace any key before it."""
    found: dict[str, int] = {}
    for index in tokens.level(opener + 1, tokens.closer[opener]):
        if index > opener + 1 and tokens[index - 1].word != ",":
            continue
        following = tokens[index + 1].word
        if tokens[index].word == "...":
            found = dict.fromkeys([*found, "..."], index)
        elif tokens[index].kind in (Kind.NAME, Kind.STRING, Kind.NUMBER):
            found[tokens.text(index)] = index + {":": 2, "(": 1}.get(following, 0)
        else:
            found["..."] = index
    return found


def fields(tokens: Tokens, keyword: int) -> dict[str, int]:
    """Return where the value of each field and method of a class starts."""
    head = tokens.level(keyword, min(keyword + _MAX_TYPE, len(tokens.all)))
    opener = next((index for index in head if tokens[index].word == "{"), None)
    found: dict[str, int] = {}
    for index in tokens.level(opener + 1, tokens.closer[opener]) if opener else ():
        token, previous = tokens[index], tokens[index - 1].word
        is_first = previous in ("{", "}", ";", "static", "readonly", "public", "private", "protected", "async")
        if token.kind is Kind.NAME and (is_first or (token.starts_line and token.follows_value)):
            sign = after_type(tokens, index + 1)
            if tokens[sign].word in ("=", "("):
                found[token.word] = sign + (tokens[sign].word == "=")
    return found
