"""The cursor over a YAML text, and the five ways to write a scalar.

`parent` is always the indent of the enclosing block collection, and -1 at the top of the document.
"""

import re

from prompt_regress.errors import UserError
from prompt_regress.formats.lazy_regex import lazy_regex

_BLOCK_REST = r"(?:[^ \t\n:]+|:(?![ \t\n])|[ \t]+(?=[^ \t\n#:]|:[^ \t\n]))*"
_FLOW_REST = r"(?:[^ \t\n:,\[\]{}]+|:(?![ \t\n,\[\]{}])|[ \t]+(?=[^ \t\n#:,\[\]{}]|:[^ \t\n,\[\]{}]))*"
_NO_INDICATOR = r"[^-?:,\[\]{}#&*!|>'\"%@` \t\n]"
BLOCK_PLAIN = lazy_regex(rf"(?:{_NO_INDICATOR}|[-?:](?![ \t\n])){_BLOCK_REST}")
FLOW_PLAIN = lazy_regex(rf"(?:{_NO_INDICATOR}|[-?:](?![ \t\n,\[\]{{}}])){_FLOW_REST}")
_BLOCK_MORE = lazy_regex(rf"(?!#){_BLOCK_REST}")
_FLOW_MORE = lazy_regex(rf"(?!#){_FLOW_REST}")
_LINE_BREAKS = lazy_regex(r"[ \t]*\n((?:[ \t]*\n)*)( *)[ \t]*")
QUOTED = lazy_regex(r"\"[^\"\\]*(?:\\.[^\"\\]*)*\"|'[^']*(?:''[^']*)*'(?!')", re.DOTALL)
_CONTINUATION = lazy_regex(r"\n( *)(?=[^ \n])(?!\t[ \t]*\n)")
_WHITE = lazy_regex(r"[ \t\n]+")
_ESCAPE_OR_WHITE = lazy_regex(r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|\n[ \t\n]*|.)|[ \t\n]+")
_ESCAPES = dict(zip('0abt\tnvfre "/\\N_LP', '\0\a\b\t\t\n\v\f\r\x1b "/\\\x85\xa0\u2028\u2029', strict=True))
_BLOCK_HEADER = lazy_regex(r"([|>])(?:([1-9])([+-]?)|([+-])([1-9]?))?(?:[ \t]+(?:#[^\n]*)?)?\n")
_NEXT_CONTENT = lazy_regex(r"(?:[ \t]*(?:#[^\n]*)?\n)*( *)")
TAB_HINT = "Indent with spaces."


