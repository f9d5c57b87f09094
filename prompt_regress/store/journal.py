"""The file that a run writes its replies to."""

from contextlib import suppress
from pathlib import Path

from prompt_regress.errors import UserError
from prompt_regress.files.writing import cannot_write, write_atomically, writing
from prompt_regress.formats.values import MAX_FILE_BYTES
from prompt_regress.store import jsonl

OPEN_HEADER = jsonl.header(open=True)
_NEW_FILE_AFTER_BYTES = MAX_FILE_BYTES // 5  # which is also under what git hosts take


class Journal:
    """A file that takes each reply as it arrives, so that a killed run loses none."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.written: list[bytes] = []
        self.size = 0
        self.failed = False
        with writing(path):
            self.file = open(path, "ab", buffering=0)  # noqa: SIM115
            self.file.write(OPEN_HEADER)

    @property
    def has_room(self) -> bool:
        return self.size <= _NEW_FILE_AFTER_BYTES

    def append(self, line: bytes) -> None:
        self.written.append(line)
        self.size += len(line)
        try:
            while line and not self.failed:  # nothing may follow half a line
                line = line[self.file.write(line) :]
        except OSError as error:
            self.failed = True
            raise cannot_write(self.path, error) from None

    def close(self) -> None:
        self.file.close()
        with suppress(UserError):  # without room for a sorted copy, the unsorted file serves as well
            write_atomically(self.path, [jsonl.header(), *sorted(self.written)])
