"""Vectors as short lines of text: 32-bit floats in base64."""

import binascii
import struct
from collections.abc import Sequence


def pack(vector: Sequence[float]) -> str:
    return binascii.b2a_base64(struct.pack(f"<{len(vector)}f", *vector), newline=False).decode()


def unpack(text: str) -> Sequence[float]:
    """Decode a vector, or return an empty one if the text is none."""
    try:
        data = binascii.a2b_base64(text)
        return struct.unpack(f"<{len(data) // 4}f", data)
    except (ValueError, struct.error):
        return ()
