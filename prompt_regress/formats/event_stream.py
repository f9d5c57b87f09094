"""AWS frames its streams in this binary format, `application/vnd.amazon.eventstream`."""

import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

_LENGTHS = struct.Struct(">II")  # of the whole frame, and of its headers
_CHECKSUM = 4
_PRELUDE = _LENGTHS.size + _CHECKSUM
_BYTES, _TEXT = 6, 7  # the values of these types follow their length
_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}  # of the other types' values


class Frame(NamedTuple):
    headers: dict[str, str]  # only those that hold text
    payload: bytes


def frames(stream: bytes) -> Iterator[Frame]:
    """Yield each frame. Raise `ValueError` at one that is damaged or cut off."""
    start = 0
    while start < len(stream):
        length, header_length = _LENGTHS.unpack(_checked(stream, start, _PRELUDE))
        if length < _PRELUDE + header_length + _CHECKSUM:
            raise ValueError("a frame is shorter than its headers")
        content = _checked(stream, start, length)[_PRELUDE:]
        yield Frame(_read_headers(content[:header_length]), content[header_length:])
        start += length


def write_frame(frame: Frame) -> bytes:
    pairs = [(name.encode(), value.encode()) for name, value in frame.headers.items()]
    headers = b"".join(bytes([len(name), *name, _TEXT]) + len(value).to_bytes(2) + value for name, value in pairs)
    lengths = _LENGTHS.pack(_PRELUDE + len(headers) + len(frame.payload) + _CHECKSUM, len(headers))
    return _with_checksum(_with_checksum(lengths) + headers + frame.payload)


def _with_checksum(content: bytes) -> bytes:
    return content + zlib.crc32(content).to_bytes(_CHECKSUM)


def _checked(stream: bytes, start: int, length: int) -> bytes:
    """Return a part of the stream without the checksum at its end."""
    part = stream[start : start + length]
    if len(part) < length or _with_checksum(part[:-_CHECKSUM]) != part:
        raise ValueError("a frame is damaged or cut off")
    return part[:-_CHECKSUM]


def _read_headers(content: bytes) -> dict[str, str]:
    place = 0

    def take(size: int) -> bytes:
        nonlocal place
        if (place := place + size) > len(content):
            raise ValueError("a header is cut off")
        return content[place - size : place]

    headers = {}
    while place < len(content):
        name, kind = take(take(1)[0]).decode(), take(1)[0]
        if kind not in (_BYTES, _TEXT, *_SIZES):
            raise ValueError("a header has an unknown type")
        value = take(_SIZES[kind] if kind in _SIZES else int.from_bytes(take(2)))
        if kind == _TEXT:
            headers[name] = value.decode()
    return headers
