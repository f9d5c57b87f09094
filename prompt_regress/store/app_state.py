"""What accepted results hold of an application: its sources' hashes, and the requests that it made."""

from collections.abc import Callable
from typing import Any

from prompt_regress.domain import Code, Reply, Sent, SourceFile, digest
from prompt_regress.store.jsonl import Row, has


def source_rows(code: Code | None) -> list[Row]:
    return [{"source": file.path, "mode": file.mode, "blob": file.blob} for file in (code.sources if code else ())]


def read_source_row(row: Row) -> SourceFile | None:
    is_whole = has(row, source=str, mode=str, blob=str) and row["blob"].isalnum()
    return SourceFile(row["source"], row["mode"], row["blob"]) if is_whole else None


def read_code(row: Any, sources: list[SourceFile]) -> Code | None:
    match row:
        case {"kind": "app" | "function" as kind, "entry": str(entry)}:
            return Code(kind, entry, tuple(sources))
        case {"kind": "app", "entry": [_, *_] as words}:
            return Code("app", tuple(map(str, words)), tuple(sources))
    return None


class Texts:
    """Most requests share their system text and their settings, so each text is stored once, under a name."""

    def __init__(self) -> None:
        self.by_name: dict[str, str] = {}

    def shortened(self, reply: Reply) -> Reply:
        return _with_texts(reply, self._name)

    def restored(self, reply: Reply) -> Reply:
        return _with_texts(reply, lambda name: self.by_name.get(name, ""))

    def rows(self) -> list[Row]:
        return [{"name": name, "text": text} for name, text in sorted(self.by_name.items())]

    def read(self, row: Row) -> bool:
        if is_text := has(row, name=str, text=str):
            self.by_name[row["name"]] = row["text"]
        return is_text

    def _name(self, text: str) -> str:
        name = digest(text, 12)
        self.by_name[name] = text
        return name


def _with_texts(reply: Reply, change: Callable[[str], str]) -> Reply:
    if not reply.steps:
        return reply
    steps = (
        step._replace(sent=Sent(step.sent.key, *map(change, step.sent[1:]))) if step.sent else step
        for step in reply.steps
    )
    return reply._replace(steps=tuple(steps))
