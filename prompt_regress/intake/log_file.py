"""Read a log of any size, a record at a time."""

import gzip
import io
import json
import re
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from prompt_regress.errors import UserError, located

_MAX_LINE_BYTES = 10_000_000
_MAX_RECORD_CHARACTERS = 200_000_000  # one record may be a whole export
DAMAGED = "damaged"
_GZIP = b"\x1f\x8b"
_BROKEN_ARCHIVE = (EOFError, zlib.error, gzip.BadGzipFile)
_ARRAY_OR_INDENTED = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*\{|\{[^\n]*\n\s*")')
_BETWEEN_RECORDS = re.compile(r"[\s\[\],]*")
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)


class LogFile:
    def __init__(self, path: Path, progress: Callable[[int], None] = lambda _: None) -> None:
        self.path = path
        self.progress = progress
        self.lines = 0  # or records, if it is not JSON Lines
        self.is_json_lines = True
        self.checksum = 0
        self.left_out: Counter[str] = Counter()  # by the reason
        self.first_lines: dict[str, int] = {}
        self.first_fields: list[str] = []  # the keys of the first record

    def leave_out(self, reason: str, line: int) -> None:
        self.left_out[reason] += 1
        self.first_lines.setdefault(reason, line)

    def records(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yield each record with its line's number, and count those that are no JSON object."""
        for number, content in self._contents():
            self.lines += 1
            if self.lines % 10_000 == 0:
                self.progress(self.lines)
            self.checksum = zlib.crc32(content, self.checksum)
            if (record := _parsed(content)) is None:
                self.leave_out(DAMAGED, number)
            else:
                self.first_fields = self.first_fields or [key[:40] for key in record]
                yield number, record

    def records_on(self, numbers: Collection[int]) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yield the records on these lines in a second pass, so that the first need keep none."""
        last = max(numbers, default=0)
        for number, content in self._contents():
            if number > last:
                break
            if number in numbers and (record := _parsed(content)) is not None:
                yield number, record

    def _contents(self) -> Iterator[tuple[int, bytes]]:
        with self._opened() as stream:
            try:
                self.is_json_lines = not _ARRAY_OR_INDENTED.match(stream.read(4096))
            except _BROKEN_ARCHIVE:
                self.is_json_lines = True
        with self._opened() as stream:
            if self.is_json_lines:
                yield from ((n, content) for n, line in enumerate(_lines(stream), 1) if (content := line.strip()))
                return
            try:
                with located(str(self.path)), io.TextIOWrapper(stream, "utf-8-sig") as text:
                    yield from _values(text)
            except (UnicodeDecodeError, RecursionError, *_BROKEN_ARCHIVE):
                hint = "Export it again, as UTF-8."
                raise UserError("the file is damaged, or is not UTF-8", hint, file=str(self.path)) from None

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        if not self.path.is_file():
            raise UserError(f"there is no file {self.path}", "Check the path. A pipe will not do: it is read twice.")
        with open(self.path, "rb") as raw:
            yield gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP) else raw


def _lines(stream: io.BufferedIOBase) -> Iterator[bytes]:
    try:
        while line := stream.readline(_MAX_LINE_BYTES):
            is_whole = len(line) < _MAX_LINE_BYTES or line.endswith(b"\n")
            while line and not is_whole and not line.endswith(b"\n"):
                line = stream.readline(_MAX_LINE_BYTES)
            yield line if is_whole else b"too long"
    except _BROKEN_ARCHIVE:
        yield b"the archive breaks off"


def _values(stream: io.TextIOBase) -> Iterator[tuple[int, bytes]]:
    """Yield the items of an array, or indented values in a row, without holding the whole file."""
    text, at, line = "", 0, 1
    while True:
        start = _BETWEEN_RECORDS.match(text, at).end()  # type: ignore[union-attr]
        line += text.count("\n", at, start)
        try:
            at = _DECODER.raw_decode(text, start)[1]
        except ValueError as error:
            rest = text[start:]
            if len(rest) < _MAX_RECORD_CHARACTERS and (more := stream.read(max(len(rest), 1 << 20))):
                text, at = rest + more, 0
                continue
            if not rest:
                return
            line += text.count("\n", start, getattr(error, "pos", start))
            hint = "Mend it, or export JSON Lines, in which a damaged line is skipped."
            raise UserError("the JSON is damaged or breaks off here", hint, line=line) from None
        yield line, text[start:at].encode()
        line += text.count("\n", start, at)


def _parsed(line: bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(line.decode("utf-8-sig"), parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None
