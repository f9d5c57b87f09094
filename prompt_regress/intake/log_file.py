"""Read a log of any size, a line at a time."""

import gzip
import json
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from prompt_regress.errors import UserError

_MAX_LINE_BYTES = 10_000_000
DAMAGED = "damaged"
_GZIP = b"\x1f\x8b"


class LogFile:
    def __init__(self, path: Path, progress: Callable[[int], None] = lambda _: None) -> None:
        self.path = path
        self.progress = progress
        self.lines = 0
        self.checksum = 0
        self.left_out: Counter[str] = Counter()  # by the reason
        self.first_lines: dict[str, int] = {}

    def leave_out(self, reason: str, line: int) -> None:
        self.left_out[reason] += 1
        self.first_lines.setdefault(reason, line)

    def records(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yield each record with its line's number, and count the lines that are no JSON object."""
        for number, line in enumerate(self._lines(), 1):
            if number % 10_000 == 0:
                self.progress(number)
            if content := line.strip():
                self.lines += 1
                self.checksum = zlib.crc32(content, self.checksum)
                if (record := _parsed(content)) is None:
                    self.leave_out(DAMAGED, number)
                else:
                    yield number, record

    def records_on(self, numbers: Collection[int]) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yield the records on these lines in a second pass, so that the first need keep none."""
        for number, line in zip(range(1, max(numbers, default=0) + 1), self._lines(), strict=False):
            if number in numbers and (record := _parsed(line)) is not None:
                yield number, record

    def _lines(self) -> Iterator[bytes]:
        if not self.path.is_file():
            raise UserError(f"there is no file {self.path}", "Check the path. A pipe will not do: it is read twice.")
        with open(self.path, "rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP) else raw
            try:
                while line := stream.readline(_MAX_LINE_BYTES):
                    is_whole = len(line) < _MAX_LINE_BYTES or line.endswith(b"\n")
                    while line and not is_whole and not line.endswith(b"\n"):
                        line = stream.readline(_MAX_LINE_BYTES)
                    yield line if is_whole else b"too long"
            except (EOFError, zlib.error, gzip.BadGzipFile):
                yield b"the archive breaks off"


def _parsed(line: bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(line.decode("utf-8-sig"), parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None
