"""The visible sheets of an XLSX workbook, with each cell as the text that its author sees."""

import io
import posixpath
import re
import zipfile
import zlib
from bisect import bisect_right
from collections.abc import Iterator
from datetime import datetime
from xml.etree.ElementTree import Element, ParseError, iterparse

from prompt_regress.errors import UserError
from prompt_regress.formats.number_formats import shown
from prompt_regress.formats.tables import Row, Sheet, unclear
from prompt_regress.formats.values import MAX_DEPTH, MAX_FILE_BYTES, too_deep

_BUILT_IN_FORMATS = {
    "1": "0",
    "2": "0.00",
    "3": "#,##0",
    "4": "#,##0.00",
    **dict.fromkeys(("5", "6", "7", "8", "42", "44"), "[the computer's currency]"),
    "9": "0%",
    "10": "0.00%",
    "11": "0.00E+00",
    "12": "# ?/?",
    "13": "# ??/??",
    **dict.fromkeys(("37", "38"), "#,##0_);(#,##0)"),
    **dict.fromkeys(("39", "40"), "#,##0.00_);(#,##0.00)"),
    "41": '_(* #,##0_);_(* \\(#,##0\\);_(* "-"_)',
    "43": '_(* #,##0.00_);_(* \\(#,##0.00\\);_(* "-"??_)',
    "48": "##0.0E+0",
    "20": "h:mm",
    "21": "h:mm:ss",
    **{str(number): "d/m/y" for number in (*range(14, 20), 22, *range(27, 37), *range(45, 48), *range(50, 59))},
}
_REFERENCE = re.compile(r"\$?([A-Z]{1,3})\$?([0-9]{1,7})")
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ParseError,
    LookupError,
    ValueError,
    ArithmeticError,
    EOFError,
    OSError,
    RuntimeError,
)


def read_workbook(data: bytes) -> list[Sheet]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_FILE_BYTES:
                raise _too_large()
            return _Workbook(archive).sheets()
    except UserError:
        raise
    except _DAMAGE:
        hint = "Open it in a spreadsheet program, and save it as .xlsx without a password."
        raise UserError("this is not an XLSX workbook, or it is damaged or encrypted", hint) from None


def _too_large() -> UserError:
    return UserError(f"the workbook unpacks to more than {MAX_FILE_BYTES // 10**6} MB", "Split it.")


class _Workbook:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.path = dict(self._relations("").values())["officeDocument"]
        self.parts = self._relations(self.path)
        by_kind = dict(self.parts.values())
        self.strings = [_rich_text(item) for item in self._elements(by_kind.get("sharedStrings"), "si")]
        codes, self.formats = dict(_BUILT_IN_FORMATS), list[str]()
        for element in self._elements(by_kind.get("styles"), "numFmts", "cellXfs"):
            if element.tag == "numFmts":
                codes |= {child.attrib["numFmtId"]: child.attrib["formatCode"] for child in element}
            else:
                self.formats = [codes.get(child.get("numFmtId", ""), "") for child in element]
        self.epoch = datetime(1899, 12, 30)
        self.characters = 0

    def sheets(self) -> list[Sheet]:
        sheets, seen = [], set()
        for element in self._elements(self.path, "workbookPr", "sheet"):
            if element.get("date1904") in ("1", "true"):
                self.epoch = datetime(1904, 1, 1)
            if element.tag == "sheet" and element.get("state", "visible") == "visible":
                kind, path = self.parts[{_local(name): value for name, value in element.items()}["id"]]
                if kind == "worksheet" and path not in seen:
                    seen.add(path)
                    sheets.append(Sheet(element.attrib["name"], self._rows(path)))
        return sheets

    def _rows(self, path: str) -> list[Row]:
        rows: dict[int, dict[int, str]] = {}
        merges, number = [], 0
        for element in self._elements(path, "row", "mergeCell"):
            if element.tag == "mergeCell":
                first, _, last = element.attrib["ref"].partition(":")
                merges.append((*_position(first), _position(last or first)[1]))
                continue
            number, column = int(element.get("r", number + 1)), -1
            for cell in element.iterfind("c"):
                column = _position(cell.attrib["r"])[0] if "r" in cell.attrib else column + 1
                if text := self._text(cell):
                    rows.setdefault(number, {})[column] = self._counted(text)
        # A cell that is merged down a column, as categories often are, belongs to each of its rows.
        numbers, filled_to = sorted(rows), dict[int, int]()
        for column, top, bottom in sorted(merges):
            if top > filled_to.get(column, 0) and (text := rows.get(top, {}).get(column, "")):
                filled_to[column] = bottom
                for below in numbers[bisect_right(numbers, top) : bisect_right(numbers, bottom)]:
                    rows[below][column] = self._counted(text)
        return [(number, rows[number]) for number in numbers]

    def _counted(self, text: str) -> str:
        """Count a text towards the size limit, since shared and merged cells can multiply one past it."""
        self.characters += len(text)
        if self.characters > MAX_FILE_BYTES:
            raise _too_large()
        return text

    def _text(self, cell: Element) -> str:
        kind, value = cell.get("t", "n"), cell.findtext("v") or ""
        if kind == "inlineStr":
            return "".join(map(_rich_text, cell.iterfind("is")))
        if not value:
            is_pending = cell.find("f") is not None and kind != "str"
            return unclear(f"={cell.findtext('f')}", "a formula that has not been calculated") if is_pending else ""
        if kind == "s":
            return self.strings[int(value)]
        if kind == "b":
            return "true" if value in ("1", "true") else "false"
        if kind in ("e", "d"):
            return unclear(value, "an error") if kind == "e" else unclear(value, "a date", is_date=True)
        if kind == "n":
            return shown(value, self.formats[int(cell.get("s", 0))] if self.formats else "", self.epoch)
        return _unescape(value)

    def _relations(self, path: str) -> dict[str, tuple[str, str]]:
        """Return the kind and path of each part that this part refers to."""
        folder, name = posixpath.split(path)
        return {
            link.attrib["Id"]: (
                posixpath.basename(link.attrib["Type"]),
                posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/"),
            )
            for link in self._elements(posixpath.join(folder, "_rels", f"{name}.rels"), "Relationship")
        }

    def _elements(self, path: str | None, *tags: str) -> Iterator[Element]:
        """Yield the elements with these tags, without namespaces. Each is then emptied, to save memory."""
        data = self.archive.read(path) if path else b"<none/>"
        if b"<!DOCTYPE" in data.replace(b"\0", b""):  # no spreadsheet writes one, and its entities can explode
            raise ValueError
        depth = 0
        for event, element in iterparse(io.BytesIO(data), ("start", "end")):
            depth += 1 if event == "start" else -1
            if depth > MAX_DEPTH:
                raise too_deep()
            if event == "end":
                element.tag = _local(element.tag)
                if element.tag in tags:
                    yield element
                    element.clear()


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _position(reference: str) -> tuple[int, int]:
    match = _REFERENCE.fullmatch(reference)
    if not match:
        raise ValueError(reference)
    column = 0
    for letter in match[1]:
        column = column * 26 + ord(letter) - ord("A") + 1
    return column - 1, int(match[2])


def _rich_text(item: Element) -> str:
    """Return an item's text without the phonetic hints that Japanese Excel adds."""
    return _unescape("".join(part.text or "" for part in (*item.iterfind("t"), *item.iterfind("r/t"))))


def _unescape(text: str) -> str:
    text = re.sub("_x(00[0-9A-Fa-f]{2})_", lambda code: chr(int(code[1], 16)), text)
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()
