"""Our own files under `.prompt-regress/`: JSON Lines, whose first line gives the format number."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from prompt_regress.errors import UserError
from prompt_regress.files.tree import Tree
from prompt_regress.model import Reply

FOLDER = ".prompt-regress"
FORMAT = 1

_ENCODER = json.JSONEncoder(ensure_ascii=False)
_REPLY_TYPES = {"flaw": str, "tokens_in": int, "tokens_out": int, "seconds": float | int}

Row = dict[str, Any]


def file_name(name: str) -> str:
    """A version's or target's name, as every file system takes it."""
    return re.sub(r"^\.|\.$|[^\w.-]", lambda found: f"%{ord(found[0]):02X}", name)


def line(row: Row) -> bytes:
    return _ENCODER.encode(row).encode("utf-8", "backslashreplace") + b"\n"


def header(**fields: Any) -> bytes:
    return line({"format": FORMAT, **fields})


def lines(tree: Tree, path: str) -> Iterator[tuple[int, Row | None]]:
    """Each line's number and content, or None where it is damaged. A newer format is refused."""
    for number, raw in enumerate(tree.read(path).split(b"\n"), 1):
        if not raw.strip():
            continue
        try:
            row = json.loads(raw)
        except (ValueError, RecursionError):
            row = None
        if isinstance(row, dict) and row.get("format", FORMAT) != FORMAT:
            message = f"the file has format {row['format']!r}, but this prompt-regress reads format {FORMAT}"
            raise UserError(message, "A newer version wrote it: upgrade prompt-regress.", file=path, line=number)
        yield number, row if isinstance(row, dict) else None


def has(row: Any, **types: Any) -> bool:
    return isinstance(row, dict) and all(isinstance(row.get(key), kind) for key, kind in types.items())


def reply_row(reply: Reply) -> Row:
    details = {key: getattr(reply, key) for key in _REPLY_TYPES}
    return {"text": reply.text, **{key: value for key, value in details.items() if value not in (None, "")}}


def read_reply(row: Any) -> Reply | None:
    if not isinstance(row, dict) or not isinstance(row.get("text"), str):
        return None
    for key, kind in _REPLY_TYPES.items():
        if key in row and not (isinstance(row[key], kind) and (kind is str or 0 <= row[key] < 10**12)):
            return None
    return Reply(row["text"], row.get("flaw", ""), "", row.get("tokens_in"), row.get("tokens_out"), row.get("seconds"))


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise cannot_write(path, error) from None


def cannot_write(path: Path, error: OSError) -> UserError:
    hint = "Free some space or mend the rights, then run the command again. What was stored before is intact."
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
