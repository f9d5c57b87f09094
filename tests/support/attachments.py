"""Small files to attach to a case."""

import base64
import struct
import zlib


def png(red, green, blue, size=64):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    pixels = zlib.compress((b"\0" + bytes([red, green, blue]) * size) * size)
    header = struct.pack(">IIBBBBB", size, size, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


RED, BLUE, PDF, VIDEO = png(255, 0, 0), png(0, 0, 255), b"%PDF-1.4 a bill", b"\0\0\0\x18ftypmp42"
RED_TEXT, PDF_TEXT = (base64.b64encode(content).decode() for content in (RED, PDF))


def attaching(project, *names, **fields):
    project.write("media/a.jpg", RED).write("golden/bill.pdf", PDF).write("media/a.mp4", VIDEO)
    case = {"id": "c", "query": "q", "attachments": list(names), "expected_patterns": "ok"}
    return project.write("golden/cases.json", [case | fields])
