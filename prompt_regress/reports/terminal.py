"""Lay text out for a terminal: widths, colour, and users' text made harmless."""

import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TextIO

_STYLES = {"bad": "1;31", "removed": "31", "good": "32", "warn": "33", "strong": "1", "faint": "2"}
_UNSAFE = "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"

Cell = str | tuple[str, str]  # text, or text and style


def visible(text: str) -> str:
    """Return the text as one line, with control characters spelt out instead of obeyed."""
    return text if text.isprintable() else re.sub(_UNSAFE, lambda found: ascii(found[0])[1:-1], text)


def clipped(text: str, longest: int | None) -> str:
    return f"{text[:longest]}..." if longest and text[longest:] else text


def width_of(text: str) -> int:
    return len(text) if text.isascii() else sum(map(_character_width, text))


def _character_width(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


class Screen(NamedTuple):
    width: int | None = None  # None: never wrap, as for a file or a pipe
    colour: bool = False
    encoding: str = "utf-8"

    def safe(self, text: str) -> str:
        return visible(text).encode(self.encoding, "backslashreplace").decode(self.encoding)

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self.colour and style and text else text

    def line(self, text: str, style: str = "") -> str:
        """Return a line that is never wrapped, so that a command in it can be copied."""
        return self.paint(self.safe(text), style)

    def wrap(self, text: str, style: str = "", indent: int = 0, hang: int = 2) -> list[str]:
        text = self.safe(text)
        if self.width is None or indent + width_of(text) <= self.width:
            return [" " * indent + self.paint(text, style)]
        room = max(self.width - indent - hang, 10)
        lines, used = [""], -hang
        for word in re.findall(rf" |[!-~]{{1,{room}}}|.", text):
            if used + width_of(word) > room and word != " ":
                lines.append("")
                used = 0
            lines[-1] += word
            used += width_of(word)
        first, *others = (self.paint(line.rstrip(), style) for line in lines)
        return [" " * indent + first, *(" " * (indent + hang) + line for line in others)]

    def paragraphs(self, texts: Iterable[str], style: str = "") -> list[str]:
        return [line for text in texts for line in self.wrap(text, style)]

    def table(self, rows: Sequence[Sequence[Cell]], notes: Sequence[tuple[str, str]] = ()) -> list[str]:
        """Lay out a table, its first column aligned left and the others right. What does not fit makes a second one."""
        cells = [[(self.safe(c), "") if isinstance(c, str) else (self.safe(c[0]), c[1]) for c in row] for row in rows]
        widths = [max(width_of(text) for text, _ in column) for column in zip(*cells, strict=True)]
        groups: list[list[int]] = [[0]]
        for column in range(1, len(widths)):
            needed = sum(widths[n] + 2 for n in groups[-1]) + widths[column]
            if self.width and needed > self.width and len(groups[-1]) > 1:
                groups.append([0])
            groups[-1].append(column)
        lines = []
        for group in groups:
            for number, row in enumerate(cells):
                parts = []
                for column in group:
                    padding, text = " " * (widths[column] - width_of(row[column][0])), self.paint(*row[column])
                    parts.append(padding + text if column else text + padding)
                note, style = notes[number] if notes and group is groups[-1] else ("", "")
                if self.width and note and sum(widths[n] + 2 for n in group) + width_of(note) > self.width:
                    lines += ["  ".join(parts), *self.wrap(note, style, indent=2)]
                else:
                    lines.append("  ".join([*parts, self.line(note, style)]).rstrip())
            lines.append("")
        return lines[:-1]


def join_blocks(blocks: list[list[str]]) -> str:
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def screen_of(stream: TextIO) -> Screen:
    is_terminal = stream.isatty()
    columns = os.environ.get("COLUMNS", "")
    width = int(columns) if columns.isdecimal() else None
    if is_terminal and not width:
        try:
            width = os.get_terminal_size(stream.fileno()).columns
        except OSError:  # the null device on Windows claims to be a terminal
            width = None
    # The old Windows console prints escape codes as text; the terminals that obey them say who they are.
    obeys = sys.platform != "win32" or any(name in os.environ for name in ("WT_SESSION", "TERM", "TERM_PROGRAM"))
    colour = is_terminal and obeys and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Screen(width or None, colour, stream.encoding or "utf-8")
