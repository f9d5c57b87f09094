"""Find the JSON objects and their arrays in a text with fences, prose and trailing commas, in linear time."""

import json
import re
from typing import Any

from prompt_regress.formats.lazy_regex import lazy_regex
from prompt_regress.formats.values import MAX_DEPTH, too_deep

_STRING = r'"[^"\\]*(?:\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})[^"\\]*)*"'
_OPENER = lazy_regex(r"""\{(?=\s*["'}\w])|\[""")  # of something that may be a value
_BRACKETS = lazy_regex(r"(\{+)(?=\{)|[\[\]{}]")
_MEANT_AS_JSON = lazy_regex(r"""\{\s*(?:"[^"\n]{0,200}"|'[^'\n]{0,200}'|\w+)\s*:|\[\s*[\[{]""")
_BEFORE_A_PIECE = ('":', "':", ",", "[")
_SURROGATE = lazy_regex(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)
_TOKEN = lazy_regex(
    rf"[ \t\r\n]*({_STRING}|[\[\]{{}}:,]|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|true|false|null)"
)


class Number(float):
    """A number that remembers its spelling, so that a reply's `3.10` is still `3.10` as text."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text


def _integer(text: str) -> int | Number:
    return int(text) if len(text) < 1000 else Number(text)


def _refuse(text: str) -> None:
    raise ValueError(text)


_STRICT = json.JSONDecoder(parse_float=Number, parse_int=_integer, parse_constant=_refuse)
_LENIENT = json.JSONDecoder(parse_float=Number, parse_int=_integer, strict=False)
NOT_JSON = object()


def strict_value(text: str) -> Any:
    """Return the value if the whole text is JSON, else `NOT_JSON`."""
    try:
        return _STRICT.decode(_well_formed(text))
    except ValueError:
        return NOT_JSON
    except RecursionError:
        raise too_deep() from None


def _well_formed(text: str) -> str:
    """Replace each escape that names half of a surrogate pair, which no file or terminal takes."""
    return _SURROGATE.sub(lambda escape: "\ufffd" if escape[1] else escape[0], text) if "\\u" in text else text


def values(text: str) -> list[tuple[int, int, Any]]:
    """Return start, end and value of each outermost object, or array with one. Pieces of a broken one are skipped."""
    found: list[tuple[int, int, list[str]]] = []
    broken: list[int] = []  # for each open bracket of a broken value, how many had been found before it
    pos, has_broken = 0, False
    while bracket := (_BRACKETS if broken else _OPENER).search(text, pos):
        start = bracket.start()
        if bracket.lastindex:  # a row of braces, none of which opens an object
            broken += [len(found)] * len(bracket[0])
            pos = bracket.end()
            continue
        if bracket[0] in "]}":
            if broken:
                del found[broken.pop() :]
            pos = start + 1
            continue
        pos, tokens, left_open = _scan(text, start)
        if left_open and (broken or _MEANT_AS_JSON.match(text, start)):
            broken += [len(found)] * left_open
            has_broken = True
        elif not left_open and "{" in tokens and not (has_broken and _is_placed_as_a_piece(text, start)):
            found.append((start, pos, tokens))
    return [(start, end, _LENIENT.decode(_well_formed("".join(tokens)))) for start, end, tokens in found]


def _is_placed_as_a_piece(text: str, start: int) -> bool:
    """Tell from the text before it whether a value lies inside another, which may have been cut off."""
    return text[max(start - 200, 0) : start].rstrip().endswith(_BEFORE_A_PIECE)


def _scan(text: str, pos: int) -> tuple[int, list[str], int]:
    """Read one value. Return where to look next, its tokens without trailing commas, and how many brackets are open.

    A failed scan resumes where it failed, not at the next brace: that keeps the search linear, and keeps the
    inner objects of a cut-off reply from passing for the answer.
    """
    tokens: list[str] = []
    closers: list[str] = []
    wanted, resume = "value", pos + 1
    while match := _TOKEN.match(text, pos):
        token, pos = match[1], match.end()
        if closers and token == closers[-1] and wanted != "colon" and tokens[-1] != ":":
            if tokens[-1] == ",":
                tokens.pop()
            closers.pop()
            wanted = "comma"
            if not closers:
                return pos, [*tokens, token], 0
        elif wanted == "key" and token[0] == '"':
            wanted = "colon"
        elif wanted == "colon" and token == ":":
            wanted = "value"
        elif wanted == "comma" and token == ",":
            wanted = "key" if closers[-1] == "}" else "value"
        elif wanted == "value" and token in ("{", "["):
            closers.append("}" if token == "{" else "]")
            wanted = "key" if token == "{" else "value"
            if len(closers) > MAX_DEPTH:
                if "}" in closers:
                    raise too_deep()
                break  # only a row of brackets
        elif wanted == "value" and token not in ("}", "]", ":", ","):
            wanted = "comma"
        else:
            break
        tokens.append(token)
        # A stray quote in prose can swallow the brace that opens the real object.
        resume = match.start(1) + 1 if token[0] == '"' else pos
    return resume, tokens, len(closers)
