"""A lexer for JavaScript, TypeScript and JSX. It passes over the source once, and never goes back."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from prompt_regress.errors import UserError

MAX_NESTING = 250

_SPACE = re.compile(r"(?:[\s\ufeff]++|//[^\n]*+|/\*.*?\*/|\A#![^\n]*+)*+", re.DOTALL)
_CODE = re.compile(
    r"""(?P<NAME>(?:[^\W\d]|[$#])[\w$]*+)
    |(?P<NUMBER>\.?\d[\w.]*+)
    |(?P<STRING>"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+')
    |(?P<SIGN>=>|\.\.\.|\?\.(?!\d)|[=!]==?|\+\+|--|<<|<=|(?:\?\?|&&|\|\||[-+*%&|^])=?|.)""",
    re.VERBOSE | re.DOTALL,
)
_REGEX = re.compile(r"/(?:[^/\\\[\n]++|\\.|\[(?:[^\]\\\n]++|\\.)*+\])++/\w*+")
_TEMPLATE_TEXT = re.compile(r"(?:[^`\\$]++|\\.|\$(?!\{))*+", re.DOTALL)
_ELEMENT = re.compile(r"<(?:>|((?:[^\W\d]|\$)[\w$.:-]*+)\s*+(>|,|=|extends\s|[\w$]++\s*+(?:,|extends\s))?)")
_IN_TAG = re.compile(r"""(?P<NAME>[\w$][\w$.:-]*+)|(?P<JSX_STRING>"[^"]*+"|'[^']*+')|(?P<SIGN>/>|=>|.)""", re.DOTALL)
_JSX_TEXT = re.compile(r"[^<{]*+")
_END_TAG = re.compile(r"</\s*+([\w$.:-]*+)\s*+>")
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,8})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_CLOSERS = {"(": ")", "[": "]", "{": "}", "${": "}"}
_BEFORE_A_VALUE = frozenset(
    {"return", "typeof", "case", "default", "do", "else", "in", "of", "instanceof", "new", "delete", "void", "throw"}
    | {"yield", "await"}
)


class Kind(Enum):
    NAME = auto()
    NUMBER = auto()
    STRING = auto()
    SIGN = auto()
    REGEX = auto()
    TEMPLATE_TEXT = auto()  # One stands before and after each `${...}`, even if it is empty.
    JSX_STRING = auto()
    JSX_TEXT = auto()
    END = auto()


class Token(NamedTuple):
    kind: Kind
    start: int
    end: int
    word: str  # as a name or a sign is written; empty for other kinds, so that no text passes for code
    starts_line: bool = False
    follows_value: bool = False


class Tokens:
    """The tokens of a source. Brackets, a template's backticks and an element's `<` and `</>` come in pairs."""

    def __init__(self, source: str, jsx: bool) -> None:
        self.source = source
        self._line_starts = [0, *(found.end() for found in re.finditer("\n", source))]
        lexer = _Lexer(source, jsx)
        self.all, self.closer = lexer.tokens, lexer.closer
        self._end = Token(Kind.END, len(source), len(source), "", True, True)

    def __getitem__(self, index: int) -> Token:
        return self.all[index] if 0 <= index < len(self.all) else self._end

    def written(self, index: int) -> str:
        return self.source[self[index].start : self[index].end]

    def text(self, index: int) -> str:
        """Return what a token says, without its quotes and escapes. JSX has no escapes, and its entities stay."""
        kind, written = self[index].kind, self.written(index)
        inner = written[1:-1] if kind in (Kind.STRING, Kind.JSX_STRING) else written
        return unescaped(inner) if kind in (Kind.STRING, Kind.TEMPLATE_TEXT) else inner

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def after(self, index: int) -> int:
        """Return the index that follows a token or, if it opens a pair, the whole pair."""
        return self.closer.get(index, index) + 1

    def level(self, start: int, end: int) -> Iterator[int]:
        """Yield the indexes of a range, but for what is inside pairs."""
        while start < end:
            yield start
            start = self.after(start)


def unescaped(written: str) -> str:
    def meaning(escape: re.Match[str]) -> str:
        if digits := escape[1] or escape[2] or escape[3]:
            return chr(code) if (code := int(digits, 16)) <= 0x10FFFF else "\ufffd"
        return _ESCAPED.get(escape[4], escape[4])

    if "\\" not in written:
        return written
    # Two escapes may be the halves of one character.
    return _ESCAPE.sub(meaning, written).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class _Mode(Enum):
    CODE = auto()
    TEMPLATE = auto()
    TAG = auto()
    TYPE_IN_TAG = auto()
    CHILDREN = auto()


class _Lexer:
    def __init__(self, source: str, jsx: bool) -> None:
        self.source, self.jsx = source, jsx
        self.tokens: list[Token] = []
        self.closer: dict[int, int] = {}
        self.open: list[tuple[int, _Mode]] = []
        self.at = 0
        self.starts_line = True
        self.follows_value = False  # Then `/` divides and `<` compares.
        self.ended_elements = set(_END_TAG.findall(source)) if jsx else set()
        steps = {_Mode.CODE: self._code, _Mode.TEMPLATE: self._template, _Mode.CHILDREN: self._children}
        while self.at < len(source):
            steps.get(self.open[-1][1] if self.open else _Mode.CODE, self._tag)()
        if self.open:
            opener = self.tokens[self.open[-1][0]]
            raise self._error(f"this {opener.word} is never closed", opener.start)

    def _error(self, problem: str, offset: int) -> UserError:
        return UserError(problem, "Mend the code.", line=self.source.count("\n", 0, offset) + 1)

    def _add(self, kind: Kind, end: int, is_value: bool = False, word: str = "") -> None:
        word = word or (self.source[self.at : end] if kind in (Kind.NAME, Kind.SIGN) else "")
        self.tokens.append(Token(kind, self.at, end, word, self.starts_line, self.follows_value))
        self.at, self.starts_line, self.follows_value = end, False, is_value

    def _push(self, length: int, mode: _Mode) -> None:
        if len(self.open) == MAX_NESTING:
            raise self._error(f"the code is nested more than {MAX_NESTING} deep", self.at)
        self.open.append((len(self.tokens), mode))
        self._add(Kind.SIGN, self.at + length)

    def _pop(self, end: int, word: str = "") -> None:
        opener = self.open.pop()[0]
        self.closer[opener] = len(self.tokens)
        ends_condition = self._word(opener - 1) in ("if", "while", "for") and self._word(opener - 2) != "."
        self._add(Kind.SIGN, end, not ends_condition, word)

    def _word(self, index: int) -> str:
        return self.tokens[index].word if index >= 0 else ""

    def _next(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Pass over spaces and comments, and match what follows."""
        space = _SPACE.match(self.source, self.at)
        assert space
        self.at, self.starts_line = space.end(), "\n" in space[0]
        if self.source.startswith("/*", self.at):
            raise self._error("this comment is never closed", self.at)
        return pattern.match(self.source, self.at)

    def _code(self) -> None:
        if not (found := self._next(_CODE)):
            return
        word, previous = found[0], self._word(len(self.tokens) - 1)
        takes_value = not self.follows_value or (previous == "}" and self.starts_line)
        if found.lastgroup != "SIGN":
            is_keyword = word in _BEFORE_A_VALUE and previous not in (".", "?.")
            self._add(Kind[str(found.lastgroup)], found.end(), not is_keyword)
        elif word in "([{":
            self._push(1, _Mode.CODE)
        elif word in ")]}":
            if not self.open or _CLOSERS[self._word(self.open[-1][0])] != word:
                raise self._error(f"this {word} closes nothing", self.at)
            self._pop(found.end())
        elif word == "`":
            self._push(1, _Mode.TEMPLATE)
        elif word in "\"'":
            raise self._error("this string is never closed", self.at)
        elif word == "/" and takes_value:
            if not (regex := _REGEX.match(self.source, self.at)):
                raise self._error("this regular expression is never closed", self.at)
            self._add(Kind.REGEX, regex.end(), True)
        elif word == "<" and takes_value and self._is_element():
            self._push(1, _Mode.TAG)
        else:
            is_postfix = word in ("++", "--", "!") and self.follows_value and not self.starts_line
            self._add(Kind.SIGN, found.end(), is_postfix)

    def _is_element(self) -> bool:
        """Tell an element from type parameters, as in `<T,>(a: T) => a` or `type F = <T>(a: T) => T`."""
        found = _ELEMENT.match(self.source, self.at) if self.jsx else None
        return bool(found and (not found[2] or (found[2] == ">" and found[1] in self.ended_elements)))

    def _template(self) -> None:
        text = _TEMPLATE_TEXT.match(self.source, self.at)
        assert text
        self._add(Kind.TEMPLATE_TEXT, text.end())
        if self.source.startswith("`", self.at):
            self._pop(self.at + 1)
        elif self.source.startswith("${", self.at):
            self._push(2, _Mode.CODE)
        else:
            self.at = len(self.source)

    def _tag(self) -> None:
        if not (found := self._next(_IN_TAG)):
            return
        opener, mode = self.open[-1]
        if found[0] == "{":
            self._push(1, _Mode.CODE)
        elif found[0] == "<":
            self._push(1, _Mode.TYPE_IN_TAG)
        elif found[0] == "/>" or (found[0] == ">" and mode is _Mode.TYPE_IN_TAG):
            self._pop(found.end(), "</>")
        elif found[0] in ("'", '"'):
            raise self._error("this string is never closed", self.at)
        else:
            self._add(Kind[str(found.lastgroup)], found.end())
            if found[0] == ">":
                self.open[-1] = (opener, _Mode.CHILDREN)

    def _children(self) -> None:
        text = _JSX_TEXT.match(self.source, self.at)
        assert text
        if text[0].strip():
            self._add(Kind.JSX_TEXT, text.end())
        self.at = text.end()
        if end_tag := _END_TAG.match(self.source, self.at):
            self._pop(end_tag.end(), "</>")
        elif self.at < len(self.source):
            self._push(1, _Mode.TAG if self.source[self.at] == "<" else _Mode.CODE)
