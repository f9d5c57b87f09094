"""What all stored files share: JSON Lines, whose first line gives the format number."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from prompt_regress.domain import (
    Embedding,
    HttpResponse,
    Original,
    Record,
    Redaction,
    Reply,
    RequestNote,
    Sent,
    Step,
    ToolCall,
    ToolResult,
    measures_of,
    parts_of,
)
from prompt_regress.errors import UserError
from prompt_regress.files.tree import Tree
from prompt_regress.files.writing import write_atomically
from prompt_regress.formats.values import MAX_FILE_BYTES, shared_start

FORMAT = 3
_READABLE = (1, 2, 3)
_LONGEST_PLAIN_BODY = 4000  # bytes; a longer one is a stream or a list of numbers, which nobody reads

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


def save(tree: Tree, path: str, rows: Iterable[Row] = (), **in_header: Any) -> None:
    write_atomically(tree.root / path, [header(**in_header), *map(line, rows)])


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
    if reply.redaction:
        row["redacted"] = reply.redaction.names
    if reply.original:
        row["original"] = reply.original._asdict()
    if reply.steps:
        row["steps"] = list(map(_step_row, reply.steps, [None, *(step.sent for step in reply.steps)]))
    return row


def record_row(record: Record) -> Row:
    if isinstance(record, Reply):
        return reply_row(record)
    if isinstance(record, Embedding):
        return reply_row(Reply(record.packed).measured_as(measures_of(record)))
    row = reply_row(Reply().measured_as(record.reply)) | {"status": record.status, "headers": record.headers}
    row |= {"request": record.note} if record.note else {}
    with suppress(UnicodeDecodeError):
        if len(record.body) <= _LONGEST_PLAIN_BODY:
            return row | {"text": record.body.decode()}
    import base64
    import zlib

    return row | {"zlib": base64.b64encode(zlib.compress(record.body)).decode()}


def read_record(row: Any) -> Record | None:
    """Return the record of a row, or None if the row is damaged."""
    if not (reply := read_reply(row)) or "status" not in row:
        return reply
    import base64
    import zlib

    try:
        body = row["text"].encode()
        if "zlib" in row:
            reader = zlib.decompressobj()
            body = reader.decompress(base64.b64decode(row["zlib"]), MAX_FILE_BYTES)
            if not reader.eof:
                return None
        headers = {str(name): str(value) for name, value in row["headers"].items()}
        note = _read_note(row["request"]) if "request" in row else None
        return HttpResponse(int(row["status"]), headers, body, Reply().measured_as(reply), note)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, zlib.error):
        return None


def _read_note(values: Any) -> RequestNote:
    context, exact, left_out, base, head, middle, tail = values
    pairs = tuple((str(placeholder), str(value)) for placeholder, value in left_out)
    return RequestNote(str(context), str(exact), pairs, str(base), int(head), str(middle), int(tail))


def _step_row(step: Step, before: Sent | None) -> Row:
    """Store only what a request adds to the one before, or a run's size would grow with its steps squared."""
    row = reply_row(step.reply) | ({"results": step.results} if step.results else {})
    if sent := step.sent:
        kept = shared_start(before.parts, sent.parts) if before else 0
        system = None if before and before.system == sent.system else sent.system
        settings = None if before and before.settings == sent.settings else sent.settings
        row["sent"] = [sent.key, system, [kept, *sent.parts[kept:]], settings]
    return row


def _read_steps(rows: Any) -> tuple[Step, ...] | None:
    steps: list[Step] = []
    if not isinstance(rows, list):
        return None
    for row in rows:
        if not (reply := read_reply(row)):
            return None
        results = row.get("results", [])
        if not isinstance(results, list) or not all(_are_texts(result) and len(result) == 2 for result in results):
            return None
        sent = _read_sent(row.get("sent"), (steps[-1].sent if steps else None) or Sent("", "", (), "{}"))
        if row.get("sent") is not None and not sent:
            return None
        steps.append(Step(reply, tuple(ToolResult(*result) for result in results), sent))
    return tuple(steps)


def _read_sent(values: Any, before: Sent) -> Sent | None:
    match values:
        case [str(key), str(system), str(rest), str(settings)]:  # as format 2 has it
            return Sent(key, system, parts_of(rest), settings)
        case [str(key), str() | None as system, [int(kept), *new], str() | None as settings] if _are_texts(new):
            system = before.system if system is None else system
            return Sent(key, system, (*before.parts[:kept], *new), settings or before.settings)
    return None


def _are_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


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
    if "redacted" in row:
        if not isinstance(row["redacted"], list):
            return None
        reply = reply._replace(redaction=Redaction(tuple(map(str, row["redacted"]))))
    if "steps" in row:
        if (steps := _read_steps(row["steps"])) is None:
            return None
        reply = reply._replace(steps=steps)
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
