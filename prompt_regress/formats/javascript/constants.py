"""Work out the value of a constant, or of a function that only returns one, without running the source."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from prompt_regress.errors import UserError
from prompt_regress.formats.javascript.scopes import Function, Scope, fields, function_at, members
from prompt_regress.formats.javascript.tokens import Kind, Tokens, unescaped

_MARK = "\0"  # In a text, a variable's name stands between two of these.
_MAX_WORK = 20_000_000  # characters that are put together for one value
_STEP = 100  # What one step counts for, so that an empty text is not free.
_KEYWORDS = {"true": True, "false": False, "null": None}
_TRIMS = {"trim": str.strip, "trimStart": str.lstrip, "trimEnd": str.rstrip}
_DEDENTS = ("dedent", "outdent", "endent", "stripIndent")
_ENDS = (";", ",", ")", "]", "}", "@")
_VARIABLE = re.compile(r"[^\W\d]\w*(\.\w+)*")
_PROSE = re.compile(r"\w\s+\w+\s+\w|[\u3040-\u9fff]{4}")


class NotLiteral(UserError):
    """Only running the code tells the value."""


class NoSuchName(Exception):
    pass


class _Object(NamedTuple):
    """An object whose values are read on demand, since code under one key must not spoil the others."""

    starts: dict[str, int]
    scope: Scope


class _Closure(NamedTuple):
    function: Function
    scope: Scope


class Constants:
    """The values of one source. `placeholder` spells a variable, which is a name whose value the source lacks."""

    def __init__(self, tokens: Tokens, placeholder: Callable[[str], str]) -> None:
        self.tokens, self.placeholder = tokens, placeholder
        self.file = Scope(tokens, 0, len(tokens.all))
        self._uses: dict[str, list[int]] = defaultdict(list)
        for index, token in enumerate(tokens.all):
            if token.kind is Kind.NAME:
                self._uses[token.word].append(index)
        self._known: dict[int, Any] = {}
        self._filled: dict[int, str] = {}  # the text of each `${...}` that was read, by its index
        self._work = 0

    def names(self) -> list[str]:
        """List the names that a pointer could refer to, down to the keys of objects."""

        def below(path: str, start: int, depth: int) -> Iterator[str]:
            keys = self._keys(start) if depth else {}
            if not keys:
                yield path
            for key in (key for key in keys if "." not in key):
                yield from below(f"{path}.{key}", keys[key], depth - 1)

        return [path for name, start in self.file.values.items() for path in below(name, start, 3)]

    def value(self, path: str) -> Any:
        """Return the text or the JSON data at a dotted name."""
        name, *keys = path.split(".")
        if name not in self.file.values:
            raise NoSuchName
        start, self._work = self.file.values[name], 0
        try:
            self._check_unchanged(name, self.file)
            is_passed = bool(keys) and self._argument(start) is not None
            value = _Object(self._keys(start), self.file) if is_passed else self._whole(start, self.file)
            for key in keys:
                if not isinstance(value, _Object) or key not in value.starts:
                    raise NoSuchName
                value = self._member(value, key, start)
            return self._plain(self._result(value) if isinstance(value, _Closure) else value, start)
        except RecursionError:
            raise self._refusal(start, "it refers to itself, or is nested too deep") from None

    def source_as_read(self) -> str:
        """Return the source with the same lines, but spelled like the values that were read, to find their lines in."""
        source, pieces, at = self.tokens.source, [], 0
        for index, text in sorted(self._filled.items()):
            start, end = self.tokens[index].start, self.tokens[self.tokens.closer[index]].end
            if start >= at and "\n" not in text and "\n" not in source[start:end]:
                pieces += [source[at:start], self._plain(text, index)]
                at = end
        return re.sub(r"""\\([`$'"\\])""", r"\1", "".join(pieces) + source[at:])

    def _keys(self, start: int) -> dict[str, int]:
        if self.tokens[start].word == "class":
            return fields(self.tokens, start)
        opener = start if self.tokens[start].word == "{" else self._argument(start)
        return {} if opener is None else members(self.tokens, opener)

    def _argument(self, index: int) -> int | None:
        """Find the object in `new Agent({...})` or `tool({...})`, into which a pointer may reach."""
        index += self.tokens[index].word == "new"
        while self.tokens[index + 1].word == ".":
            index += 2
        is_call = self.tokens[index].kind is Kind.NAME and not function_at(self.tokens, index)
        return index + 2 if is_call and [self.tokens[index + n].word for n in (1, 2)] == ["(", "{"] else None

    def _refusal(self, index: int, reason: str = "") -> NotLiteral:
        start = self.tokens[index].start
        code = self.tokens.source[start : start + 40].partition("\n")[0].strip()
        return NotLiteral(
            f"this cannot be read without running the code: {reason or code or 'it ends too soon'}",
            "Point at a string or a template literal, or test the code that builds the prompt with `app`.",
            line=self.tokens.line_at(start),
        )

    def _spend(self, characters: int, index: int) -> None:
        self._work += characters
        if self._work > _MAX_WORK:
            raise self._refusal(index, "its value is too large")

    def _plain(self, value: Any, index: int) -> Any:
        self._spend(_STEP + (len(value) if isinstance(value, str) else 0), index)
        if isinstance(value, _Closure):
            raise self._refusal(value.function.body, "a function stands where data should")
        if isinstance(value, _Object):
            return {key: self._plain(self._member(value, key, index), index) for key in value.starts}
        if isinstance(value, list):
            return [self._plain(item, index) for item in value]
        if isinstance(value, str):
            return "".join(self.placeholder(part) if n % 2 else part for n, part in enumerate(value.split(_MARK)))
        return value

    def _whole(self, start: int, scope: Scope) -> Any:
        """Read an expression that nothing may follow but the next one."""
        if start not in self._known:
            if function := function_at(self.tokens, start):
                return _Closure(function, scope)
            if self.tokens[start].word == "class":
                return _Object(fields(self.tokens, start), scope)
            value, end = self._sum(start, scope)
            token = self.tokens[end]
            if not (token.word in _ENDS or (token.starts_line and token.kind in (Kind.NAME, Kind.END))):
                raise self._refusal(end)
            self._known[start] = value
        return self._known[start]

    def _sum(self, start: int, scope: Scope) -> tuple[Any, int]:
        value, end = self._chain(start, scope)
        if self.tokens[end].word != "+":
            return value, end
        operands = [value]
        while self.tokens[end].word == "+":
            value, end = self._chain(end + 1, scope)
            operands.append(value)
        if not any(isinstance(one, str) and not _variable(one) for one in operands[:2]):  # It may add numbers.
            raise self._refusal(start)
        return self._joined("", operands, start), end

    def _joined(self, joint: str, values: list[Any], index: int) -> str:
        if not all(isinstance(value, str | int | float) for value in values):
            raise self._refusal(index)
        texts = [value if isinstance(value, str) else json.dumps(value) for value in values]
        self._spend(sum(len(text) + len(joint) for text in texts), index)
        return joint.join(texts)

    def _chain(self, start: int, scope: Scope) -> tuple[Any, int]:
        """Read a value with the keys, calls and casts that follow it."""
        tokens = self.tokens
        value, index = self._first(start, scope)
        while True:
            self._spend(_STEP, index)
            word = tokens[index].word
            if word == "." and tokens[index + 2].word == "(":
                value, index = self._method(value, index + 1, scope), tokens.after(index + 2)
            elif word == ".":
                value, index = self._member(value, tokens[index + 1].word, start), index + 2
            elif word == "[":
                value, index = self._member(value, self._whole(index + 1, scope), start), tokens.after(index)
            elif word == "(" and isinstance(value, _Closure) and not value.function.parameters:
                value, index = self._result(value), tokens.after(index)
            elif word in ("as", "satisfies"):
                index = self._after_cast(index + 1)
            elif word in ("(", "`"):
                raise self._refusal(start)
            else:
                return value, index

    def _after_cast(self, index: int) -> int:
        tokens, angles = self.tokens, 0
        index = tokens.after(index + (tokens[index].word == "readonly"))
        while tokens[index].kind is not Kind.END and (angles or tokens[index].word in (".", "<", "[")):
            angles += (tokens[index].word == "<") - (tokens[index].word == ">")
            index = tokens.after(index + (tokens[index].word == "."))
        return index

    def _first(self, index: int, scope: Scope) -> tuple[Any, int]:
        tokens = self.tokens
        token, end = tokens[index], tokens.after(index)
        if token.kind is Kind.STRING:
            return self._unmarked(tokens.text(index), index), end
        if token.kind is Kind.NUMBER and re.fullmatch(r"(0|[1-9][0-9_]{0,14})(\.[0-9]{1,4})?", tokens.written(index)):
            number = float(tokens.written(index).replace("_", ""))
            return int(number) if number.is_integer() else number, end
        if token.word == "`":
            return self._template(index, scope), end
        if token.word == "[":
            return self._items(index, scope), end
        if token.word == "{":
            return _Object(members(tokens, index), scope), end
        if token.word == "(" and len(inner := self._items(index, scope)) == 1:
            return inner[0], end
        if token.word in _KEYWORDS:
            return _KEYWORDS[token.word], end
        if token.kind is not Kind.NAME or token.word in ("new", "await", "typeof", "undefined"):
            raise self._refusal(index)
        dotted = f"{token.word}{tokens[end].word}{tokens[end + 1].word}"
        if dotted == "String.raw" and tokens[end + 2].word == "`":
            return self._template(end + 2, scope, token.word), tokens.after(end + 2)
        if dotted == "Object.freeze" and tokens[end + 2].word == "(":
            return self._first(end + 2, scope)
        if token.word in _DEDENTS and tokens[end].word == "`":
            return self._template(end, scope, token.word), tokens.after(end)
        if token.word in _DEDENTS and tokens[end].word == "(":
            return _dedented(self._joined("", self._items(end, scope), index), token.word).strip(), tokens.after(end)
        return self._named(index, scope), end

    def _unmarked(self, text: str, index: int) -> str:
        if _MARK in text:
            raise self._refusal(index, "the text has a NUL character")
        return text

    def _template(self, opener: int, scope: Scope, tag: str = "") -> str:
        inner = list(self.tokens.level(opener + 1, self.tokens.closer[opener]))
        texts = [self._unmarked(self.tokens.written(index), index) for index in inner[::2]]
        if tag in _DEDENTS:
            texts = _dedented(_MARK.join(texts), tag).split(_MARK)
        if tag != "String":
            texts = [self._unmarked(unescaped(text), opener) for text in texts]
        pieces = texts[:1]
        for index, text in zip(inner[1::2], texts[1:], strict=True):
            self._filled[index] = self._joined("", [self._whole(index + 1, scope)], index)
            pieces += [self._filled[index], text]
        whole = self._joined("", pieces, opener)
        return whole.strip() if tag in _DEDENTS else whole

    def _items(self, opener: int, scope: Scope) -> list[Any]:
        items: list[Any] = []
        index = opener + 1
        while index < self.tokens.closer[opener]:
            is_spread = self.tokens[index].word == "..."
            value, end = self._sum(index + is_spread, scope)
            if is_spread and not isinstance(value, list):
                raise self._refusal(index)
            if end != self.tokens.closer[opener] and self.tokens[end].word != ",":
                raise self._refusal(end)
            items += value if is_spread else [value]
            self._spend(_STEP * len(value) if is_spread else 0, index)
            index = end + 1
        return items

    def _named(self, index: int, scope: Scope) -> Any:
        """Return a constant's value, or else a variable. Wording that only code gives must not hide in a variable."""
        name = self.tokens[index].word
        if owner := scope.owner(name):
            self._check_unchanged(name, owner)
        if owner and name in owner.values:
            try:
                return self._whole(owner.values[name], owner)
            except NotLiteral:
                if self._work > _MAX_WORK or self._has_prose(owner.values[name], owner):
                    raise
        if not _VARIABLE.fullmatch(name):
            raise self._refusal(index)
        return f"{_MARK}{name}{_MARK}"

    def _has_prose(self, start: int, scope: Scope) -> bool:
        tokens = self.tokens
        for index in tokens.level(start, scope.end):
            token = tokens[index]
            if token.word == ";" or (token.kind is Kind.NAME and token.starts_line and token.follows_value):
                break
            self._spend(_STEP * (tokens.after(index) - index), index)
            for inner in range(index, tokens.after(index)):
                if tokens[inner].kind in (Kind.STRING, Kind.TEMPLATE_TEXT) and _PROSE.search(tokens.text(inner)):
                    return True
        return False

    def _check_unchanged(self, name: str, scope: Scope) -> None:
        self._spend(len(self._uses[name]), scope.start)
        if (index := scope.change_of(name, self._uses[name])) is not None:
            raise self._refusal(index, f"{name} is changed here")

    def _member(self, value: Any, key: Any, index: int) -> Any:
        if isinstance(value, _Object) and isinstance(key, str) and key in value.starts:
            self._spend(len(self._uses[key]), index)
            for use in self._uses[key]:
                if self.tokens[use - 2].word == "this" and self.tokens[use + 1].word in ("=", "+="):
                    raise self._refusal(use, f"{key} is changed here")
            return self._whole(value.starts[key], value.scope)
        if isinstance(value, list) and type(key) is int and key < len(value):
            return value[key]
        if (name := _variable(value)) and key != "length" and _VARIABLE.fullmatch(path := f"{name}.{key}"):
            return f"{_MARK}{path}{_MARK}"
        raise self._refusal(index)

    def _method(self, value: Any, index: int, scope: Scope) -> Any:
        name, opener = self.tokens[index].word, index + 1
        if name in _TRIMS and isinstance(value, str) and not _variable(value):
            self._spend(len(value), index)
            return _TRIMS[name](value)
        if name == "join" and isinstance(value, list):
            joint = self._joined("", self._items(opener, scope)[:1] or [","], index)
            return self._joined(joint, value, index)
        is_by_truth = [self.tokens[opener + n].word for n in (1, 2)] == ["Boolean", ")"]
        if name == "filter" and isinstance(value, list) and is_by_truth and not any(map(_variable, value)):
            self._spend(len(value), index)
            return [item for item in value if item or item == []]
        raise self._refusal(index, f".{name}(...)")

    def _result(self, closure: _Closure) -> Any:
        tokens, body = self.tokens, closure.function.body
        is_block = tokens[body].word == "{"
        self._spend(tokens.after(body) - body, body)
        scope = Scope(tokens, body + 1, tokens.closer[body] if is_block else body + 1, closure.scope)
        scope.unknown |= closure.function.parameters
        scope.reassignable |= closure.function.parameters
        if not is_block:
            return self._whole(body, scope)
        returns = [index for index in range(body, scope.end) if tokens[index].word == "return"]
        statements = {tokens[index].word: index for index in tokens.level(scope.start, scope.end)}
        if len(returns) != 1 or "return" not in statements or "if" in statements:
            at = statements.get("if", returns[0] if returns else body)
            raise self._refusal(at, "the function does more than return one text")
        return self._whole(returns[0] + 1, scope)


def readable(constants: Constants) -> Iterator[tuple[str, Any]]:
    """Yield each name whose value can be read, with that value."""
    for name in constants.names():
        with suppress(NotLiteral, NoSuchName):
            yield name, constants.value(name)


def _variable(value: Any) -> str:
    """Return the name of the variable that is all of this value, if there is one."""
    is_alone = isinstance(value, str) and value.startswith(_MARK) and value.find(_MARK, 1) == len(value) - 1
    return str(value[1:-1]) if is_alone else ""


def _dedented(text: str, function: str) -> str:
    """Remove the common indent. Only for `stripIndent` does the line of the opening backtick count."""
    first, *rest = text.split("\n")
    counted = [first, *rest] if function == "stripIndent" else rest
    margin = min((len(line) - len(line.lstrip(" \t")) for line in counted if line.strip()), default=0)
    return "\n".join([first, *(line[margin:] for line in rest)])
