"""Write files so that a failure leaves what was there, and says so."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

from prompt_regress.errors import UserError


def file_name(name: str) -> str:
    """Escape a version's or target's name so that every file system takes it."""
    return re.sub(r"^\.|\.$|[^\w.-]", lambda found: f"%{ord(found[0]):02X}", name)


def name_of_file(name: str) -> str:
    return unquote(name)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise cannot_write(path, error) from None


def remove(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise cannot_write(path, error) from None


def saved_like(old: bytes, text: str) -> bytes:
    """Encode a file's new text with its byte order mark. A line keeps its end, and a new one gets its neighbour's."""
    former, content = old.removeprefix(BOM_UTF8), text.encode(errors="replace")
    ends = re.findall(rb"\r\n?|\n", former)
    if len(set(ends)) > 1:
        from difflib import SequenceMatcher

        *lines, last = content.split(b"\n")
        blocks = SequenceMatcher(None, former.splitlines()[: len(ends)], lines).get_opcodes()
        for _, start, stop, new_start, new_stop in blocks:
            for n in range(new_start, new_stop):
                lines[n] += ends[max(min(start + n - new_start, stop - 1), 0)]
        content = b"".join(lines) + last
    elif ends:
        content = content.replace(b"\n", ends[0])
    return BOM_UTF8 + content if old.startswith(BOM_UTF8) else content


def cannot_write(path: Path, error: OSError) -> UserError:
    hint = "Free some space or fix the permissions, then run the command again. What was stored before is intact."
    return UserError(f"cannot write {path}: {error.strerror}", hint)


def write_atomically(path: Path, chunks: Iterable[bytes]) -> None:
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    with writing(path):
        try:
            with open(draft, "wb") as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            with suppress(FileNotFoundError):
                draft.chmod(path.stat().st_mode)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