class Scanner:
    def __init__(self, text: str) -> None:
        text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.has_final_break = text.endswith("\n")
        self.text = text if self.has_final_break else text + "\n"
        self.pos = 0
        self.indent = 0  # of the line at `pos`, after `next_content`; -1 at the end
        self._counted = (0, 1)

    def line(self, pos: int) -> int:
        # Counting on from the last answer keeps the whole parse linear.
        known, line = self._counted
        line += self.text.count("\n", known, pos) if pos >= known else -self.text.count("\n", pos, known)
        self._counted = (pos, line)
        return line

    def column(self, pos: int) -> int:
        return pos - self.text.rfind("\n", 0, pos) - 1

    def error(self, message: str, hint: str, pos: int | None = None) -> UserError:
        pos = self.pos if pos is None else pos
        return UserError(message, hint, line=self.line(pos), column=self.column(pos) + 1)

    def next_content(self) -> None:
        """From the start of a line, move over blank lines, comments and the indent."""
        match = _NEXT_CONTENT.match(self.text, self.pos)
        assert match
        self.pos = match.end()
        self.indent = len(match[1]) if self.pos < len(self.text) else -1

    def plain_scalar(self, first_line: re.Match[str], parent: int, in_flow: bool) -> str:
        text, parts, pos = self.text, [first_line[0]], first_line.end()
        while (gap := _LINE_BREAKS.match(text, pos)) and len(gap[2]) > parent:
            more = (_FLOW_MORE if in_flow else _BLOCK_MORE).match(text, gap.end())
            if not more or not more[0]:
                break
            parts += ("\n" * gap[1].count("\n") or " ", more[0])
            pos = more.end()
        self.pos = pos
        return "".join(parts)

    def quoted_scalar(self, parent: int) -> str:
        start = self.pos
        match = QUOTED.match(self.text, start)
        if not match:
            raise self.error("this quote is never closed", f"End the text with {self.text[start]}.")
        body = match[0][1:-1]
        if "\n" in body and any(len(line[1]) <= parent for line in _CONTINUATION.finditer(match[0])):
            raise self.error(
                "this quote is not closed on its line, and the lines after it are not indented",
                "Close the quote, or indent the rest of the text.",
            )
        self.pos = match.end()
        if match[0][0] == "'":
            return (_WHITE.sub(lambda white: _fold(white[0]), body) if "\n" in body else body).replace("''", "'")
        if "\\" not in body and "\n" not in body:
            return body
        value = _ESCAPE_OR_WHITE.sub(lambda piece: self._unescape(piece[0], start + 1 + piece.start()), body)
        try:  # joins the surrogate pairs that JSON writers leave
            return value.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeDecodeError:
            raise self.error("half of a surrogate pair is escaped here", "Type the character itself.", start) from None

    def _unescape(self, piece: str, pos: int) -> str:
        if piece[0] != "\\":
            return _fold(piece)
        if piece[1] == "\n":
            return "\n" * (piece.count("\n") - 1)
        if len(piece) > 2 and int(piece[2:], 16) <= 0x10FFFF:
            return chr(int(piece[2:], 16))
        if piece[1] not in _ESCAPES:
            raise self.error(f"unknown escape {piece}", "Use single quotes, or double the backslash.", pos)
        return _ESCAPES[piece[1]]

    def block_scalar(self, parent: int) -> str:
        header = _BLOCK_HEADER.match(self.text, self.pos)
        if not header:
            raise self.error(
                f"text follows {self.text[self.pos]!r}, which starts a block of lines",
                "Start the block on the next line, or put the value in quotes.",
            )
        step, chomping = header[2] or header[5], header[3] or header[4]
        self.pos = header.end()
        lines = self._block_lines(parent, max(parent, 0) + int(step) if step else None)
        last_break = self.has_final_break or self.pos < len(self.text) or not lines or not lines[-1].strip()
        self.next_content()

        blank_tail = 0
        while lines and not lines[-1]:
            lines.pop()
            blank_tail += 1
        value = "\n".join(lines) if header[1] == "|" else _fold_block(lines)
        if lines and last_break and chomping != "-":
            value += "\n"
        return value + "\n" * blank_tail if chomping == "+" else value

    def _block_lines(self, parent: int, indent: int | None) -> list[str]:
        text, widest_blank = self.text, 0
        lines: list[str] = []
        while self.pos < len(text):
            end = text.index("\n", self.pos)
            line = text[self.pos : end]
            spaces = len(line) - len(line.lstrip(" "))
            if spaces == len(line):
                widest_blank = max(widest_blank, spaces)
            else:
                if indent is None and spaces > parent:
                    indent = spaces
                    if widest_blank > indent:
                        raise self.error("a blank line above is indented more than this text", "Remove its spaces.")
                if indent is None or spaces < indent:
                    if line[spaces] == "\t":
                        raise self.error("a tab is used as indentation", TAB_HINT)
                    break
            lines.append("" if indent is None else line[indent:])
            self.pos = end + 1
        return lines


def _fold(white: str) -> str:
    breaks = white.count("\n")
    return white if not breaks else "\n" * (breaks - 1) or " "


def _fold_block(lines: list[str]) -> str:
    parts, blanks, previous = [], 0, ""
    for line in lines:
        if not line:
            blanks += 1
            continue
        if not previous:
            parts.append("\n" * blanks)
        elif previous[0] in " \t" or line[0] in " \t":
            parts.append("\n" * (blanks + 1))
        else:
            parts.append("\n" * blanks or " ")
        parts.append(line)
        blanks, previous = 0, line
    return "".join(parts)
