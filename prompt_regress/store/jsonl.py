"""What all stored files share: JSON Lines, whose first line gives the format number."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import Any

from prompt_regress.domain import Embedding, Original, Record, Reply, Sent, Step, ToolCall, ToolResult, measures_of
from prompt_regress.errors import UserError
from prompt_regress.files.tree import Tree

FORMAT = 2
_READABLE = (1, 2)

_DECODER = json.JSONDecoder()
_ENCODER = json.JSONEncoder(ensure_ascii=False)
_REPLY_TYPES: dict[str, Any] = {
    "flaw": str,
    "tokens_in": int,
    "tokens_out": int,
    "seconds": (float, int),
    "tokens_cached": int,
    "tokens_cache_write": int,
}

Row = dict[str, Any]


def line(row: Row) -> bytes:
    return _ENCODER.encode(row).encode("utf-8", "backslashreplace") + b"\n"


def header(**fields: Any) -> bytes:
    return line({"format": FORMAT, **fields})


def rows(tree: Tree, path: str) -> Iterator[tuple[int, Row | None]]:
    return parse(tree.read(path), path)


def parse(content: bytes, path: str) -> Iterator[tuple[int, Row | None]]:
    """Yield each line's number and content, or None where it is damaged. A newer format is refused."""
    for number, raw in enumerate(content.removeprefix(BOM_UTF8).split(b"\n"), 1):
        if not raw.strip():
            continue
        try:
            row = _DECODER.decode(raw.decode("utf-8", "surrogatepass"))
        except (ValueError, RecursionError):
            row = None
        if isinstance(row, dict) and row.get("format", FORMAT) not in _READABLE:
            message = f"the file has format {row['format']!r}, but this prompt-regress reads formats up to {FORMAT}"
            raise UserError(message, "A newer version wrote it: upgrade prompt-regress.", file=path, line=number)
        yield number, row if isinstance(row, dict) else None


def has(row: Any, **types: Any) -> bool:
    return isinstance(row, dict) and all(isinstance(row.get(key), kind) for key, kind in types.items())


def reply_row(reply: Reply) -> Row:
    details = {key: getattr(reply, key) for key in _REPLY_TYPES}
    row = {"text": reply.text, **{key: value for key, value in details.items() if value not in (None, "")}}
    if reply.calls:  # "text" keeps the calls too, as the first release wrote them
        row |= {"prose": reply.prose, "calls": [call._asdict() for call in reply.calls]}
    elif reply.with_written_calls().calls:  # it only looks like calls
        row |= {"prose": reply.prose, "calls": []}
    if reply.original:
        row["original"] = reply.original._asdict()
    if reply.steps:
        row["steps"] = list(map(_step_row, reply.steps))
    return row


def record_row(record: Record) -> Row:
    if isinstance(record, Reply):
        return reply_row(record)
    text = record.packed if isinstance(record, Embedding) else record.body.decode()
    return reply_row(Reply(text).measured_as(measures_of(record)))


def _step_row(step: Step) -> Row:
    details = {"results": step.results, "sent": step.sent}
    return reply_row(step.reply) | {key: value for key, value in details.items() if value}


def _read_step(row: Any) -> Step | None:
    if not (reply := read_reply(row)):
        return None
    results, sent = row.get("results", []), row.get("sent")
    if not isinstance(results, list) or not all(_are_texts(result, 2) for result in results):
        return None
    if sent is not None and not _are_texts(sent, len(Sent._fields)):
        return None
    return Step(reply, tuple(ToolResult(*result) for result in results), Sent(*sent) if sent else None)


def _are_texts(value: Any, count: int) -> bool:
    return isinstance(value, list) and len(value) == count and all(isinstance(item, str) for item in value)


def read_reply(row: Any) -> Reply | None:
    """Return the row's reply, or None if the row is damaged."""
    if not isinstance(row, dict) or not isinstance(row.get("text"), str):
        return None
    for key in _REPLY_TYPES.keys() & row.keys():
        if not (isinstance(row[key], _REPLY_TYPES[key]) and (key == "flaw" or 0 <= row[key] < 10**12)):
            return None
    reply = Reply(row["text"], row.get("flaw", ""), row.get("tokens_in"), row.get("tokens_out"), row.get("seconds"))
    if "tokens_cached" in row or "tokens_cache_write" in row:
        reply = reply._replace(tokens_cached=row.get("tokens_cached"), tokens_cache_write=row.get("tokens_cache_write"))
    if "steps" in row:
        steps = list(map(_read_step, row["steps"])) if isinstance(row["steps"], list) else [None]
        if not all(steps):
            return None
        reply = reply._replace(steps=tuple(filter(None, steps)))
    if "calls" not in row:
        return reply.with_written_calls()  # format 1 has them in the text alone
    if not has(row, prose=str, calls=list) or not all(has(call, id=str, name=str) for call in row["calls"]):
        return None
    calls = tuple(ToolCall(call["id"], call["name"], call.get("arguments")) for call in row["calls"])
    if "original" in row:
        if not has(row["original"], api=str, content=dict | list):
            return None
        reply = reply._replace(original=Original(row["original"]["api"], row["original"]["content"]))
    reply = reply._replace(prose=row["prose"], calls=calls)
    return reply if reply.text == row["text"] else reply._replace(written=row["text"])
